"""The count, mean, spread and range of numeric columns. Those of parts add up."""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Indices, chunk_slices, column_ranges, take_rows
from model_core.parts import add_up
from model_core.threads import in_parallel

_TINY = 1e-300


@dataclass(slots=True)
class Moments:
    """Of each numeric column's values that are not missing."""

    count: Floats
    mean: Floats
    squares: Floats
    """The sum of squared distances from the mean."""
    low: Floats
    high: Floats
    """NaN for a column with no value; so is `low`."""

    @property
    def std(self) -> Floats:
        return np.sqrt(self.squares / np.maximum(self.count, _TINY))

    def covers(self, rows: int) -> bool:
        """Whether they show that every cell of that many rows is a finite number."""
        return bool((self.count == rows).all() and np.isfinite(self.squares).all())

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        share = other.count / np.maximum(count, _TINY)
        with np.errstate(all="ignore"):
            gap = other.mean - self.mean
            squares = self.squares + other.squares + gap * (gap * self.count * share)
            ends = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
            return Moments(count, self.mean + gap * share, squares, *ends)


def moments_of(
    numbers: Floats, picked: Indices | None = None, weights: Floats | None = None
) -> Moments:
    """Of all the rows, or of those in `picked`. Each of those counts for its weight."""

    def of_chunk(rows: slice) -> Moments:
        chunk = take_rows(numbers, rows if picked is None else picked[rows])
        count = np.full(chunk.shape[1], float(len(chunk)))
        if not len(chunk):
            return Moments(count, count, count, count + np.nan, count + np.nan)
        with np.errstate(all="ignore"):
            if weights is not None:
                ends = column_ranges(chunk)
                return Moments(*_weighted(chunk, weights[rows], ends[0]), *ends)
            mean, squares = _about_zero(chunk, count)
            ends = column_ranges(chunk)  # Second, as BLAS fills the cache faster.
            # That is enough unless a value is missing, or a column lies so far from zero that
            # the difference of sums loses its digits.
            if (squares >= 1e-4 * count * mean**2).all() and np.isfinite(squares).all():
                return Moments(count, mean, squares, *ends)
            missing = np.isnan(chunk)
            count -= missing.sum(axis=0)
            origin = np.nan_to_num(chunk[missing.argmin(axis=0), np.arange(chunk.shape[1])])
            mean, squares = _about_zero(np.where(missing, 0, chunk - origin), count)
            return Moments(count, origin + mean, np.maximum(squares, 0), *ends)

    count = len(numbers if picked is None else picked)
    return add_up(in_parallel(of_chunk, chunk_slices(count, numbers.shape[1])))


def _weighted(chunk: Floats, weights: Floats, low: Floats) -> tuple[Floats, Floats, Floats]:
    present, origin = ~np.isnan(chunk), np.nan_to_num(low)
    count, offsets = weights @ present, np.where(present, chunk - origin, 0)
    mean = weights @ offsets / np.maximum(count, _TINY)
    return count, origin + mean, weights @ np.square((offsets - mean) * present)


def _about_zero(chunk: Floats, count: Floats) -> tuple[Floats, Floats]:
    mean = np.ones(len(chunk)) @ chunk / np.maximum(count, 1)
    return mean, np.einsum("ij,ij->j", chunk, chunk) - count * mean**2
