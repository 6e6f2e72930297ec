"""Every metric that follows from counts. Leading axes are free, for resampling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices


def ratio(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """Division in which 0/0 is 0."""
    return np.asarray(top / np.where(bottom > 0, bottom, 1), np.float64)


def plain_counts(counts: NDArray[Any]) -> Any:
    """As nested lists: of integers, unless rows' weights have made them fractions."""
    is_whole = counts.dtype.kind == "i" or ((counts % 1 == 0) & (counts < 2**53)).all()
    return (counts.astype(np.int64, copy=False) if is_whole else counts).tolist()


def confusion_matrix(
    truth: Indices, predicted: Indices, classes: int, weights: Floats | None = None
) -> NDArray[Any]:
    cells = truth * classes
    cells += predicted
    return np.bincount(cells, weights, classes**2).reshape(classes, classes)


@dataclass(frozen=True)
class Counts:
    """For each class: the rows rightly called so, those that are so, and those called so."""

    hits: Floats
    truths: Floats
    calls: Floats

    @classmethod
    def of(cls, confusion: Indices | Floats) -> "Counts":
        cells = confusion.astype(np.float64)
        return cls(cells.diagonal(), cells.sum(axis=1), cells.sum(axis=0))

    @cached_property
    def per_class(self) -> dict[str, Floats]:
        return {
            "precision": ratio(self.hits, self.calls),
            "recall": ratio(self.hits, self.truths),
            "f1": ratio(2 * self.hits, self.truths + self.calls),
        }

    @cached_property
    def in_play(self) -> NDArray[np.bool_]:
        """The classes that a macro average is over."""
        return self.truths + self.calls > 0

    def averages(self, weights: NDArray[Any]) -> dict[str, Floats]:
        total = weights.sum(axis=-1)
        return {name: (s * weights).sum(axis=-1) / total for name, s in self.per_class.items()}

    def headline(self, positive: int | None, costs: Floats | None = None) -> dict[str, Floats]:
        """Precision, recall and F1 are of class `positive`, or else the macro average."""
        rows, right = self.truths.sum(axis=-1), self.hits.sum(axis=-1)
        agreement = right * rows - (self.truths * self.calls).sum(axis=-1)
        spreads = [rows**2 - (side**2).sum(axis=-1) for side in (self.truths, self.calls)]
        if positive is None:
            scores = self.averages(self.in_play)
        else:
            scores = {name: values[..., positive] for name, values in self.per_class.items()}
        return {
            "accuracy": right / rows,
            **scores,
            "balanced_accuracy": self.per_class["recall"].sum(-1) / (self.truths > 0).sum(-1),
            "mcc": ratio(agreement, np.sqrt(np.abs(spreads[0] * spreads[1]))),
            **({} if costs is None else {"cost": (self.truths - self.hits) @ costs / rows}),
        }
