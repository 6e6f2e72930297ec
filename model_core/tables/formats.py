"""From bytes in any format to a table. A format's library is imported when it is first needed."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

from model_core.errors import InputError
from model_core.options import Limits, ReadOptions
from model_core.tables.body import (
    Body,
    bytes_of,
    check_bytes,
    gunzip,
    head_of,
    size_of,
    unknown_format,
    unzip,
)
from model_core.tables.json_body import is_bare_list, read_json, read_json_options
from model_core.tables.table import Table, check_size

AnyOptions = TypeVar("AnyOptions", bound=ReadOptions)

_SIGNATURES = re.compile(
    rb"""(?P<json>(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*(?:[\[\]{"\d-]|null|true|false)))
    | (?P<npy>\x93NUMPY) | (?P<arrow>ARROW1\0|\xff\xff\xff\xff) | (?P<parquet>PAR1[\x00-\x1f])
    | (?P<gzip>\x1f\x8b) | (?P<zip>PK\x03\x04) | (?P<xls>\xd0\xcf\x11\xe0)
    | (?P<arff>(?:\xef\xbb\xbf)?(?:\s++|%[^\r\n]*+)*+(?i:@relation)\s)
    | (?P<other>%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a|BZh\d1AY|\xfd7zXZ
        |\x28\xb5/\xfd|\x80[\x02-\x05]|SQLite\ format
        |\s*<(?:\?xml|!(?i:doctype)|(?i:html)))""",
    re.VERBOSE,
)
_NO_TABLE = re.compile(r"(image|audio|video)/|(application|text)/(xml|html|pdf)")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s"';]+)""", re.IGNORECASE)


def read_rows(
    body: Body,
    options_type: type[AnyOptions],
    given: Mapping[str, Any],
    media_type: str | None,
    limits: Limits,
) -> tuple[Table, AnyOptions]:
    """Read a body, and the options: those `given`, and any that a JSON body holds."""
    body, kind = _unpack(body, media_type, limits)
    charset = _declared_charset(media_type)
    if kind == "json":
        table, given = read_json(bytes_of(body), options_type, given, charset, limits)
        options = _parse(options_type, given)
    else:
        options = _parse(options_type, given)
        table = _read_file(kind, body, options, options.charset or charset, limits)
    check_size(table.rows, table.width, limits)
    return table, options


def read_options(
    body: Body,
    options_type: type[AnyOptions],
    given: Mapping[str, Any],
    media_type: str | None,
    limits: Limits,
) -> AnyOptions:
    """The options that `read_rows` would give, with no table made. The body may hold no rows."""
    body, kind = _unpack(body, media_type, limits)
    if kind == "json" and not is_bare_list(body):
        given = read_json_options(bytes_of(body), given, _declared_charset(media_type), limits)
    return _parse(options_type, given)


def read_file(body: Body, options: ReadOptions, limits: Limits) -> Table:
    """Read a file of any format by options that are already parsed."""
    given = options.model_dump(exclude_unset=True)
    return read_rows(body, type(options), given, None, limits)[0]


def _unpack(body: Body, media_type: str | None, limits: Limits) -> tuple[Body, str]:
    check_bytes(size_of(body), limits)
    kind = format_of(body, media_type)
    if kind not in ("gzip", "zip"):
        return body, kind
    body = gunzip(body, limits) if kind == "gzip" else unzip(body, limits)
    return body, format_of(body, media_type)


def format_of(body: Body, media_type: str | None) -> str:
    """The format that the first bytes show; where they show none, the one that was declared."""
    found = _SIGNATURES.match(body if isinstance(body, bytes) else head_of(body, 2**16))
    if found and found.lastgroup:
        return found.lastgroup
    declared = (media_type or "").partition(";")[0].strip().lower()
    if declared.endswith("json") and size_of(body):
        return "json"
    return "other" if _NO_TABLE.match(declared) else "csv"


def _read_file(
    kind: str, body: Body, options: ReadOptions, charset: str | None, limits: Limits
) -> Table:
    if not size_of(body):
        raise InputError("no_rows", "The body is empty. Send rows as JSON, or a file.")
    if kind == "csv":
        from model_core.tables.delimited import read_delimited

        return read_delimited(body, options, charset, limits)
    if kind == "arff":
        from model_core.tables.arff import read_arff

        return read_arff(body, options, charset, limits)
    if kind in ("zip", "xls"):
        from model_core.tables.workbooks.reader import read_workbook

        return read_workbook(body, options, limits)
    if kind == "npy":
        from model_core.tables.npy import read_npy

        return read_npy(bytes_of(body))
    if kind in ("arrow", "parquet"):
        from model_core.tables.arrow_files import read_arrow, read_parquet

        return read_arrow(bytes_of(body), limits) if kind == "arrow" else read_parquet(body, limits)
    raise unknown_format()


def _parse(options_type: type[AnyOptions], given: Mapping[str, Any]) -> AnyOptions:
    for value in given.values():
        if type(value) is not str or len(value) >= 200:
            return options_type.parse(given)
    return _parse_once(options_type, *given.items())  # type: ignore[return-value]


@lru_cache
def _parse_once(options_type: type[ReadOptions], *given: tuple[str, str]) -> ReadOptions:
    """Most calls repeat the same few options, such as a model's name."""
    return options_type.parse(dict(given))


def _declared_charset(media_type: str | None) -> str | None:
    found = _CHARSET.search(media_type) if media_type and ";" in media_type else None
    return found[1] if found else None
