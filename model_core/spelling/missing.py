"""The marks that stand for a missing value."""

from collections.abc import Sequence
from typing import NamedTuple

from model_core.spelling.numbers import parse_number
from model_core.spelling.words import clean

USUAL_MARKS = (
    *("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "?", "\\N", "NaT"),
    *("NaN", "nan", "NAN", "-nan", "null", "Null", "NULL"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
_DASHES = ("-", "--", "---", "–", "—", ".", "..", "...")


class Marks(NamedTuple):
    """What stands for a missing value."""

    texts: frozenset[str]
    among_numbers: frozenset[str]
    """`texts`, and those that are values in a column of text, as `-` is beside `+`."""
    numbers: tuple[float, ...]
    given: bool


def marks_of(given: Sequence[str] | None) -> Marks:
    """The marks that `missing_values` gives, or the usual ones."""
    if given is None:
        return _USUAL
    texts = frozenset(["", *map(clean, given)])
    numbers = (parse_number(text, ".") for text in texts)
    return Marks(texts, texts, tuple(number for number in numbers if number is not None), True)


_USUAL = Marks(frozenset(["", *USUAL_MARKS]), frozenset(["", *USUAL_MARKS, *_DASHES]), (), False)
