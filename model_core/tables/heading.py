"""The top of a sheet (CSV or xlsx): titles, the header, and the decimal mark."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from model_core.errors import Notice
from model_core.options import LabelledOptions, ReadOptions
from model_core.spelling.codes import are_choices
from model_core.spelling.missing import marks_of
from model_core.spelling.numbers import DecimalMark, is_number, weigh_marks
from model_core.spelling.words import loose_key
from model_core.tables.footer import skipped
from model_core.tables.row_fit import JUDGED_COLUMNS, Row, cell_fits, is_rule, is_value, usual_width
from model_core.tables.table import Table, Top

TOP_ROWS = 50
"""The header is among this many rows that are not empty."""
_DETAIL_ROWS = 8
_MOST_SUBHEADERS = 3
_PLACE_NAME = re.compile(r"c\d+")


class Heading(NamedTuple):
    """Where a sheet's header and data are, among its rows that are not empty."""

    header: int | None
    start: int


class Sample:
    """The first rows of a sheet that are not empty, as trimmed text."""

    def __init__(
        self, rows: list[Row], options: ReadOptions, above: Sequence[Row], below: Sequence[Row]
    ) -> None:
        """`above` and `below` are lines that are already known to be no part of the table."""
        self.rows = rows
        self._above, self._below = above, below
        self.width = usual_width(rows)
        self._options = options
        self._marks = marks_of(None).among_numbers | marks_of(options.missing_values).texts
        self._body = [row for row in rows if len(row) == self.width]
        lower = self._body[len(self._body) // 2 :][-TOP_ROWS:]
        self._used = [p for p in range(self.width) if any(row[p] for row in lower)]
        self._numeric = {p for p in self._used[:JUDGED_COLUMNS] if self._mostly_values(lower, p)}
        jobs = ("target", "id_column", "group", "order_by", "weight")
        wanted = (getattr(options, job, None) for job in jobs)
        self._wanted = {loose_key(name) for name in wanted if name and not is_number(name)}
        self._numeric_target = is_number(getattr(options, "target", None) or "")

    def _mostly_values(self, rows: list[Row], place: int) -> bool:
        cells = [row[place] for row in rows if row[place] not in self._marks][:9]
        return sum(map(is_value, cells)) * 2 > len(cells)

    def heading(self) -> Heading:
        """Go down to the first row of data. The header is the fullest row of names above it."""
        if self._options.header is False:
            return self.with_header(None)
        best, header, after_data = (0, 0.0), None, False
        for index, row in enumerate(self.rows[:TOP_ROWS]):
            names = set(filter(None, row))
            full = sum(map(bool, row)) * 4 > len(self._used) * 3
            if not full and len(names) * 2 <= len(self._used):
                continue  # A title, or the names of groups of columns.
            wanted = sum(loose_key(name) in self._wanted for name in names) if self._wanted else 0
            if self._names_columns(index) or (wanted and not after_data):
                is_comment = row[0].startswith("# ")
                rank = (wanted, len(names) - is_comment / 2)
                if rank > best and (wanted or not after_data):
                    best, header = rank, index
                if full and wanted and not is_comment:
                    break
            else:
                after_data = after_data or (full and len(row) == self.width)
            # In a narrow table, `Exported,2024-01-05` passes for data: look on for a wanted name.
            if after_data and (index >= _DETAIL_ROWS or not self._wanted):
                break
        if header is None and self._options.header:
            header = self.with_header(None).start
        return self.with_header(header if self.rows else None)

    def with_header(self, header: int | None) -> Heading:
        if header is not None:
            return Heading(header, header + 1 + self._lines_under(header))
        titles = (index for index, row in enumerate(self.rows) if not self._is_title(row))
        return Heading(None, next(titles, 0))

    def _lines_under(self, header: int) -> int:
        """How many rules and subheaders, such as units, types or questions, follow the header."""
        start = header + 1
        for count, row in enumerate(self.rows[start : start + _MOST_SUBHEADERS]):
            if is_rule(row):
                return count + 1
            if any(map(is_value, row[:JUDGED_COLUMNS])):
                return count
            below = self.rows[start + count + 1 :][:TOP_ROWS]
            fits = cell_fits(row, [other for other in below if len(other) == self.width])
            # One odd cell is more likely a mistake in a row, which must not be lost.
            odd = "foreign" in fits and len(fits) - fits.count("unknown") > 1
            if "fits" in fits or not (odd or (count and "unusual" in fits and not all(row))):
                return count
        return len(self.rows[start : start + _MOST_SUBHEADERS])

    def _is_title(self, row: Row) -> bool:
        filled = [cell for cell in row if cell]
        if is_value(filled[0]) or filled[0] in self._marks:
            return False
        if len(row) != self.width:
            return len(filled) * 2 <= self.width or row[0].startswith("#")
        return len(filled) == 1 and self.width > 2 and row.index(filled[0]) in self._numeric

    def _names_columns(self, index: int) -> bool:
        """Whether a row is unlike those below it: words above numbers, and text that is its own."""
        row = self.rows[index]
        below = [other for other in self.rows[index + 1 :] if len(other) == self.width]
        if len(row) > 4 and below and row[1:-1] == [str(n) for n in range(1, len(row) - 1)]:
            return row[0] == "0"  # As pandas names the columns of an array.
        words = data = 0
        for place, cell in enumerate(row[: min(self.width, JUDGED_COLUMNS)]):
            if cell in self._marks:
                continue
            if is_value(cell) or any(other[place] == cell for other in below[:TOP_ROWS]):
                data += 1
            elif place in self._numeric:
                words += 1
        if words:
            return words >= data
        if self._numeric_target and index == 0:
            return True  # Only a header can give a column such a name.
        by_place = any(map(_PLACE_NAME.fullmatch, self._wanted))
        return not data and not by_place and not (self._numeric and below)

    def names(self, heading: Heading) -> Row | None:
        """The header's cells. One that is empty stays so only above an empty column."""
        if heading.header is None:
            return None
        names = enumerate(self.rows[heading.header])
        return [name or (f"c{place + 1}" if place in self._used else "") for place, name in names]

    def indexed(self, heading: Heading, names: Row | None) -> bool:
        """Whether the first of the columns that have these `names` has none in the header."""
        if heading.header is None or names is None:
            return False
        header = self.rows[heading.header]
        return names == ["", *header] or next(filter(None, names), "") not in header

    def finish(self, table: Table, heading: Heading, read: Callable[[Heading], Table]) -> Table:
        """Note on `table` what was passed over, and how to `read` it with another header."""
        table.notices = [*table.notices, *self.notices(heading)]
        if self._options.header is None:
            rows = self.rows[: min(heading.start + _DETAIL_ROWS, TOP_ROWS)]
            table.top = Top(rows, heading.header, lambda header: read(self.with_header(header)))
        return table

    def notices(self, heading: Heading) -> list[Notice]:
        count = heading.start if heading.header is None else heading.header
        return [
            *skipped([*self._above, *self.rows[:count]], "above the table"),
            *skipped(self.rows[count + 1 : heading.start], "under the header"),
            *skipped(self._below, "below the table"),
        ]

    def columns(self, heading: Heading) -> list[Row]:
        rows = [row for row in self.rows[heading.start :] if len(row) == self.width]
        return [[row[place] for row in rows] for place in range(self.width)]


def keeps_empty_rows(options: ReadOptions) -> bool:
    """Each row that is scored gets an answer. Among labelled rows, an empty one is of no use."""
    return not isinstance(options, LabelledOptions)


def table_decimal(columns: Sequence[Sequence[str]]) -> tuple[DecimalMark | None, dict[int, str]]:
    """The decimal mark that most columns show; and by column, a number that either mark reads."""
    votes: Counter[DecimalMark] = Counter()
    doubts = {}
    for place, cells in enumerate(columns):
        marked = [cell for cell in dict.fromkeys(cells) if "." in cell or "," in cell][:100]
        if marked and is_number(marked[0]) and not are_choices(set(cells) - {""}):
            mark, doubtful = weigh_marks(marked)
            if mark:
                votes[mark] += 1
            elif doubtful:
                doubts[place] = doubtful[0]
        if votes.total() >= 16:
            break
    lead = votes["."] - votes[","]
    return "." if lead > 0 else "," if lead < 0 else None, doubts
