"""NumPy's array files. Nothing is ever unpickled."""

import io
import math
import sys
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from model_core.errors import InputError
from model_core.tables.body import reading, unreadable
from model_core.tables.objects import as_table
from model_core.tables.table import Table

_LONGEST_HEADER = 2**16


def read_npy(body: bytes) -> Table:
    """A table over the body's own bytes. A second array, saved after the first, is the labels."""
    rows, end = _read_array(body, 0)
    if end < len(body):
        labels, end = _read_array(body, end)
        if end < len(body):
            raise unreadable("npy", "after the rows there may only be one array, of their labels")
        return as_table(rows, labels)
    table = as_table(rows)
    if table.form == "vectors":
        table.form = "array file"
    return table


def _read_array(body: bytes, at: int) -> tuple[NDArray[Any], int]:
    """The array that begins `at` a byte, and where it ends."""
    length_end = at + (10 if body[at + 6 : at + 7] == b"\x01" else 12)
    start = length_end + min(int.from_bytes(body[at + 8 : length_end], "little"), _LONGEST_HEADER)
    with reading("npy"):
        shape, by_column, dtype = _read_header(body[at:start])
        if dtype.hasobject:
            raise InputError(
                "invalid_file",
                "The npy file holds pickled Python objects, which are never opened. "
                "Save an array of numbers or text, or send CSV or Parquet.",
            )
        if min(shape, default=0) < 0:
            raise ValueError("its shape is negative")
        array = np.frombuffer(body, dtype, math.prod(shape), start)
        _check_text(array)
        array = array.reshape(shape, order="F" if by_column else "C")
    return array, start + array.nbytes


def _check_text(array: NDArray[Any]) -> None:
    for name in array.dtype.names or ():
        _check_text(array[name])
    if array.dtype.kind == "U" and array.nbytes:
        points = np.ascontiguousarray(array).view(f"{array.dtype.byteorder}u4")
        if points.max() > sys.maxunicode:
            raise ValueError("its text is not Unicode")


@lru_cache(maxsize=32)
def _read_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    file = io.BytesIO(header)
    if npy_format.read_magic(file) == (1, 0):
        return npy_format.read_array_header_1_0(file, _LONGEST_HEADER)
    return npy_format.read_array_header_2_0(file, _LONGEST_HEADER)
