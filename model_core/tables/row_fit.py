"""Whether a line of a sheet looks like the rows of its table."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from model_core.spelling.dates import looks_like_date
from model_core.spelling.missing import marks_of
from model_core.spelling.numbers import is_number

Row = list[str]
JUDGED_COLUMNS = 64
_TOP_LINES = 4
"""So many of a table's first lines may be titles or headers."""
_STROKE = re.compile("---|===|```")
Fit = Literal["fits", "unknown", "unusual", "foreign"]


def cell_fits(row: Row, table: Sequence[Row]) -> list[Fit]:
    """How well each cell suits its column of `table`.

    A word among numbers, or a question among categories, is foreign. A new category, or a gap, is
    only unusual. In a column of names or free text, nothing is known.
    """
    marks = marks_of(None).among_numbers
    fits: list[Fit] = []
    for cell, cells in zip(row[:JUDGED_COLUMNS], zip(*table, strict=True), strict=False):
        column = [other for other in cells if other not in marks]
        if cell in marks:
            fits.append("unusual")
        elif cell in column:
            fits.append("fits")
        elif column and all(map(is_value, column[min(len(column) // 2, _TOP_LINES) :])):
            # `12x` may be a mistyped number, or a unit such as `1/min`.
            fits.append("fits" if is_value(cell) else "unusual" if cell[0].isdigit() else "foreign")
        elif len(set(column)) * 3 > len(column) * 2 or not column:
            fits.append("unknown")
        else:
            wordy = cell.count(" ") > 1 + max(other.count(" ") for other in column)
            fits.append("foreign" if wordy or cell.endswith("?") else "unusual")
    return fits


def is_rule(row: Row) -> bool:
    """Database shells, SAP and Markdown draw lines or fences above and below the rows."""
    text = "".join(row)
    return not text.strip("-+=:|` ") and any(_STROKE.search(cell) for cell in row)


def is_value(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell) or cell.lower() in ("true", "false")


def usual_width(rows: Sequence[Row]) -> int:
    """The length of the rows that hold most of the cells."""
    cells: Counter[int] = Counter()
    for row in rows:
        cells[len(row)] += len(row)
    return max(cells, key=cells.__getitem__, default=0)
