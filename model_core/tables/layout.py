"""How a file of delimited text is laid out, as its first lines show."""

import csv
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from model_core.errors import InputError
from model_core.options import ReadOptions
from model_core.spelling.missing import marks_of
from model_core.spelling.numbers import DecimalMark, ask_for_decimal, is_number, is_plain
from model_core.spelling.words import clean, quote
from model_core.tables.footer import FOOT_ROWS, Row, footer
from model_core.tables.heading import TOP_ROWS, Heading, Sample, table_decimal, usual_width

HEAD_BYTES, TAIL_BYTES = 2**21, 2**18
_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 4000
_DELIMITERS = "\t;,| "
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "pipe": "|"}
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[\r\n]', re.IGNORECASE)
# All but the last of a run of comments, since that one may be the header.
_COMMENTS = re.compile(r"(?:#(?:[ #][^\r\n]*+)?+[\r\n]++(?=#[ #\r\n]))++")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_FEW_VALUES = 16


class Layout(NamedTuple):
    """All that is needed to read any run of a file's records."""

    delimiter: str
    padded: bool
    """Whether spaces come before quotes, or line the columns up."""
    start: int
    """The byte at which the data begins."""
    width: int
    names: Row | None
    indexed: bool
    decimal: DecimalMark | None
    measured: list[int]
    """The columns that seem to hold numbers of many values."""
    nulls: list[str]
    """What a missing value is written as in those."""
    quoted: bool = True
    """False where the records are known to hold no quote, and are then read faster."""


def records(text: str, delimiter: str) -> Iterator[tuple[Row, int]]:
    """Each record that is not empty, and the character at which it ends."""
    end = 0

    def lines() -> Iterator[str]:
        """Made as they are asked for: few of a long text's are."""
        nonlocal end
        for line in _LINE.finditer(text):
            end = line.end()
            yield line[0].strip() + "\n" if delimiter == " " else line[0]

    csv.field_size_limit(2**31 - 1)
    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        cells = list(map(clean, row))
        if any(cells):
            yield cells, end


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
        self.delimiter = _given_delimiter(options) or (declared[1] if declared else _sniff(text))
        rows: list[Row] = []
        self._ends, cells = [0], 0
        for row, end in islice(records(text, self.delimiter), _SAMPLE_ROWS):
            if rows and end == len(text) and not whole:
                break
            rows.append(row)
            self._ends.append(end)
            cells += len(row)
            if cells > _SAMPLE_CELLS and len(rows) > (TOP_ROWS if len(row) < 500 else 8):
                break
        if not rows:
            raise InputError("no_rows", "The file holds no rows. Send some.")
        below, self.footer_bytes = _footer(tail, self.delimiter, rows)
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
        decimal = self._options.decimal or self._decimal(columns, names)
        padded = delimiter == " " or ('"' in self._text and f'{delimiter} "' in self._text)
        marks = marks_of(self._options.missing_values).among_numbers
        nulls = [*marks, *(f" {mark}" for mark in marks)]
        measured = [p for p, cells in enumerate(columns) if _is_measured(cells, marks, decimal)]
        offset = len(self._text[:start].encode(errors="surrogateescape"))
        width = sample.width if names is None else len(names)
        indexed = sample.indexed(heading, names)
        return Layout(delimiter, padded, offset, width, names, indexed, decimal, measured, nulls)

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

    def _decimal(self, columns: list[Row], names: Row | None) -> DecimalMark | None:
        mark, doubts = table_decimal(columns)
        for place, text in doubts.items() if mark is None else ():
            # Beside `950`, `1,200` has thousands if commas also part the cells.
            whole = any(cell.lstrip("-").isdigit() for cell in columns[place])
            if "," in text:
                mark = "." if whole and self.delimiter == "," else mark
            elif self.delimiter == ";":
                name = quote(names[place] if names else f"c{place + 1}")
                raise InputError(
                    "ambiguous_file", f"The column {name} holds {ask_for_decimal(text)}"
                )
        return mark


def _footer(tail: bytes, delimiter: str, first: list[Row]) -> tuple[Sequence[Row], int]:
    """The rows below the table, and the bytes that they take."""
    lines = tail.splitlines(keepends=True)[1:]  # The first may be only the end of a line.
    last: list[Row] = []
    sizes, blanks = [0], f"\r\n {delimiter}".encode()
    for count, line in enumerate(reversed(lines), 1):
        if not line.strip(blanks):
            continue
        # A line with an odd quote is part of a longer record.
        if len(last) == FOOT_ROWS or line.count(b'"') % 2:
            break
        for row, _ in records(line.decode(errors="replace"), delimiter):
            last.insert(0, row)
            sizes.append(sum(map(len, lines[-count:])))
        if len(footer(last, first)) < len(last):
            break
    below = footer(last, first)
    return below, sizes[len(below)]


def _is_measured(cells: Row, marks: frozenset[str], decimal: DecimalMark | None) -> bool:
    values = set(cells) - marks
    if len(values) <= min(_FEW_VALUES, len(cells) // 2):
        return False
    if decimal == ",":
        return all("." not in value and is_plain(value.replace(",", ".")) for value in values)
    return all(map(is_plain, values))


def _given_delimiter(options: ReadOptions) -> str | None:
    if options.delimiter is None:
        return None
    delimiter = _SPELLED_OUT.get(options.delimiter.lower(), options.delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(
            "invalid_option",
            "The option `delimiter` must be one ASCII character other than a quote or a line end, "
            "or `tab` or `space`.",
        )
    return delimiter


def _sniff(text: str) -> str:
    """The delimiter that cuts most lines into the same number of cells, and into clean ones."""
    best, chosen = (0.0, 0.0), ","
    for delimiter in _DELIMITERS:
        if delimiter not in text or (delimiter == " " and best[0]):
            continue
        rows: list[Row] = []
        for row, end in islice(records(text, delimiter), 2 * TOP_ROWS):
            rows.append(row)
            if end > 2**13 and len(rows) > (TOP_ROWS if len(row) < 100 else 5):
                break
        width = usual_width(rows)
        even = [row for row in rows if len(row) == width]
        cells = [cell for row in even[-10:] for cell in row[:50]]
        if width < 2 or (len(even) * 2 < len(rows) and len(even) < 2):
            continue
        if delimiter == " " and '" "' not in text and sum(map(is_number, cells)) * 2 < len(cells):
            continue  # More likely one column of text.
        tidy = sum(is_number(c) or not any(d in c for d in '\t;|,"') for c in cells) / len(cells)
        score = (len(even) / len(rows) + tidy, tidy)
        if score > best:
            best, chosen = score, delimiter
    return chosen
