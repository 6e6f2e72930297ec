"""Dates and times in their usual spellings."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime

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
        r"\d{8}t\d{4,6}z?",
        rf"{_DAY}[-/ ]?(?:of )?{_MONTH},?[-/ ]?\d\d(?:\d\d)?",
        rf"{_MONTH}[-/ ]{{1,2}}{_DAY}(?: {_CLOCK})?,?[-/ ]\d\d(?:\d\d)?",
        rf"{_MONTH},?[-/ ]\d{{4}}",
        rf"\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?",
    ]
)
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}\.?,? )?(?:{_CALENDAR})"
    rf"(?:(?:t|,? | at ){_CLOCK})?|{_CLOCK}",
    re.IGNORECASE | re.ASCII,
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
        *(
            (
                rf"^(\d\d?)\.? (?:de )?(?:{start})[^\W\d]{{0,6}}\.? (?:de )?(?=\d{{4}})",
                rf"\1 {month} ",
            )
            for month, start in _MONTHS_ABROAD.items()
        ),
    ]
]
_TWO_DIGITS = re.compile(r"\d\d")
_YEAR_LAST = re.compile(r"(?:[A-Za-z.,]+ )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d\d", re.ASCII)
_LONGEST = 80


def _westernise(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for pattern, plain in _RESPELLINGS:
        text = pattern.sub(plain, text)
    return text


def looks_like_date(text: str) -> bool:
    """Whether `text` has the shape of a date or a time. A month's name alone has not."""
    if len(text) > _LONGEST or not _TWO_DIGITS.search(text):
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


def parse_date(text: str, day_first: bool) -> float | None:
    """Seconds since 1970, in UTC where no offset is given; None if `text` is not such a date."""
    if not looks_like_date(text):
        return None
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _parse_spelled(_westernise(text), day_first)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _parse_spelled(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    found = _YEAR_LAST.match(text)
    if found and int(found[2 if day_first else 1]) > 12:
        raise ValueError("The day and the month are the other way round.")
    with warnings.catch_warnings(action="ignore"):  # Of a zone's name that it does not know.
        return parser.parse(text, default=datetime(1970, 1, 1), dayfirst=day_first and bool(found))
