"""When two spellings are the same name, category or label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from model_core.errors import InputError

# NUL pads fixed-width exports; the last three are invisible and come with pasted text.
PADDING = " \t\r\n\v\f\0\x1a\xa0\u2007\u2009\u202f\u3000\u200b\u200e\ufeff"
_WHOLE = re.compile(r"[+-]?(0|[1-9]\d{0,30})(\.0+|,00?)?|-?\d\.\d+[eE]\+?[01]?\d", re.ASCII)
_FRACTION = re.compile(r"-?(0|[1-9]\d*)[.,]\d+", re.ASCII)
_SHORT_CODE = 2
_SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "on", "up"}


def clean(text: str) -> str:
    """Trim, compose accents, and unwrap `="007"`, which keeps a spreadsheet from changing it."""
    text = text.strip(PADDING)
    if text[:2] == '="' and text.find('"', 2) == len(text) - 1:
        text = text[2:-1].strip(PADDING)
    if text.isascii():
        return text
    # Half a surrogate pair could not be written in an answer.
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def whole_number(text: str) -> int | None:
    """The integer that `text` plainly is: `1` or `1.0`, but not the code `01`."""
    if not _WHOLE.fullmatch(text):
        return None
    if "e" in text or "E" in text:
        return int(float(text)) if float(text).is_integer() else None
    return int(text.replace(",", ".").partition(".")[0])


def spell(cell: object) -> str:
    """A cell as text that is the same in whichever format the cell came."""
    if isinstance(cell, str):
        return clean(cell)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time() and cell.tzinfo is None:
        return cell.date().isoformat()
    if isinstance(cell, date):
        return cell.isoformat()
    return "" if cell is None else str(cell)


def spell_all(names: Sequence[Any]) -> list[str]:
    """`spell` of each, with one look at them all where they are plain words already."""
    text = "".join(names) if set(map(type, names)) == {str} else ""
    return list(names if text.isascii() and text.isidentifier() else map(spell, names))


def exact_key(text: str) -> str:
    """What spellings share that differ only in Unicode form, or as `1` and `1.0` do."""
    text = unicodedata.normalize("NFKC", clean(text))
    if text[-1:].isdigit():
        if (whole := whole_number(text)) is not None:
            return str(whole)
    elif text in ("True", "TRUE", "False", "FALSE"):
        return text.lower()
    return text


def loose_key(text: str) -> str:
    """What spellings share that also differ in letter case, or in the spaces between words."""
    return " ".join(exact_key(text).casefold().split())


class Matcher:
    """Finds a value among known ones: exactly first, then in any letter case."""

    def __init__(self, known: Sequence[str], case_sensitive: bool = False) -> None:
        self._known = known
        self._places = {value: place for place, value in reversed(list(enumerate(known)))}
        self._keys = [exact_key, _number_key]
        if not case_sensitive:
            self._keys.append(loose_key)
        self._by_key: list[dict[str, int | None]] | None = None

    def find(self, value: str) -> int | None:
        """The place of `value`; None if it is unknown, or could be either of two."""
        place = self._places.get(value)
        if place is not None:
            return place
        if self._by_key is None:
            self._by_key = [_index(map(key, self._known)) for key in self._keys]
        for key, places in zip(self._keys, self._by_key, strict=True):
            if (place := places.get(key(value))) is not None:
                return place
        return None


def _number_key(text: str) -> str:
    """What is left of a code that was saved as a number: `1.5` of `1,50`, and `2134` of `02134`."""
    text = clean(text).strip("'")  # Older models kept the single quotes of a CSV's cells.
    if text.isdigit() and len(digits := text.lstrip("0")) > _SHORT_CODE:
        return digits
    return text.replace(",", ".").rstrip("0") if _FRACTION.fullmatch(text) else text


def _index(keys: Iterable[str]) -> dict[str, int | None]:
    places: dict[str, int | None] = {}
    for place, key in enumerate(keys):
        places[key] = None if key in places else place
    return places


def usual_spellings(
    values: Sequence[str], counts: Sequence[int], case_sensitive: bool | None, where: str
) -> list[str]:
    """For each of `values`, the commonest spelling of the same value."""
    keys = list(map(exact_key if case_sensitive else loose_key, values))
    if len(set(keys)) == len(keys):
        return list(values)
    rows: Counter[str] = Counter()
    for value, count in zip(values, counts, strict=True):
        rows[value] += count
    usual: dict[str, str] = {}
    for value, key in sorted(zip(values, keys, strict=True), key=lambda p: (-rows[p[0]], p[0])):
        first = usual.setdefault(key, value)
        is_code = len(key) <= _SHORT_CODE and key not in _SHORT_WORDS
        if case_sensitive is None and is_code and exact_key(first) != exact_key(value):
            raise InputError(
                "ambiguous_value",
                f"{where} holds both {quote(first)} and {quote(value)}. Set `case_sensitive` to "
                "true if they are different values, or to false if they are the same.",
            )
    return [usual[key] for key in keys]


def quote(cell: object) -> str:
    """A user's value as it is shown in a message."""
    text = spell(cell)
    return f"`{text if len(text) <= 60 else text[:57] + '...'}`"


def listing(cells: Iterable[object], most: int = 30) -> str:
    """Several values as they are shown in a message."""
    return abridge(map(quote, cells), most)


def abridge(texts: Iterable[str], most: int) -> str:
    """The first few, and dots if there are more."""
    shown = list(islice(texts, most + 1))
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
