"""Cells of the target that the other columns show to be no labels."""

import numpy as np

from model_core.columns.cells import Cells
from model_core.errors import InputError
from model_core.spelling.numbers import is_number
from model_core.spelling.words import spell


def refuse_second_header(cells: Cells, target: int) -> None:
    """Where files were put end to end, the target's name would become a class."""
    table, names = cells.table, cells.names
    if len(names) < 2:
        return
    rows = np.ones(table.rows, bool)
    for place in {target, len(names) - 2, len(names) - 1}:
        codes, values = table.column(place).distinct()
        rows &= np.array([spell(value) == names[place] for value in values])[codes]
    if rows.any():
        raise InputError("invalid_rows", f"Row {rows.argmax() + 1} repeats the header. Remove it.")


def unconfirmed_marks(cells: Cells, target: int | None, marks: set[str]) -> set[str]:
    """Those of `marks` that no numeric column uses for a missing value."""
    for place in range(cells.table.width if marks else 0):
        column = cells.table.column(place)
        numbers = column.numbers()
        if place == target or (numbers is not None and not np.isnan(numbers).any()):
            continue
        distinct = column.distinct()
        values = [text for text in cells.texts(distinct) if text is not None]
        if values and all(map(is_number, values)):
            marks = marks - set(map(spell, distinct.cells))
            if not marks:
                break
    return marks
