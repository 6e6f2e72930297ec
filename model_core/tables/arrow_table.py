"""Arrow's columns as a table's.

Arrow's own `to_numpy`, `array` and `scalar` import pandas where it is installed, which costs more
than most requests do. So buffers are read directly here.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from model_core.arrays import Floats
from model_core.errors import InputError
from model_core.spelling.numbers import DecimalMark
from model_core.spelling.words import PADDING, quote, spell_all
from model_core.tables.storage import (
    FEW_ROWS,
    ArrayColumn,
    Column,
    Distinct,
    ListColumn,
    Nested,
    scalar,
)
from model_core.tables.table import Form, Table
from model_core.threads import in_parallel

_NUMBERS = {
    pa.type_for_alias(name).id: np.dtype(name)
    for name in (
        *("float16", "float32", "float64", "int8", "int16", "int32", "int64"),
        *("uint8", "uint16", "uint32", "uint64"),
    )
}
_INDEX_NAMES = ("__index_level_", "__null_dask_index__")
_FEW = 8
"""A cast that fails is slow, so this many cells are tried first."""


def _values(array: Any) -> NDArray[Any]:
    """A numeric array's buffer, which holds anything where a cell is null."""
    dtype = _NUMBERS[array.type.id]
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _filled(chunks: Sequence[Any], dtype: type, null: float) -> NDArray[Any]:
    out: NDArray[Any] = np.empty(sum(map(len, chunks)), dtype)
    start = 0
    for chunk in chunks:
        part = out[start : start + len(chunk)]
        part[:] = _values(chunk)
        if chunk.null_count:
            part[_values(chunk.is_null().cast(pa.uint8())).view(bool)] = null
        start += len(chunk)
    return out


def _is_text(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind))


class ArrowColumn(Column):
    """A chunked array of any type."""

    def __init__(self, array: Any, decimal: DecimalMark | None = None) -> None:
        self.array = array
        self.decimal = decimal

    def __len__(self) -> int:
        return len(self.array)

    def numbers(self) -> Floats | None:
        array = self.array
        if array.type.id in _NUMBERS:
            return _filled(array.chunks, np.float64, np.nan)
        if _is_text(array.type):
            return self._cast(array.chunks)
        if types.is_dictionary(array.type) and _is_text(array.type.value_type) and len(array):
            first = array.chunk(0).dictionary
            if len(first) > _FEW and self._cast([first[:_FEW]]) is None:
                return None
            codes, values = self._encoded()
            numbers = self._cast([values])
            return None if numbers is None else np.append(numbers, np.nan)[codes]
        return None

    def seconds(self) -> Floats | None:
        chunks = list(takewhile(lambda c: c is not None, map(_microseconds, self.array.chunks)))
        if len(chunks) < self.array.num_chunks:
            return None
        seconds: Floats = _filled(chunks, np.float64, np.nan) / 1e6
        return seconds

    def written(self, most: int) -> list[str]:
        texts = (getattr(chunk, "dictionary", chunk)[:most] for chunk in self.array.chunks[:1])
        return [cell for text in texts if _is_text(text.type) for cell in text.to_pylist() if cell]

    def head(self, rows: int) -> Column:
        return ArrowColumn(self.array[:rows])

    def _cast(self, texts: Sequence[Any]) -> Floats | None:
        chunks = []
        for text in texts:
            text = pc.ascii_trim_whitespace(text)
            if self.decimal == ",":
                if pc.any(pc.match_substring(text, ".")).as_py():
                    return None
                text = pc.replace_substring(text, ",", ".")
            try:
                if len(text) > _FEW:
                    text[:_FEW].cast(pa.float64())
                chunks.append(text.cast(pa.float64()))
            except pa.ArrowInvalid:
                return None
        numbers = _filled(chunks, np.float64, np.nan)
        # Whether the text `nan` is missing depends on `missing_values`.
        return numbers if np.isnan(numbers).sum() == sum(c.null_count for c in chunks) else None

    def _encoded(self) -> tuple[NDArray[np.int32], Any]:
        """Codes into an array of values; one past the last of them is null."""
        array = self.array
        if not types.is_dictionary(array.type):
            array = array.dictionary_encode()
        elif array.num_chunks > 1:
            wide = pa.dictionary(pa.int32(), array.type.value_type)
            array = array.cast(wide).unify_dictionaries()
        values = array.chunk(array.num_chunks - 1).dictionary
        return _filled([chunk.indices for chunk in array.chunks], np.int32, len(values)), values

    def distinct(self) -> Distinct:
        array = self.array
        if not len(array) or types.is_null(array.type) or types.is_nested(array.type):
            cell = Nested("[...]") if types.is_nested(array.type) else None
            return Distinct(np.zeros(len(array), np.int32), [cell][: len(array)])
        if len(array) <= FEW_ROWS and _is_text(getattr(array.type, "value_type", array.type)):
            return ListColumn(array.to_pylist()).distinct()
        if array.type.id in _NUMBERS and not array.null_count:
            return ArrayColumn(np.concatenate([_values(c) for c in array.chunks])).distinct()
        try:
            codes, values = self._encoded()
            cells = [*_cells(values), None]
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise InputError(
                "invalid_file",
                f"A column of the Arrow type {quote(array.type)} cannot be read: "
                f"{str(error)[:200]}. Send it as numbers or text.",
            ) from None
        used = np.bincount(codes, minlength=len(cells)) > 0
        if not used[:-1].all():
            codes = (np.cumsum(used, dtype=np.int32) - 1)[codes]
        return Distinct(
            codes, [cell for cell, kept in zip(cells, used.tolist(), strict=True) if kept]
        )


