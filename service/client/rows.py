"""Rows as a body: a matrix as npy, a data frame as Arrow, and Python's own objects as JSON.

The format follows from the type and never from the size, so an answer cannot depend on it.
"""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import orjson
from pydantic_core import to_json

from model_core.errors import InputError
from service.client.bodies import Body, file_body, is_file

ARROW = "application/vnd.apache.arrow.stream"
_PLAIN_LABELS = ({str}, {bool}, {int}, {float})


def rows_body(X: Any, y: Any = None, names: Sequence[str] | None = None) -> Body:
    if X is None:
        return Body([])
    if is_file(X):
        if y is not None or names is not None:
            detail = "A file holds its own labels and names. Name the labels' column in `target`."
            raise InputError("invalid_option", detail)
        return file_body(X)
    of_arrays = isinstance(X, Mapping) and any(getattr(cells, "ndim", 0) for cells in X.values())
    if isinstance(X, list | tuple | Mapping) and not of_arrays:
        return _json(X, y, names)
    return _binary(X, y, names)


def _binary(X: Any, y: Any, names: Sequence[str] | None) -> Body:
    """The library reads and checks `X`, so that it means here what it means there."""
    from model_core.tables.objects import as_table
    from model_core.tables.table import MatrixTable

    table = as_table(X.toarray() if hasattr(X, "toarray") else X, y, names)  # No body is sparse.
    labels = None if table.labels is None else _cells(table.labels)
    if table.names is None and isinstance(table, MatrixTable):
        arrays = [table.matrix[0] if table.form == "vector" else table.matrix]
        arrays += [] if labels is None else [_plain_array(labels)]
        if arrays[0].dtype.kind in "fiub" and arrays[-1].dtype.kind in "fiubU":
            return Body([part for array in arrays for part in _npy(array)], "application/x-npy")
    if table.form in ("vector", "records"):  # One row, such as a pandas series.
        return _json(dict(X) if table.form == "records" else X, labels, names)
    columns = [_cells(table.column(place)) for place in range(table.width)]
    if table.names and (body := _arrow(columns, table.names, labels, getattr(y, "name", None))):
        return body
    rows = list(zip(*map(_plain, columns), strict=True))
    return _json(rows, labels, table.names)


def _cells(column: Any) -> Any:
    """A column's cells, as the list or array that it holds if it holds one."""
    import numpy as np

    from model_core.tables.storage import ListColumn

    if isinstance(column, ListColumn):
        return column.cells
    if hasattr(column, "array"):
        return column.array
    codes, cells = column.distinct()
    return np.array(cells, object)[codes]


def _plain_array(labels: Any) -> Any:
    """Labels as an array: of objects, unless NumPy can hold each as it is."""
    import numpy as np

    if isinstance(labels, np.ndarray) and labels.dtype != object:
        return labels
    return np.array(list(labels), None if set(map(type, labels)) in _PLAIN_LABELS else object)


def _npy(array: Any) -> list[bytes | memoryview]:
    from numpy.lib import format as npy_format

    described, header = npy_format.header_data_from_array_1_0(array), io.BytesIO()
    npy_format.write_array_header_1_0(header, described)
    cells = array.ravel("F" if described["fortran_order"] else "C")
    return [header.getvalue(), memoryview(cells.view("u1"))]


def _arrow(columns: list[Any], names: list[str], labels: Any, label_name: Any) -> Body | None:
    """None if a column mixes types, which Arrow cannot hold."""
    import pyarrow as pa

    target = None if labels is None else _unused_name(label_name, names)
    if target:
        columns, names = [*columns, labels], [*names, target]
    try:
        arrays = [
            cells if isinstance(cells, pa.ChunkedArray) else pa.array(cells, from_pandas=True)
            for cells in columns
        ]
    except (pa.ArrowException, OverflowError):
        return None
    table, sink = pa.Table.from_arrays(arrays, names), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return Body([memoryview(sink.getvalue())], ARROW, target)


def _unused_name(wanted: Any, names: list[str]) -> str:
    from model_core.spelling.words import clean, loose_key

    stem, taken = (isinstance(wanted, str) and clean(wanted)) or "label", set(map(loose_key, names))
    choices = (f"{stem}_{number}" if number else stem for number in count())
    return next(name for name in choices if loose_key(name) not in taken)


def _json(X: Any, y: Any, names: Sequence[str] | None) -> Body:
    if not isinstance(y, list | None):
        from model_core.tables.objects import as_column

        y = _cells(as_column(y))
    given = {"features": X, "labels": y, "feature_names": names}
    document = {key: value for key, value in given.items() if value is not None}
    try:
        text = _dumps(document)
    except (TypeError, ValueError) as error:
        raise InputError("invalid_rows", f"The rows cannot be sent as JSON: {error}.") from None
    # Infinity is written as null, as NaN is, and must not pass for a missing value.
    if b"null" in text and _holds_infinity(document):
        raise InputError("invalid_value", "The rows hold infinity. Use a number, or None for none.")
    return Body([text], "application/json")


def _dumps(document: Any) -> bytes:
    try:
        return orjson.dumps(document, _plain, orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        if "64-bit" not in str(error):
            raise
        return to_json(document, fallback=_plain, inf_nan_mode="null")


def _plain(value: Any) -> Any:
    """Another library's row, column or cell as Python's own."""
    from model_core.tables.storage import scalar

    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "to_pylist"):
        return value.to_pylist()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    if getattr(value, "dtype", None) == "float32":
        return float(value)
    cell = scalar(value)
    if isinstance(cell, float):
        return float(cell)
    return cell.isoformat() if hasattr(cell, "isoformat") else cell


def _holds_infinity(value: Any) -> bool:
    if isinstance(value, float):
        return math.isinf(value)
    if value is None or isinstance(value, str | int):
        return False
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_infinity, value.values() if isinstance(value, dict) else value))
    return _holds_infinity(_plain(value))
