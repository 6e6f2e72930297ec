"""Rows as they were sent, in which every format and every caller's objects meet."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import iadd
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.errors import InputError, Notice, TooLargeError
from model_core.options import Limits
from model_core.spelling.numbers import DecimalFallback, DecimalMark
from model_core.spelling.words import spell_all
from model_core.tables.bad_rows import Fault
from model_core.tables.storage import NUMBER_TYPES, Column, ListColumn, array_column, plain_numbers

Form = Literal["vector", "vectors", "records", "array file", "frame", "sheet"]
"""How the rows came. A frame's cells have types; a sheet's (CSV, xlsx) are what was typed in."""


class Top(NamedTuple):
    """The rows at the top of a sheet, whose reading the names of a model may overturn."""

    rows: list[list[str]]
    header: int | None
    """The one that was taken for the header."""
    reread: Callable[[int | None], "Table"]
    """Reads the sheet again with another of them as the header, or with none."""


class Table:
    """Columns, with or without names, and perhaps labels beside them."""

    labels: Column | None = None
    notices: Sequence[Notice] = ()
    decimal: DecimalMark | None = None
    """The decimal mark, where the table as a whole shows it."""
    doubtful_decimal: DecimalFallback | None = None
    """Where it does not, and holds numbers such as `1.200`: what to do if nothing else tells."""
    finite: bool = False
    """Whether `numbers` is known to give neither NaN nor infinity."""
    indexed: bool = False
    """Whether the header gave the first column no name, as pandas and R do for row numbers."""
    top: Top | None = None
    fault: Fault | None = None
    """The rows of another length, whose cells were left empty."""
    hint: str = ""
    """A likely cause, should these rows turn out not to fit."""

    def __init__(
        self, columns: Sequence[Column], names: list[str] | None, form: Form = "frame"
    ) -> None:
        self._columns = columns
        self.rows = len(columns[0]) if columns else 0
        self.width = len(columns)
        self.names = names
        self.form = form

    def __len__(self) -> int:
        return self.rows

    def column(self, place: int) -> Column:
        return self._columns[place]

    def numbers(self, places: Sequence[int]) -> Floats | None:
        """Several columns at once, if they plainly are numbers and that is the quicker way."""
        return None

    def lone_vector(self) -> Sequence[float] | None:
        """The only row, if it is a list of plain numbers with no names."""
        return None

    def release(self) -> None:
        """Give back whatever memory holds cells that could be read again."""

    def with_columns(self, columns: Sequence[Column], names: list[str] | None) -> "Table":
        """A table of other cells that are written as these are."""
        made = Table(columns, names, self.form)
        made.decimal, made.doubtful_decimal = self.decimal, self.doubtful_decimal
        made.indexed, made.notices = self.indexed, self.notices
        return made

    def explain(self, error: InputError) -> InputError:
        """`error`, with what the reader knows of its likely cause."""
        detail = f"{error.detail} {self.hint}"
        return InputError(error.code, detail, error.errors) if self.hint else error

    def column_names(self) -> list[str]:
        return self.names or [f"c{place + 1}" for place in range(self.width)]


class MatrixTable(Table):
    """A two-dimensional array, which is not copied if it holds float64."""

    def __init__(
        self, matrix: NDArray[Any], names: list[str] | None = None, form: Form = "vectors"
    ) -> None:
        self.matrix = matrix
        self.rows, self.width = matrix.shape
        self.names = names
        self.form = form

    def column(self, place: int) -> Column:
        return array_column(self.matrix[:, place])

    def numbers(self, places: Sequence[int]) -> Floats | None:
        matrix = self.matrix
        if matrix.dtype.kind not in "fiu":
            return None
        if places != range(self.width) and list(places) != list(range(self.width)):
            matrix = matrix.take(places, axis=1)
        return matrix.astype(np.float64, copy=False)


class RowTable(Table):
    """Lists of Python values, all of one length. They are held end to end."""

    def __init__(self, rows: Sequence[Sequence[Any]], names: list[str] | None, form: Form) -> None:
        self._cells: list[Any] = reduce(iadd, rows, [])
        self.rows, self.width = len(rows), len(rows[0]) if rows else len(names or ())
        self.names, self.form = names, form

    def column(self, place: int) -> Column:
        return ListColumn(self._cells[place :: self.width])

    def numbers(self, places: Sequence[int]) -> Floats | None:
        cells, width = self._cells, self.width
        if not (whole := places == range(width)):
            cells = reduce(iadd, [cells[place::width] for place in places], [])
        if (numbers := plain_numbers(cells)) is None:
            return None
        shaped = numbers.reshape((self.rows, len(places)), order="C" if whole else "F")
        return np.ascontiguousarray(shaped)

    def lone_vector(self) -> Sequence[float] | None:
        if self.rows != 1 or self.names is not None or self.form == "sheet":
            return None
        return self._cells if NUMBER_TYPES.issuperset(map(type, self._cells)) else None


class RecordTable(Table):
    """Mappings of which some lack a key. Only the columns that are asked for are filled in."""

    def __init__(self, records: Sequence[Mapping[Any, Any]], keys: list[Any]) -> None:
        self._records, self._keys = records, keys
        self.rows, self.width = len(records), len(keys)
        self.names, self.form = spell_all(keys), "records"

    def column(self, place: int) -> Column:
        key = self._keys[place]
        return ListColumn([record.get(key) for record in self._records])


def check_size(rows: int, width: int, limits: Limits) -> None:
    """Refuse a table with too many columns or cells."""
    if width > limits.max_columns:
        raise TooLargeError(
            "too_many_columns",
            f"The table has {width:,} columns, and the limit is {limits.max_columns:,}. "
            "Send fewer, or raise `max_columns`.",
        )
    if rows * max(width, 1) > limits.max_cells:
        raise TooLargeError(
            "too_many_cells",
            f"The table has {rows:,} rows of {width:,} columns, and the limit is "
            f"{limits.max_cells:,} cells. Send fewer rows, or raise `max_cells`.",
        )
