"""What a workbook would take in memory, found before it is opened.

The reader holds a sheet as a full rectangle, with a copy of its text in every cell. So a small
file with two cells far apart, or with one long text in many cells, can ask for any amount.
"""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from model_core.options import Limits
from model_core.tables.body import BLOCK, check_bytes, read_member
from model_core.tables.workbooks.sheet import check_span, most_cells

_PREFIX = re.compile(rb"<(/?)[\w.-]+:")
_PLACED_CELL = re.compile(
    rb"""<c\s(?>(?:[^<>]*?\s)??r\s*+=\s*+["'])([A-Za-z]*+)(\d*+)[^<>]*+(?<!/)>"""
)
_UNPLACED_CELL = re.compile(rb"<c(?=[\s>/])(?![^<>]*\sr\s*=)")
_ROW_NUMBER = re.compile(rb"""<row\s(?:[^<>]*?\s)??r\s*=\s*["'](\d+)""")
_SHARED_CELL = re.compile(
    rb"""<c(?>[^<>]*?\st\s*+=\s*+["']s["'])[^<>]*+>"""
    rb"(?:[^<]*+<(?!v)[^<>]*+>){0,2}\s*+<v[^<>]*+>\s*+(\d{1,10})"
)


def check_workbook(archive: ZipFile, limits: Limits) -> None:
    shared = (name for name in archive.namelist() if name.lower() == "xl/sharedstrings.xml")
    texts = b"".join(unprefixed(read_member(archive, name)) for name in shared)
    lengths = [len(text) for text in texts.split(b"<si")[1:]]
    for name in archive.namelist():
        xml = read_member(archive, name)
        if b"sheetData" in xml:
            _check_sheet(unprefixed(xml), lengths, limits)


def unprefixed(xml: bytes) -> bytes:
    return _PREFIX.sub(rb"<\1", xml) if re.search(rb":(c|si|v|row)[\s>/]", xml) else xml


def _check_sheet(xml: bytes, lengths: list[int], limits: Limits) -> None:
    if not _plainly_within(xml, most_cells(limits)):
        check_span(*_span(xml), limits)
    if xml.count(b"<v") * max(lengths, default=0) > limits.max_bytes:
        used = (int(index) for part in _parts(xml) for index in _SHARED_CELL.findall(part))
        check_bytes(sum(lengths[index] for index in used if index < len(lengths)), limits)


def _plainly_within(xml: bytes, cells: int) -> bool:
    """Whether every cell begins with an address too short to lie outside that many."""
    for letters, columns in ((1, 26), (2, 702)):
        digits = len(str(cells // columns)) - 1
        other = rb'<c(?! r="[A-Z]{1,%d}[0-9]{1,%d}")[\s>/]' % (letters, digits)
        if digits and not re.search(other, xml):
            return True
    return False


def _span(xml: bytes) -> tuple[int, int]:
    """The rows and columns up to the farthest cells."""
    rows = columns = 0
    for part in _parts(xml):
        if cells := _PLACED_CELL.findall(part):
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
            rows = max(rows, *map(_row_number, {number for _, number in cells}))
    if _UNPLACED_CELL.search(xml):  # Such a cell follows the one before it.
        lines = xml.split(b"</row")
        columns += max(len(_UNPLACED_CELL.findall(line)) for line in lines)
        rows = max(rows, len(lines), *map(_row_number, _ROW_NUMBER.findall(xml)))
    return rows, columns


def _parts(xml: bytes) -> Iterator[bytes]:
    start = 0
    while (end := xml.find(b"<row", start + BLOCK)) >= 0:
        yield xml[start:end]
        start = end
    yield xml[start:]


def _row_number(digits: bytes) -> int:
    return int(digits.lstrip(b"0")[:12] or 0)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = number * 26 + letter - ord("A") + 1
    return number
