"""Excel workbooks."""

from functools import partial
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from model_core.errors import InputError, PerceptronError
from model_core.options import Limits, ReadOptions
from model_core.spelling.words import Matcher, clean, listing, quote, spell
from model_core.tables.body import Body, open_body, unreadable
from model_core.tables.footer import FOOT_ROWS, footer
from model_core.tables.heading import TOP_ROWS, Heading, Sample, table_decimal
from model_core.tables.table import RowTable, Table, check_size
from model_core.tables.xlsx_size import check_workbook

Rows = list[list[Any]]
_DECIMAL_ROWS = 1000


def read_xlsx(body: Body, options: ReadOptions, limits: Limits) -> Table:
    try:
        with open_body(body) as file:
            check_workbook(file, limits)
            file.seek(0)
            rows, hint = _read_sheet(CalamineWorkbook.from_filelike(file), options.sheet, limits)
    except (PerceptronError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # A panic in Rust is no `Exception`.
        raise unreadable("xlsx", error) from None
    rows = [row for row in rows if not all(map(_is_empty, row))]
    if not rows:
        raise InputError("no_rows", f"The sheet holds no rows. {hint or 'Send some.'}")
    first = [list(map(spell, row)) for row in rows[: 2 * TOP_ROWS]]
    below = footer([list(map(spell, row)) for row in rows[-FOOT_ROWS:]], first)
    del rows[len(rows) - len(below) :]
    sample = Sample(first[: len(rows)], options, [], below)
    table = _table(rows, sample, sample.heading())
    table.hint = hint
    return table


def _read_sheet(workbook: CalamineWorkbook, wanted: str | None, limits: Limits) -> tuple[Rows, str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in sheets]
    place = 0 if wanted is None else Matcher(names).find(wanted)
    if place is None:
        raise InputError(
            "invalid_option",
            f"The workbook has no `sheet` {quote(wanted)}. Its sheets are: {listing(names)}.",
        )
    sheet = workbook.get_sheet_by_name(names.pop(place), load_merged_cells=False)
    check_size(sheet.height, sheet.width, limits)
    hint = f"The sheet {quote(sheet.name)} was read; `sheet` can name another: {listing(names)}."
    return sheet.to_python(empty_as_none=True), hint if names and wanted is None else ""


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not clean(cell))


def _table(rows: Rows, sample: Sample, heading: Heading) -> Table:
    data = rows[heading.start :]
    names = sample.names(heading)
    if names is not None:
        places = [
            p for p, name in enumerate(names) if name or not all(_is_empty(r[p]) for r in data)
        ]
        if len(places) < len(names):
            data = [[row[place] for place in places] for row in data]
        names = [names[place] or f"c{place + 1}" for place in places]
    table = RowTable(data, names, "sheet")
    table.indexed = sample.indexed(heading, names)
    columns = zip(*data[:_DECIMAL_ROWS], strict=True)
    table.decimal, _ = table_decimal([[clean(c) for c in cs if type(c) is str] for cs in columns])
    return sample.finish(table, heading, partial(_table, rows, sample))
