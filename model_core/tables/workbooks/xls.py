"""Excel 97-2003 workbooks.

Not read by calamine, which allocates whatever a damaged file asks for, and then aborts the process.
"""

import io
from typing import Any, BinaryIO

import olefile
import xlrd

from model_core.options import Limits
from model_core.tables.body import unknown_format
from model_core.tables.workbooks.sheet import Sheet, check_span, choose


def read_xls(file: BinaryIO, wanted: str | None, limits: Limits) -> Sheet:
    # xlrd's own reader of the container can loop for ever.
    with olefile.OleFileIO(file) as container:
        stream = next(filter(container.exists, ("Workbook", "Book")), None)
        if stream is None:
            raise unknown_format()
        contents = container.openstream(stream).read()
    book = xlrd.open_workbook(
        file_contents=contents,
        logfile=io.StringIO(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
    )
    hidden = dict(zip(book.sheet_names(), book._sheet_visibility, strict=True))
    name, others = choose(sorted(hidden, key=hidden.__getitem__), wanted)
    sheet = book.sheet_by_name(name)
    check_span(sheet.nrows, sheet.ncols, limits)
    rows = [[_value(cell, book.datemode) for cell in row] for row in sheet.get_rows()]
    used = [p for row in rows for p, cell in enumerate(row) if cell is not None]
    left, right = min(used, default=0), max(used, default=0) + 1
    merges = [(range(a, b), range(c - left, d - left)) for a, b, c, d in sheet.merged_cells]
    return Sheet(name, others, [(row + [None] * right)[left:right] for row in rows], merges)


def _value(cell: Any, epoch: int) -> Any:
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(cell.value, epoch)
        return moment.time() if 0 <= cell.value < 1 else moment
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    return cell.value if cell.ctype in (xlrd.XL_CELL_TEXT, xlrd.XL_CELL_NUMBER) else None
