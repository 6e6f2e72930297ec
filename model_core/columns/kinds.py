"""Telling what a column of training rows holds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from model_core.columns.cells import Cells, recode
from model_core.columns.numeric_kinds import ROWS_TO_JUDGE, UNIQUE_SHARE, names_codes, numeric_kinds
from model_core.errors import Notice
from model_core.reports import ColumnKind
from model_core.spelling.codes import are_choices, are_padded
from model_core.spelling.dates import date_parser, looks_like_date
from model_core.spelling.numbers import is_number
from model_core.spelling.prose import is_prose
from model_core.spelling.units import unit_of
from model_core.spelling.words import loose_key, quote, spell
from model_core.tables.storage import Column, Distinct, ListColumn, Nested
from model_core.tables.table import MatrixTable

NUMERIC_SHARE = 0.95
"""With this share of numbers a column is numeric, and its other cells are errors."""
_UNIQUE_HEAD = 20_000
_SAMPLE = 200
_FEW_NUMBERS = 10


def kinds_of(cells: Cells, places: Sequence[int], bare: bool) -> list[ColumnKind]:
    """The kind of each column. In `bare` vectors, numbers are never dates or identifiers."""
    table = cells.table
    if isinstance(table, MatrixTable) and table.matrix.dtype.kind in "fiu":
        kinds = numeric_kinds(table.matrix, cells.names, bare, table.indexed)
        return [kinds[place] for place in places]
    return [_kind_of(cells, place, bare) for place in places]


def _kind_of(cells: Cells, place: int, bare: bool) -> ColumnKind:
    column, name = cells.table.column(place), cells.names[place]
    numbers = cells.plain_numbers(place)
    if numbers is None and (seconds := column.seconds()) is not None:
        known = seconds[~np.isnan(seconds)]
        if len(known) and known.min() < known.max():
            return "date"
    if numbers is None or _are_codes(cells, column.written(_SAMPLE), bare):
        kind = _unique_kind(column, name) or _written_kind(cells, place, column.distinct(), bare)
        if kind != "number":
            return kind
        numbers = cells.known_numbers[place]
    elif isinstance(column, ListColumn):  # Python's own values are dear to convert again.
        cells.known_numbers[place] = numbers
    indexed = cells.table.indexed and place == 0
    return numeric_kinds(numbers[:, None], [name], bare, indexed)[0]


def _are_codes(cells: Cells, texts: list[str], bare: bool) -> bool:
    values = {text for text in map(spell, texts) if text not in cells.marks.among_numbers}
    return (not bare and are_padded(values)) or (not cells.decimal and are_choices(values))


def _unique_kind(column: Column, name: str) -> ColumnKind | None:
    """The kind of a long column of text whose first rows all differ. It is then not read whole."""
    if len(column) < 5 * _UNIQUE_HEAD or len(column.head(100).distinct().cells) < 100:
        return None
    head = column.head(_UNIQUE_HEAD).distinct().cells
    sample = list(map(spell, head[:: _UNIQUE_HEAD // _SAMPLE]))
    if len(head) < _UNIQUE_HEAD or any(map(is_number, sample)) or unit_of(sample):
        return None
    return _text_kind(name, sample, _UNIQUE_HEAD, 1.0)


def _written_kind(cells: Cells, place: int, distinct: Distinct, bare: bool) -> ColumnKind:
    """The kind of a column that does not plainly hold numbers."""
    rows = len(distinct.codes)
    nested = Nested in map(type, distinct.cells)
    texts = cells.texts(distinct)
    counts = np.where([text is None for text in texts], 0, distinct.counts())
    values = [text for text in texts if text is not None]
    filled = int(counts.sum())
    if not values or (filled == rows and not nested and _all_alike(values)):
        return "constant"
    if _are_booleans(values):
        return "boolean"
    if not _are_codes(cells, values[:5000], bare) and _are_numbers(cells, place, distinct, counts):
        return "number"
    if nested:
        return "text"
    kind = _text_kind(cells.names[place], values, filled, len(set(values)) / filled)
    if kind == "category":
        cells.known_categories[place] = recode(distinct.codes, texts)
    return kind


def _all_alike(values: list[str]) -> bool:
    # Whether `A` and `a` are alike is for the user to say.
    first = loose_key(values[0]) if len(values[0]) > 2 else None
    return all(value == values[0] or loose_key(value) == first for value in values)


def _are_booleans(values: list[str]) -> bool:
    if not all(value.lower() in ("true", "false", "0", "1") for value in values):
        return False
    return not {"0", "1"}.issuperset(values)


def _are_numbers(cells: Cells, place: int, distinct: Distinct, counts: NDArray[np.intp]) -> bool:
    """Whether the cells that `counts` counts are numbers. It is an error if nearly all are."""
    rows = distinct.codes[:: max(1, len(distinct.codes) // _SAMPLE)]
    sample = [spell(distinct.cells[code]) for code in set(rows[counts[rows] > 0].tolist())]
    unit = unit_of(sample)
    if len(sample) > 50 and not unit and not any(map(is_number, sample)):
        return False
    parsed = cells.number_cells(place, distinct).learn(unit)
    faulty = parsed.faulty & (counts > 0)
    counts = np.where(np.isnan(parsed.values) & ~faulty, 0, counts)  # A dash is no number.
    if not counts.any():
        return False
    if not faulty.any():
        cells.known_numbers[place] = parsed.values[distinct.codes]
        cells.learned[place] = parsed.notation
        return True
    if names_codes(cells.names[place]):
        return False
    # JSON's `true` among numbers is a slip however few the rows are.
    slips = all(type(distinct.cells[code]) in (bool, Nested) for code in np.flatnonzero(faulty))
    share = counts[~faulty].sum() / counts.sum()
    # Among `2 years` and `3 years`, a rare `10+ years` is no slip.
    if not unit and (share >= NUMERIC_SHARE or (slips and share > 0)):
        raise cells.not_a_number(place, distinct, parsed).error()
    if share >= 0.5 and np.count_nonzero(counts[~faulty]) > _FEW_NUMBERS:
        row, cell = distinct.first_row(faulty)
        message = (
            f"The column {quote(cells.names[place])} is read as text, since only {share:.0%} of "
            f"its cells are numbers: row {row} holds {quote(cell)}. To use it as numbers, correct "
            "such cells, or name them in `missing_values`."
        )
        cells.notices[place] = Notice(code="numbers_as_text", message=message)
    return False


def _text_kind(name: str, values: list[str], filled: int, unique_share: float) -> ColumnKind:
    sample = sorted(values)[:: max(1, len(values) // _SAMPLE)]
    dates = [text for text in sample if looks_like_date(text)]
    if len(dates) >= 0.8 * len(sample) and any(map(_is_date, dates[:20])):
        return "date"
    if not names_codes(name) and is_prose(sample, len(values), unique_share):
        return "text"
    return "identifier" if unique_share >= UNIQUE_SHARE and filled >= ROWS_TO_JUDGE else "category"


def _is_date(text: str) -> bool:
    return any(date_parser(day_first)(text) is not None for day_first in (True, False))
