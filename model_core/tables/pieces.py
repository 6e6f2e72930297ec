"""A large file as pieces that can be read in any order, and in any process."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO, Protocol

import pyarrow as pa

from model_core.errors import InputError, Notice
from model_core.options import Limits, ReadOptions
from model_core.tables.arrow_files import open_parquet, parquet_batches, row_bytes
from model_core.tables.arrow_table import from_arrow
from model_core.tables.body import check_bytes, reading
from model_core.tables.charset import UTF8, declared_or_marked, guess, is_utf8, transcode
from model_core.tables.delimited import read_records
from model_core.tables.formats import format_of, read_file
from model_core.tables.layout import HEAD_BYTES, TAIL_BYTES, Head, Layout
from model_core.tables.quoting import last_line_end, last_record_end
from model_core.tables.table import Table, check_size

PIECE_BYTES = 32 * 2**20
# How much a compressed file is taken to grow when it is read.
_INFLATION = 20


class Piece(Protocol):
    """Some of a file's rows. It can be pickled."""

    @property
    def size(self) -> int:
        """About how many bytes its rows take in memory."""

    def tables(self, file: BinaryIO) -> Iterator[Table]:
        """The rows, as one or more tables of bounded size, from the same file opened again."""


def cut(
    file: BinaryIO, options: ReadOptions, limits: Limits, size: int = PIECE_BYTES
) -> list[Piece]:
    """Cut a seekable file into pieces whose tables each hold about `size` bytes.

    Parquet and CSV may be of any length. A file that cannot be cut (gzip, UTF-16, xlsx, ...) is one
    piece, within `limits.max_bytes`.
    """
    length = file.seek(0, 2)
    file.seek(0)
    start = file.read(HEAD_BYTES)
    kind = format_of(start, None)
    if kind == "parquet":
        return _cut_parquet(file, limits, size)
    if kind == "csv" and length > size and b"\0" not in start[:1024]:
        return _cut_text(file, start, length, options, limits, size)
    check_bytes(length, limits)
    return [_Whole(length * (1 if kind in ("csv", "json") else _INFLATION), options, limits)]


@dataclass(frozen=True)
class _Whole:
    size: int
    options: ReadOptions
    limits: Limits

    def tables(self, file: BinaryIO) -> Iterator[Table]:
        file.seek(0)
        yield read_file(file.read(), self.options, self.limits)


@dataclass(frozen=True)
class _RowGroups:
    groups: range
    first_row: int
    size: int
    table_bytes: int
    limits: Limits

    def tables(self, file: BinaryIO) -> Iterator[Table]:
        row = self.first_row
        with reading("Parquet"):
            parquet = open_parquet(file, self.limits)
            batches = parquet_batches(parquet, self.groups, self.table_bytes // 8, self.limits)
            # Small row groups were put together to make one table. A large one comes in batches.
            for run in [list(batches)] if len(self.groups) > 1 else ([b] for b in batches):
                table = from_arrow(pa.Table.from_batches(run))
                table.hint = f"Here row 1 is the file's row {row + 1:,}." if row else ""
                row += len(table)
                yield table


def _cut_parquet(file: BinaryIO, limits: Limits, size: int) -> list[Piece]:
    with reading("Parquet"):
        parquet = open_parquet(file, limits)
        metadata = parquet.metadata
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        per_row = max(8 * metadata.num_columns, row_bytes(parquet))
        sizes = [max(group.num_rows * per_row, group.total_byte_size) for group in groups]
    pieces: list[Piece] = []
    first = first_row = rows = held = 0
    for end, group in enumerate(groups, 1):
        rows, held = rows + group.num_rows, held + sizes[end - 1]
        if rows and (end == len(groups) or held + sizes[end] > size):
            pieces.append(_RowGroups(range(first, end), first_row, held, size, limits))
            first, first_row, rows, held = end, first_row + rows, 0, 0
    return pieces


@dataclass(frozen=True)
class _Records:
    start: int
    end: int
    charset: str
    layout: Layout
    notices: list[Notice]

    @property
    def size(self) -> int:
        return self.end - self.start

    def tables(self, file: BinaryIO) -> Iterator[Table]:
        file.seek(self.start)
        data = file.read(self.end - self.start)
        hint = f"Here rows count from the file's byte {self.start:,}." if self.start else ""
        try:
            data = data if self.charset == UTF8 else transcode(data, self.charset)
            table = read_records(data, self.layout._replace(start=0) if self.start else self.layout)
        except InputError as error:
            raise InputError(error.code, f"{error.detail} {hint}".rstrip()) from None
        table.hint, table.notices = hint, self.notices
        if len(table):
            yield table


def _cut_text(
    file: BinaryIO, start: bytes, length: int, options: ReadOptions, limits: Limits, size: int
) -> list[Piece]:
    start = start[: last_line_end(start) or len(start)]
    charset = declared_or_marked(options.charset, start)
    charset, doubts = (charset, []) if charset or is_utf8(start) else guess(start)
    file.seek(max(length - TAIL_BYTES, 0))
    whole = length <= len(start) and charset in (None, UTF8)
    head = Head(transcode(start, charset or UTF8), file.read(), whole, options)
    length -= head.footer_bytes
    heading = head.sample.heading()
    layout = head.layout(heading)
    check_size(1, layout.width, limits)
    ends = [0]
    while ends[-1] < length:
        least = 0 if ends[-1] else 4 * layout.start  # The first piece holds all of the header.
        data = _whole_records(file, ends[-1], max(size, least), layout, limits)
        if charset is None and not data.isascii():
            charset, doubts = (UTF8, []) if is_utf8(data) else guess(data)
        ends.append(min(ends[-1] + len(data), length))
    notices = doubts + head.sample.notices(heading)
    return [
        _Records(start, end, charset or UTF8, layout, [] if start else notices)
        for start, end in pairwise(ends)
    ]


def _whole_records(file: BinaryIO, start: int, size: int, layout: Layout, limits: Limits) -> bytes:
    """About `size` bytes from `start`, up to a line end that is not inside quotes."""
    while True:
        file.seek(start)
        data = file.read(size)
        if len(data) < size:
            return data
        records = data.removeprefix(codecs.BOM_UTF8)
        if end := last_record_end(records, layout):
            return data[: len(data) - len(records) + end]
        size *= 2
        check_bytes(size, limits)
