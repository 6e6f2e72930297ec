"""Rows once their columns are understood, and before anything is learned from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from model_core.options import Label

if TYPE_CHECKING:
    from model_core.summary import Moments

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Codes = NDArray[np.int32]


def take_rows(array: NDArray[Any], rows: Indices | slice) -> NDArray[Any]:
    # `take` is the faster, but it first copies an array that is laid out by columns.
    if isinstance(rows, slice) or not array.flags.c_contiguous:
        return array[rows]
    return array.take(rows, axis=0)


@dataclass(slots=True)
class Categories:
    """A column as indices into its distinct values; -1 is missing."""

    codes: Codes
    values: Sequence[str]


@dataclass(slots=True)
class Features:
    """The columns that a model uses, in its schema's order."""

    numbers: Floats
    """Rows × numeric columns; NaN is missing. May be the caller's own array: never write to it."""
    categories: Sequence[Categories] = ()
    complete: bool = True
    """False if `numbers` may hold a NaN."""
    picked: Indices | None = None
    """A side of a split shares `numbers` with the whole, and lists its own rows of it here."""
    hashes: NDArray[np.uint64] | None = None
    """Of each row, kept once they have been worked out."""
    moments: "Moments | None" = None
    """Of `numbers`, where reading the rows has worked them out."""

    def __len__(self) -> int:
        return len(self.numbers if self.picked is None else self.picked)

    def numbers_at(self, rows: Indices | slice = slice(None)) -> Floats:
        return take_rows(self.numbers, rows if self.picked is None else self.picked[rows])

    def take(self, rows: Indices | slice, copy: bool = True) -> Self:
        categories = [Categories(column.codes[rows], column.values) for column in self.categories]
        if copy or isinstance(rows, slice) or self.picked is not None:
            return type(self)(self.numbers_at(rows), categories, self.complete)
        return type(self)(self.numbers, categories, self.complete, rows)


@dataclass(slots=True)
class Examples:
    """Rows that all have a label."""

    features: Features
    labels: Indices
    """Indices into `classes`."""
    classes: Sequence[Label]
    groups: NDArray[np.uint64] | None = None
    """A hash of the `group` column's value that is the same in every process."""
    order: Floats | None = None
    """The `order_by` column; larger is later."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Indices | slice, copy: bool = True) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        order = None if self.order is None else self.order[rows]
        return type(self)(
            self.features.take(rows, copy), self.labels[rows], self.classes, groups, order
        )

    def relabel(self, classes: Sequence[Label]) -> Self:
        """The same rows, numbered by `classes`, which hold all of this one's."""
        places = {label: place for place, label in enumerate(classes)}
        labels = np.array([places[label] for label in self.classes])[self.labels]
        return replace(self, labels=labels, classes=classes)
