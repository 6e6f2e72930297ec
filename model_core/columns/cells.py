"""Reading a table's cells as numbers, booleans or categories."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from model_core.arrays import Codes, Floats, has_finite_squares
from model_core.columns.column import TRUTH, Notation
from model_core.columns.examples import Categories, Dates, Texts
from model_core.columns.number_cells import NumberCells, Parsed
from model_core.errors import Notice
from model_core.spelling.missing import marks_of
from model_core.spelling.numbers import DecimalMark
from model_core.spelling.units import HOURS, MINUTES, PERCENT
from model_core.spelling.words import quote, spell, usual_spellings, whole_number
from model_core.tables.bad_rows import Fault, about_cell, cell_fault
from model_core.tables.storage import Distinct, Nested
from model_core.tables.table import Table
from model_core.threads import in_parallel

_UNKNOWN = Notation()
_CELLS_FOR_ONE_CORE = 2**21
_TRUTH_SPELLINGS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


class Cells:
    """A table, and how its cells are to be read."""

    notations: Mapping[int, Notation] = {}
    """By place, how the model's training rows were written."""
    percentages = False
    """Whether any of those is in percent."""
    faults: list[Fault] | None = None
    """Where bad cells are noted, if reading is to go on past them."""

    def __init__(
        self,
        table: Table,
        names: Sequence[str],
        missing_values: Sequence[str] | None,
        decimal: DecimalMark | None,
        day_first: bool | None = None,
    ) -> None:
        self.table = table
        self.names = names
        self.marks = marks_of(missing_values)
        self.decimal = decimal
        self.day_first = day_first
        self.learned: dict[int, Notation] = {}
        """By place, how these rows are written, where their kind was judged from text."""
        # By place, what was read to tell a column's kind, until it is asked for.
        self.known_categories: dict[int, Categories] = {}
        self.known_numbers: dict[int, Floats] = {}
        self.known_dates: dict[int, Dates] = {}
        self.known_texts: dict[int, Texts] = {}
        self.notices: dict[int, Notice] = {}

    @property
    def bare(self) -> bool:
        """Whether these are vectors with no names, in which numbers are never dates or ids."""
        return self.table.names is None and self.table.form != "sheet"

    def reject(self, fault: Fault) -> None:
        if self.faults is None:
            raise fault.error()
        self.faults.append(fault)

    def texts(self, distinct: Distinct) -> list[str | None]:
        """Each distinct cell as a category's name, or None if it is missing."""
        marks = self.marks.texts
        texts: list[str | None] = []
        for text in map(spell, distinct.cells):
            if text[-1:] == "0" and (whole := whole_number(text)) is not None:
                text = text if text in marks else str(whole)
            texts.append(None if text in marks else _TRUTH_SPELLINGS.get(text, text))
        return texts

    def single_values(self, place: int) -> Distinct:
        """A column in which no cell may be a list or an object."""
        distinct = self.table.column(place).distinct()
        if Nested in map(type, distinct.cells):
            nested = [type(cell) is Nested for cell in distinct.cells]
            what = "is not a single value. Send text or a number."
            self.reject(cell_fault(self.names[place], distinct, nested, what))
        return distinct

    def categories(self, place: int) -> Categories:
        if place in self.known_categories:
            return self.known_categories.pop(place)
        distinct = self.single_values(place)
        texts = self.texts(distinct)
        notation = self.notations.get(place, _UNKNOWN)
        if notation.truths or notation.digits:
            texts = [text and notation.respell(text) for text in texts]
        return recode(distinct.codes, texts)

    def merged_categories(self, place: int, case_sensitive: bool | None) -> Categories:
        """A column's categories, with each in its commonest spelling."""
        column = self.categories(place)
        where = f"The column {quote(self.names[place])}"
        usual = usual_spellings(column.values, column.counts().tolist(), case_sensitive, where)
        return column if usual == column.values else recode(column.codes, [*usual, None])

    def as_sent(self, place: int) -> list[Any]:
        """A column's cells as values that JSON can hold."""
        codes, cells = self.table.column(place).distinct()
        if self.table.form == "sheet":
            cells = [cell.strip() or None if isinstance(cell, str) else cell for cell in cells]
        return list(map(list(map(_as_json, cells)).__getitem__, codes.tolist()))

    def booleans(self, place: int) -> Floats:
        distinct = self.table.column(place).distinct()
        texts = self.texts(distinct)
        values = [math.nan if text is None else TRUTH.get(text.lower()) for text in texts]
        if None in values:
            what = "is neither true nor false. Correct it."
            self.reject(cell_fault(self.names[place], distinct, [v is None for v in values], what))
        return np.array(values, np.float64)[distinct.codes]

    def numbers(self, place: int) -> Floats:
        if place in self.known_numbers:
            return self.known_numbers.pop(place)
        if (numbers := self.plain_numbers(place)) is not None:
            return numbers
        distinct = self.table.column(place).distinct()
        notation = self.learned.get(place) or self.notations.get(place, _UNKNOWN)
        parsed = self.number_cells(place, distinct).follow(notation)
        if parsed.faulty.any():
            self.reject(self.not_a_number(place, distinct, parsed))
        return parsed.values[distinct.codes]

    def finite_numbers(self, place: int) -> Floats:
        """One column of `matrix`."""
        return self.matrix([place], ())[0][:, 0]

    def plain_numbers(self, place: int) -> Floats | None:
        """A column that holds numbers, and needs no look at how they are written."""
        return None if self._needs_text(place) else self.table.column(place).numbers()

    def _needs_text(self, place: int) -> bool:
        table, notation = self.table, self.notations.get(place, _UNKNOWN)
        if notation.unit == PERCENT:
            return True
        # With no sign of its decimal mark, a sheet's reader took `2.400` for 2.4.
        unmarked = table.form == "sheet" and table.decimal is None
        return unmarked and (notation.decimal == "," or table.doubtful_decimal == "ask")

    def number_cells(self, place: int, distinct: Distinct) -> NumberCells:
        name = self.names[place]
        return NumberCells(self.table, name, distinct, self.marks, self.decimal, self.reject)

    def not_a_number(self, place: int, distinct: Distinct, parsed: Parsed) -> Fault:
        unit, needed = parsed.notation.unit, "a number"
        if unit not in ("", PERCENT):
            needed = f"a time in {unit}" if unit in (HOURS, MINUTES) else f"a number of `{unit}`"
        way_out = "Correct it, or name it in `missing_values` if it stands for no value."
        what = f"is not {needed}, as this column needs. {way_out}"
        return cell_fault(self.names[place], distinct, parsed.faulty, what)

    def matrix(self, places: Sequence[int], booleans: Sequence[int]) -> tuple[Floats, bool]:
        """Numeric columns, of which `booleans` are some, and whether no cell is missing."""
        numbers, finite = self.unchecked_matrix(places, booleans)
        return numbers, finite or self.are_complete(numbers, places)

    def unchecked_matrix(
        self, places: Sequence[int], booleans: Sequence[int]
    ) -> tuple[Floats, bool]:
        """The same columns, and whether their cells are already known to be finite."""
        table = self.table
        by_column = booleans or (self.known_numbers and self.known_numbers.keys() >= set(places))
        if self.percentages or table.form == "sheet":
            by_column = by_column or any(map(self._needs_text, places))
        numbers = None if by_column else table.numbers(places)
        finite = numbers is not None and table.finite
        if numbers is None:
            numbers = np.empty((table.rows, len(places)))
            flags = set(booleans)
            for index, place in enumerate(places):
                numbers[:, index] = self.booleans(place) if place in flags else self.numbers(place)
        if self.marks.numbers:
            return np.where(np.isin(numbers, self.marks.numbers), np.nan, numbers), False
        return numbers, finite

    def are_complete(self, numbers: Floats, places: Sequence[int]) -> bool:
        """Whether no cell of these columns is missing. Infinity is refused."""
        if _surely_finite(numbers.ravel("K")):
            return True
        infinite = np.isinf(numbers)
        if infinite.any():
            for index in np.flatnonzero(infinite.any(axis=0)).tolist():
                self.reject(_infinite(self.names[places[index]], numbers[:, index]))
        return not np.isnan(numbers, out=infinite).any()


