"""The lines below a sheet's table: a row of totals, a count of the rows, or notes."""

import re
from collections.abc import Sequence

from model_core.errors import Notice
from model_core.spelling.numbers import parse_number
from model_core.spelling.words import quote

Row = list[str]
FOOT_ROWS = 10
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
    start = len(last)
    while start and _is_note(last[start - 1], first):
        start -= 1
    if start and _is_total(last[start - 1], first):
        start -= 1
    return last[start:]


def skipped(rows: Sequence[Row], where: str) -> list[Notice]:
    """The warning for lines that are `where` the table: above it or below it."""
    if not rows:
        return []
    count = len(rows)
    lines = f"1 line {where} the table is" if count == 1 else f"{count} lines {where} the table are"
    message = f"{lines} passed over, from {quote(' '.join(filter(None, rows[0])))} on."
    return [Notice(code="lines_skipped", message=message)]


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
