"""How well one class's probability ranks its rows above the rest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices, Mask
from model_core.solvers.losses import sigmoid

_CALIBRATION_BINS = 10
_LOGIT_RANGE = 20.0

Rows = NDArray[Any]
"""Counts of rows, or sums of their weights."""


def _keys(probabilities: Floats, members: Mask | bool) -> Indices:
    # A probability's bits sort as it does, and its sign bit leaves room for the label. One sort
    # of plain integers is many times as fast as an argsort.
    keys = probabilities.view(np.int64) << 1
    keys |= members
    return keys


def _sort(probabilities: Floats, members: Mask) -> tuple[Indices, Indices]:
    """The rows' keys, rising, and the places of the class's rows among them."""
    keys = _keys(probabilities, members)
    keys.sort()
    return keys, np.flatnonzero((keys & 1).astype(bool))


@dataclass(slots=True)
class Ranking:
    """The steps of the ROC curve: one for each probability that a row of the class has, rising."""

    thresholds: Floats
    gains: Rows
    """Rows of the class at the threshold."""
    hits: Rows
    """Rows of the class at or above it."""
    alarms: Rows
    """Other rows at or above it."""
    ties: float
    """Pairs of a row of the class and another row with the same probability."""
    others: float

    @classmethod
    def of(cls, keys: Indices, places: Indices) -> Self:
        """From what `_sort` gives."""
        own = keys[places]
        opens = np.ones(len(own), bool)
        np.not_equal(own[1:], own[:-1], out=opens[1:])
        first, count = np.flatnonzero(opens), len(own)
        if len(first) < count:
            places, own = places[first], own[first]
        gains = np.diff(first, append=count)
        others = len(keys) - count
        alarms = first - places + others
        tied = np.flatnonzero(keys[places - 1] == own - 1)
        level = places[tied] - keys.searchsorted(own[tied] - 1)
        alarms[tied] += level
        thresholds = (own >> 1).view(np.float64)
        return cls(thresholds, gains, count - first, alarms, int(level @ gains[tied]), others)

    @classmethod
    def of_counts(cls, thresholds: Floats, sides: Rows) -> Self:
        """From (other rows, rows of the class) × rising thresholds."""
        others, members = sides
        alarms, hits = np.cumsum(sides[:, ::-1], axis=1)[:, ::-1]
        steps, ties = np.flatnonzero(members), float(others @ members)
        return cls(
            thresholds[steps], members[steps], hits[steps], alarms[steps], ties, float(alarms[0])
        )

    @property
    def members(self) -> float:
        return float(self.hits[0]) if len(self.hits) else 0

    @property
    def defined(self) -> bool:
        return self.members > 0 and self.others > 0

    @property
    def precision(self) -> Floats:
        return np.asarray(self.hits / (self.hits + self.alarms))

    def hits_at(self, thresholds: Floats) -> Rows:
        return np.append(self.hits, 0)[self.thresholds.searchsorted(thresholds)]

    def roc_auc(self) -> float:
        return 1 - (float(self.gains @ self.alarms) - self.ties / 2) / (self.members * self.others)

    def average_precision(self) -> float:
        return float((self.precision * self.gains).sum()) / self.members


def _reliability(probabilities: Floats, rows: NDArray[Any] | None, members: NDArray[Any]) -> Floats:
    """For each tenth of probability: its rows, their summed probability, and its members."""
    bins = np.minimum((probabilities * _CALIBRATION_BINS).astype(np.intp), _CALIBRATION_BINS - 1)
    weights = (rows, probabilities if rows is None else probabilities * rows, members)
    return np.array([np.bincount(bins, each, _CALIBRATION_BINS) for each in weights], np.float64)


@dataclass(slots=True)
class Exact:
    """Every row's label and probabilities, for rows in memory."""

    labels: Indices
    probabilities: Floats
    """Ranked classes × rows."""
    weights: Floats | None = None
    _sorted: tuple[Indices, Indices] | None = None
    """Kept by `histogram`, so that the ranking need not sort the rows again."""

    def __add__(self, other: Any) -> "Exact":
        labels = np.concatenate([self.labels, other.labels])
        weights = None if self.weights is None else np.concatenate([self.weights, other.weights])
        return Exact(labels, np.hstack([self.probabilities, other.probabilities]), weights)

    def ranking(self, place: int, label: int, flipped: bool = False) -> Ranking:
        """`flipped` gives the steps of the other rows."""
        if self._sorted and not flipped:
            return Ranking.of(*self._sorted)
        members = self.labels != label if flipped else self.labels == label
        if self.weights is None:
            return Ranking.of(*_sort(self.probabilities[place], members))
        thresholds, levels = np.unique(self.probabilities[place], return_inverse=True)
        return Ranking.of_counts(thresholds, self._count(levels, members, len(thresholds)))

    def histogram(self, label: int, ends: Floats) -> Floats:
        """Where only `label` is ranked: (other rows, its rows) × the bins that end at `ends`."""
        (probabilities,), members = self.probabilities, self.labels == label
        if self.weights is not None:
            return self._count(ends.searchsorted(probabilities), members, len(ends))
        keys, places = self._sorted = _sort(probabilities, members)
        below = keys.searchsorted(_keys(ends, True), "right")
        own = places.searchsorted(below)
        return np.diff([below - own, own], prepend=0.0)

    def _count(self, levels: Indices, members: Mask, size: int) -> Rows:
        return np.bincount(levels + size * members, self.weights, 2 * size).reshape(2, size)

    def reliability(self, place: int, label: int) -> Floats:
        members = self.labels == label
        counted = members if self.weights is None else members * self.weights
        return _reliability(self.probabilities[place], self.weights, counted)

    def binned(self, ranked: list[int], among: int = 1) -> "Binned":
        """`among` is the number of such tallies that share the memory."""
        bins = min(2**15, max(2**21 // (len(ranked) * among), 2**8))
        counts = np.empty((len(ranked), 2, bins), np.intp if self.weights is None else np.float64)
        for place, label in enumerate(ranked):
            shares = np.clip(self.probabilities[place], 1e-15, 1 - 1e-15)
            spots = (np.log(shares / (1 - shares)) / _LOGIT_RANGE + 1) * (bins / 2)
            levels = np.clip(spots, 0, bins - 1).astype(np.intp)
            counts[place] = self._count(levels, self.labels == label, bins)
        return Binned(counts)


@dataclass(slots=True)
class Binned:
    """Rows counted in even bins of log-odds, so that streamed rows take fixed memory."""

    counts: Rows
    """Ranked classes × (others, members) × bins."""

    def __add__(self, other: Any) -> "Binned":
        return Binned(self.counts + other.counts)

    def _probabilities(self, through: float) -> Floats:
        bins = self.counts.shape[2]
        return sigmoid(((np.arange(bins) + through) * 2 / bins - 1) * _LOGIT_RANGE)

    def ranking(self, place: int, label: int, flipped: bool = False) -> Ranking:
        return Ranking.of_counts(
            self._probabilities(0), self.counts[place, :: -1 if flipped else 1]
        )

    def reliability(self, place: int, label: int) -> Floats:
        others, members = self.counts[place]
        return _reliability(self._probabilities(0.5), others + members, members)
