"""Rows counted by class and probability, from which any threshold's confusion matrix follows.

Exact probabilities could give rows away, so they are counted between fixed thresholds.
"""

from functools import cache
from typing import Self

import numpy as np
from pydantic import model_validator

from model_core.arrays import Floats, Mask
from model_core.saved_fields import Array, Saved, require


@cache
def _thresholds() -> Floats:
    """The thousandths, and what round costs give. Saved counts depend on this very list."""
    small, large = np.arange(1, 13), np.outer([1, 10, 100], np.arange(10, 101)).ravel()
    first = np.concatenate([small.repeat(len(small)), large, np.ones_like(large)])
    second = np.concatenate([np.tile(small, len(small)), np.ones_like(large), large])
    return np.union1d(np.arange(1, 1000) / 1000, first / (first + second))


def count_scores(probabilities: Floats, positives: Mask, weights: Floats | None) -> Floats:
    """(Other rows, positive rows) × the bins that end at each threshold, and at 1."""
    ends = np.append(_thresholds(), 1)
    if weights is not None:
        cells = ends.searchsorted(probabilities) + len(ends) * positives
        return np.asarray(np.bincount(cells, weights, 2 * len(ends)), np.float64).reshape(2, -1)
    # A sort is several times as fast as a search for each row.
    sides = probabilities.compress(~positives), probabilities.compress(positives)
    below = [np.sort(side).searchsorted(ends, "right") for side in sides]
    return np.diff(below, prepend=0.0)


def confusion_at(counts: Floats, threshold: float, positive: int) -> tuple[Floats, float]:
    """The confusion matrix at the nearest threshold that was counted, and the rows in doubt."""
    ends = _thresholds()
    nearest = int(np.abs(ends - threshold).argmin())
    confusion = np.column_stack([side.sum(axis=1) for side in np.hsplit(counts, [nearest + 1])])
    is_counted = abs(ends[nearest] - threshold) <= 1e-12
    doubtful = 0.0 if is_counted else float(counts[:, ends.searchsorted(threshold)].sum())
    return confusion if positive else confusion[::-1, ::-1], doubtful


class ScoreCounts(Saved):
    """Of the rows behind a two-class model's `metrics.train` and `metrics.test`."""

    train: Array
    test: Array | None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        for counts in (self.train, self.test):
            if counts is not None:
                require(counts.shape == (2, len(_thresholds()) + 1), "counts of the wrong shape")
                require(counts.min() >= 0 and 0 < counts.sum() < 1e100, "no counted rows")
        return self
