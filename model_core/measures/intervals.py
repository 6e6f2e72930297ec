"""95% intervals from a confusion matrix, in closed form."""

import numpy as np

from model_core.arrays import Floats
from model_core.measures.counts import Counts, ratio
from model_core.reports import Interval, Intervals

Z = 1.959963984540054


def wilson(hits: Floats, trials: Floats, z: float = Z) -> Floats:
    """Lows and highs of proportions; 0 and 1 where there was no trial."""
    half = z * np.sqrt(ratio(hits * (trials - hits), trials) + z**2 / 4)
    ends = (hits + z**2 / 2 + np.multiply.outer([-1, 1], half)) / (trials + z**2)
    return np.stack([np.where(hits > 0, ends[0], 0), np.where(hits < trials, ends[1], 1)])


def intervals(confusion: Floats, positive: int | None) -> Intervals:
    counts = Counts.of(confusion)
    hits, truths, calls = counts.hits, counts.truths, counts.calls
    # F1 is 2J / (1 + J) for J = hits / (hits + misses + false alarms), which is a proportion.
    trials = np.stack([calls, truths, truths + calls - hits, np.full_like(hits, truths.sum())])
    ends = wilson(np.stack([hits, hits, hits, np.full_like(hits, hits.sum())]), trials)
    ends[:, 2] = 2 * ends[:, 2] / (1 + ends[:, 2])
    found = {"accuracy": _pair(ends[:, 3, 0])}
    for place, (name, values) in enumerate(counts.per_class.items()):
        if positive is not None:
            found[name] = _pair(ends[:, place, positive])
            continue
        # The classes' distances to each end add as independent errors do.
        gaps = (ends[:, place] - values)[:, counts.in_play]
        reach = np.sqrt((gaps**2).sum(axis=1)) / gaps.shape[1]
        reach *= _shared_errors(confusion, counts) if name == "f1" else 1
        found[name] = _pair(values[counts.in_play].mean() + reach * [-1, 1])
    return Intervals(**found)


def _shared_errors(confusion: Floats, counts: Counts) -> float:
    """How much wider macro F1's error is because each wrong row lowers two classes' F1."""
    f1, sizes = counts.per_class["f1"], counts.truths + counts.calls
    per_error, per_hit = ratio(f1, sizes), ratio(2 * (1 - f1), sizes)
    apart = counts.hits @ per_hit**2 + (sizes - 2 * counts.hits) @ per_error**2
    shared = 2 * (per_error @ confusion @ per_error - counts.hits @ per_error**2)
    return float(np.sqrt(1 + shared / apart)) if apart > 0 else 1.0


def _pair(ends: Floats) -> Interval:
    low, high = ends.tolist()
    return max(low, 0.0), min(high, 1.0)
