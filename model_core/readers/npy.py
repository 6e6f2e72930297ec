"""NumPy's array files. Nothing is ever unpickled."""

import io
import math
from functools import lru_cache
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from model_core.errors import InputError
from model_core.options import Limits
from model_core.readers.body import unreadable
from model_core.table import Table, as_table, check_size

_LONGEST_HEADER = 2**16


def read_npy(body: bytes, limits: Limits) -> Table:
    """A table over the body's own bytes."""
    length_end = 10 if body[6:7] == b"\x01" else 12
    start = length_end + min(int.from_bytes(body[8:length_end], "little"), _LONGEST_HEADER)
    try:
        shape, by_column, dtype = _read_header(body[:start])
        if dtype.hasobject:
            raise InputError(
                "invalid_file",
                "The npy file holds pickled Python objects, which are never opened. "
                "Save an array of numbers or text, or send CSV or Parquet.",
            )
        if min(shape, default=0) < 0:
            raise ValueError("its shape is negative")
        array = np.frombuffer(body, dtype, math.prod(shape), start)
        array = array.reshape(shape, order="F" if by_column else "C")
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError, SyntaxError, RecursionError, TokenError) as error:
        raise unreadable("npy", error) from None
    table = as_table(array)
    check_size(table.rows, table.width, limits)
    if table.form == "vectors":
        table.form = "array file"
    return table


@lru_cache(maxsize=32)
def _read_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    file = io.BytesIO(header)
    if npy_format.read_magic(file) == (1, 0):
        return npy_format.read_array_header_1_0(file, _LONGEST_HEADER)
    return npy_format.read_array_header_2_0(file, _LONGEST_HEADER)
