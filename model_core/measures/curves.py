"""ROC, precision-recall and calibration curves, thinned to a size that suits a chart."""

import numpy as np

from model_core.arrays import Floats
from model_core.measures.counts import plain_counts, ratio
from model_core.measures.ranking import Ranking
from model_core.options import Label
from model_core.reports import Curves

_MOST_POINTS = 200


def draw_curves(
    label: Label, members: Ranking, others: Ranking, reliability: Floats, own: float | None
) -> Curves:
    """`own`, the model's threshold, is one of the points."""
    thresholds = np.union1d(members.thresholds, others.thresholds)[::-1]
    if len(thresholds) >= _MOST_POINTS:
        # Keep points that are evenly spaced along the ROC and precision-recall curves together.
        hits, alarms = members.hits_at(thresholds), others.hits_at(thresholds)
        travel = hits / members.members + alarms / others.members
        travel += np.maximum.accumulate(1 - hits / (hits + alarms))
        marks = np.linspace(travel[0], travel[-1], _MOST_POINTS - 1)
        thresholds = thresholds[np.unique(travel.searchsorted(marks))]
    # Thousandths where the points are far enough apart, since adjusting to those is exact.
    rounded = np.minimum(np.floor(thresholds * 1000) / 1000, thresholds)
    is_reached = own is not None and own <= thresholds[0]
    thresholds = np.where(rounded > np.append(thresholds[1:], 0), rounded, thresholds)
    if own is not None and is_reached:
        thresholds = np.union1d(thresholds, [own])[::-1]
    hits, alarms = members.hits_at(thresholds), others.hits_at(thresholds)
    rows, summed, observed = reliability[:, reliability[0] > 0]
    return Curves(
        label=label,
        thresholds=thresholds.tolist(),
        precision=ratio(hits, hits + alarms).tolist(),
        recall=(hits / members.members).tolist(),
        false_positive_rate=(alarms / others.members).tolist(),
        true_positives=plain_counts(hits),
        false_positives=plain_counts(alarms),
        mean_probability=(summed / rows).tolist(),
        observed_rate=(observed / rows).tolist(),
        bin_rows=plain_counts(rows),
    )
