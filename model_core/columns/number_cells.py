"""Reading the distinct cells of a column that holds numbers as text."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.columns.column import TRUTH, Notation
from model_core.spelling.missing import Marks
from model_core.spelling.numbers import DecimalMark, ask_for_decimal, parse_number, weigh_marks
from model_core.spelling.units import PERCENT, number_part, parse_quantity
from model_core.spelling.words import quote, spell
from model_core.tables.bad_rows import Fault, cell_fault
from model_core.tables.storage import Distinct
from model_core.tables.table import Table


class Parsed(NamedTuple):
    """A column's distinct cells as numbers."""

    values: Floats
    """NaN where a cell is missing or faulty."""
    faulty: Mask
    notation: Notation


class NumberCells:
    """One column's cells, with the missing ones as NaN and all but the numbers as text."""

    def __init__(
        self,
        table: Table,
        name: str,
        distinct: Distinct,
        marks: Marks,
        decimal: DecimalMark | None,
        reject: Callable[[Fault], None],
    ) -> None:
        self._table, self._name, self._distinct = table, name, distinct
        self._marks, self._given_decimal, self._reject = marks, decimal, reject
        cells = (cell if type(cell) in (int, float) else spell(cell) for cell in distinct.cells)
        self._cells: list[Any] = [math.nan if c in marks.among_numbers else c for c in cells]

    def learn(self, unit: str) -> Parsed:
        """Read training cells. If there is a `unit`, every number but 0 must carry it."""
        parsed = self._parse(Notation(unit=unit))
        if unit:
            mark = parsed.notation.decimal or "."
            bare = [not isinstance(c, str) or bool(parse_number(c, mark)) for c in self._cells]
            return parsed._replace(faulty=parsed.faulty | (self._measured(parsed) & bare))
        percent = self._percentages() & ~parsed.faulty
        if not percent.any():
            return parsed
        plain = self._measured(parsed) & ~percent
        if plain.any() and not parsed.faulty.any():
            row, other = self._distinct.first_row(percent)
            raise self._doubt(
                plain,
                f"is a plain number, and {quote(other)} in row {row} is a percentage. "
                "Write the whole column in one form.",
            ).error()
        return parsed._replace(notation=parsed.notation._replace(unit=PERCENT))

    def follow(self, notation: Notation) -> Parsed:
        """Read later cells of a column that training found written in `notation`."""
        parsed = self._parse(notation)
        if notation.span is None or notation.unit not in ("", PERCENT):
            return parsed
        in_percent = notation.unit == PERCENT
        other_form = self._measured(parsed) & (self._percentages() != in_percent)
        if other_form.any():
            factor = 0.01 if in_percent else 100
            numbers, doubtful = _rescale(parsed.values[other_form], factor, notation.span)
            parsed.values[other_form] = numbers
            other_form[other_form] = doubtful
            if doubtful.any():
                values = parsed.values
                self._reject(
                    self._doubt(other_form, lambda at: _ask_for_form(values[at], notation))
                )
        return parsed

    def _parse(self, notation: Notation) -> Parsed:
        unit = "" if notation.unit == PERCENT else notation.unit
        shown = self._decimal(unit, notation.decimal)
        mark = shown or "."

        def read(text: str) -> float | None:
            number = parse_quantity(text, mark, unit) if unit else None
            number = parse_number(text, mark) if number is None else number
            return TRUTH.get(text.lower()) if number is None and notation.is_flag else number

        numbers = [read(cell) if isinstance(cell, str) else cell for cell in self._cells]
        faulty = np.array([number is None for number in numbers], bool)
        return Parsed(np.array(numbers, np.float64), faulty, notation._replace(decimal=shown))

    def _decimal(self, unit: str, trained: DecimalMark | None) -> DecimalMark | None:
        """The mark by the option; else by the column, the table, and the training rows."""
        if self._given_decimal:
            return self._given_decimal
        table = self._table
        cells = [cell if isinstance(cell, str) else "" for cell in self._cells]
        texts = [number_part(text, unit) or text for text in cells] if unit else cells
        mark, doubtful = weigh_marks(texts[:: len(texts) // 1000 + 1])
        if mark is None and len(texts) >= 1000:
            mark, doubtful = weigh_marks(texts)
        mark = mark or table.decimal or trained
        ask = table.doubtful_decimal == "ask"
        doubtful = [text for text in doubtful if ask or "," in text]
        if mark is None and doubtful:
            if table.doubtful_decimal == ".":
                return "."
            fault = self._undecided(texts, set(doubtful))
            if ask:
                raise fault._replace(code="ambiguous_file").error()
            self._reject(fault)
        return mark

    def _undecided(self, texts: list[str], doubtful: set[str]) -> Fault:
        codes = self._distinct.codes

        def describe(row: int) -> str:
            question = ask_for_decimal(texts[codes[row]])
            return f"Row {row + 1}, column {quote(self._name)} holds {question}"

        rows = np.flatnonzero(np.array([text in doubtful for text in texts])[codes])
        return Fault(rows, self._name, "ambiguous_value", describe)

    def _percentages(self) -> Mask:
        marked = [isinstance(c, str) and ("%" in c or "％" in c) for c in self._cells]
        return np.array(marked, bool)

    def _measured(self, parsed: Parsed) -> Mask:
        """Flags the cells whose unit matters: 0 is the same in any."""
        values = parsed.values
        measured: Mask = np.isfinite(values) & (values != 0)
        return measured & ~np.isin(values, self._marks.numbers) if self._marks.numbers else measured

    def _doubt(self, among: Mask, what: str | Callable[[int], str]) -> Fault:
        return cell_fault(self._name, self._distinct, among, what, "ambiguous_value")


def _ask_for_form(value: float, notation: Notation) -> str:
    low, high = notation.span or (0, 0)
    if notation.unit == PERCENT:
        return (
            f"is a plain number, but training had percentages, from {100 * low:g}% to "
            f"{100 * high:g}%. Write `{value:g}%` or `{100 * value:g}%`, whichever is meant."
        )
    return (
        f"is a percentage, but training had plain numbers, from {low:g} to {high:g}. "
        f"Write `{100 * value:g}` or `{value:g}`, whichever is meant."
    )


def _rescale(numbers: Floats, factor: float, span: tuple[float, float]) -> tuple[Floats, Mask]:
    """Each number as it is or times `factor`, whichever lies in `span`; and those left in doubt.

    Where both readings do, or neither, a number follows the others if those all agree.
    """
    scaled = np.array([float(f"{number * factor:.15g}") for number in numbers.tolist()])
    as_is, as_scaled = ((span[0] <= x) & (x <= span[1]) for x in (numbers, scaled))
    keep, change = as_is & ~as_scaled, as_scaled & ~as_is
    if keep.any() != change.any():
        return scaled if change.any() else numbers, np.zeros(len(numbers), bool)
    return np.where(change, scaled, numbers), as_is == as_scaled
