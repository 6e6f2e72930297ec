"""Array types, and working through rows a chunk at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

# Small enough to stay in cache between two products, large enough to hide Python's overhead.
CHUNK_CELLS = 2**19
# For a longer one OpenBLAS wakes its threads, which then spin on the cores that we need.
_LONGEST_DOT = 10_000


def take_rows(array: NDArray[Any], rows: Indices | slice) -> NDArray[Any]:
    # `take` is the faster, but it first copies an array that is laid out by columns.
    if isinstance(rows, slice) or not array.flags.c_contiguous:
        return array[rows]
    return array.take(rows, axis=0)


def chunk_slices(rows: int, cells_per_row: int) -> list[slice]:
    """Even runs of rows that cover them all; at least one."""
    count = max(1, min(rows, round(rows * cells_per_row / CHUNK_CELLS)))
    count += count > 1 and count % 2 and count < rows
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def has_finite_squares(flat: Floats) -> bool:
    """Whether every number is finite, and none is huge. It takes one pass, and makes no copy."""
    if len(flat) <= _LONGEST_DOT:
        return math.isfinite(np.vdot(flat, flat))
    strips = flat[len(flat) % _LONGEST_DOT :].reshape(-1, _LONGEST_DOT)
    with np.errstate(all="ignore"):
        squares = np.vecdot(strips, strips).sum()
    return math.isfinite(squares) and has_finite_squares(flat[: len(flat) % _LONGEST_DOT])


def column_ranges(numbers: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, passing over NaN. There must be a row."""
    rows, width = numbers.shape
    # NumPy is slow along short rows, so lay many side by side first.
    abreast = min(math.isqrt(rows), 2048 // (width + 1) + 1) if numbers.flags.c_contiguous else 1
    wide = numbers[: rows - rows % abreast].reshape(rows // abreast, abreast * width)
    least, greatest = (
        pick.reduce(pick(pick.reduce(wide).reshape(abreast, width), numbers[-abreast:]))
        for pick in (np.fmin, np.fmax)
    )
    return least, greatest
