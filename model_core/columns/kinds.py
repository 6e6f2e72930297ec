"""Telling what a column of training rows holds."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from model_core.columns.cells import Cells, recode
from model_core.columns.dates import looks_like_date, parse_date
from model_core.columns.numbers import is_number
from model_core.columns.storage import Column, Distinct, Nested
from model_core.columns.tables import MatrixTable
from model_core.examples import Floats
from model_core.reports import ColumnKind
from model_core.spelling import loose_key, spell

NUMERIC_SHARE = 0.95
"""With this share of numbers a column is numeric, and its other cells are errors."""
ROWS_TO_JUDGE = 20
"""In fewer rows, it means nothing that all of a column's values differ."""
_UNIQUE_SHARE = 0.9
_UNIQUE_HEAD = 20_000
_SAMPLE = 200
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|uid)$|^id[\W_]|^unnamed: 0$)|[a-z]I[dD]$")


def kinds_of(cells: Cells, places: Sequence[int], bare: bool) -> list[ColumnKind]:
    """The kind of each column. In `bare` vectors, numbers are never dates or identifiers."""
    table = cells.table
    if isinstance(table, MatrixTable) and table.matrix.dtype.kind in "fiu":
        kinds = _numeric_kinds(table.matrix, cells.names, bare)
        return [kinds[place] for place in places]
    return [_kind_of(cells, place, bare) for place in places]


def _kind_of(cells: Cells, place: int, bare: bool) -> ColumnKind:
    column = cells.table.column(place)
    numbers = column.numbers()
    if numbers is None:
        kind = _unique_kind(column) or _written_kind(cells, place, column.distinct())
        if kind != "number":
            return kind
        numbers = cells.known_numbers[place]
    return _numeric_kinds(numbers[:, None], [cells.names[place]], bare)[0]


def _unique_kind(column: Column) -> ColumnKind | None:
    """The kind of a long column of text whose first rows all differ. It is then not read whole."""
    if len(column) < 5 * _UNIQUE_HEAD or len(column.head(100).distinct().cells) < 100:
        return None
    head = column.head(_UNIQUE_HEAD).distinct().cells
    sample = list(map(spell, head[:: _UNIQUE_HEAD // _SAMPLE]))
    if len(head) < _UNIQUE_HEAD or any(map(is_number, sample)):
        return None
    return _text_kind(sample, 1.0, nested=False)


def _written_kind(cells: Cells, place: int, distinct: Distinct) -> ColumnKind:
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
    if _are_numbers(cells, place, distinct, counts):
        return "number"
    kind = _text_kind(values, len(set(values)) / filled if filled >= ROWS_TO_JUDGE else 0, nested)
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
    sample = [distinct.cells[code] for code in set(rows[counts[rows] > 0].tolist())]
    if len(sample) > 50 and not any(is_number(spell(cell)) for cell in sample):
        return False
    parsed = cells.parse(place, distinct)
    faulty = parsed.faulty & (counts > 0)
    if not faulty.any():
        cells.known_numbers[place] = parsed.values[distinct.codes]
        return True
    # JSON's `true` among numbers is a slip however few the rows are.
    slips = all(type(distinct.cells[code]) in (bool, Nested) for code in np.flatnonzero(faulty))
    share = counts[~faulty].sum() / counts.sum()
    if share >= NUMERIC_SHARE or (slips and share > 0):
        raise cells.not_a_number(place, parsed)
    return False


def _text_kind(values: list[str], unique_share: float, nested: bool) -> ColumnKind:
    sample = sorted(values)[:: max(1, len(values) // _SAMPLE)]
    dates = [text for text in sample if looks_like_date(text)]
    if len(dates) >= 0.8 * len(sample) and any(map(_is_date, dates[:20])):
        return "date"
    wordy = unique_share > 0.5 and sum(text.count(" ") for text in sample) >= 4 * len(sample)
    if nested or wordy:
        return "text"
    return "identifier" if unique_share >= _UNIQUE_SHARE else "category"


def _is_date(text: str) -> bool:
    return parse_date(text, True) is not None or parse_date(text, False) is not None


def _numeric_kinds(matrix: Floats, names: Sequence[str], bare: bool) -> list[ColumnKind]:
    kinds: list[ColumnKind] = ["number"] * matrix.shape[1]
    if not bare and len(matrix) >= ROWS_TO_JUDGE:
        head = np.sort(matrix[:ROWS_TO_JUDGE], axis=0)
        whole = (head == np.floor(head)).all(axis=0)
        for index in np.flatnonzero(whole & (head[1:] != head[:-1]).all(axis=0)).tolist():
            if _is_counter(matrix[:, index].astype(np.float64, copy=False), names[index]):
                kinds[index] = "identifier"
        for index in np.flatnonzero(
            whole & (head[0] > 1900_00_00) & (head[-1] < 2100_00_00)
        ).tolist():
            if _are_packed_dates(matrix[:, index]):
                kinds[index] = "date"
    for index in _constant_columns(matrix):
        kinds[index] = "constant"
    return kinds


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


def _is_counter(numbers: Floats, name: str) -> bool:
    """Whole numbers that never repeat, and are either named so or too dense for chance."""
    dense = float(numbers.max()) - float(numbers.min()) < 2 * len(numbers)
    if not (dense or _ID_NAME.search(name)) or not (numbers == np.floor(numbers)).all():
        return False
    ordered = np.sort(numbers)
    return bool((ordered[1:] != ordered[:-1]).all())


def _are_packed_dates(numbers: Floats) -> bool:
    """Dates such as 20240131."""
    numbers = numbers[numbers == numbers]
    if numbers.min() < 1900_00_00 or numbers.max() > 2100_00_00:
        return False
    month, day = np.divmod(numbers % 100_00, 100)
    return bool(((month >= 1) & (month <= 12) & np.isin(day, np.arange(1, 32))).all())
