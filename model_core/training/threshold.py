"""Choose where to cut a score, from rows that are not the test rows."""

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.errors import Notice
from model_core.measures.intervals import wilson
from model_core.options import TrainOptions

# Standard errors by which a cut must clear `min_recall` and `min_precision`.
_CAUTION = 1.28


def choose_cut(
    scores: Floats, members: NDArray[np.bool_], weights: Floats, options: TrainOptions
) -> tuple[float, list[Notice]]:
    """The cut with the best F1, or the best that keeps `min_recall` and `min_precision`."""
    falling = np.argsort(-scores)
    scores, weights, members = scores[falling], weights[falling], members[falling]
    # A cut can only fall between two different scores, or below them all.
    ends = np.append(np.flatnonzero(scores[1:] < scores[:-1]), len(scores) - 1)
    cuts = (scores[ends] + np.append(scores[ends[:-1] + 1], scores[-1] - 1)) / 2
    hits, calls = np.cumsum(weights * members)[ends], np.cumsum(weights)[ends]
    recall, precision, f1 = hits / hits[-1], hits / calls, 2 * hits / (calls + hits[-1])
    positives = float(_effective_rows(weights * members)[-1])
    if not options.has_goal:
        return float(cuts[_middle_of_peak(f1, positives)]), []

    least_recall, least_precision = options.min_recall or 0, options.min_precision or 0
    aim = precision + 1e-9 * recall if options.min_precision is None else recall
    aim = aim if None in (options.min_recall, options.min_precision) else f1
    # The last cut that touches the goal is there by luck, and new rows would mostly fall short.
    found, called = np.full(len(ends), positives), _effective_rows(weights)[ends]
    sure = wilson(recall * found, found, _CAUTION)[0] >= least_recall
    sure &= wilson(precision * called, called, _CAUTION)[0] >= least_precision
    if sure.any():
        return float(cuts[np.where(sure, aim, -1).argmax()]), []

    allowed = recall >= least_recall - 1e-12
    kept = allowed & (precision >= least_precision - 1e-12)
    if kept.any():
        best = np.where(kept, aim, -1).argmax()
        verdict = "The rows are too few to be sure that the threshold keeps its goal on new ones."
    else:
        best = np.where(allowed, precision + 1e-9 * recall, -1).argmax()
        verdict = f"No threshold reaches a precision of {least_precision:g}; this came closest."
    message = f"{verdict} It gave precision {precision[best]:.3f} at recall {recall[best]:.3f}."
    return float(cuts[best]), [Notice(code="threshold_not_met", message=message)]


def _effective_rows(weights: Floats) -> Floats:
    """Kish's number for the rows up to each, but never more than they weigh."""
    totals = np.cumsum(weights)
    return np.minimum(totals**2 / np.maximum(np.cumsum(weights**2), 1e-300), totals)


def _middle_of_peak(f1: Floats, members: float) -> int:
    """The exact top of a measured F1 curve is luck, so take the middle of the cuts near it."""
    best = float(f1.max())
    noise = 0.25 * np.sqrt(best * (1 - best) / max(members, 1)) + 1e-9
    pull = np.cumsum(np.exp((f1 - best) / noise))
    return int(pull.searchsorted(pull[-1] / 2))
