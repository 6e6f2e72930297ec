"""Reading a table's cells as numbers, booleans or categories."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.columns.examples import Categories
from model_core.errors import InputError, Notice
from model_core.spelling.missing import marks_of
from model_core.spelling.numbers import DecimalMark, ask_for_decimal, parse_number, weigh_marks
from model_core.spelling.words import clean, quote, spell, usual_spellings, whole_number
from model_core.tables.storage import Distinct, Nested
from model_core.tables.table import Table
from model_core.threads import in_parallel

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}
_CELLS_FOR_ONE_CORE = 2**21
_TRUTH_SPELLINGS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


class Parsed(NamedTuple):
    """A column's distinct cells as numbers."""

    distinct: Distinct
    values: Floats
    """NaN where a cell is missing or faulty."""
    faulty: NDArray[np.bool_]


class Cells:
    """A table, and how its cells are to be read."""

    def __init__(
        self,
        table: Table,
        names: Sequence[str],
        missing_values: Sequence[str] | None,
        decimal: DecimalMark | None,
    ) -> None:
        self.table = table
        self.names = names
        self.marks = marks_of(missing_values)
        self.decimal = decimal
        # By place, what was read to tell a column's kind, until it is asked for.
        self.known_categories: dict[int, Categories] = {}
        self.known_numbers: dict[int, Floats] = {}
        self.notices: dict[int, Notice] = {}

    def fault(self, place: int, row: int, cell: Any, what: str) -> InputError:
        """The error for a cell; `row` counts from 1."""
        return InputError(
            "invalid_value", f"Row {row}, column {quote(self.names[place])}: {quote(cell)} {what}"
        )

    def texts(self, distinct: Distinct) -> list[str | None]:
        """Each distinct cell as a category's name, or None if it is missing."""
        marks = self.marks.texts
        texts: list[str | None] = []
        for text in map(spell, distinct.cells):
            if text[-1:] == "0" and (whole := whole_number(text)) is not None:
                text = text if text in marks else str(whole)
            texts.append(None if text in marks else _TRUTH_SPELLINGS.get(text, text))
        return texts

    def categories(self, place: int) -> Categories:
        if place in self.known_categories:
            return self.known_categories.pop(place)
        distinct = self.table.column(place).distinct()
        if Nested in map(type, distinct.cells):
            row, cell = distinct.first_row([type(cell) is Nested for cell in distinct.cells])
            raise self.fault(place, row, cell, "is not a single value. Send text or a number.")
        return recode(distinct.codes, self.texts(distinct))

    def merged_categories(self, place: int, case_sensitive: bool | None) -> Categories:
        """A column's categories, with each in its commonest spelling."""
        column = self.categories(place)
        counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:].tolist()
        where = f"The column {quote(self.names[place])}"
        usual = usual_spellings(column.values, counts, case_sensitive, where)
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
        values = [math.nan if text is None else _TRUTH.get(text.lower()) for text in texts]
        if None in values:
            row, cell = distinct.first_row([value is None for value in values])
            raise self.fault(place, row, cell, "is neither true nor false. Correct it.")
        return np.array(values, np.float64)[distinct.codes]

    def numbers(self, place: int) -> Floats:
        if place in self.known_numbers:
            return self.known_numbers.pop(place)
        column = self.table.column(place)
        numbers = column.numbers()
        if numbers is not None:
            return numbers
        parsed = self.parse(place, column.distinct())
        if parsed.faulty.any():
            raise self.not_a_number(place, parsed)
        return parsed.values[parsed.distinct.codes]

    def not_a_number(self, place: int, parsed: Parsed) -> InputError:
        row, cell = parsed.distinct.first_row(parsed.faulty)
        way_out = "Correct it, or name it in `missing_values` if it stands for no value."
        return self.fault(place, row, cell, f"is not a number, as this column needs. {way_out}")

    def parse(self, place: int, distinct: Distinct) -> Parsed:
        """Read as numbers those of a column's distinct cells that are."""
        cells: list[Any] = [clean(c) if isinstance(c, str) else c for c in distinct.cells]
        mark = self.decimal or self._decimal_of(place, distinct, cells)
        numbers: list[float | None] = []
        for cell in cells:
            if type(cell) in (int, float):
                numbers.append(cell)
            elif cell is None or cell in self.marks.among_numbers:
                numbers.append(math.nan)
            else:
                numbers.append(parse_number(cell, mark) if isinstance(cell, str) else None)
        faulty = np.array([number is None for number in numbers], bool)
        return Parsed(distinct, np.array(numbers, np.float64), faulty)

    def _decimal_of(self, place: int, distinct: Distinct, cells: list[Any]) -> DecimalMark:
        texts = [cell for cell in cells if isinstance(cell, str)]
        if self.table.decimal != "," and not any("," in text for text in texts):
            return "."
        mark, doubtful = weigh_marks(texts[:: len(texts) // 1000 + 1])
        if mark is None:
            mark, doubtful = weigh_marks(texts)
        mark = mark or self.table.decimal
        if mark is None and doubtful:
            row, _ = distinct.first_row([cell == doubtful[0] for cell in cells])
            where = f"Row {row}, column {quote(self.names[place])}"
            raise InputError("ambiguous_value", f"{where} holds {ask_for_decimal(doubtful[0])}")
        return mark or "."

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
            row, index = divmod(int(infinite.argmax()), len(places))
            what = "is not a finite number. Correct it, or leave the cell empty."
            raise self.fault(places[index], row + 1, float(numbers[row, index]), what)
        return not np.isnan(numbers, out=infinite).any()


def _surely_finite(flat: Floats) -> bool:
    """By one pass of BLAS, with no array made. Huge numbers also fail it."""
    if len(flat) <= _CELLS_FOR_ONE_CORE:
        return math.isfinite(np.vdot(flat, flat))
    parts = np.array_split(flat, len(flat) // _CELLS_FOR_ONE_CORE + 1)
    return all(in_parallel(_surely_finite, parts))


def _as_json(cell: Any) -> Any:
    if isinstance(cell, float) and math.isfinite(cell):
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    if cell is None or type(cell) is str or (isinstance(cell, int) and -(2**63) <= cell < 2**64):
        return cell
    return spell(cell)


def recode(codes: NDArray[np.int32], texts: Sequence[str | None]) -> Categories:
    """Categories in sorted order, from codes into `texts`, which may repeat or be None."""
    if len(texts) == 1 and texts[0] is not None:
        return Categories(codes, [texts[0]])
    values = sorted({text for text in texts if text is not None})
    places: dict[str | None, int] = {value: place for place, value in enumerate(values)}
    return Categories(np.array([places.get(text, -1) for text in texts], np.int32)[codes], values)
