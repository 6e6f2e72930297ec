"""Numbers as bins between cuts, and how much one cut of them can explain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices
from model_core.terms.operands import Operand
from model_core.training.search import kernels

Bins = NDArray[np.uint8]
Lanes = NDArray[np.float32]
_SORTED = 16_000


def thinned(values: Floats, most: int) -> Floats:
    """At most that many of each row's values, evenly spaced."""
    return values[..., :: values.shape[-1] // most + 1]


def quantile_cuts(values: Floats, bins: int) -> Floats:
    """Midway between neighbouring values. They are spread partly by rows and partly by distinct
    values, so that a column that is mostly zero still has cuts in its tail."""
    rising = np.sort(thinned(values, _SORTED))
    rising = rising[np.isfinite(rising)]
    steps = np.flatnonzero(rising[1:] > rising[:-1])
    if len(steps) >= bins:
        reach = 0.6 * (steps + 1) / len(rising) + 0.4 * np.arange(len(steps)) / len(steps)
        steps = np.unique(steps.take(reach.searchsorted(np.arange(1, bins) / bins), mode="clip"))
    low, high = rising[steps], rising[steps + 1]
    return np.minimum(low / 2 + high / 2, np.nextafter(high, -np.inf))


def to_bins(values: Floats, cuts: Sequence[Floats] | Floats) -> Bins:
    """Operands × rows, as `values` are."""
    padded = np.full((len(cuts), max(map(len, cuts), default=0)), np.inf)
    for row, own in zip(padded, cuts, strict=True):
        row[: len(own)] = own
    bins = np.zeros(values.shape, np.uint8)
    kernels.find_bins(np.require(values, np.float64, ["C", "W"]), padded, bins)
    return bins


@dataclass(frozen=True)
class Binned:
    """Operands that crosses may test."""

    operands: list[Operand]
    cuts: list[Floats]
    bins: Bins
    """Operands × rows."""

    @classmethod
    def of(cls, operands: Sequence[Operand], values: Floats, trained: int) -> "Binned":
        """Cut by the first `trained` rows, less any operand that those show as constant."""
        bins = int(np.clip(trained**0.5, 32, 128))
        cuts = [quantile_cuts(row[:trained], bins) for row in values]
        kept = [place for place, own in enumerate(cuts) if len(own)]
        return cls(
            [operands[k] for k in kept], [cuts[k] for k in kept], to_bins(values, cuts)[kept]
        )

    def __add__(self, other: "Binned") -> "Binned":
        bins = np.concatenate([self.bins, other.bins])
        return Binned(self.operands + other.operands, self.cuts + other.cuts, bins)

    def take(self, rows: Indices) -> "Binned":
        return Binned(self.operands, self.cuts, self.bins.take(rows, axis=1))


def main_axes(table: Floats) -> Floats:
    """The three main directions of a table of classes × anything, each as a row."""
    axes: Floats = np.linalg.eigh(table @ table.T)[1].T[::-1]
    return axes[: min(len(table) - 1, 3)]


def residual_lanes(probabilities: Floats, labels: Indices, weights: Floats) -> Lanes:
    """Rows × 4, as the kernels take them. `probabilities` are classes × rows."""
    residuals = -probabilities
    residuals[labels, np.arange(len(labels))] += 1
    axes, lanes = main_axes(thinned(residuals, 4000)), np.zeros((len(labels), 4), np.float32)
    lanes[:, 0] = weights * (1 - np.square(probabilities).sum(axis=0)) / (len(probabilities) - 1)
    lanes[:, 1 : 1 + len(axes)] = (axes @ residuals * weights).T
    return lanes


def best_gains(values: Floats, lanes: Lanes) -> Floats:
    """For each row of `values`, the gain of its best single cut; roughly a chi-square."""
    rising = np.sort(thinned(values, 512))
    cuts = rising[:, np.arange(1, 32) * rising.shape[1] // 32]
    sums = np.zeros((len(values), 32, 4), np.float32)
    kernels.sum_bins(to_bins(values, cuts), lanes, sums)
    below = sums.cumsum(axis=1, dtype=np.float64)
    sides = (below, below[:, -1:] - below)
    gains = sum(np.vecdot(side[..., 1:], side[..., 1:]) / (side[..., 0] + 3) for side in sides)
    return np.asarray(np.max(gains, axis=1) - np.asarray(gains)[:, -1])
