"""How a file of delimited text is laid out, as its first lines show."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from model_core.errors import InputError
from model_core.options import ReadOptions, ScoreOptions
from model_core.spelling.codes import are_choices, are_padded
from model_core.spelling.missing import marks_of
from model_core.spelling.numbers import DecimalFallback, DecimalMark, is_plain
from model_core.tables.dialect import (
    filled_records,
    given_delimiter,
    quote_character,
    records,
    sniff_delimiter,
)
from model_core.tables.footer import FOOT_ROWS, footer
from model_core.tables.heading import TOP_ROWS, Heading, Sample, keeps_empty_rows, table_decimal
from model_core.tables.row_fit import Row

HEAD_BYTES, TAIL_BYTES = 2**21, 2**18
_SAMPLE_ROWS, _SAMPLE_CELLS, _FOOT_CELLS = 1000, 4000, 200
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[\r\n]', re.IGNORECASE)
# All but the last of a run of comments, since that one may be the header.
_COMMENTS = re.compile(r"(?:#(?:[ #][^\r\n]*+)?+[\r\n]++(?=#[ #\r\n]))++")
_FEW_VALUES = 16


class Layout(NamedTuple):
    """All that is needed to read any run of a file's records."""

    delimiter: str
    quote: str
    """Empty where no cell is in quotes."""
    padded: bool
    """Whether spaces come before quotes, or line the columns up."""
    width: int
    names: Row | None
    keep_empty: bool
    """Whether a row of empty cells is a row."""
    keep_ragged: bool = False
    """Whether a row of another length is kept as a bad row, and not refused at once."""
    start: int = 0
    """The byte at which the data begins."""
    indexed: bool = False
    decimal: DecimalMark | None = None
    doubtful_decimal: DecimalFallback | None = None
    measured: Sequence[int] = ()
    """The columns that seem to hold numbers of many values."""
    nulls: Sequence[str] = ()
    """What a missing value is written as in those."""


class Head:
    """The first records of a file, from its first bytes; and its footer, from those of `tail`."""

    def __init__(self, data: bytes, tail: bytes, whole: bool, options: ReadOptions) -> None:
        self._text = text = data.decode(errors="surrogateescape")
        self._options = options
        self._skipped = 1 if text.startswith("\ufeff") else 0
        declared = _SEP_LINE.match(text, self._skipped)
        self._skipped = declared.end() if declared else self._skipped
        comments = _COMMENTS.match(text, self._skipped)
        above = [[line] for line in comments[0].splitlines()] if comments else []
        self._skipped = comments.end() if comments else self._skipped
        text = text[self._skipped :]
        self.delimiter = given_delimiter(options) or (
            declared[1] if declared else sniff_delimiter(text)
        )
        self.quote = quote_character(text, self.delimiter)
        rows: list[Row] = []
        self._ends, cells = [0], 0
        for row, end in islice(filled_records(text, self.delimiter, self.quote), _SAMPLE_ROWS):
            if rows and end == len(text) and not whole:
                break
            rows.append(row)
            self._ends.append(end)
            cells += len(row)
            if cells > _SAMPLE_CELLS and len(rows) > (TOP_ROWS if len(row) < 500 else 8):
                break
        if not rows:
            raise InputError("no_rows", "The file holds no rows. Send some.")
        below, self.footer_bytes = self._footer(tail, rows)
        if below and whole:
            end = len(data[: -self.footer_bytes].decode(errors="surrogateescape")) - self._skipped
            rows = rows[: bisect_right(self._ends, end) - 1]
        self.sample = Sample(rows, options, above, below)

    def layout(self, heading: Heading) -> Layout:
        sample, delimiter = self.sample, self.delimiter
        columns = sample.columns(heading)
        start = self._skipped + self._ends[heading.start]
        names = self._names(heading, columns, self._text.startswith('"', start))
        if names is not None and len(names) != len(columns):
            columns = []  # Reading the records will show which is the first that does not fit.
        decimal, doubts = table_decimal(columns)
        decimal = self._options.decimal or decimal
        padded = delimiter == " " or bool(
            self.quote and self.quote in self._text and f"{delimiter} {self.quote}" in self._text
        )
        marks = marks_of(self._options.missing_values).among_numbers
        nulls = [*marks, *(f" {mark}" for mark in marks)]
        measured = [p for p, cells in enumerate(columns) if _is_measured(cells, marks, decimal)]
        offset = len(self._text[:start].encode(errors="surrogateescape"))
        width = sample.width if names is None else len(names)
        return Layout(
            delimiter=delimiter,
            quote=self.quote,
            padded=padded,
            width=width,
            names=names,
            keep_empty=keeps_empty_rows(self._options),
            keep_ragged=isinstance(self._options, ScoreOptions),
            start=offset,
            indexed=sample.indexed(heading, names),
            decimal=decimal,
            doubtful_decimal=None if decimal else self._fallback(columns, doubts),
            measured=measured,
            nulls=nulls,
        )

    def _names(self, heading: Heading, columns: list[Row], quoted: bool) -> Row | None:
        names = self.sample.names(heading)
        if names is None or len(names) == len(columns):
            return names
        extra = columns[len(names) :]
        if columns[0] and not any(names[len(columns) :]) and not any(map(any, extra)):
            # Stray separators end the header, or the rows.
            return (names + [""] * len(extra))[: len(columns)]
        first = columns[0]
        counts = first[:3] in (["1", "2", "3"], ["0", "1", "2"])
        row_names = counts or (quoted and len(set(first)) == len(first) > 2)
        if len(extra) == 1 and row_names:
            return ["", *names]  # R gives that column no name.
        if names[0] == "#" and len(names) == len(columns) + 1:
            return names[1:]  # NumPy writes its header as a comment.
        return names

    def _fallback(self, columns: list[Row], doubts: dict[int, str]) -> DecimalFallback | None:
        for place, text in doubts.items():
            if "." in text and self.delimiter == ";":
                return "ask"
            # Beside `950`, `1,200` has thousands if commas also part the cells.
            whole = any(cell.lstrip("-").isdigit() for cell in columns[place])
            if "," in text and whole and self.delimiter == ",":
                return "."
        return None

    def _footer(self, tail: bytes, first: list[Row]) -> tuple[Sequence[Row], int]:
        """The rows below the table, and the bytes that they take."""
        last: list[Row] = []
        sizes, size, cells = [0], 0, 0
        blanks = f"\r\n {self.delimiter}".encode()
        for line in tail.splitlines(keepends=True)[:0:-1]:  # The first may be part of a line.
            size += len(line)
            if not last and not line.strip(blanks):
                continue
            # A line with an odd quote is part of a longer record.
            if len(last) == FOOT_ROWS or cells > _FOOT_CELLS or line.count(b'"') % 2:
                break
            for row, _ in records(line.decode(errors="replace"), self.delimiter, self.quote):
                last.insert(0, row)
                sizes.append(size)
                cells += sum(map(bool, row))
        below = footer(last, first)
        return below, sizes[len(below)]


def _is_measured(cells: Row, marks: frozenset[str], decimal: DecimalMark | None) -> bool:
    values = set(cells) - marks
    if len(values) <= min(_FEW_VALUES, len(cells) // 2):
        return False
    if are_padded(values) or are_choices(values):
        return False
    if decimal == ",":
        return all("." not in value and is_plain(value.replace(",", ".")) for value in values)
    return all(map(is_plain, values))
