"""CSV, TSV and their kin."""

import csv
import io
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from model_core.errors import InputError, Notice, TooLargeError
from model_core.options import Limits, ReadOptions
from model_core.tables.arrow_table import ArrowColumn, ArrowTable, empty_cells
from model_core.tables.bad_rows import Fault
from model_core.tables.body import (
    BLOCK,
    Body,
    bytes_of,
    head_of,
    holds,
    size_of,
    tail_of,
    unreadable,
)
from model_core.tables.charset import as_utf8
from model_core.tables.dialect import is_raw_text, records
from model_core.tables.heading import Heading
from model_core.tables.layout import HEAD_BYTES, TAIL_BYTES, Head, Layout
from model_core.tables.quoting import check_quotes
from model_core.tables.ragged import RaggedRows
from model_core.tables.storage import Column, Distinct
from model_core.tables.table import Table, check_size

_CODED = pa.dictionary(pa.int32(), pa.string())
_LARGE = 16 * BLOCK
_ONE_LINE = (
    "The file has no line ends. If it was sent with `curl -d`, which strips them, "
    "use `--data-binary`."
)


def read_delimited(body: Body, options: ReadOptions, charset: str | None, limits: Limits) -> Table:
    body, notices = as_utf8(body, charset)
    data = head_of(body, HEAD_BYTES)
    head = Head(data, tail_of(body, TAIL_BYTES), size_of(body) <= HEAD_BYTES, options)
    if head.footer_bytes:
        body = head_of(body, size_of(body) - head.footer_bytes)
    one_line = b"\n" not in data and b"\r" not in data
    try:
        check_size(1, head.sample.width, limits)
    except TooLargeError:
        if one_line:
            raise InputError("invalid_file", _ONE_LINE) from None
        raise
    table = _read(body, head, notices, head.sample.heading())
    table.hint = _ONE_LINE if one_line else ""
    return table


def _read(body: Body, head: Head, notices: list[Notice], heading: Heading) -> Table:
    table = read_records(body, head.layout(heading))
    table.notices = notices
    return head.sample.finish(table, heading, partial(_read, body, head, notices))


def read_records(body: Body, layout: Layout) -> ArrowTable:
    """The records of UTF-8 text from `layout.start` on."""
    if layout.padded:
        check_quotes(bytes_of(body)[layout.start :], layout)
        body = _unpadded(body, layout)
        layout = layout._replace(start=0, delimiter="\t", quote='"', padded=False)
    if layout.quote and not holds(body, layout.quote.encode(), layout.start):
        layout = layout._replace(quote="")  # Arrow then reads faster.
    try:
        arrow, fault = _parse_all(body, layout)
    except InputError:
        if not _has_literal_quotes(body, layout):
            raise
        return read_records(body, layout._replace(quote=""))
    multiline = layout.quote and any(map(_has_line_ends, arrow.itercolumns()))
    if (multiline or fault) and _has_literal_quotes(body, layout):
        return read_records(body, layout._replace(quote=""))
    if size_of(body) > _LARGE:  # NumPy cannot reuse what the parser's allocator holds on to.
        pa.default_memory_pool().release_unused()
    places = list(range(layout.width))
    names = None
    if layout.names is not None:
        places = [p for p in places if layout.names[p] or not empty_cells(arrow.column(p)).all()]
        names = [layout.names[place] or f"c{place + 1}" for place in places]
    table = _DelimitedTable(arrow.select(places), names, body, layout)
    table.fault = fault
    return table


def _has_literal_quotes(body: Body, layout: Layout) -> bool:
    """Whether the records are raw text between tabs. In any others, a stray quote is refused."""
    if not layout.quote:
        return False
    data = bytes_of(body)[layout.start :]
    if layout.delimiter == "\t" and is_raw_text(data.decode(errors="replace"), layout.width):
        return True
    check_quotes(data, layout)
    return False


class _DelimitedTable(ArrowTable):
    def __init__(self, arrow: Any, names: list[str] | None, body: Body, layout: Layout) -> None:
        super().__init__(arrow, names, "sheet")
        self.decimal, self.indexed = layout.decimal, layout.indexed
        self.doubtful_decimal = layout.doubtful_decimal
        self._body = body
        self._layout = layout
        self._texts = _Texts(body, layout)

    @cached_property
    def arrow(self) -> Any:
        """Read again, where it is wanted after `release`."""
        return read_records(self._body, self._layout).arrow

    def release(self) -> None:
        if size_of(self._body) > _LARGE:
            vars(self).pop("arrow", None)
            self._texts = _Texts(self._body, self._layout)
            pa.default_memory_pool().release_unused()

    def column(self, place: int) -> Column:
        array = self.arrow.column(place)
        if array.type != pa.float64():
            return super().column(place)
        return _ParsedColumn(array, partial(self._texts.read, int(self.arrow.field(place).name)))


