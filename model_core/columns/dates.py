"""Reading a column of dates as seconds since 1970."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from model_core.arrays import Indices
from model_core.columns.cells import Cells
from model_core.columns.examples import Dates
from model_core.errors import Notice
from model_core.options import Label
from model_core.spelling.dates import date_parser, numeric_dates, weigh_day_first
from model_core.spelling.numbers import is_plain
from model_core.spelling.words import quote, spell
from model_core.tables.bad_rows import cell_fault
from model_core.tables.storage import Distinct

# Databases write the years 1 and 9999 for no date. These are the years 100 and 9000.
EARLIEST, LATEST = -59_011_459_200, 221_845_392_000
_FEWEST_FOR_A_LEAK = 20
_LEAK_SHARE = 0.98
_ORDERS = {True: "with the day first", False: "with the month first", None: "like the others"}


def read_dates(cells: Cells, place: int, trained: bool | None = None) -> Dates:
    """Whether the day is first is for the option to say, else for training, else for the cells."""
    if place not in cells.known_dates:
        dates = _read(cells, place, trained if cells.day_first is None else cells.day_first)
        real = (dates.seconds > EARLIEST) & (dates.seconds < LATEST)
        cells.known_dates[place] = Dates(np.where(real, dates.seconds, np.nan), dates.day_first)
    return cells.known_dates[place]


def _read(cells: Cells, place: int, day_first: bool | None) -> Dates:
    column = cells.table.column(place)
    if not cells.marks.given:
        if (seconds := column.seconds()) is not None:
            return Dates(seconds, day_first)
        if (numbers := column.numbers()) is not None:
            seconds = numeric_dates(numbers)
            if np.array_equal(np.isnan(seconds), np.isnan(numbers)):
                return Dates(seconds, day_first)
    return _from_text(cells, place, column.distinct(), day_first)


def _from_text(cells: Cells, place: int, distinct: Distinct, day_first: bool | None) -> Dates:
    texts = list(map(spell, distinct.cells))
    if day_first is None:
        day_first, doubtful = weigh_day_first(texts)
        if doubtful:
            unclear = [weigh_day_first([text])[1] is not None for text in texts]
            what = (
                "has a day and month that cannot be told apart. Set `day_first` to true or false."
            )
            cells.reject(cell_fault(cells.names[place], distinct, unclear, what, "ambiguous_value"))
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
            cells.reject(cell_fault(cells.names[place], distinct, faulty, what))
    return Dates(seconds[distinct.codes], day_first)


def late_dates(
    cells: Cells, dates: Mapping[int, Dates], labels: Indices, classes: Sequence[Label]
) -> list[Notice]:
    """Warnings for the dates that the rows of one class have, and hardly any others."""
    notices = []
    for place, column in dates.items():
        sides = (~np.isnan(column.seconds), np.isnan(column.seconds))
        dated, undated = (np.bincount(labels[s] + 1, minlength=len(classes) + 1)[1:] for s in sides)
        label = int(dated.argmax())
        only_there = dated[label] >= max(_LEAK_SHARE * dated.sum(), _FEWEST_FOR_A_LEAK)
        # That is no news of a class that nearly all of the other rows have too.
        if (
            only_there
            and undated.sum() >= _FEWEST_FOR_A_LEAK
            and undated[label] < 0.7 * undated.sum()
        ):
            message = (
                f"The column {quote(cells.names[place])} has a date almost only where the label is "
                f"{quote(classes[label])}. If it is filled in after the event, leave it out with "
                "`ignore`."
            )
            notices.append(Notice(code="leaky_column", message=message))
    return notices
