"""OpenDocument spreadsheets."""

from collections import Counter, defaultdict
from typing import BinaryIO
from xml.parsers import expat
from zipfile import ZipFile

from python_calamine import CalamineWorkbook

from model_core.options import Limits
from model_core.tables.body import check_bytes, read_member
from model_core.tables.workbooks.sheet import (
    Merge,
    Sheet,
    cells_of,
    check_span,
    choose,
    not_calculated,
    visible_first,
)

_CELLS = ("table:table-cell", "table:covered-table-cell")


def read_ods(file: BinaryIO, archive: ZipFile, wanted: str | None, limits: Limits) -> Sheet:
    survey = _Survey(limits)
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = survey.start, survey.text
    parser.Parse(read_member(archive, "content.xml"), True)
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    name, others = choose(visible_first(workbook), wanted)
    if survey.bare_formulas[name]:
        raise not_calculated(name)
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return Sheet(name, others, *cells_of(sheet, survey.merges[name], limits))


class _Survey:
    """Finds what calamine does not report, and checks the limits before it loads every sheet.

    Rows, cells and spaces each have a repeat count, so a small file can ask for any memory.
    """

    def __init__(self, limits: Limits) -> None:
        self.merges: dict[str, list[Merge]] = defaultdict(list)
        self.bare_formulas: Counter[str] = Counter()
        """By sheet, how many formulas have no result."""
        self._is_bare = False
        self._limits = limits
        self._sheet = ""
        self._rows = self._columns = range(0)
        self._height = self._width = self._earlier_rows = self._copies = self._bytes = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        def count(name: str) -> int:
            return max(int(attributes.get(name, 1)), 1)

        if tag == "table:table":
            self._sheet, self._rows = attributes.get("table:name", ""), range(0)
            self._earlier_rows, self._height = self._earlier_rows + self._height, 0
        elif tag == "table:table-row":
            self._rows = _after(self._rows, count("table:number-rows-repeated"))
            self._columns = range(0)
        elif tag == "text:p" and self._is_bare:  # Its result is empty text.
            self.bare_formulas[self._sheet] -= 1
            self._is_bare = False
        elif tag == "text:s":
            self._add_text(count("text:c"))
        elif tag in _CELLS:
            self._columns = _after(self._columns, count("table:number-columns-repeated"))
            values = [text for name, text in attributes.items() if name.startswith("office:")]
            used = values or "table:formula" in attributes
            self._copies = len(self._rows) * len(self._columns) if used else 0
            self._is_bare = bool(used and not values)
            if used:
                self._height, self._width = self._rows.stop, max(self._width, self._columns.stop)
                check_span(self._earlier_rows + self._height, self._width, self._limits)
                self._add_text(sum(map(len, values)) + len(attributes.get("table:formula", "")))
                self.bare_formulas[self._sheet] += self._is_bare
            down, across = count("table:number-rows-spanned"), count("table:number-columns-spanned")
            if down * across > 1:
                top, left = self._rows.start, self._columns.start
                self.merges[self._sheet].append(
                    (range(top, top + down), range(left, left + across))
                )

    def text(self, text: str) -> None:
        self._add_text(len(text))

    def _add_text(self, size: int) -> None:
        self._bytes += size * self._copies
        check_bytes(self._bytes, self._limits)


def _after(places: range, count: int) -> range:
    return range(places.stop, places.stop + count)
