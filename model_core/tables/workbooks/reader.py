"""From a workbook to a table."""

from typing import Any

from model_core.errors import InputError
from model_core.options import Limits, ReadOptions
from model_core.spelling.words import clean, listing, quote, spell
from model_core.tables.body import Body, head_of, open_body, open_zip, reading, unknown_format
from model_core.tables.footer import FOOT_ROWS, footer
from model_core.tables.heading import TOP_ROWS, Heading, Sample, keeps_empty_rows, table_decimal
from model_core.tables.table import RowTable, Table
from model_core.tables.workbooks.ods import read_ods
from model_core.tables.workbooks.sheet import Merge, Rows, Sheet, check_span
from model_core.tables.workbooks.xls import read_xls
from model_core.tables.workbooks.xlsx import read_xlsx

_DECIMAL_ROWS = 1000


def read_workbook(body: Body, options: ReadOptions, limits: Limits) -> Table:
    name, others, rows, merges = _read_sheet(body, options.sheet, limits)
    hint = f"The sheet {quote(name)} was read; `sheet` can name another: {listing(others)}."
    hint = hint if others and options.sheet is None else ""
    merges = _within(rows, merges, limits)
    # A title or a note that is merged across the table must still look like one cell.
    _fill(rows, [(down, across[:1]) for down, across in merges])
    filled = [index for index, row in enumerate(rows) if not all(map(_is_empty, row))]
    if not filled:
        raise InputError("no_rows", f"The sheet holds no rows. {hint or 'Send some.'}")
    first = [list(map(spell, rows[index])) for index in filled[: 2 * TOP_ROWS]]
    end = filled[-1] + 1
    last = rows[max(end - FOOT_ROWS, filled[0] + 1) : end]
    below = footer([list(map(spell, row)) for row in last], first)
    filled = [index for index in filled if index < end - len(below)]
    sample = Sample(first[: len(filled)], options, [], below)
    _fill(rows, merges)

    def read(heading: Heading) -> Table:
        if keeps_empty_rows(options):
            start = filled[heading.start if heading.header is None else heading.start - 1]
            start += heading.header is not None
            data = rows[start : filled[-1] + 1]
        else:
            data = [rows[index] for index in filled[heading.start :]]
        return sample.finish(_table(data, sample, heading), heading, read)

    table = read(sample.heading())
    table.hint = hint
    return table


def _read_sheet(body: Body, wanted: str | None, limits: Limits) -> Sheet:
    with open_body(body) as file, reading("workbook"):
        if head_of(body, 2) != b"PK":
            return read_xls(file, wanted, limits)
        archive = open_zip(file, limits)
        # calamine tries each format in turn, so only the one that was checked may be there.
        names = {name.lower().replace("\\", "/") for name in archive.namelist()}
        found = names & {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
        if found == {"xl/workbook.xml"}:
            return read_xlsx(file, archive, wanted, limits)
        if found == {"content.xml"}:
            return read_ods(file, archive, wanted, limits)
        raise unknown_format()


def _within(rows: Rows, merges: list[Merge], limits: Limits) -> list[Merge]:
    """The parts of the merged ranges that lie among the cells."""
    height, width = len(rows), len(rows[0]) if rows else 0
    merges = [
        (down[: height - down.start], across[: width - across.start])
        for down, across in merges
        if down and across and 0 <= down.start < height and 0 <= across.start < width
    ]
    check_span(sum(len(down) * len(across) for down, across in merges), 1, limits)
    return merges


def _fill(rows: Rows, merges: list[Merge]) -> None:
    for down, across in merges:
        value = rows[down.start][across.start]
        for index in down:
            rows[index][across.start : across.stop] = [value] * len(across)


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not clean(cell))


def _table(data: Rows, sample: Sample, heading: Heading) -> Table:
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
    return table
