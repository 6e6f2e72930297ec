"""Columns as they were sent. Each gives numbers, or its distinct cells, when asked."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Codes, Floats

NUMBER_TYPES = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})
_NUMBER_OR_NULL = NUMBER_TYPES | {type(None)}
_TEXT_TYPES = frozenset({str, type(None)})
_PLAIN_TYPES = _TEXT_TYPES | {int, float}
_LONGEST_INTEGER = 1000
FEW_ROWS = 16
"""Up to this many are read fastest as Python's own values."""


class Nested(str):
    """Stands in for a cell that holds a list or an object, which no model can use."""


class Distinct(NamedTuple):
    """A column as indices into its distinct cells, of which None is the empty one."""

    codes: Codes
    cells: list[Any]

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.cells))

    def first_row(self, among: Sequence[bool] | NDArray[np.bool_]) -> tuple[int, Any]:
        """The first row (from 1) whose cell is flagged in `among`, and that cell."""
        row = int(np.asarray(among)[self.codes].argmax())
        return row + 1, self.cells[self.codes[row]]


class Column(ABC):
    """The cells of one column."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def numbers(self) -> Floats | None:
        """The cells, with NaN for empty ones, if all the others plainly are numbers."""

    @abstractmethod
    def distinct(self) -> Distinct:
        """The cells as Python values. Every one of them is in some row."""

    def seconds(self) -> Floats | None:
        """The time since 1970, with NaN for empty cells, if the others plainly are dates."""
        return None

    def written(self, most: int) -> list[str]:
        """Some of the cells as they were written, where `numbers` reads them from text."""
        return []

    def head(self, rows: int) -> "Column":
        """The first rows."""
        codes, cells = self.distinct()
        return ListColumn([cells[code] for code in codes[:rows].tolist()])


class ListColumn(Column):
    """Python values of any types."""

    __slots__ = ("cells",)

    def __init__(self, cells: Sequence[Any]) -> None:
        self.cells = cells

    def __len__(self) -> int:
        return len(self.cells)

    def numbers(self) -> Floats | None:
        return plain_numbers(self.cells)

    def head(self, rows: int) -> Column:
        return ListColumn(self.cells[:rows])

    def distinct(self) -> Distinct:
        cells = self.cells
        if len(cells) == 1:
            return Distinct(np.zeros(1, np.int32), [scalar(cells[0])])
        with suppress(TypeError, ValueError):  # A list cannot be a key.
            codes, found = _factorize(cells)
            # Text equals only text, so the types of its repeats need no look.
            if _TEXT_TYPES.issuperset(map(type, found)):
                return Distinct(codes, found)
            if (types := set(map(type, cells))) <= _PLAIN_TYPES or types <= _TEXT_TYPES | {bool}:
                return Distinct(codes, list(map(scalar, found)))
        # With the type in the key, `true` is not taken for 1.
        codes, found = _factorize([(type(cell), cell) for cell in map(scalar, cells)])
        return Distinct(codes, [cell for _, cell in found])


def _factorize(keys: Sequence[Any]) -> tuple[Codes, list[Any]]:
    places: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(places.__getitem__, keys), np.int32, len(keys)), list(places)


class CodedColumn(Column):
    """A column that came as indices into its values, where -1 is empty."""

    def __init__(self, codes: NDArray[np.integer], values: Iterable[Any]) -> None:
        cells = list(map(scalar, values))
        if (codes < 0).any():
            codes, cells = codes + 1, [None, *cells]
        self._distinct = Distinct(codes.astype(np.int32), cells)

    def __len__(self) -> int:
        return len(self._distinct.codes)

    def numbers(self) -> Floats | None:
        numbers = plain_numbers(self._distinct.cells)
        return None if numbers is None else numbers[self._distinct.codes]

    def distinct(self) -> Distinct:
        return self._distinct


class ArrayColumn(Column):
    """A NumPy array of numbers, booleans, text or dates."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def numbers(self) -> Floats | None:
        return self.array.astype(np.float64, copy=False) if self.array.dtype.kind in "fiu" else None

    def seconds(self) -> Floats | None:
        if self.array.dtype.kind != "M":
            return None
        moments = self.array.astype("M8[us]")  # As fine as Python's own dates are.
        return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "s"))

    def distinct(self) -> Distinct:
        values, codes = _count_out(self.array) or np.unique(self.array, return_inverse=True)
        cells = values.tolist() if values.dtype.kind in "iubU" else list(map(scalar, values))
        return Distinct(codes.astype(np.int32, copy=False), cells)


def array_column(array: NDArray[Any]) -> Column:
    return ArrayColumn(array) if array.dtype.kind in "fiubUMm" else ListColumn(array.tolist())


def _count_out(array: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """`np.unique` with no sort, for whole numbers in a narrow range, as labels mostly are."""
    if array.dtype.kind not in "fiub" or not len(array):
        return None
    low, high = array.min().item(), array.max().item()
    if not -(2**15) < low <= high < 2**15:
        return None
    codes = array.astype(np.int32)
    if array.dtype.kind == "f" and not np.array_equal(codes, array):
        return None
    if low:
        codes -= int(low)
    seen = np.bincount(codes) > 0 if high - low > 1 else np.ones(int(high - low) + 1, bool)
    if not seen.all():
        codes = (np.cumsum(seen, dtype=np.int32) - 1)[codes]
    return (np.flatnonzero(seen) + int(low)).astype(array.dtype), codes


def plain_numbers(cells: Sequence[Any]) -> Floats | None:
    """`cells` as an array, if each is a number or None: `true` and `"2"` are not."""
    if not _NUMBER_OR_NULL.issuperset(map(type, cells)):
        return None
    try:
        return np.fromiter(cells, np.float64, len(cells))
    except OverflowError:
        return None


def scalar(cell: Any) -> Any:
    """Any library's cell as None, a boolean, a number, text, a date or a time."""
    if cell is None or type(cell) in (str, bool):
        return cell
    if isinstance(cell, np.datetime64 | np.timedelta64):
        try:
            cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
        except OverflowError:  # Hundreds of millennia away: a placeholder, not a time.
            cell = None
    elif isinstance(cell, np.floating):
        cell = float(str(cell))  # A float32 0.1 is 0.1.
    elif isinstance(cell, np.generic):
        cell = cell.item()
    elif isinstance(cell, Decimal):
        whole = cell.is_finite() and cell.adjusted() < 40 and cell == cell.to_integral_value()
        cell = int(cell) if whole else float(cell)

    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, float):
        return None if cell != cell else cell
    if isinstance(cell, int):
        return cell if cell.bit_length() < _LONGEST_INTEGER else float("inf")
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, list | tuple | dict | set | np.ndarray):
        return Nested("{...}" if isinstance(cell, dict) else "[...]")
    return cell if isinstance(cell, date | time | Nested) else str(cell)