class _Texts:
    """Rereads parsed columns as text. Each pass takes twice as many, so all take few passes."""

    def __init__(self, body: Body, layout: Layout) -> None:
        self._body = body
        self._layout = layout
        self._held: dict[int, Any] = {}

    def read(self, place: int) -> Any:
        held = self._held
        if place not in held:
            onward = sorted({place, *self._layout.measured}, key=lambda p: (p < place, p))
            places = onward[: 2 * len(held) or 1]
            arrow = _parse(self._body, self._layout, dict.fromkeys(places, _CODED))
            held = self._held = dict(zip(places, arrow.columns, strict=True))
        return held[place]


class _ParsedColumn(ArrowColumn):
    """Numbers whose text was not kept. It is read again should they turn out to be ids or codes."""

    def __init__(self, array: Any, reread: Callable[[], Any]) -> None:
        super().__init__(array)
        self._reread = reread

    def distinct(self) -> Distinct:
        return ArrowColumn(self._reread()).distinct()


def _parse(
    body: Body, layout: Layout, kinds: dict[int, Any], on_ragged: Any = None, block: int = BLOCK
) -> Any:
    size = size_of(body)
    if size <= layout.start:
        return pa.Table.from_batches([], pa.schema([(str(place), _CODED) for place in kinds]))
    with pa.BufferReader(body) if isinstance(body, bytes) else pa.OSFile(str(body)) as file:
        file.seek(layout.start)
        return arrow_csv.read_csv(
            file,
            arrow_csv.ReadOptions(
                column_names=[str(place) for place in range(layout.width)],
                block_size=min(max(block, layout.width * 2**11), size + 1, 2**31 - 2),
                use_threads=on_ragged is None and size > BLOCK,
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.delimiter,
                quote_char=layout.quote or False,
                newlines_in_values=bool(layout.quote),
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(
                column_types={str(place): kind for place, kind in kinds.items()},
                include_columns=[str(place) for place in kinds],
                null_values=[""] if on_ragged else list(layout.nulls),
                strings_can_be_null=on_ragged is not None,
                decimal_point=layout.decimal or ".",
            ),
        )


def _parse_all(body: Body, layout: Layout) -> tuple[Any, Fault | None]:
    kinds = dict.fromkeys(range(layout.width), _CODED)
    with suppress(pa.ArrowInvalid):
        arrow = _parse(body, layout, kinds | dict.fromkeys(layout.measured, pa.float64()))
        if not _empty_rows(arrow).any():
            return arrow, None
    return _parse_irregular(body, layout)


def _parse_irregular(body: Body, layout: Layout) -> tuple[Any, Fault | None]:
    """Read every column as text, drop needless empty rows, and name the rows of another length."""
    ragged = RaggedRows(layout)
    kinds = dict.fromkeys(range(layout.width), pa.string())
    try:
        arrow = ragged.put_back(_parse(body, layout, kinds, ragged.note, block=16 * BLOCK))
    except pa.ArrowInvalid as error:
        if ragged.fault and not layout.keep_ragged:
            raise ragged.fault.error() from None
        raise unreadable("CSV", error) from None
    empty = _empty_rows(arrow)
    if ragged.fault:
        empty[ragged.fault.rows] = False
    if layout.keep_empty:  # But for those after the last filled one.
        empty = np.logical_and.accumulate(empty[::-1])[::-1]
    if not empty.any():
        return arrow, ragged.fault
    mask = pa.Array.from_buffers(pa.uint8(), len(empty), [None, pa.py_buffer(~empty)])
    return arrow.filter(mask.cast(pa.bool_())), ragged.fault


def _has_line_ends(array: Any) -> bool:
    texts = (getattr(chunk, "dictionary", chunk) for chunk in array.chunks)
    buffers = (text.buffers()[2] for text in texts if text.type == pa.string())
    return any(b"\n" in data or b"\r" in data for data in map(bytes, filter(None, buffers)))


def _empty_rows(arrow: Any) -> NDArray[np.bool_]:
    """Flags the rows with no text. Among parsed numbers, a mark such as `NA` counts as none."""
    if any(array.type == pa.float64() and not array.null_count for array in arrow.itercolumns()):
        return np.zeros(len(arrow), bool)
    empty = np.ones(len(arrow), bool)
    for array in arrow.itercolumns():
        empty &= empty_cells(array)
        if not empty.any():
            break
    return empty


def _unpadded(body: Body, layout: Layout) -> bytes:
    """The records with tabs between their cells, since Arrow does not pass over spaces."""
    text = bytes_of(body)[layout.start :].decode(errors="replace")
    out = io.StringIO()
    rows = records(text, layout.delimiter, layout.quote)
    csv.writer(out, delimiter="\t").writerows(row for row, _ in rows if row != [""])
    return out.getvalue().encode()
