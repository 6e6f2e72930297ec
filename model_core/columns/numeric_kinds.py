"""Telling measurements from the numbers that are none: counters, ids, postcodes and dates."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.reports import ColumnKind

ROWS_TO_JUDGE = 20
"""In fewer rows, it means nothing that all of a column's values differ."""
UNIQUE_SHARE = 0.9
_ROWS_TO_TRUST_DENSITY = 100
_NUMBERED = (
    "account|acct|card|case|client|cust|customer|employee|invoice|item|member|order|patient|"
    "person|phone|policy|product|record|respondent|row|sample|serial|session|student|subject|"
    "ticket|transaction|user"
)
_ID_NAME = re.compile(
    rf"(?i:(^|[\W_])(id|key|uid)$|^id[\W_]|^(index|phone)$|({_NUMBERED})[\W_]?(id|n[or]\.?|num|nbr|number)$)"
    r"|[a-z]I[dD]$"
)
_NUMBER_NAME = re.compile(r"(?i:num|nbr|number|[\W_]n[or]\.?)$")
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?")
_POSTCODE_NAME = re.compile(r"(^|[\W_])(zip|plz|(zip|post|postal)[\W_]?code)$", re.IGNORECASE)
_MOMENT_NAME = re.compile(r"(?i:time|date|epoch|created|updated|(^|_)(ts|at)$)")


def numeric_kinds(
    matrix: Floats, names: Sequence[str], bare: bool, indexed: bool
) -> list[ColumnKind]:
    """The kind of each column. In an `indexed` matrix, the header gave the first one no name."""
    kinds: list[ColumnKind] = ["number"] * matrix.shape[1]
    if not bare and len(matrix) >= ROWS_TO_JUDGE:
        head = np.sort(matrix[:ROWS_TO_JUDGE], axis=0)
        whole = ((head == np.floor(head)) | np.isnan(head)).all(axis=0)
        # The first rows rule out most columns, which are then not read.
        varied, large = np.all(head[1:] > head[:-1], axis=0).tolist(), head[0] > 1900_00_00
        for place in np.flatnonzero(whole).tolist():
            numbers, name = matrix[:, place], names[place]
            is_index = (indexed and place == 0) or _INDEX_NAME.fullmatch(name)
            if _POSTCODE_NAME.search(name):
                kinds[place] = "category"
            elif large[place] and _are_dates(numbers[numbers == numbers], name):
                kinds[place] = "date"
            elif _are_named_ids(numbers, name) or (
                varied[place] and (is_index or _is_counter(numbers))
            ):
                kinds[place] = "identifier"
    for place in _constant_columns(matrix):
        kinds[place] = "constant"
    return kinds


def names_codes(name: str) -> bool:
    """Whether a column of this name holds codes, in which letters among digits are no slip."""
    return bool(_ID_NAME.search(name) or _POSTCODE_NAME.search(name))


def _constant_columns(matrix: Floats) -> NDArray[np.intp]:
    """Looks at ever more rows, of only the columns that have not yet varied."""
    columns = np.arange(matrix.shape[1])
    start, step = 1, 32
    while len(columns) and start < len(matrix):
        block, first = matrix[start : start + step, columns], matrix[0, columns]
        same = (block == first) | ((block != block) & (first != first))
        columns = columns[same.all(axis=0)]
        start, step = start + step, min(step * 8, 2**20 // max(len(columns), 1) + 1)
    return columns


def _mostly_differ(numbers: Floats, share: float = UNIQUE_SHARE) -> bool:
    """Whether they are whole numbers, of which at least this share are distinct."""
    ordered = np.sort(numbers[numbers == numbers])
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    enough = distinct >= share * max(len(ordered), ROWS_TO_JUDGE)
    return bool(enough and (ordered == np.floor(ordered)).all())


def _are_named_ids(numbers: Floats, name: str) -> bool:
    if _ID_NAME.search(name):
        return _mostly_differ(numbers)
    # `follower_num` counts something: unlike ids, counts repeat or differ in length.
    even = _NUMBER_NAME.search(name) and np.fmax.reduce(numbers) < 10 * np.fmin.reduce(numbers)
    return bool(even) and _mostly_differ(numbers, 1)


def _is_counter(numbers: Floats) -> bool:
    """Whole numbers that never repeat, and lie too close together for that to be chance."""
    gaps = float(numbers.max()) - float(numbers.min()) + 1 - len(numbers)
    if not (gaps <= len(numbers) and _mostly_differ(numbers, 1)):
        return False
    # Among thousands of short columns of counts, a few are that dense by chance.
    rising = numbers[1:] > numbers[:-1]
    return len(numbers) >= _ROWS_TO_TRUST_DENSITY or not gaps or len(set(rising.tolist())) == 1


def _are_dates(numbers: Floats, name: str) -> bool:
    """Such as 20240131 or 20240131235959; or, under a name that says so, a time since 1970."""
    low, high = float(numbers.min()), float(numbers.max())
    if _MOMENT_NAME.search(name):
        for second in (1, 1e3, 1e6, 1e9):
            if 6e8 * second < low <= high < 4e9 * second:
                return True
    one_day = 1e6 if low > 1900_00_00e6 else 1
    if low < 1900_00_00 * one_day or high > 2100_00_00 * one_day:
        return False
    month, day = np.divmod(numbers // one_day % 100_00, 100)
    return bool(((month >= 1) & (month <= 12) & np.isin(day, np.arange(1, 32))).all())
