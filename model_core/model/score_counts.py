"""Rows counted by class and probability, from which any threshold's confusion matrix follows.

Exact probabilities could give rows away, so they are counted between fixed thresholds.
"""

from functools import cache
from typing import Self

import numpy as np
from pydantic import model_validator

from model_core.arrays import Floats
from model_core.saved_fields import Array, Saved, require


@cache
def bin_ends() -> Floats:
    """The thousandths to 1, and what round costs give. Saved counts depend on this very list."""
    small, large = np.arange(1, 13), np.outer([1, 10, 100], np.arange(10, 101)).ravel()
    first = np.concatenate([small.repeat(len(small)), large, np.ones_like(large)])
    second = np.concatenate([np.tile(small, len(small)), np.ones_like(large), large])
    return np.union1d(np.arange(1, 1001) / 1000, first / (first + second))


def confusion_at(counts: Floats, threshold: float, positive: int) -> tuple[Floats, float]:
    """The confusion matrix at the nearest threshold that was counted, and the rows in doubt."""
    ends = bin_ends()[:-1]
    nearest = int(np.abs(ends - threshold).argmin())
    confusion = np.column_stack([side.sum(axis=1) for side in np.hsplit(counts, [nearest + 1])])
    is_counted = abs(ends[nearest] - threshold) <= 1e-12
    doubtful = 0.0 if is_counted else float(counts[:, ends.searchsorted(threshold)].sum())
    return confusion if positive else confusion[::-1, ::-1], doubtful


class ScoreCounts(Saved):
    """Of the rows behind a two-class model's `metrics.train` and `metrics.test`.

    Each is (other rows, positive rows) × `bin_ends`.
    """

    train: Array
    test: Array | None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        for counts in (self.train, self.test):
            if counts is not None:
                require(counts.shape == (2, len(bin_ends())), "counts of the wrong shape")
                require(counts.min() >= 0 and 0 < counts.sum() < 1e100, "no counted rows")
        return self
