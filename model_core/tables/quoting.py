"""Where quotes open and close in delimited text.

A quote opens a cell only at the cell's start. Elsewhere, as in `5" disk`, it is just a character.
"""

import re

from model_core.errors import InputError
from model_core.spelling.words import quote
from model_core.tables.layout import Layout

# The patterns are written for `"`, and adapted to the layout's quote character.
_QUOTED = rb'"(?:[^"]++|"")*+"'


def _within_cell(layout: Layout) -> bytes:
    """A pattern for a byte after which no cell can start."""
    return rb"[^\r\n%s]" % re.escape(layout.delimiter.encode() + b" " * layout.padded)


def last_line_end(data: bytes) -> int:
    return data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1


def last_record_end(data: bytes, layout: Layout) -> int:
    """The place after the last line end that is not inside quotes; 0 if there is none."""
    if not layout.quote or layout.quote.encode() not in data:
        return last_line_end(data)
    within = _within_cell(layout)
    part = rb'[^"\r\n]++|(?<!%s)%s|(?<=%s)"' % (within, _QUOTED, within)
    return _reach(rb"(?:(?:%s)*+[\r\n])*+" % part, data, layout)


def check_quotes(data: bytes, layout: Layout) -> None:
    """Refuse a stray quote, which would make one cell of all the rows up to the next quote."""
    if not layout.quote:
        return
    in_one_line = rb'"(?:[^"\r\n]++|"")*+"'
    cell_end = rb"(?= *(?:[\r\n%s]|\Z))" % re.escape(layout.delimiter.encode())
    parts = (_within_cell(layout), in_one_line, _QUOTED + cell_end)
    end = _reach(rb'(?:[^"]++|(?<=%s)"|%s|%s)*+' % parts, data, layout)
    if end < len(data):
        text = data[end : end + 60].splitlines()[0].decode(errors="replace")
        raise InputError(
            "invalid_rows",
            f"Row {len(data[: end + 1].splitlines())} opens a quote that is not closed, at "
            f"{quote(text)}. Close it, or remove it. Inside quotes, a quote is written "
            f"`{layout.quote * 2}`.",
        )


def _reach(pattern: bytes, data: bytes, layout: Layout) -> int:
    found = re.match(pattern.replace(b'"', layout.quote.encode()), data)
    return found.end() if found else 0
