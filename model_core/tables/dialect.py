"""The delimiter and the quote character of delimited text, and its records."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from model_core.errors import InputError, UnknownFormatError
from model_core.options import ReadOptions
from model_core.spelling.numbers import is_number
from model_core.spelling.words import clean
from model_core.tables.heading import TOP_ROWS
from model_core.tables.row_fit import Row, usual_width

_DELIMITERS = "\t;,| "
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "pipe": "|"}
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_SNIFFED = 2**16
_UNTIDY = re.compile('[\t;|,"]')
_STRAY_QUOTE = re.compile(r'"(?<![^\t\r\n]")(?!(?:[^"\t\r\n]++|"")*+" *+(?![^\t\r\n]))')
# A label, then `index:value` pairs that are not all times of day.
_LIBSVM = re.compile(
    r"^[-+\d.,]++(?!(?:[ \t]++\d\d?:\d\d)++\s*?$)"
    r"(?:[ \t]++(?:\d++|qid):[-+\d.eE]++)++ *+(?:#|\r?$)",
    re.MULTILINE,
)


def records(text: str, delimiter: str, quote: str) -> Iterator[tuple[Row, int]]:
    """The trimmed cells of each record, and the character at which it ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(text):
            end = line.end()
            yield line[0].strip() + "\n" if delimiter == " " else line[0]

    csv.field_size_limit(2**31 - 1)
    for row in csv.reader(
        lines(), delimiter=delimiter, quotechar=quote or None, skipinitialspace=True
    ):
        yield list(map(clean, row)), end


def filled_records(text: str, delimiter: str, quote: str) -> Iterator[tuple[Row, int]]:
    return ((row, end) for row, end in records(text, delimiter, quote) if any(row))


def quote_character(text: str, delimiter: str) -> str:
    """`"` as a rule; `'` if most lines have a cell in those; none for raw text between tabs."""
    if len(text) > _SNIFFED:
        text = text[: text.rfind("\n", 0, _SNIFFED) + 1 or _SNIFFED]
    if delimiter == "\t" and is_raw_text(text):
        return ""
    if "'" not in text or delimiter == "'":
        return '"'
    between = re.escape(delimiter)
    opening = rf"(?<![^\r\n{between}]) ?"
    whole_cell = re.compile(rf"{opening}'(?:[^'\r\n]++|'')*+' *?(?![^\r\n{between}])")
    lines = text.splitlines()[: 2 * TOP_ROWS]
    if sum(bool(whole_cell.search(line)) for line in lines) * 2 < sum(map(bool, lines)):
        return '"'
    others = whole_cell.sub("", "\n".join(lines))
    return '"' if re.search(f"{opening}['\"]", others) else "'"


def is_raw_text(text: str, width: int | None = None) -> bool:
    """Whether tab-separated text has a stray quote, and its lines are even if quotes are text."""
    if '"' not in text or not _STRAY_QUOTE.search(text):
        return False
    lines = [line for line in re.split(r"[\r\n]", text) if line]
    tabs = width - 1 if width else max(line.count("\t") for line in lines)
    return tabs > 0 and all(line.count("\t") == tabs for line in lines if '"' in line)


def given_delimiter(options: ReadOptions) -> str | None:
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


def sniff_delimiter(text: str) -> str:
    """The delimiter that cuts most lines into the same number of cells, and into clean ones."""
    start = text[:_SNIFFED]
    if ":" in start and len(_LIBSVM.findall(start)) * 2 > start.strip().count("\n"):
        raise UnknownFormatError(
            "unknown_format",
            "The file is in the libsvm (svmlight) format, which is not read. Convert it to CSV or "
            "Parquet, for example with scikit-learn's `load_svmlight_file`.",
        )
    best, chosen = (0.0, 0.0), ","
    present = [delimiter for delimiter in _DELIMITERS if delimiter in text]
    for delimiter in present if present != [chosen] else ():
        if delimiter == " " and best[0]:
            continue
        rows: list[Row] = []
        quote = quote_character(text, delimiter)
        for row, end in islice(filled_records(text, delimiter, quote), 2 * TOP_ROWS):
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
        tidy = sum(not _UNTIDY.search(c) or is_number(c) for c in cells) / len(cells)
        score = (len(even) / len(rows) + tidy, tidy)
        if score > best:
            best, chosen = score, delimiter
    return chosen
