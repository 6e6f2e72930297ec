"""The columns that govern splits: `group` and `order_by`."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.columns.cells import Cells
from model_core.columns.examples import Examples
from model_core.columns.names import Names
from model_core.errors import InputError
from model_core.options import TrainOptions
from model_core.spelling.dates import looks_like_date, parse_date, weigh_day_first
from model_core.spelling.words import exact_key, loose_key, quote

_ODD = np.uint64(0x9E3779B97F4A7C15)


def add_splitting(
    examples: Examples, cells: Cells, names: Names, options: TrainOptions, day_first: bool | None
) -> bool | None:
    """Fill in the examples' groups and order. Gives whether days came before months."""
    if options.group is not None:
        place = names.require(options.group, "`group` names")
        examples.groups = _read_groups(cells, place, bool(options.case_sensitive))
    if options.order_by is not None:
        place = names.require(options.order_by, "`order_by` names")
        examples.order, day_first = _read_order(cells, place, day_first)
        absent = np.isnan(examples.order) & (examples.labels >= 0)
        if absent.any():
            raise InputError(
                "invalid_value",
                f"Row {absent.argmax() + 1}, column {quote(names.names[place])} has no value, "
                "and `order_by` needs one in every row. Fill it in, or remove the row.",
            )
    return day_first


def _read_groups(cells: Cells, place: int, case_sensitive: bool) -> NDArray[np.uint64]:
    """A hash of each row's value. A row with none is a group of its own."""
    column = cells.categories(place)
    key = exact_key if case_sensitive else loose_key
    digests = [_digest(key(value).encode()) for value in column.values]
    # The last digest is what code -1 finds. It differs from one part of a large table to the next.
    digests.append(_digest(b"".join(digests) + column.codes.tobytes()))
    groups = np.frombuffer(b"".join(digests), "<u8")[column.codes]
    alone = np.flatnonzero(column.codes < 0)
    groups[alone] += alone.astype(np.uint64) * _ODD
    return groups


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def _read_order(cells: Cells, place: int, day_first: bool | None) -> tuple[Floats, bool | None]:
    """Each row's number or date, and whether days come before months. `day_first` breaks a tie."""
    column = cells.table.column(place)
    dated = False
    if column.numbers() is None:
        distinct = column.distinct()
        texts = cells.texts(distinct)
        dated = any(looks_like_date(text) for text in texts[:100] if text)
    if dated:
        shown, doubtful = weigh_day_first(text for text in texts if text)
        day_first = day_first if shown is None else shown
        if day_first is None and doubtful:
            row, _ = distinct.first_row([text == doubtful for text in texts])
            raise InputError(
                "ambiguous_value",
                f"Row {row}, column {quote(cells.names[place])}: the day and the month of "
                f"{quote(doubtful)} cannot be told apart, and `order_by` needs them. "
                "Write the dates as year-month-day.",
            )
        moments = [np.nan if text is None else parse_date(text, bool(day_first)) for text in texts]
        if None in moments:
            row, cell = distinct.first_row([moment is None for moment in moments])
            what = "is not a date like the others. Write the dates as year-month-day."
            raise cells.fault(place, row, cell, what)
        order = np.array(moments, np.float64)[distinct.codes]
    else:
        order = cells.matrix([place], ())[0][:, 0]
    return order, day_first
