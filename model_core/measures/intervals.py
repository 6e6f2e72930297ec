"""95% intervals from a confusion matrix, in closed form."""

import math

import numpy as np

from model_core.arrays import Floats, Hashes, Indices
from model_core.measures.counts import Counts, ratio
from model_core.reports import Interval, Intervals

Z = 1.959963984540054
# A class's own rate and variance are shrunk towards those of all classes, by this many rows.
_PRIOR_ROWS = 2
# With this many rows on one side, a class that has none on the other may never have any.
_TELLING_ROWS = 3


def wilson(hits: Floats, trials: Floats, z: float = Z) -> Floats:
    """Lows and highs of proportions; 0 and 1 where there was no trial."""
    half = z * np.sqrt(ratio(hits * (trials - hits), trials) + z**2 / 4)
    ends = (hits + z**2 / 2 + np.multiply.outer([-1, 1], half)) / (trials + z**2)
    return np.stack([np.where(hits > 0, ends[0], 0), np.where(hits < trials, ends[1], 1)])


def runs_in_time(order: Floats) -> Indices:
    """Each row's run, of about √n. Neighbours may err together, but long runs hardly do: this is
    the method of batch means."""
    return order.argsort(kind="stable").argsort() * math.isqrt(len(order)) // len(order)


def clusters_of(groups: Hashes | None, order: Floats | None) -> Indices | None:
    """Numbers the sets of rows that may err together, if there are any."""
    if groups is not None:
        return np.unique(groups, return_inverse=True)[1]
    return None if order is None else runs_in_time(order)


def variance_of_sum(
    values: Floats, weights: Floats | None, clusters: Indices | None = None
) -> float:
    """Of Σ weight · value, cluster-robust where rows come in `clusters`."""
    residuals = values - np.average(values, weights=weights)
    sums = residuals if weights is None else residuals * weights
    sums = sums if clusters is None else np.bincount(clusters, sums).astype(np.float64)
    return float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)


def intervals(confusion: Floats, positive: int | None, squares: Floats | None = None) -> Intervals:
    """`confusion` is in effective rows. `squares` is the same of the weights' squares, if any."""
    counts = Counts.of(confusion)
    hits, truths, calls = counts.hits, counts.truths, counts.calls
    # F1 is 2J / (1 + J) for Jaccard's J = hits / (hits + misses + false alarms), a proportion.
    either = truths + calls - hits
    if positive is not None:
        trials = np.array([calls, truths, either])[:, positive]
        worth = np.ones(3) if squares is None else _relative_worth(confusion, squares, positive)
        precision, recall, jaccard = wilson(hits[positive] * worth, trials * worth).T
        found = {"precision": precision, "recall": recall, "f1": _f1(jaccard)}
    else:
        seen = counts.in_play
        found = {
            "precision": _macro_rate(hits, calls, truths),
            "recall": _macro_rate(hits, truths, calls),
            "f1": _macro_f1(confusion[np.ix_(seen, seen)], hits[seen], either[seen]),
        }
        # With few rows a class the figure is biased low, and may fall short of its interval.
        for name, figure in counts.averages(seen).items():
            found[name] = np.sort(np.append(found[name], figure))[[0, -1]]
    found["accuracy"] = wilson(hits.sum(), truths.sum())
    return Intervals(**{name: _pair(ends) for name, ends in found.items()})


def _relative_worth(confusion: Floats, squares: Floats, positive: int) -> Floats:
    """Precision, recall and F1 each rest on Kish's effective number of their own rows."""

    def shares(cells: Floats) -> Floats:
        calls, truths = cells[:, positive].sum(), cells[positive].sum()
        either = calls + truths - cells[positive, positive]
        return np.asarray(np.divide([calls, truths, either], cells.sum()))

    return ratio(shares(confusion), shares(squares))


def _macro_rate(hits: Floats, trials: Floats, other_side: Floats) -> Floats:
    """The mean of the classes' proportions. One with no trials is unknown, or perhaps 0."""
    tried = trials > 0
    untried = other_side[~tried & (other_side > 0)]
    hits, trials, classes = hits[tried], trials[tried], np.count_nonzero(tried)
    variance = (_relative_variances(hits, trials) / trials).mean() / classes
    rows = 1 / (variance + len(untried) / (classes + len(untried)) ** 2)
    ends = wilson(np.mean(hits / trials) * rows, rows)
    ends[0] *= classes / (classes + np.count_nonzero(untried >= _TELLING_ROWS))
    return ends


def _macro_f1(confusion: Floats, hits: Floats, trials: Floats) -> Floats:
    """By the delta method, to second order for the bias that F1 has on few rows."""
    rates, relative = hits / trials, _relative_variances(hits, trials) / trials
    mean = rates.mean()
    shrunk = (hits + _PRIOR_ROWS * mean) / (trials + _PRIOR_ROWS)
    bias = 2 * mean * (1 - mean) * relative / (1 + shrunk) ** 3
    f1 = min(np.mean(_f1(rates) + bias), 1.0)
    jaccard = f1 / (2 - f1)
    slopes = ((1 + jaccard) / (1 + shrunk)) ** 2
    rows = len(hits) ** 2 / (slopes**2 @ relative) / _shared_errors(confusion, shrunk, trials)
    return _f1(wilson(jaccard * rows, rows))


def _relative_variances(hits: Floats, trials: Floats) -> Floats:
    """Each class's variance p(1 - p), over that of the classes' mean proportion."""
    rates = hits / trials
    pooled, freedom = rates.mean() * (1 - rates.mean()), np.maximum(trials - 1, 0)
    own = np.where(freedom > 0, hits * (1 - rates), 0) / pooled if pooled > 0 else freedom
    return ratio(own + _PRIOR_ROWS, freedom + _PRIOR_ROWS)


def _shared_errors(confusion: Floats, jaccard: Floats, trials: Floats) -> float:
    """How many times larger macro F1's variance is because a wrong row lowers two classes' F1."""
    slopes = 1 / (trials * (1 + jaccard) ** 2)
    per_error, per_hit = slopes * jaccard, slopes * (1 - jaccard)
    hits = confusion.diagonal()
    apart = hits @ per_hit**2 + (trials - hits) @ per_error**2
    shared = 2 * (per_error @ confusion @ per_error - hits @ per_error**2)
    # With no errors to go by, take the value for classes that are all alike.
    return float(1 + (shared / apart if apart > 0 else jaccard.mean()))


def _f1(jaccard: Floats) -> Floats:
    return 2 * jaccard / (1 + jaccard)


def _pair(ends: Floats) -> Interval:
    low, high = ends.tolist()
    return max(low, 0.0), min(high, 1.0)
