"""The records of a CSV file that have more or fewer cells than its table has columns."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from model_core.spelling.words import clean, quote
from model_core.tables.bad_rows import Fault
from model_core.tables.layout import Layout


class RaggedRows:
    """Hears of them from Arrow's parser."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._blank = 0
        self._found: dict[int, tuple[int, str]] = {}
        """By row: the number of cells, and the start of the text."""

    def note(self, row: Any) -> str:
        """What the parser is to do with the record."""
        if not clean(row.text.replace(self._layout.delimiter, "")):
            self._blank += 1
            return "skip"
        self._found[row.number - self._blank - 1] = row.actual_columns, quote(row.text)
        return "skip" if self._layout.keep_ragged else "error"

    @cached_property
    def fault(self) -> Fault | None:
        """Once the parser has ended."""
        rows = np.array(list(self._found), np.intp)
        return Fault(rows, None, "invalid_rows", self._describe) if len(rows) else None

    def put_back(self, arrow: Any) -> Any:
        """The parsed rows, with an empty one in the place of each ragged one."""
        if self.fault is None:
            return arrow
        ragged = np.zeros(len(arrow) + len(self._found), bool)
        ragged[self.fault.rows] = True
        return arrow.take(pa.array(np.cumsum(~ragged) - 1, mask=ragged))

    def _describe(self, row: int) -> str:
        (cells, text), width = self._found[row], self._layout.width
        return (
            f"Row {row + 1} has {cells} cell{'s' * (cells != 1)}, but the table has {width} "
            f"column{'s' * (width != 1)}: {text}. Correct or remove the row, and put quotes around "
            "a cell that holds the separator. If the separator was mistaken, set `delimiter`."
        )
