"""Encoded rows. Categories stay as indices, so one-hot columns take no memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from model_core.arrays import Codes, Floats, Indices, chunk_slices, take_rows
from model_core.columns.examples import Labelled

SCORED_APART = 32
"""Up to this many rows have a product each, and so the same last digits as when they are alone."""


@dataclass(slots=True)
class Matrix:
    """Rows × terms: the numeric terms first, then one term for each category."""

    numbers: Floats
    term_indices: Codes
    """Rows × categorical columns: the term that is 1."""
    width: int

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices | slice) -> "Matrix":
        return Matrix(take_rows(self.numbers, rows), take_rows(self.term_indices, rows), self.width)

    def row_cost(self, units: int) -> int:
        """The work that a row takes, in cells of a plain product."""
        return int(self.numbers.shape[1] + 4 * units * (self.term_indices.shape[1] + 2))

    def scores(self, weights: Floats, bias: Floats) -> Floats:
        """Units × rows, from weights that are units × terms."""
        numbers, cells = self.numbers, self.term_indices.size
        numeric = weights[:, : numbers.shape[1]]
        if len(numbers) <= SCORED_APART:
            scores: Floats = np.ascontiguousarray(np.matvec(numeric, numbers).T)
        else:
            scores = numeric @ numbers.T
        if 0 < cells < 256:
            scores += np.add.reduce(weights.take(self.term_indices, axis=1), axis=2)
        elif cells:
            for column in self.term_indices.T:
                scores += weights.take(column, axis=1)
        scores += bias[:, None]
        return scores

    def weighted_sums(self, factors: Floats) -> Floats:
        """Units × terms: the rows added up, under factors that are units × rows."""
        sums = np.zeros((len(factors), self.width))
        sums[:, : self.numbers.shape[1]] = factors @ self.numbers
        if self.term_indices.size:
            # Row by row, no addition waits for the last, as it would down a column of few values.
            for unit, factor in zip(sums, factors, strict=True):
                np.add.at(
                    unit, self.term_indices.ravel(), factor.repeat(self.term_indices.shape[1])
                )
        return sums

    def dense(self, centre: Floats) -> Floats:
        """A fresh array of rows × terms, numbers less their `centre`, then a column of ones."""
        # Laid out by columns: NumPy is slow along short rows.
        dense, count = np.empty((self.width + 1, len(self))).T, self.numbers.shape[1]
        dense[:, :count] = self.numbers
        dense[:, :count] -= centre[:count]
        dense[:, count:-1], dense[:, -1] = 0, 1
        if self.term_indices.size:
            np.put_along_axis(dense, self.term_indices, 1, axis=1)
        return dense


@dataclass
class Block(Labelled):
    """Encoded rows with their labels."""

    matrix: Matrix
    _chunks: dict[int, list[Self]] = field(default_factory=dict, init=False)
    leverage: Floats | None = field(default=None, init=False)
    """Each row's squared standardised length, kept once a solver has worked it out."""

    def __add__(self, other: Self) -> Self:
        return self.join([self, other])

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        def joined(arrays: list[Any]) -> Any:
            return None if any(array is None for array in arrays) else np.concatenate(arrays)

        numbers = joined([block.matrix.numbers for block in blocks])
        term_indices = joined([block.matrix.term_indices for block in blocks])
        each = [block.carried() | {"weights": block.row_weights()} for block in blocks]
        carried = {name: joined([fields[name] for fields in each]) for name in each[0]}
        return cls(Matrix(numbers, term_indices, blocks[0].matrix.width), **carried)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(self.matrix.take(rows), **self.carried(rows))

    def chunks(self, units: int) -> list[Self]:
        if units not in self._chunks:
            slices = chunk_slices(len(self), self.matrix.row_cost(units))
            self._chunks[units] = [self.take(rows) for rows in slices]
        return self._chunks[units]
