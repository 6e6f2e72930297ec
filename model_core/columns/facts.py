"""What the training rows show of each feature, as fields of its `KnownColumn`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from model_core.columns.cells import Cells
from model_core.columns.examples import Categories, Dates, Texts
from model_core.columns.moments import Moments
from model_core.columns.notation import Notation, category_notation


def number_facts(cells: Cells, places: list[int], moments: Moments) -> Iterator[dict[str, Any]]:
    mark = cells.decimal or cells.table.decimal
    columns = (array.tolist() for array in (moments.count, moments.low, moments.high))
    for place, count, low, high in zip(places, *columns, strict=True):
        span, learned = (low, high) if count else None, cells.learned.get(place)
        notation = learned._replace(span=span) if learned else Notation(mark, span)
        yield {"missing": cells.table.rows - int(count), "notation": notation}


def category_facts(column: Categories) -> dict[str, Any]:
    counts = np.bincount(column.codes[:10_000] + 1, minlength=len(column.values) + 1)[1:]
    codes = np.argsort(-counts, kind="stable")[:32].tolist()
    return {
        "missing": int(np.count_nonzero(column.codes < 0)),
        "categories": [column.values[code] for code in codes if counts[code] > 2],
        "notation": category_notation(column.values),
    }


def date_facts(column: Dates) -> dict[str, Any]:
    missing = int(np.count_nonzero(np.isnan(column.seconds)))
    return {"missing": missing, "notation": Notation(day_first=column.day_first)}


def text_facts(column: Texts) -> dict[str, Any]:
    return {"missing": int(np.count_nonzero(column == ""))}
