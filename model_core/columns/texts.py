"""Reading a column of free text."""

import unicodedata

import numpy as np

from model_core.columns.cells import Cells
from model_core.columns.examples import Texts
from model_core.errors import TooLargeError
from model_core.spelling.words import quote

LONGEST_TEXT = 1_000_000
"""The characters of one cell."""


def read_texts(cells: Cells, place: int) -> Texts:
    distinct = cells.single_values(place)
    too_long = [isinstance(cell, str) and len(cell) > LONGEST_TEXT for cell in distinct.cells]
    if any(too_long):
        row, cell = distinct.first_row(too_long)
        raise TooLargeError(
            "text_too_long",
            f"Row {row}, column {quote(cells.names[place])} holds {len(cell):,} characters, and "
            f"the limit is {LONGEST_TEXT:,}. Shorten it, or train with the column in `ignore`.",
        )
    return np.array(list(map(_normalise, cells.texts(distinct))), object).take(distinct.codes)


def _normalise(text: str | None) -> str:
    if text is None:
        return ""
    # One character may unfold into eighteen.
    return " ".join(unicodedata.normalize("NFKC", text)[:LONGEST_TEXT].casefold().split())
