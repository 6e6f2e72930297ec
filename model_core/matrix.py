"""Encoded rows. Categories stay as indices, so one-hot columns take no memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_core.examples import Codes, Floats, Indices, take_rows

# Small enough to stay in cache between two products, large enough to hide Python's overhead.
CHUNK_CELLS = 2**19
SCORED_APART = 32
"""Up to this many rows have a product each, and so the same last digits as when they are alone."""


def chunk_slices(rows: int, cells_per_row: int) -> list[slice]:
    """Even runs of rows that cover them all; at least one."""
    count = max(1, min(rows, round(rows * cells_per_row / CHUNK_CELLS)))
    count += count > 1 and count % 2 and count < rows
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


@dataclass(slots=True)
class Matrix:
    """Rows × terms: the numeric terms first, then one term for each category."""

    numbers: Floats
    slots: Codes
    """Rows × categorical columns: the term that is 1."""
    width: int

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices | slice) -> "Matrix":
        return Matrix(take_rows(self.numbers, rows), take_rows(self.slots, rows), self.width)

    def row_cost(self, units: int) -> int:
        """The work that a row takes, in cells of a plain product."""
        return int(self.numbers.shape[1] + 4 * units * (self.slots.shape[1] + 2))

    def scores(self, weights: Floats, bias: Floats) -> Floats:
        """Units × rows, from weights that are units × terms."""
        numbers, cells = self.numbers, self.slots.size
        numeric = weights[:, : numbers.shape[1]]
        if len(numbers) <= SCORED_APART:
            scores: Floats = np.ascontiguousarray(np.matvec(numeric, numbers).T)
        else:
            scores = numeric @ numbers.T
        if 0 < cells < 256:
            scores += np.add.reduce(weights.take(self.slots, axis=1), axis=2)
        elif cells:
            for column in self.slots.T:
                scores += weights.take(column, axis=1)
        scores += bias[:, None]
        return scores

    def weighted_sums(self, factors: Floats) -> Floats:
        """Units × terms: the rows added up, under factors that are units × rows."""
        sums = np.zeros((len(factors), self.width))
        sums[:, : self.numbers.shape[1]] = factors @ self.numbers
        if self.slots.size:
            # Row by row, no addition waits for the last, as it would down a column of few values.
            for unit, factor in zip(sums, factors, strict=True):
                np.add.at(unit, self.slots.ravel(), factor.repeat(self.slots.shape[1]))
        return sums

    def dense(self, centre: Floats) -> Floats:
        """A fresh array of rows × terms, numbers less their `centre`, then a column of ones."""
        # Laid out by columns: NumPy is slow along short rows.
        dense, count = np.empty((self.width + 1, len(self))).T, self.numbers.shape[1]
        dense[:, :count] = self.numbers
        dense[:, :count] -= centre[:count]
        dense[:, count:-1], dense[:, -1] = 0, 1
        if self.slots.size:
            np.put_along_axis(dense, self.slots, 1, axis=1)
        return dense


@dataclass(slots=True)
class Block:
    """Encoded rows with their labels; the other fields are those of `Examples`."""

    matrix: Matrix
    labels: Indices
    weights: Floats | None = None
    groups: NDArray[np.uint64] | None = None
    order: Floats | None = None
    _chunks: dict[int, list[Self]] = field(default_factory=dict, init=False)
    leverage: Floats | None = field(default=None, init=False)
    """Each row's squared standardised length, kept once a solver has worked it out."""

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: Self) -> Self:
        return self.join([self, other])

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        def joined(arrays: list[Any]) -> Any:
            return None if any(array is None for array in arrays) else np.concatenate(arrays)

        numbers = joined([block.matrix.numbers for block in blocks])
        slots = joined([block.matrix.slots for block in blocks])
        return cls(
            Matrix(numbers, slots, blocks[0].matrix.width),
            joined([block.labels for block in blocks]),
            joined([block.row_weights() for block in blocks]),
            joined([block.groups for block in blocks]),
            joined([block.order for block in blocks]),
        )

    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Indices | slice) -> Self:
        def taken(array: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if array is None else array[rows]

        others = map(taken, (self.weights, self.groups, self.order))
        return type(self)(self.matrix.take(rows), self.labels[rows], *others)

    def weighted(self, factors: Floats) -> Self:
        """The same rows with their weights multiplied."""
        weights = factors if self.weights is None else self.weights * factors
        return type(self)(self.matrix, self.labels, weights, self.groups, self.order)

    def chunks(self, units: int) -> list[Self]:
        if units not in self._chunks:
            slices = chunk_slices(len(self), self.matrix.row_cost(units))
            self._chunks[units] = [self.take(rows) for rows in slices]
        return self._chunks[units]
