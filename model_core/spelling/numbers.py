"""Numbers as people write them: `1,5`, `1 234.5`, `−2`, `(30)`, `$12`, `5%`."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal[".", ","]
DecimalFallback = Literal[".", "ask"]

_PLAIN = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?", re.ASCII)
_ONLY_WITH_POINT = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))", re.ASCII)
_WORD = re.compile(r"(?!inf)(?:[a-z]{4}|[a-z]++\Z)", re.IGNORECASE | re.ASCII)
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_MONEY = (
    r"(?:US|[ACR])?[$]|[€£¥₩₹₽₺₪₫฿₱₦₴円元원]|zł|Kč"
    r"|(?<![^ ])(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|kr[.]?)(?![^ ])"
)
_CURRENCY = re.compile(rf"^([+-]?)(?:{_MONEY}) *|(?<! ) *+(?:{_MONEY})$")
_LONGEST = 400


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '’])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    whole = rf"(?:\d+|{grouped}|{lakhs})"
    return re.compile(rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?", re.ASCII)


_WRITTEN = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def is_plain(text: str) -> bool:
    """Whether `text` is a number as programs write it."""
    return len(text) <= _LONGEST and _PLAIN.fullmatch(text) is not None


def parse_number(text: str, mark: DecimalMark) -> float | None:
    """The number that trimmed `text` is with this decimal mark, if it is one."""
    if len(text) > _LONGEST:
        return None
    if mark == "." and _PLAIN.fullmatch(text):
        return float(text)
    if _WORD.match(text):
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if _INFINITY.fullmatch(text):
        return math.inf
    text, priced = _CURRENCY.subn(r"\1", text, count=1)
    if priced and text == "-":  # Zero, in a spreadsheet's accounting format.
        return 0.0
    sign = 1
    if text.startswith("(") and text.endswith(")"):
        sign, text = -1, text[1:-1]
    elif text.endswith("-"):
        sign, text = -1, text[:-1]
    percent = text.endswith("%")
    if percent:
        text = text[:-1].rstrip()
    elif sign < 0 and not priced:  # The sign may be inside the brackets.
        text = _CURRENCY.sub(r"\1", text, count=1)
    if not _WRITTEN[mark].fullmatch(text) or (sign < 0 and text[0] in "+-"):
        return None
    text = text.translate(_TO_PLAIN[mark])
    if percent:  # By exponent, 12.3% is exactly the 0.123 that a spreadsheet holds.
        return None if "e" in text.lower() else sign * float(f"{text}e-2")
    return sign * float(text)


def is_number(text: str) -> bool:
    """Whether trimmed `text` is a number with either decimal mark."""
    if parse_number(text, ".") is not None:
        return True
    return _may_have_mark(text) and parse_number(text, ",") is not None


def _may_have_mark(text: str) -> bool:
    return "," in text or "." in text or not text.isascii()


def weigh_marks(texts: Iterable[str]) -> tuple[DecimalMark | None, list[str]]:
    """The mark that reads more of `texts` as numbers, and those that each mark reads its way."""
    lead = 0
    doubtful = []
    for text in texts:
        if _ONLY_WITH_POINT.fullmatch(text):
            lead += 1
        elif _may_have_mark(text):
            point, comma = parse_number(text, "."), parse_number(text, ",")
            lead += (comma is None) - (point is None)
            if point is not None and comma is not None and point != comma:
                doubtful.append(text)
    return "." if lead > 0 else "," if lead < 0 else None, doubtful


def ask_for_decimal(text: str) -> str:
    """The end of a message about a number such as `1,234`."""
    return (
        f"`{text}`, which is {parse_number(text, '.'):.15g} with a decimal point and "
        f"{parse_number(text, ','):.15g} with a decimal comma. Set `decimal` to `.` or `,`."
    )
