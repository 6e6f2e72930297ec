"""Rows once their columns are understood, and before anything is learned from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Codes, Floats, Hashes, Indices, take_rows
from model_core.columns.moments import Moments
from model_core.entries import Entries
from model_core.options import Label

Texts = NDArray[np.object_]
"""A column of text: in NFKC, case-folded, with single spaces between words. Missing is empty."""


@dataclass(slots=True)
class Categories:
    """A column as indices into its distinct values; -1 is missing."""

    codes: Codes
    values: Sequence[str]

    def counts(self) -> Indices:
        """The rows of each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


@dataclass(slots=True)
class Dates:
    """A column as seconds since 1970; NaN is missing."""

    seconds: Floats
    day_first: bool | None
    """None where nothing has shown whether the day is written before the month."""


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
    hashes: Hashes | None = None
    """Of each row, kept once they have been worked out."""
    moments: Moments | None = None
    """Of `numbers`, where reading the rows has worked them out."""
    dates: Sequence[Floats] = ()
    """The `Dates.seconds` of each date column."""
    sparse: Entries | None = None
    """The rows of a sparse matrix, by their columns' places."""
    texts: Sequence[Texts] = ()
    extremes: Sequence[int] = ()
    """The rows with the least and the greatest score, once many have been scored."""

    def __len__(self) -> int:
        return len(self.numbers if self.picked is None else self.picked)

    def numbers_at(self, rows: Indices | slice = slice(None)) -> Floats:
        return take_rows(self.numbers, rows if self.picked is None else self.picked[rows])

    def missing(self) -> Indices:
        """How many cells have no value, in each column of `Schema.used`."""
        if self.moments is not None:
            gaps = len(self) - self.moments.count
        else:
            gaps = np.isnan(self.numbers_at(slice(0 if self.complete else None))).sum(axis=0)
        masks = chain(
            (column.codes < 0 for column in self.categories),
            map(np.isnan, self.dates),
            (column == "" for column in self.texts),
        )
        return np.append(gaps, [*map(np.count_nonzero, masks)]).astype(np.intp)

    def take(self, rows: Indices | slice, copy: bool = True) -> Self:
        categories = [Categories(column.codes[rows], column.values) for column in self.categories]
        dates = [seconds[rows] for seconds in self.dates]
        sparse = None if self.sparse is None else self.sparse.take(rows)
        texts = [column[rows] for column in self.texts]
        taken = type(self)(self.numbers, categories, self.complete)
        taken.dates, taken.sparse, taken.texts = dates, sparse, texts
        if copy or isinstance(rows, slice) or self.picked is not None:
            taken.numbers = self.numbers_at(rows)
        else:
            taken.picked = rows
        return taken


@dataclass(frozen=True)
class ByColumn:
    """A column that `by` names, as indices into its distinct values; -1 is missing."""

    name: str
    codes: Codes
    values: NDArray[Any]
    """Text, or rising numbers."""
    dated: bool = False
    """Whether the numbers are seconds since 1970."""


@dataclass(kw_only=True)
class Labelled:
    """What rows carry beside their features, before they are encoded and after."""

    labels: Indices
    weights: Floats | None = None
    groups: Hashes | None = None
    """A hash of the `group` column's value that is the same in every process."""
    order: Floats | None = None
    """The `order_by` column; larger is later."""
    identities: Hashes | None = None
    """A hash of the columns in `Schema.identifying`."""

    def __len__(self) -> int:
        return len(self.labels)

    def carried(self, rows: Indices | slice = slice(None)) -> dict[str, Any]:
        """These fields, for the same rows in another form or for some of them."""
        arrays = ((name, getattr(self, name)) for name in Labelled.__annotations__)
        return {name: None if array is None else array[rows] for name, array in arrays}

    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def weighted(self, factors: Floats) -> Self:
        """The same rows with their weights multiplied."""
        return replace(self, weights=factors if self.weights is None else self.weights * factors)


@dataclass
class Examples(Labelled):
    """Rows that all have a label, which is an index into `classes`."""

    features: Features
    classes: Sequence[Label]
    by: Sequence[ByColumn] = ()

    def take(self, rows: Indices | slice, copy: bool = True) -> Self:
        by = [replace(column, codes=column.codes[rows]) for column in self.by]
        return type(self)(self.features.take(rows, copy), self.classes, by, **self.carried(rows))

    def relabel(self, classes: Sequence[Label]) -> Self:
        """The same rows, numbered by `classes`, which hold all of this one's."""
        places = {label: place for place, label in enumerate(classes)}
        labels = np.array([places[label] for label in self.classes])[self.labels]
        return replace(self, labels=labels, classes=classes)


def class_counts(examples: Examples) -> Indices:
    return np.bincount(examples.labels, minlength=len(examples.classes))