def empty_cells(array: Any) -> NDArray[np.bool_]:
    """Flags the cells of a chunked array that are null, or nothing but spaces."""
    if array.type.id in _NUMBERS:
        return _filled(array.is_null().cast(pa.uint8()).chunks, np.bool_, True)

    def lengths(chunk: Any) -> Any:
        if types.is_dictionary(chunk.type):
            return lengths(chunk.dictionary).take(chunk.indices)
        return pc.binary_length(pc.utf8_trim(chunk, PADDING))

    return ~_filled(list(map(lengths, array.chunks)), np.bool_, False)


def _microseconds(chunk: Any) -> Any:
    """Dates, or text that is all ISO 8601, as ticks since 1970; else None."""
    kind = chunk.type
    if types.is_dictionary(kind):
        ticks = _microseconds(chunk.dictionary)
        return None if ticks is None else ticks.take(chunk.indices)
    if types.is_timestamp(kind) or types.is_date(kind):
        return chunk.cast(pa.timestamp("us"), safe=False).view(pa.int64())
    if _is_text(kind):
        text = pc.if_else(
            pc.binary_length(chunk).cast(pa.bool_()), chunk, pa.nulls(len(chunk), kind)
        )
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                text[:_FEW].cast(pa.timestamp("us", zone))
                return text.cast(pa.timestamp("us", zone)).view(pa.int64())
    return None


def _cells(values: Any) -> list[Any]:
    kind = values.type
    if _is_text(kind):
        return list(values.to_pylist())
    if types.is_timestamp(kind) or types.is_duration(kind):
        ticks = _values(values.view(pa.int64()))
        moments = ticks.view(f"{'M' if types.is_timestamp(kind) else 'm'}8[{kind.unit}]")
        return list(map(scalar, moments))
    if types.is_date(kind) or types.is_time(kind):
        return list(values.cast(pa.string()).to_pylist())
    return list(map(scalar, values.to_pylist()))


class ArrowTable(Table):
    """An Arrow table."""

    def __init__(self, arrow: Any, names: list[str] | None, form: Form = "frame") -> None:
        self.arrow = arrow
        self.rows, self.width = arrow.shape
        self.names = names
        self.form = form

    def column(self, place: int) -> Column:
        return ArrowColumn(_simplified(self.arrow.column(place)), self.decimal)

    def numbers(self, places: Sequence[int]) -> Floats | None:
        arrow = self.arrow if places == range(self.width) else self.arrow.select(list(places))
        numbers = np.empty((self.rows, len(places)))
        batches = arrow.to_batches(max(2**16 // len(places), 256)) if places else []
        starts = [0, *accumulate(map(len, batches))]

        def copy(index: int) -> None:
            numbers[starts[index] : starts[index + 1]] = batches[index].to_tensor(null_to_nan=True)

        try:
            in_parallel(copy, [index for index, batch in enumerate(batches) if len(batch)])
        except (pa.ArrowTypeError, pa.ArrowNotImplementedError):  # Not all are numbers.
            return None
        return numbers


def from_arrow(arrow: Any) -> Table:
    """A table of a whole Arrow table, less the index that pandas or Dask may have saved in it."""
    names = arrow.schema.names
    if any(name.startswith(_INDEX_NAMES) for name in names):
        arrow = arrow.select([p for p, n in enumerate(names) if not n.startswith(_INDEX_NAMES)])
        names = arrow.schema.names
    return ArrowTable(arrow, [name or f"c{p + 1}" for p, name in enumerate(spell_all(names))])


def _simplified(array: Any) -> Any:
    """An array of a rare type as one that Arrow can encode as a dictionary."""
    kind = array.type
    if types.is_string_view(kind) or types.is_binary_view(kind):
        return array.cast(pa.large_string() if types.is_string_view(kind) else pa.large_binary())
    if types.is_dictionary(kind) and types.is_string_view(kind.value_type):
        return array.cast(pa.dictionary(pa.int32(), pa.large_string()))
    if types.is_decimal32(kind) or types.is_decimal64(kind):
        return array.cast(pa.decimal128(kind.precision, kind.scale))
    if isinstance(kind, pa.BaseExtensionType):
        storage = pa.chunked_array([chunk.storage for chunk in array.chunks], kind.storage_type)
        return _simplified(storage)
    return array


def from_frame(frame: Any) -> Table:
    """A table of any data frame that speaks Arrow's stream interface."""
    return from_arrow(pa.RecordBatchReader.from_stream(frame).read_all())
