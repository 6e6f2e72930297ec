"""Numbers that carry a unit: `70 kg`, and durations or times of day such as `00:12:30`."""

import re
from collections import Counter
from collections.abc import Sequence

from model_core.spelling.numbers import DecimalMark, is_number, parse_number

HOURS, MINUTES = "h:mm:ss", "m:ss"
"""The units of durations, by what the first of two parts counts. Both are read as seconds."""
PERCENT = "%"

_WITH_UNIT = re.compile(r"(.{0,40}\d)( ?)((?:[^\W\d_]|[°‰\"'])(?:[^\W\d_]|[/.°])*[23]?)")
_CLOCK = re.compile(
    r"(?P<minus>-)?(?:(?P<days>\d{1,6}) days?,? )?"
    r"(?P<first>\d{1,6}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d{1,9})?"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_LONGEST = 60
_FEW_VALUES = 10


def unit_of(texts: Sequence[str]) -> str:
    """The unit that most of these distinct cells carry; empty if there is none."""
    clocks = [found for text in texts if (found := _CLOCK.fullmatch(text))]
    if len(clocks) > len(texts) / 2:
        short = (clock for clock in clocks if not clock["third"])
        return MINUTES if any(c["fraction"] or int(c["first"]) > 24 for c in short) else HOURS
    quantities = [found for text in texts if (found := _quantity(text))]
    keys = Counter(_key(found[3]) for found in quantities)
    for key, count in keys.most_common(1):
        _, gap, unit = next(found for found in quantities if _key(found[3]) == key).groups()
        is_name = not gap and (unit[0].isupper() or unit == "th")  # Such as `4G` and `5th`.
        if count > len(texts) / 2 and (count > _FEW_VALUES or not is_name):
            return unit
    return ""


def number_part(text: str, unit: str) -> str | None:
    """`text` less this unit; None if it does not carry it."""
    found = _quantity(text)
    return found[1] if found and _key(found[3]) == _key(unit) else None


def parse_quantity(text: str, mark: DecimalMark, unit: str) -> float | None:
    """The number of these units that `text` is, if it carries them."""
    if unit in (HOURS, MINUTES):
        return parse_duration(text, unit)
    number = number_part(text, unit)
    return None if number is None else parse_number(number, mark)


def parse_duration(text: str, unit: str = HOURS) -> float | None:
    """The seconds of a duration, or those from midnight to a time of day."""
    found = _CLOCK.fullmatch(text)
    if not found:
        return None
    first, second = int(found["first"]), int(found["second"])
    if found["half"]:
        first = first % 12 + 12 * (found["half"] in "pP")
    seconds: float = first * 60 + second
    if found["third"] or found["half"] or not (unit == MINUTES or found["fraction"]):
        seconds = seconds * 60 + int(found["third"] or 0)
    seconds += 86_400 * int(found["days"] or 0) + float(f"0.{(found['fraction'] or '')[1:]}")
    return -seconds if found["minus"] else seconds


def _quantity(text: str) -> re.Match[str] | None:
    found = _WITH_UNIT.fullmatch(text) if len(text) <= _LONGEST else None
    return found if found and is_number(found[1]) and not is_number(text) else None


def _key(unit: str) -> str:
    """What `lb`, `LB` and `lbs.` share."""
    unit = unit.casefold().removesuffix(".")
    return unit.removesuffix("s") if len(unit) > 2 else unit
