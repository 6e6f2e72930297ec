"""The parts of dates: their cycles, their place in time, and the days between them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, islice
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np

from model_core import reports
from model_core.arrays import Floats, Indices, chunk_slices
from model_core.columns.examples import Examples, Features
from model_core.columns.moments import Moments, moments_of
from model_core.columns.schema import Schema
from model_core.parts import Parts, add_up
from model_core.saved_fields import Array
from model_core.spelling.dates import DAY
from model_core.spelling.words import quote
from model_core.terms.formula import Formula, Formulas, where
from model_core.terms.recurrence import count_halves, recurs
from model_core.terms.summary import Summary
from model_core.terms.term import DenseTerm, Finding, Inputs, Source

Unit = Literal["days", "hour", "weekday", "weekend", "day", "month", "missing"]

Seconds = TypeVar("Seconds", Floats, Formula)

_MOST_GAPS = 30


def _calendar(seconds: Floats, unit: str) -> Floats:
    """The day of the month (`D`) or the month of the year (`M`), counted from 1."""
    days = np.floor(seconds / DAY).astype("M8[D]")
    months = days.astype("M8[M]")
    counted = (days - months).view(np.int64) if unit == "D" else months.view(np.int64) % 12
    return np.where(np.isnan(seconds), np.nan, counted + 1)


def _calendar_formula(seconds: Formula, unit: str) -> Any:
    """`_calendar` by arithmetic alone, on years that begin in March and so end on the leap day."""
    days = np.floor(seconds / DAY) + 719_468  # Since 0000-03-01.
    for cycle in (146_097, 1461):  # The days in four centuries, then in four years.
        days = np.floor((4 * days + 3) % cycle / 4)
    month = np.floor((5 * days + 2) / 153)
    return days - np.floor((153 * month + 2) / 5) + 1 if unit == "D" else (month + 2) % 12 + 1


def _weekday(seconds: Floats) -> Floats:
    """From 1 on Monday to 7 on Sunday. 1970 began on a Thursday."""
    weekday: Floats = (np.floor(seconds / DAY) + 3) % 7 + 1
    return weekday


_OF_SECONDS: dict[Unit, Callable[[Floats], Floats]] = {
    "days": lambda seconds: seconds / DAY,
    "hour": lambda seconds: seconds % DAY / 3600,
    "weekday": _weekday,
    "weekend": lambda seconds: np.floor(_weekday(seconds) / 6),
    "day": partial(_calendar, unit="D"),
    "month": partial(_calendar, unit="M"),
    "missing": lambda seconds: np.isnan(seconds).astype(np.float64),
}
_AS_FORMULAS: dict[Unit, Callable[[Any], Any]] = _OF_SECONDS | {
    "day": partial(_calendar_formula, unit="D"),
    "month": partial(_calendar_formula, unit="M"),
}
_WORDS = {"days": "days since 1970", "day": "day of month"}


class Part(NamedTuple):
    unit: Unit
    place: int
    """In `Features.dates`."""
    since: int | None = None
    """The place of the date from which `days` are counted, if not from 1970."""

    def seconds(self, dates: Sequence[Seconds]) -> Seconds:
        return dates[self.place] if self.since is None else dates[self.place] - dates[self.since]

    def of(self, dates: Sequence[Floats]) -> Floats:
        return _OF_SECONDS[self.unit](self.seconds(dates))


class DateParts(DenseTerm):
    """Each part is held within its training range, so that time cannot carry a score away.

    A part of a missing date counts as the mean.
    """

    rank = 2
    kind: Literal["date"] = "date"
    columns: list[str]
    parts: list[Part]
    low: Array
    high: Array

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> list[Self]:
        if not schema.dates:
            return []
        orders = {column.name for column in schema.columns if column.use == "order"}
        parts = _candidates([name in orders for name in schema.dates])
        moments = examples.total(partial(_moments, parts))
        kept = moments.high > moments.low
        if orders:
            kept &= _lasting(parts, moments, examples)
        return [
            cls(
                columns=schema.dates,
                parts=[parts[at] for at in np.flatnonzero(kept).tolist()],
                mean=moments.mean[kept],
                std=np.sqrt(moments.squares[kept] / summary.mass),
                low=moments.low[kept],
                high=moments.high[kept],
            )
        ]

    @property
    def names(self) -> list[str]:
        return list(map(self._name, self.parts))

    def _name(self, part: Part) -> str:
        column = self.columns[part.place]
        if part.since is not None:
            return f"days from {self.columns[part.since]} to {column}"
        if part.unit == "missing":
            return f"{column} is missing"
        return f"{column}: {_WORDS.get(part.unit, part.unit)}"

    @property
    def owners(self) -> list[tuple[str, ...]]:
        return [tuple(self.columns[at] for at in part[1:] if at is not None) for part in self.parts]

    @property
    def spread(self) -> Floats:
        return np.where([part.unit == "missing" for part in self.parts], 1, self.std)

    def encode(self, inputs: Inputs) -> Floats:
        values = _values(self.parts, inputs.features.dates)
        held = np.minimum(np.maximum(values, self.low), self.high)
        return np.where(np.isnan(values), self.mean, held)

    def express(self, inputs: Formulas) -> list[Formula]:
        terms = []
        for part, low, high, mean in zip(self.parts, self.low, self.high, self.mean, strict=True):
            seconds = part.seconds(inputs.dates)
            value = _AS_FORMULAS[part.unit](seconds).clip(low, high)
            terms.append(value if part.unit == "missing" else where(seconds.missing, mean, value))
        return terms

    def describe(self) -> list[reports.Term]:
        return self._described("date", segment=list(zip(self.low, self.high, strict=True)))

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        places = {at for part in self.parts for at in part[1:] if at is not None}
        alike = self.low.shape == self.high.shape == self.mean.shape
        return alike and self.columns == schema.dates and places <= set(range(len(self.columns)))

    def unseen(self, features: Features) -> Iterator[Finding]:
        for place, seconds in enumerate(features.dates):
            if np.isnan(seconds).any() and Part("missing", place) not in self.parts:
                yield "unseen_missing", quote(self.columns[place])


def _candidates(is_order: list[bool]) -> list[Part]:
    places = sorted(range(len(is_order)), key=lambda place: not is_order[place])
    gaps = [Part("days", to, since) for since, to in islice(combinations(places, 2), _MOST_GAPS)]
    return [*(Part(unit, place) for place in sorted(places) for unit in _OF_SECONDS), *gaps]


def _lasting(parts: Sequence[Part], moments: Moments, examples: Parts[Examples]) -> list[bool]:
    """Which parts may tell of later rows. A place in time, or a cycle seen once, does not."""
    middle = float(examples.total(lambda rows: moments_of(_order(rows)[:, None])).mean[0])
    ranges = np.maximum(moments.high - moments.low, 1e-9)

    def count(rows: Examples) -> Indices:
        shares = (_values(parts, rows.features.dates) - moments.low) / ranges
        return count_halves(shares, _order(rows) > middle, rows.labels, len(rows.classes))

    # Gaps and missing marks are like any other number.
    return [
        part.since is not None or part.unit == "missing" or recurs(counts)
        for part, counts in zip(parts, examples.total(count), strict=True)
    ]


def _order(examples: Examples) -> Floats:
    assert examples.order is not None
    return examples.order


def _values(parts: Sequence[Part], dates: Sequence[Floats]) -> Floats:
    return np.array([part.of(dates) for part in parts]).T


def _moments(parts: Sequence[Part], examples: Examples) -> Moments:
    def of_chunk(rows: slice) -> Moments:
        weights = None if examples.weights is None else examples.weights[rows]
        return moments_of(_values(parts, [d[rows] for d in examples.features.dates]), None, weights)

    return add_up(map(of_chunk, chunk_slices(len(examples), len(parts))))
