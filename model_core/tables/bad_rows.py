"""The rows that cannot be scored. Reading notes them column by column, and goes on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from model_core.arrays import Indices, Mask
from model_core.errors import BadRow, ErrorCode, InputError, Notice
from model_core.spelling.words import quote
from model_core.tables.storage import Distinct

MOST_LISTED = 20


class Fault(NamedTuple):
    """Rows that are bad for one reason."""

    rows: Indices
    """Rising, and counted from 0."""
    column: str | None
    code: ErrorCode
    describe: Callable[[int], str]
    """The detail for one of the rows."""

    def error(self) -> InputError:
        return InputError(self.code, self.describe(int(self.rows[0])))


def cell_fault(
    column: str,
    distinct: Distinct,
    flagged: Sequence[bool] | Mask,
    what: str | Callable[[int], str],
    code: ErrorCode = "invalid_value",
) -> Fault:
    """The rows of the `flagged` cells. `what` ends the detail, or does so given a cell's place."""

    def describe(row: int) -> str:
        place = int(distinct.codes[row])
        ending = what if isinstance(what, str) else what(place)
        return about_cell(row, column, distinct.cells[place], ending)

    return Fault(np.flatnonzero(np.asarray(flagged)[distinct.codes]), column, code, describe)


def about_cell(row: int, column: str, cell: Any, what: str) -> str:
    return f"Row {row + 1}, column {quote(column)}: {quote(cell)} {what}"


def list_bad_rows(
    faults: Sequence[Fault], ids: list[Any] | None, most: int | None = None
) -> tuple[list[BadRow], int]:
    """The first bad rows, each with its first fault, and the number of them all."""
    rows, firsts = np.unique(np.concatenate([fault.rows for fault in faults]), return_index=True)
    ends = np.cumsum([len(fault.rows) for fault in faults])
    causes = [faults[place] for place in ends.searchsorted(firsts[:most], "right").tolist()]
    listed = [
        BadRow(
            row=row + 1,
            column=fault.column,
            code=fault.code,
            detail=fault.describe(row).encode(errors="backslashreplace").decode(),
            id=None if ids is None else ids[row],
        )
        for row, fault in zip(rows[:most].tolist(), causes, strict=True)
    ]
    return listed, len(rows)


def refusal(listed: Sequence[BadRow], count: int) -> InputError:
    """The error for `count` bad rows, of which these are the first."""
    more = f" In all, {count:,} rows are bad." if count > 1 else ""
    return InputError(listed[0].code, listed[0].detail + more, listed[:MOST_LISTED])


def skip_notice(first: BadRow, count: int) -> Notice:
    counted = "1 bad row was skipped." if count == 1 else f"{count:,} bad rows were skipped."
    return Notice(code="rows_skipped", message=f"{counted} {first.detail}")
