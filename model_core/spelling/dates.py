"""Dates and times in their usual spellings, as seconds since 1970 in UTC.

A time with an offset is moved to UTC. Any other is taken as written, whatever zone it names.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache

import numpy as np

from model_core.arrays import Floats
from model_core.spelling.units import parse_duration

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_ZONE = r"[a-z]{0,5} ?(?:[+-]\d\d?:?(?:\d\d)?)?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)? ?{_ZONE}"
_CALENDAR = "|".join(
    [
        r"\d{4}([-/.]) ?\d\d?\1 ?\d\d?\.?",
        r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
        r"(?:0?[1-9]|1[0-2])/(?:19|20)\d\d",
        r"\d\d?([-/.]) ?\d\d?\2 ?\d{4}",
        r"\d\d?([-/])\d\d?\3\d\d",
        r"\d\d\.\d\d\.\d\d",
        rf"{_DAY}[-/ ]?(?:of )?{_MONTH},?[-/ ]?\d\d(?:\d\d)?",
        rf"{_MONTH}[-/ ]{{1,2}}{_DAY},?[-/ ]\d\d(?:\d\d)?",
        rf"{_MONTH},?[-/ ]\d{{4}}",
        rf"\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?",
    ]
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_DATE = re.compile(
    rf"{_WEEKDAY}(?:{_CALENDAR})(?:(?:t|,? | at ){_CLOCK})?|{_CLOCK}|\d{{8}}t\d{{4,6}}z?",
    re.IGNORECASE | re.ASCII,
)
_BEFORE_CLOCK = re.compile(rf"{_WEEKDAY}(?:{_CALENDAR})(?:t|,? | at )?", re.IGNORECASE | re.ASCII)
_CLOCK_START = re.compile(r"(?<!\d)\d\d?:\d\d")
_CLOCK_PARTS = re.compile(
    r"([\d:.,]+(?: ?[ap]\.?m\.?)?) ?[a-z]{0,5} ?(?:([+-])(\d\d?):?(\d\d)?)?", re.IGNORECASE
)
# How the months begin in German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS_ABROAD = {
    "jan": "jan|jän|ene|gen",
    "feb": "feb|f[eé]v",
    "mar": "m[aä]r|mrz|mrt|maa",
    "apr": "a[pbv]r",
    "may": "ma[iyg]|mei",
    "jun": "jun|juin|giu",
    "jul": "jul|juil|lug",
    "aug": "aug|ao[uû]|ago",
    "sep": "se[pt]",
    "oct": "o[cktu]t",
    "nov": "nov",
    "dec": "d[eéi][cz]",
}
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3"),
        (r"(?:GMT|UTC)([+-]\d[\d:]*)(?: \(.*\))?$", r"\1"),  # JavaScript, Google Forms.
        (r"(/\d{4}):(?=\d\d:)", r"\1 "),  # Web servers' logs.
        (r"(?<=\d) (\d\d)\.(\d\d)\.(\d\d)\b", r" \1:\2:\3"),  # Oracle.
        (r"(?<=\d) (\d\d?:\d\d:\d\d(?: [a-z]{1,5}| [+-]\d{4})?) (\d{4})$", r" \2 \1"),  # C.
        *(
            (
                rf"^(\d\d?)\.? (?:de )?(?:{start})[^\W\d]{{0,6}}\.? (?:de )?(?=\d{{4}})",
                rf"\1 {month} ",
            )
            for month, start in _MONTHS_ABROAD.items()
        ),
    ]
]
_MONTH_NAME = re.compile("|".join(_MONTHS_ABROAD), re.IGNORECASE)
_TWO_DIGITS = re.compile(r"\d\d")
_YEAR_LAST = re.compile(r"(?:[A-Za-z.,]+ )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d\d")
_NO_DATE = "0000-00-00"  # MySQL's.
_SHORTEST, _LONGEST = 4, 80


def _westernise(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for pattern, plain in _RESPELLINGS:
        text = pattern.sub(plain, text)
    return text


def looks_like_date(text: str) -> bool:
    """Whether `text` has the shape of a date or a time. A month's name alone has not."""
    if not _SHORTEST <= len(text) <= _LONGEST or not _TWO_DIGITS.search(text):
        return False
    return bool(_DATE.fullmatch(text) or _DATE.fullmatch(_westernise(text)))


