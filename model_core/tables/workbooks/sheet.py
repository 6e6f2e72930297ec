"""One sheet of a workbook, in whichever format."""

from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from model_core.errors import InputError, TooLargeError
from model_core.options import Limits
from model_core.spelling.words import Matcher, listing, quote
from model_core.tables.table import check_size

Rows = list[list[Any]]
Merge = tuple[range, range]
"""The rows and the columns of a merged range."""
_CELL_BYTES = 32


class Sheet(NamedTuple):
    name: str
    others: list[str]
    rows: Rows
    merges: list[Merge]


def choose(names: list[str], wanted: str | None) -> tuple[str, list[str]]:
    """The sheet that is wanted, or else the first; and the others."""
    place = 0 if wanted is None else Matcher(names).find(wanted)
    if place is None:
        raise InputError(
            "invalid_option",
            f"The workbook has no `sheet` {quote(wanted)}. Its sheets are: {listing(names)}.",
        )
    return names[place], names[:place] + names[place + 1 :]


def visible_first(workbook: CalamineWorkbook) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]


def cells_of(sheet: CalamineSheet, merges: list[Merge], limits: Limits) -> tuple[Rows, list[Merge]]:
    """The rows and the merged ranges, counted from the first cell that is used."""
    check_size(sheet.height, sheet.width, limits)
    top, left = sheet.start or (0, 0)
    moved = [
        (range(down.start - top, down.stop - top), range(across.start - left, across.stop - left))
        for down, across in merges
    ]
    return sheet.to_python(empty_as_none=True), moved


def most_cells(limits: Limits) -> int:
    return min(limits.max_cells, limits.max_bytes // _CELL_BYTES)


def check_span(rows: int, columns: int, limits: Limits) -> None:
    if rows * columns > most_cells(limits):
        raise TooLargeError(
            "too_many_cells",
            f"A sheet spans {rows:,} rows and {columns:,} columns, and the limit for a workbook is "
            f"{most_cells(limits):,} cells. Delete any stray cell far from the table, send CSV or "
            "Parquet, or raise `max_bytes` and `max_cells`.",
        )


def not_calculated(sheet: str) -> InputError:
    return InputError(
        "invalid_file",
        f"The sheet {quote(sheet)} has formulas that were never calculated, so the file lacks "
        "their values. Open it in a spreadsheet program, recalculate it, and save it.",
    )
