"""A table from Python's objects: arrays, lists, records and data frames."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import reduce
from operator import ior, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.errors import InputError
from model_core.spelling.words import clean, loose_key, quote, spell, spell_all
from model_core.tables.bad_rows import Fault
from model_core.tables.sparse import SparseTable
from model_core.tables.storage import FEW_ROWS, CodedColumn, Column, ListColumn, array_column
from model_core.tables.table import MatrixTable, RecordTable, RowTable, Table


def as_table(X: Any, y: Any = None, feature_names: Sequence[str] | None = None) -> Table:
    """Make a table of an array, rows, records, a dict of columns or a data frame."""
    table = X if isinstance(X, Table) else _from_object(X)
    if y is None and feature_names is None:
        return table
    table = copy(table) if table is X else table
    if feature_names is not None:
        table.names = _given_names(feature_names, table)
    if y is not None:
        table.labels = as_column(y)
        if len(table.labels) != table.rows:
            flat = table.rows == 1 and table.width == len(table.labels)
            hint = " A flat list is one row: send a column as `[[a], [b], ...]`." * flat
            raise InputError(
                "invalid_labels",
                f"There are {table.rows:,} rows but {len(table.labels):,} labels. "
                f"Give one label for each row.{hint}",
            )
    return table


def as_column(cells: Any) -> Column:
    """Make a column of a list, an array or a series."""
    if isinstance(cells, list | tuple | range):
        return ListColumn(cells)
    if hasattr(cells, "to_pylist"):
        return ListColumn(cells.to_pylist())
    if hasattr(cells, "factorize") and cells.dtype.name in ("category", "str", "string"):
        return CodedColumn(*cells.factorize())
    array = _unmasked(cells)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind in "cV":
        raise InputError("invalid_rows", "Labels and columns must be lists of one value a row.")
    return array_column(array)


def _unmasked(array: Any) -> NDArray[Any]:
    if hasattr(array, "mask") and isinstance(array, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(array), np.array(None), array.data)
    return np.asarray(array)


def _from_object(X: Any) -> Table:
    if isinstance(X, (list, tuple)):
        return _from_list(X)
    if isinstance(X, np.ndarray):
        return _from_array(_unmasked(X))
    if isinstance(X, Mapping):
        if X and all(map(_is_row, X.values())):
            return _from_columns(list(X), [as_column(cells) for cells in X.values()])
        return _from_records([X])
    if hasattr(X, "iloc"):
        return _from_pandas(X)
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        from model_core.tables.arrow_table import from_frame

        return from_frame(X)
    if hasattr(X, "tocsr"):
        return SparseTable(X)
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
    if type(rows[0]) in (float, int, str):
        return RowTable([rows], None, "vector")
    if set(map(type, rows)) != {list}:
        if isinstance(rows[0], Mapping):
            return _from_records(rows)
        if not _is_row(rows[0]):
            return RowTable([rows], None, "vector")
        _check_each(rows, _is_row, "a list")
        rows = [list(row) for row in rows]
    if len(rows) > 1 and len(set(map(len, rows))) > 1:
        return _from_ragged(rows)
    return RowTable(rows, None, "vectors")


def _from_ragged(rows: Sequence[Sequence[Any]]) -> Table:
    """As wide as most of the rows."""
    lengths = list(map(len, rows))
    width = Counter(lengths).most_common(1)[0][0]
    blank, usual = [None] * width, lengths.index(width)

    def describe(row: int) -> str:
        return (
            f"Row {row + 1} has {lengths[row]:,} value{'s' * (lengths[row] != 1)}, but row "
            f"{usual + 1} has {width:,}. Give every row one value for each column, with null for "
            "none."
        )

    table = RowTable([row if len(row) == width else blank for row in rows], None, "vectors")
    table.fault = Fault(
        np.flatnonzero(np.not_equal(lengths, width)), None, "invalid_rows", describe
    )
    return table


def _check_each(rows: Sequence[Any], fits: Callable[[Any], bool], kind: str) -> None:
    for number, row in enumerate(rows, 1):
        if not fits(row):
            raise InputError(
                "invalid_rows", f"Row {number} is not {kind}, as row 1 is. Send all rows alike."
            )


def _from_records(records: Sequence[Any]) -> Table:
    keys = list(records[0])
    if len(records) == 1:
        return RowTable([list(records[0].values())], spell_all(keys), "records")
    if set(map(type, records)) != {dict}:
        _check_each(records, lambda record: isinstance(record, Mapping), "an object")
    elif len(keys) > 1 and set(map(len, records)) == {len(keys)}:
        with suppress(KeyError):
            return RowTable(list(map(itemgetter(*keys), records)), spell_all(keys), "records")
    keys = list(reduce(ior, records, dict[Any, Any]()))
    # `Age` in some records and `age` in the others are one column.
    first: dict[str, Any] = {}
    usual = {key: first.setdefault(loose_key(spell(key)), key) for key in keys}
    if len(first) < len(keys):
        renamed = [{usual[key]: cell for key, cell in record.items()} for record in records]
        if list(map(len, renamed)) == list(map(len, records)):
            return RecordTable(renamed, list(first.values()))
    return RecordTable(records, keys)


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
    return Table(columns, spell_all(names))


def _from_pandas(frame: Any) -> Table:
    if frame.ndim == 1:
        named = all(isinstance(name, str) for name in frame.index)
        return _from_object(frame.to_dict() if named else frame.tolist())
    names, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    table: Table
    if all(isinstance(d, np.dtype) and d.kind in "fiu" for d in dtypes) and len(set(dtypes)) == 1:
        table = MatrixTable(frame.to_numpy(), spell_all(names), "frame")
    elif 0 < len(frame) <= FEW_ROWS and _exact_as_objects(dtypes):
        # pandas is slow to make a series of each column.
        table = RowTable(frame.to_numpy(object).tolist(), spell_all(names), "frame")
    else:
        table = _from_columns(names, [as_column(cells) for _, cells in frame.items()])
    if names == list(range(table.width)):
        table.names, table.form = None, "vectors"
    return table


def _exact_as_objects(dtypes: list[Any]) -> bool:
    """A float32 would gain digits, and a lone categorical of integers may pass through floats."""
    return len(dtypes) > 1 and all(d.kind in "iubOM" or d == "float64" for d in dtypes)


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
