"""Reading a column of free text."""

import unicodedata

import numpy as np

from model_core.columns.cells import Cells
from model_core.columns.examples import Texts
from model_core.tables.bad_rows import cell_fault

LONGEST_TEXT = 1_000_000
"""The characters of one cell."""


def read_texts(cells: Cells, place: int) -> Texts:
    distinct = cells.single_values(place)
    too_long = [isinstance(cell, str) and len(cell) > LONGEST_TEXT for cell in distinct.cells]
    if any(too_long):
        what = (
            f"has more than {LONGEST_TEXT:,} characters, the limit for a text. Shorten it, or "
            "train with the column in `ignore`."
        )
        cells.reject(cell_fault(cells.names[place], distinct, too_long, what, "text_too_long"))
    return np.array(list(map(_normalise, cells.texts(distinct))), object).take(distinct.codes)


def _normalise(text: str | None) -> str:
    if text is None:
        return ""
    # One character may unfold into eighteen.
    return " ".join(unicodedata.normalize("NFKC", text)[:LONGEST_TEXT].casefold().split())
