"""Sparse rows, in compressed sparse row (CSR) form. Scoring them needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Codes, Floats, Indices, Mask

_MANY_UNITS = 8


@dataclass(slots=True)
class Entries:
    """Row `r` has `values[indptr[r]:indptr[r + 1]]`, at those `indices`, none of them twice."""

    indptr: NDArray[np.integer[Any]]
    indices: Codes
    values: Floats

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @classmethod
    def from_cells(cls, rows: Indices, indices: Indices, values: Floats, count: int) -> "Entries":
        """Of `count` rows, from the cells in rising order of their rows."""
        return cls(_offsets(np.bincount(rows, minlength=count)), indices.astype(np.int32), values)

    @classmethod
    def stack(cls, parts: Sequence["Entries"]) -> "Entries":
        """The rows of each part, one part after another."""
        return cls(
            _offsets(np.concatenate([np.diff(part.indptr) for part in parts])),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    @classmethod
    def side_by_side(cls, parts: Sequence["Entries"]) -> "Entries":
        """The entries of the same rows, from parts that share no index."""
        if len(parts) == 1:
            return parts[0]
        indptr = _offsets(np.sum([np.diff(part.indptr) for part in parts], axis=0))
        joined = cls(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1]))
        starts = indptr[:-1].copy()
        for part in parts:
            places = _ranges(starts, part.indptr)
            joined.indices[places], joined.values[places] = part.indices, part.values
            starts += np.diff(part.indptr)
        return joined

    def take(self, rows: Indices | slice) -> "Entries":
        """A run of rows shares this one's arrays."""
        starts, ends = self.indptr[:-1][rows], self.indptr[1:][rows]
        indptr = _offsets(ends - starts)
        is_run = isinstance(rows, slice) and rows.step in (None, 1) and len(starts) > 0
        places = slice(starts[0], ends[-1]) if is_run else _ranges(starts, indptr)
        return Entries(indptr, self.indices[places], self.values[places])

    def select(self, kept: Mask) -> "Entries":
        """The same rows, with only these of their entries."""
        if kept.all():
            return self
        dropped = np.searchsorted(np.flatnonzero(~kept), self.indptr)
        return Entries(self.indptr - dropped, self.indices[kept], self.values[kept])

    def shifted(self, offset: int) -> "Entries":
        return replace(self, indices=self.indices + np.int32(offset)) if offset else self

    def row_numbers(self) -> Indices:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.indptr))

    def scores(self, weights: Floats) -> Floats:
        """Units × rows, from weights that are units × terms. No row changes another's digits."""
        scores = np.zeros((len(weights), len(self)))
        if len(weights) < _MANY_UNITS:
            filled = np.flatnonzero(self.indptr[1:] > self.indptr[:-1])
            for score, unit in zip(scores, weights, strict=True):
                products = unit[self.indices]
                products *= self.values
                score[filled] = np.add.reduceat(products, self.indptr[filled])
            return scores
        by_term = weights.T
        if len(self.values) > len(by_term):
            by_term = np.ascontiguousarray(by_term)  # Pays for itself in cache misses.
        for row, (start, end) in enumerate(pairwise(self.indptr.tolist())):
            scores[:, row] = self.values[start:end] @ by_term[self.indices[start:end]]
        return scores

    def to_scipy(self, width: int, transposed: bool = False) -> Any:
        """A SciPy array that shares these arrays, which its constructors would often copy."""
        from scipy.sparse import csc_array, csr_array

        array = csc_array((width, len(self))) if transposed else csr_array((len(self), width))
        array.indptr = self.indptr.astype(np.int32 if len(self.values) < 2**31 else np.int64)
        array.indices, array.data = self.indices, self.values
        return array


def _offsets(lengths: NDArray[Any]) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.intp)])


def _ranges(starts: NDArray[Any], indptr: NDArray[Any]) -> Indices:
    """Runs of consecutive numbers, one from each start, as long as the rows of `indptr`."""
    places: Indices = np.arange(indptr[-1], dtype=np.intp)
    places += np.repeat(starts - indptr[:-1], np.diff(indptr))
    return places
