"""Reading a column of dates as seconds since 1970."""

import math
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.columns.cells import Cells
from model_core.errors import InputError
from model_core.spelling.dates import date_parser, numeric_dates, weigh_day_first
from model_core.spelling.numbers import is_plain
from model_core.spelling.words import quote, spell
from model_core.tables.storage import Distinct

_ORDERS = {True: "with the day first", False: "with the month first", None: "like the others"}


class Dates(NamedTuple):
    seconds: Floats
    """NaN is missing."""
    day_first: bool | None
    """None where no cell has shown it."""


def read_dates(cells: Cells, place: int, day_first: bool | None) -> Dates:
    """Where `day_first` is not known, the cells must show it, or not depend on it."""
    column = cells.table.column(place)
    seconds = None if cells.marks.given else column.seconds()
    if seconds is not None:
        return Dates(seconds, day_first)
    numbers = column.numbers()
    if numbers is not None:
        seconds = numeric_dates(numbers)
        if np.array_equal(np.isnan(seconds), np.isnan(numbers)) and not cells.marks.numbers:
            return Dates(seconds, day_first)
    return _from_text(cells, place, column.distinct(), day_first)


def _from_text(cells: Cells, place: int, distinct: Distinct, day_first: bool | None) -> Dates:
    texts = list(map(spell, distinct.cells))
    if day_first is None:
        day_first, doubtful = weigh_day_first(texts)
        if doubtful:
            row, _ = distinct.first_row([text == doubtful for text in texts])
            raise InputError(
                "ambiguous_value",
                f"Row {row}, column {quote(cells.names[place])}: the day and the month of "
                f"{quote(doubtful)} cannot be told apart. Set `day_first` to true or false.",
            )
    parse, marks = date_parser(bool(day_first)), cells.marks.among_numbers
    parsed = [math.nan if text in marks else parse(text) for text in texts]
    seconds = np.array(parsed, np.float64)
    if None in parsed:
        faulty = np.array([moment is None for moment in parsed])
        numeric = [code for code in np.flatnonzero(faulty).tolist() if is_plain(texts[code])]
        seconds[numeric] = numeric_dates(np.array([float(texts[code]) for code in numeric]))
        if (faulty := faulty & np.isnan(seconds)).any():
            what = (
                f"is not a date {_ORDERS[day_first]}. Write it as year-month-day, or name it in "
                "`missing_values` if it stands for no date."
            )
            raise cells.fault(place, *distinct.first_row(faulty), what)
    return Dates(seconds[distinct.codes], day_first)