def _infinite(column: str, numbers: Floats) -> Fault:
    def describe(row: int) -> str:
        what = "is not a finite number. Correct it, or leave the cell empty."
        return about_cell(row, column, float(numbers[row]), what)

    return Fault(np.flatnonzero(np.isinf(numbers)), column, "invalid_value", describe)


def _surely_finite(flat: Floats) -> bool:
    if len(flat) <= _CELLS_FOR_ONE_CORE:
        return has_finite_squares(flat)
    parts = np.array_split(flat, len(flat) // _CELLS_FOR_ONE_CORE + 1)
    # BLAS is serial here, so a part needs no strips, which would keep the other thread waiting.
    return all(in_parallel(lambda part: math.isfinite(np.vdot(part, part)), parts))


def _as_json(cell: Any) -> Any:
    if isinstance(cell, float) and math.isfinite(cell):
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    if cell is None or type(cell) is str or isinstance(cell, int):
        return cell
    return spell(cell)


def recode(codes: Codes, texts: Sequence[str | None]) -> Categories:
    """Categories in sorted order, from codes into `texts`, which may repeat or be None."""
    if len(texts) == 1 and texts[0] is not None:
        return Categories(codes, [texts[0]])
    values = sorted({text for text in texts if text is not None})
    places: dict[str | None, int] = {value: place for place, value in enumerate(values)}
    return Categories(np.array([places.get(text, -1) for text in texts], np.int32)[codes], values)


def code_numbers(numbers: Floats) -> tuple[Codes, Floats]:
    """Indices into the distinct numbers, which rise; -1 is missing."""
    codes, known = np.full(len(numbers), -1, np.int32), ~np.isnan(numbers)
    values, codes[known] = np.unique(numbers[known], return_inverse=True)
    return codes, values