def weigh_day_first(texts: Iterable[str]) -> tuple[bool | None, str | None]:
    """Whether the day comes before the month, if a date shows it; and a date where it matters."""
    doubtful = None
    for text in texts:
        if found := _YEAR_LAST.match(text):
            first, second = map(int, found.groups())
            if max(first, second) > 12:
                return first > 12, None
            if first != second:
                doubtful = doubtful or text
    return None, doubtful


def date_parser(day_first: bool) -> Callable[[str], float | None]:
    """A function from text to seconds, or to None if it is no date.

    It reads each day and each time of day once, however many timestamps they are part of.
    """
    read_day, read_clock = cache(_parse_day), cache(_parse_clock)

    def from_parts(text: str) -> float | None:
        clock = _CLOCK_START.search(text)
        if clock is None:
            return read_day(text, day_first)
        day = read_day(text[: clock.start()], day_first)
        seconds = read_clock(text[clock.start() :])
        return None if day is None or seconds is None else day + seconds

    def parse(text: str) -> float | None:
        if len(text) > _LONGEST:
            return None
        if text[4:5] == "-" or text[8:9] == "T":
            try:
                moment = datetime.fromisoformat(text)
                return (moment - (_EPOCH_IN_UTC if moment.tzinfo else _EPOCH)).total_seconds()
            except ValueError:
                if text.startswith(_NO_DATE):
                    return math.nan
        seconds = from_parts(text)
        return from_parts(_westernise(text)) if seconds is None else seconds

    return parse


def _parse_day(text: str, day_first: bool) -> float | None:
    if not (_BEFORE_CLOCK.fullmatch(text) or _BEFORE_CLOCK.fullmatch(text := _westernise(text))):
        return None
    numbers = re.findall(r"\d+", text)
    year = numbers.pop(0 if len(numbers[0]) == 4 else -1)
    rest = list(map(int, numbers))
    if name := _MONTH_NAME.search(text):
        rest.insert(0, list(_MONTHS_ABROAD).index(name[0].lower()) + 1)
    elif day_first and _YEAR_LAST.match(text):
        rest.reverse()
    century = 0 if len(year) > 2 else 2000 if int(year) < 50 else 1900
    month, day = [*rest, 1][:2]
    try:
        return (datetime(century + int(year), month, day) - _EPOCH).total_seconds()
    except ValueError:
        return None


def _parse_clock(text: str) -> float | None:
    found = _CLOCK_PARTS.fullmatch(text)
    seconds = parse_duration(found[1]) if found else None
    if found is None or seconds is None or seconds > DAY:
        return None
    offset = 3600 * int(found[3] or 0) + 60 * int(found[4] or 0)
    return seconds + offset if found[2] == "-" else seconds - offset


def numeric_dates(numbers: Floats) -> Floats:
    """The seconds of numbers that are dates, told by their size; NaN for the others.

    They are 20240131, 20240131235959, or Unix times from 1973 on, in seconds or finer ticks.
    """
    seconds = np.full(len(numbers), np.nan)
    for ticks in (1, 1e3, 1e6, 1e9):
        fits = (numbers >= 1e8 * ticks) & (numbers < 1e10 * ticks)
        seconds[fits] = numbers[fits] / ticks
    digits = np.where(numbers < 1e8, numbers.clip(0, 1e8) * 1e6, numbers)
    rows = np.flatnonzero((digits >= 1e13) & (digits < 1e14))
    if len(rows):
        day, clock = np.divmod(digits[rows], 1e6)
        days, places = np.unique(day.astype(np.int64), return_inverse=True)
        texts = (f"{d // 10_000}-{d // 100 % 100}-{d % 100}" for d in days.tolist())
        midnights = np.array([_parse_day(text, False) for text in texts], np.float64)
        seconds[rows] = midnights[places] + clock // 1e4 * 3600 + clock // 100 % 100 * 60
        seconds[rows] += clock % 100
    return seconds
