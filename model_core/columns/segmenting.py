"""Reading the columns that `by` names, whether or not the model uses them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from model_core.arrays import Floats
from model_core.columns.cells import Cells
from model_core.columns.column import KnownColumn
from model_core.columns.dates import read_dates
from model_core.columns.examples import ByColumn
from model_core.columns.names import Names
from model_core.errors import InputError
from model_core.reports import ColumnKind
from model_core.spelling.codes import are_padded
from model_core.spelling.dates import looks_like_date

_JUDGED_ROWS = 1000


def read_by(
    cells: Cells, names: Names, by: Sequence[str], known: Sequence[KnownColumn]
) -> list[ByColumn]:
    kinds = {column.name: column.kind for column in known}
    places = dict.fromkeys(names.require(name, "`by` names") for name in by)
    return [_read(cells, place, kinds.get(names.names[place])) for place in places]


def _read(cells: Cells, place: int, trained: ColumnKind | None) -> ByColumn:
    """As dates or numbers if every cell is one, and training did not take them for categories."""
    name, column = cells.names[place], cells.table.column(place)
    if trained not in ("category", "boolean"):
        texts = []
        if trained not in ("number", "date"):
            texts = [text for text in cells.texts(column.head(_JUDGED_ROWS).distinct()) if text]
        with suppress(InputError):
            if trained == "date" or any(map(looks_like_date, texts)):
                return _of_numbers(name, read_dates(cells, place).seconds, dated=True)
            if not are_padded(texts):
                return _of_numbers(name, cells.matrix([place], ())[0][:, 0], dated=False)
    categories = cells.categories(place)
    return ByColumn(name, categories.codes, np.array(categories.values, object))


def _of_numbers(name: str, numbers: Floats, dated: bool) -> ByColumn:
    codes, known = np.full(len(numbers), -1, np.int32), ~np.isnan(numbers)
    values, codes[known] = np.unique(numbers[known], return_inverse=True)
    return ByColumn(name, codes, values, dated)
