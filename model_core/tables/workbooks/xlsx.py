"""Excel workbooks."""

import re
from typing import BinaryIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from python_calamine import CalamineWorkbook

from model_core.options import Limits
from model_core.tables.body import read_member
from model_core.tables.workbooks.sheet import Sheet, cells_of, choose, not_calculated, visible_first
from model_core.tables.workbooks.xlsx_size import check_workbook, unprefixed

# Whether the result of a formula is text, and the result.
_FORMULA = re.compile(
    rb"""<c\b(?=([^<>]*?\st=["']str)?+)[^<>]*+>\s*+<f\b[^<>]*+>[^<]*+(?:</f>\s*+)?+"""
    rb"(?:<v\b[^<>]*+>([^<]*+))?"
)
_RECALCULATE = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


def read_xlsx(file: BinaryIO, archive: ZipFile, wanted: str | None, limits: Limits) -> Sheet:
    check_workbook(archive, limits)
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    name, others = choose(visible_first(workbook), wanted)
    index, xml = _parts(archive, name)
    if _lacks_results(xml, bool(_RECALCULATE.search(index))):
        raise not_calculated(name)
    merged = b"mergeCell" in xml
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=merged)
    corners = sheet.merged_cell_ranges if merged else []
    merges = [(range(a[0], b[0] + 1), range(a[1], b[1] + 1)) for a, b in corners]
    return Sheet(name, others, *cells_of(sheet, merges, limits))


def _parts(archive: ZipFile, sheet: str) -> tuple[bytes, bytes]:
    """The XML of the workbook's index, and of one sheet."""
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    index = read_member(archive, members["xl/workbook.xml"])
    entry = next(s for s in fromstring(index).iterfind(".//{*}sheet") if s.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = fromstring(read_member(archive, members["xl/_rels/workbook.xml.rels"]))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    path = "xl/" + target.lower().removeprefix("/").removeprefix("xl/")
    return index, unprefixed(read_member(archive, members[path]))


def _lacks_results(xml: bytes, recalculate: bool) -> bool:
    """openpyxl saves no result. XlsxWriter saves 0 for each, and asks for a recalculation."""
    results = set(_FORMULA.findall(xml)) if b"<f" in xml else set()
    return (b"", b"") in results or (recalculate and {value for _, value in results} == {b"0"})
