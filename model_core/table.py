"""Rows as they were sent, in which every format and every caller's objects meet."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_core.columns.numbers import DecimalMark
from model_core.columns.storage import ArrayColumn, Column, ListColumn, plain_numbers
from model_core.errors import InputError, Notice, TooLargeError
from model_core.examples import Floats
from model_core.options import Limits
from model_core.spelling import clean, loose_key, quote, spell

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
    finite: bool = False
    """Whether `numbers` is known to give neither NaN nor infinity."""
    top: Top | None = None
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

    def explain(self, error: InputError) -> InputError:
        """`error`, with what the reader knows of its likely cause."""
        return InputError(error.code, f"{error.detail} {self.hint}") if self.hint else error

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
        return as_column(self.matrix[:, place])

    def numbers(self, places: Sequence[int]) -> Floats | None:
        matrix = self.matrix
        if matrix.dtype.kind not in "fiu":
            return None
        if places != range(self.width) and list(places) != list(range(self.width)):
            matrix = matrix.take(places, axis=1)
        return matrix.astype(np.float64, copy=False)


class RowTable(Table):
    """Lists of Python values, all of one length."""

    def __init__(self, rows: Sequence[Sequence[Any]], names: list[str] | None, form: Form) -> None:
        self._rows = rows
        self.rows = len(rows)
        self.width = len(rows[0]) if rows else len(names or ())
        self.names = names
        self.form = form

    def column(self, place: int) -> Column:
        return ListColumn([row[place] for row in self._rows])

    def numbers(self, places: Sequence[int]) -> Floats | None:
        numbers = plain_numbers([row[place] for row in self._rows for place in places])
        return None if numbers is None else numbers.reshape(self.rows, len(places))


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


def as_table(X: Any, y: Any = None, feature_names: Sequence[str] | None = None) -> Table:
    """Make a table of an array, rows, records, a dict of columns or a data frame."""
    table = X if isinstance(X, Table) else _from_object(X)
    if y is None and feature_names is None:
        return table
    if table is X:
        table = object.__new__(type(X))
        vars(table).update(vars(X))
    if feature_names is not None:
        table.names = _given_names(feature_names, table)
    if y is not None:
        table.labels = as_column(y)
        if len(table.labels) != table.rows:
            raise InputError(
                "invalid_labels",
                f"There are {table.rows:,} rows but {len(table.labels):,} labels. "
                "Give one label for each row.",
            )
    return table


def as_column(cells: Any) -> Column:
    """Make a column of a list, an array or a series."""
    if isinstance(cells, list | tuple | range):
        return ListColumn(cells)
    if hasattr(cells, "to_pylist"):
        return ListColumn(cells.to_pylist())
    array = _unmasked(cells)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError("invalid_rows", "Labels and columns must be lists of one value a row.")
    return ArrayColumn(array) if array.dtype.kind in "fiubUMm" else ListColumn(array.tolist())


def _unmasked(array: Any) -> NDArray[Any]:
    if hasattr(array, "mask") and isinstance(array, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(array), np.array(None), array.data)
    return np.asarray(array)


def _from_object(X: Any) -> Table:
    if isinstance(X, list | tuple):
        return _from_list(X)
    if isinstance(X, np.ndarray):
        return _from_array(_unmasked(X))
    if isinstance(X, Mapping):
        if X and all(_is_row(cells) for cells in X.values()):
            return _from_columns(list(X), [as_column(cells) for cells in X.values()])
        return RowTable([list(X.values())], list(map(spell, X)), "records")
    if hasattr(X, "iloc"):
        return _from_pandas(X)
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        from model_core.readers.arrow_table import from_frame

        return from_frame(X)
    if hasattr(X, "toarray"):
        return _from_array(X.toarray())
    if hasattr(X, "__array__"):
        return _from_array(np.asarray(X))
    raise InputError(
        "invalid_rows",
        f"`features` must be a list of rows, one row, an array or a data frame, not {quote(X)}.",
    )


def _is_row(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def _from_list(rows: Sequence[Any]) -> Table:
    if not rows:
        return RowTable([], None, "vectors")
    if isinstance(rows[0], Mapping):
        return _from_records(rows)
    if not _is_row(rows[0]):
        return RowTable([rows], None, "vector")
    if set(map(type, rows)) != {list}:
        _check_each(rows, _is_row, "a list")
        rows = [list(row) for row in rows]
    table = RowTable(rows, None, "vectors")
    if len(set(map(len, rows))) > 1:
        raise RaggedError([len(row) for row in rows])
    return table


class RaggedError(InputError):
    """Rows differ in length."""

    def __init__(self, lengths: Sequence[int]) -> None:
        row = next(row for row, length in enumerate(lengths) if length != lengths[0])
        super().__init__(
            "invalid_rows", f"Row {row + 1} has {lengths[row]} values, but row 1 has {lengths[0]}."
        )


def _check_each(rows: Sequence[Any], fits: Callable[[Any], bool], kind: str) -> None:
    for number, row in enumerate(rows, 1):
        if not fits(row):
            raise InputError(
                "invalid_rows", f"Row {number} is not {kind}, as row 1 is. Send all rows alike."
            )


def _from_records(records: Sequence[Any]) -> Table:
    if set(map(type, records)) != {dict}:
        _check_each(records, lambda record: isinstance(record, Mapping), "an object")
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    rows = [list(map(record.get, keys)) for record in records]
    return RowTable(rows, list(map(spell, keys)), "records")


def _from_array(array: NDArray[Any]) -> Table:
    if array.dtype.names and array.ndim == 1:
        return _from_columns(array.dtype.names, [as_column(array[n]) for n in array.dtype.names])
    if array.ndim not in (1, 2) or array.dtype.kind in "cV":
        raise InputError(
            "invalid_rows",
            f"The array has the shape {array.shape} and the type {array.dtype.name}. "
            "Send rows × columns of real numbers or text.",
        )
    return MatrixTable(array) if array.ndim == 2 else MatrixTable(array[None], form="vector")


def _from_columns(names: Sequence[Any], columns: list[Column]) -> Table:
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise InputError(
                "invalid_rows",
                f"The column {quote(name)} has {len(column):,} values, but {quote(names[0])} has "
                f"{len(columns[0]):,}. Give every column one value for each row.",
            )
    return Table(columns, list(map(spell, names)))


def _from_pandas(frame: Any) -> Table:
    if frame.ndim == 1:
        named = all(isinstance(name, str) for name in frame.index)
        return _from_object(frame.to_dict() if named else frame.tolist())
    types = set(frame.dtypes)
    if len(types) == 1 and isinstance(dtype := types.pop(), np.dtype) and dtype.kind in "fiu":
        table: Table = MatrixTable(frame.to_numpy(), list(map(spell, frame.columns)), "frame")
    else:
        table = _from_columns(frame.columns, [as_column(cells) for _, cells in frame.items()])
    if list(frame.columns) == list(range(table.width)):
        table.names, table.form = None, "vectors"
    return table


def _given_names(names: Any, table: Table) -> list[str]:
    if not _is_row(names) or not all(isinstance(name, str) for name in names):
        raise InputError("invalid_option", "`feature_names` must be a list of column names.")
    cleaned = list(map(clean, names))
    if table.names and set(map(loose_key, table.names)) != set(map(loose_key, cleaned)):
        raise InputError(
            "invalid_option", "`feature_names` differs from the rows' own names. Leave it out."
        )
    if table.rows and len(cleaned) != table.width:
        raise InputError(
            "column_mismatch",
            f"`feature_names` has {len(cleaned):,} names, but row 1 has {table.width:,} values. "
            "Give one name for each column.",
        )
    return table.names or cleaned
