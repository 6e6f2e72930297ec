"""Weka's ARFF: the names of the columns, then rows that Arrow reads as CSV."""

import re

from model_core.errors import UnknownFormatError
from model_core.options import Limits, ReadOptions
from model_core.spelling.words import clean
from model_core.tables.body import Body, bytes_of, unreadable
from model_core.tables.charset import as_utf8
from model_core.tables.delimited import read_records
from model_core.tables.heading import keeps_empty_rows
from model_core.tables.layout import Layout
from model_core.tables.table import Table, check_size

_QUOTED = r"""'((?:[^'\\\r\n]++|\\.)*+)'?|"((?:[^"\\\r\n]++|\\.)*+)"?"""
_ATTRIBUTE = re.compile(rf"^[ \t]*+@attribute\s++(?:{_QUOTED}|([^\s{{]++))", re.I | re.M)
_DATA = re.compile(r"^[ \t]*+@data\b", re.I | re.M)
_QUOTED_OR_COMMENT = re.compile(rf"(?<![^,\n])[ \t]*+(?:{_QUOTED})|(?<!\S)%.*")
_SPARSE_ROW = re.compile(r"^[ \t]*+\{", re.M)
_ESCAPED = re.compile(r"\\(.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(body: Body, options: ReadOptions, charset: str | None, limits: Limits) -> Table:
    body, notices = as_utf8(body, charset)
    header, *data = _DATA.split(bytes_of(body).decode(), maxsplit=1)
    names = [clean(_unescaped("".join(name))) for name in _ATTRIBUTE.findall(header)]
    if not names or not data:
        raise unreadable("ARFF", "it lacks `@attribute` or `@data`")
    check_size(1, len(names), limits)
    if _SPARSE_ROW.search(data[0]):
        raise UnknownFormatError(
            "unknown_format", "Sparse ARFF is not read. Save it as dense ARFF, or as CSV."
        )
    rows = _QUOTED_OR_COMMENT.sub(_as_csv, data[0]).encode()
    layout = Layout(",", '"', False, len(names), names, keeps_empty_rows(options), decimal=".")
    table = read_records(rows, layout)
    table.notices = notices
    return table


def _as_csv(found: re.Match[str]) -> str:
    """A quoted cell as CSV writes it, and a comment as nothing."""
    if found.lastindex is None:
        return ""
    return '"{}"'.format(_unescaped(found[found.lastindex]).replace('"', '""'))


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: _CONTROLS.get(found[1], found[1]), text)
