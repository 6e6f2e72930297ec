"""Encoded rows: dense numbers, one-hot indices and sparse entries, behind products and sums."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from model_core.arrays import CHUNK_CELLS, Codes, Floats, Indices, chunk_slices, take_rows
from model_core.columns.examples import Labelled
from model_core.entries import Entries

SCORED_APART = 32
"""Up to this many rows have a product each, and so the same last digits as when they are alone."""


@dataclass(slots=True)
class Matrix:
    """Rows × terms: the dense terms first, then the one-hot and sparse ones in any order."""

    numbers: Floats
    term_indices: Codes
    """Rows × one-hot groups: the term that is 1."""
    width: int
    entries: Entries | None = None
    """The sparse terms, by their indices among all the terms."""

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices | slice) -> "Matrix":
        numbers, term_indices = take_rows(self.numbers, rows), take_rows(self.term_indices, rows)
        entries = None if self.entries is None else self.entries.take(rows)
        return Matrix(numbers, term_indices, self.width, entries)

    @classmethod
    def stack(cls, parts: Sequence["Matrix"]) -> "Matrix":
        """The rows of each part, one part after another. Every part has entries, or none has."""
        entries = [part.entries for part in parts if part.entries is not None]
        return cls(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.term_indices for part in parts]),
            parts[0].width,
            Entries.stack(entries) if entries else None,
        )

    def row_cost(self, units: int) -> int:
        """The work that a row takes, in cells of a plain product."""
        entries = 0 if self.entries is None else len(self.entries.values) / max(len(self), 1)
        return int(self.numbers.shape[1] + units * (4 * self.term_indices.shape[1] + 8 + entries))

    def chunk_slices(self, units: int) -> list[slice]:
        """Runs of rows to work on. Wide rows get few, as each has a full-width sum or copy."""
        cost = self.row_cost(units)
        most = max(2, 4 * CHUNK_CELLS // (units * self.width + 1))
        return chunk_slices(len(self), min(cost, most * CHUNK_CELLS // max(len(self), 1) + 1))

    def scores(self, weights: Floats, bias: Floats, use_scipy: bool = False) -> Floats:
        """Units × rows, from weights that are units × terms. SciPy is quicker on sparse terms."""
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
        if self.entries is not None and use_scipy:
            scores += (self.entries.to_scipy(self.width) @ weights.T).T
        elif self.entries is not None:
            scores += self.entries.scores(weights)
        scores += bias[:, None]
        return scores

    def weighted_sums(self, factors: Floats) -> Floats:
        """The rows added up under factors that are units × rows, and last the factors' own sum."""
        if self.entries is None:
            sums: Floats = np.zeros((len(factors), self.width + 1))
        else:
            sums = (self.entries.to_scipy(self.width + 1, transposed=True) @ factors.T).T
        sums[:, : self.numbers.shape[1]], sums[:, -1] = factors @ self.numbers, factors.sum(axis=1)
        if self.term_indices.size:
            # Row by row, no addition waits for the last, as it would down a column of few values.
            for unit, factor in zip(sums, factors, strict=True):
                repeated = factor.repeat(self.term_indices.shape[1])
                np.add.at(unit, self.term_indices.ravel(), repeated)
        return sums

    def squared_sums(self, centre: Floats, factors: Floats) -> Floats:
        """`weighted_sums` of (cell - centre)², multiplied out. No factor may be negative."""
        sums, plain = self._squared().weighted_sums(factors), self.weighted_sums(factors)
        sums[:, :-1] += centre * (centre * plain[:, -1:] - 2 * plain[:, :-1])
        return np.maximum(sums, 0, out=sums)

    def squared_lengths(self, centre: Floats, weights: Floats) -> Floats:
        """For each row, Σ weight · (cell - centre)². No weight may be negative."""
        pulls = (weights * centre)[None]
        lengths = self._squared().scores(weights[None], pulls @ centre, use_scipy=True)[0]
        lengths -= self.scores(2 * pulls, np.zeros(1), use_scipy=True)[0]
        return np.asarray(lengths.clip(0))

    def _squared(self) -> "Matrix":
        squares = replace(self, numbers=np.square(self.numbers))
        if self.entries is not None:
            squares.entries = replace(self.entries, values=np.square(self.entries.values))
        return squares

    def dense(self, centre: Floats) -> Floats:
        """A fresh array of rows × terms, less their `centre`, then a column of ones."""
        # Laid out by columns: NumPy is slow along short rows.
        dense, count = np.empty((self.width + 1, len(self))).T, self.numbers.shape[1]
        dense[:, :count] = self.numbers
        dense[:, :count] -= centre[:count]
        dense[:, count:-1], dense[:, -1] = -centre[count:], 1
        if self.term_indices.size:
            np.put_along_axis(dense, self.term_indices, 1, axis=1)
        if self.entries is not None:
            dense[self.entries.row_numbers(), self.entries.indices] += self.entries.values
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

        if len(blocks) == 1:
            return blocks[0]
        each = [block.carried() | {"weights": block.row_weights()} for block in blocks]
        carried = {name: joined([fields[name] for fields in each]) for name in each[0]}
        return cls(Matrix.stack([block.matrix for block in blocks]), **carried)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(self.matrix.take(rows), **self.carried(rows))

    def total(self, values: Floats) -> float:
        """Of a value for each row, under the rows' weights."""
        return float(values.sum() if self.weights is None else values @ self.weights)

    def chunks(self, units: int) -> list[Self]:
        if units not in self._chunks:
            self._chunks[units] = [self.take(rows) for rows in self.matrix.chunk_slices(units)]
        return self._chunks[units]
