"""The lines below a sheet's table: a row of totals, a count of the rows, notes or a legend."""

import re
from collections.abc import Sequence

from model_core.errors import Notice
from model_core.spelling.numbers import parse_number
from model_core.spelling.words import quote
from model_core.tables.row_fit import Row, cell_fits, is_rule, is_value, usual_width

FOOT_ROWS = 40
_NOTE = re.compile(
    r"\(\d+ rows?( affected)?\)$|\d+ rows? (selected|in set)"
    r"|(sources?|notes?|quelle|fuente|completion time) ?:|# |©",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(grand )?total[es]?( general)?:?|sum(me)?:?|gesamt(ergebnis)?|итого|合計|合计|总计|합계",
    re.IGNORECASE,
)
_FEWEST_SUMMED = 5


def footer(last: Sequence[Row], first: Sequence[Row]) -> Sequence[Row]:
    """Those of a sheet's `last` rows that are no part of the table whose `first` rows are given."""
    gaps = (index for index, row in enumerate(last) if not any(row))
    start = next((gap for gap in gaps if _is_appendix(last[gap:], first)), len(last))
    for index in reversed(range(start)):
        row = last[index]
        if is_rule(row) or (any(row) and _is_note(row, first)):
            start = index
        elif any(row):
            return last[index if _is_total(row, first) else start :]
    return last[start:]


def skipped(rows: Sequence[Row], where: str) -> list[Notice]:
    """The warning for lines that are no rows. `where` is their place, such as "above the table"."""
    rows = [row for row in rows if any(row) and not is_rule(row)]
    if not rows:
        return []
    count = len(rows)
    lines = f"1 line {where} is" if count == 1 else f"{count} lines {where} are"
    message = f"{lines} passed over, from {quote(' '.join(filter(None, rows[0])))} on."
    return [Notice(code="lines_skipped", message=message)]


def _is_appendix(block: Sequence[Row], first: Sequence[Row]) -> bool:
    """Whether none of the lines after a gap is like the table's rows, and some cannot be one."""
    lines = [row for row in block if any(row)]
    width = usual_width(first)
    if any(len(row) == width and all(row) and any(map(is_value, row)) for row in lines):
        return False
    table = [row for row in first[:100] if len(row) == width and row not in lines]
    if _filled(table) <= _filled(lines):  # Then the gap is below a title.
        return False
    foreign = False
    for row in lines:
        fits = cell_fits(row, table)
        if "fits" in (fits if len(row) == width else fits[:1]):
            return False
        is_sentence = width > 2 and " " in row[0] and not any(row[1:])
        foreign = foreign or len(row) != width or "foreign" in fits or is_sentence
    return foreign


def _filled(rows: Sequence[Row]) -> int:
    return sum(len(row) - row.count("") for row in rows)


def _is_note(row: Row, first: Sequence[Row]) -> bool:
    if not _NOTE.match(row[0]) or any(row[1:]):
        return False
    # It could be a row after all, if the first column holds such text, or is the only one.
    full = [other for other in first if any(other[1:])]
    return bool(full) and not any(_NOTE.match(other[0]) for other in full)


def _is_total(row: Row, first: Sequence[Row]) -> bool:
    """`Total` could be a category, so the row must also hold a number far above its column's."""
    word = next((cell for cell in row if _TOTAL.fullmatch(cell)), None)
    if word is None:
        return False
    above = [other for other in first if other != row and len(other) == len(row)]
    if len(above) < _FEWEST_SUMMED or any(word in other for other in above):
        return False
    columns = zip(row, zip(*above, strict=True), strict=True)
    return any(_size(cell) > 2 * max(map(_size, cells)) for cell, cells in columns)


def _size(cell: str) -> float:
    return abs(parse_number(cell, ".") or parse_number(cell, ",") or 0)
