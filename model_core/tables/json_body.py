"""JSON bodies: an object of rows and options, a bare list, JSON Lines, or pandas' split form."""

import codecs
import gc
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from model_core.errors import InputError, TooLargeError
from model_core.options import Limits, Options
from model_core.spelling.words import quote, spell
from model_core.tables.body import Body, head_of
from model_core.tables.charset import UTF8, transcode
from model_core.tables.json_matrix import read_matrix, skim
from model_core.tables.json_rows import EXAMPLE, LabelledRows
from model_core.tables.objects import as_table
from model_core.tables.table import Table

ROW_KEYS = frozenset(LabelledRows.model_fields)
_BULKY_KEYS = ROW_KEYS | {"index", "data"}
_SMALL = 1024


def read_json(
    body: bytes, kind: type[Options], given: Mapping[str, Any], charset: str | None, limits: Limits
) -> tuple[Table, Mapping[str, Any]]:
    """The table, and the body's options together with those `given`."""
    body = _decoded(body, charset)
    if len(body) > _SMALL and (shortcut := read_matrix(body)):
        matrix, fields = shortcut
        _check_depth(fields, limits)
    else:
        matrix, fields = None, _read_fields(body, limits)
    if "features" not in fields and body.endswith(b"\n") and _is_record(fields, kind):
        fields = {"features": [fields]}  # JSON Lines of one line.
    rows = LabelledRows.parse_rows(fields)
    table = as_table(rows.features if matrix is None else matrix, rows.labels, rows.feature_names)
    return table, given if ROW_KEYS.issuperset(fields) else _merge(given, fields.items())


def read_json_options(
    body: bytes, given: Mapping[str, Any], charset: str | None, limits: Limits
) -> Mapping[str, Any]:
    """The body's options together with those `given`."""
    pairs = skim(body := _decoded(body, charset), _BULKY_KEYS)
    fields = _read_fields(body, limits) if pairs is None else _as_fields(dict(pairs), limits, pairs)
    return _merge(given, fields.items())


def is_bare_list(body: Body) -> bool:
    """Whether the JSON is rows alone, with no place for options."""
    return head_of(body, 100).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")


def _decoded(body: bytes, charset: str | None) -> bytes:
    if charset and charset.lower() != UTF8:
        body = transcode(body, charset)
    return body.removeprefix(codecs.BOM_UTF8)


def _read_fields(body: bytes, limits: Limits) -> dict[str, Any]:
    try:
        document = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        if "trailing characters" not in str(error):
            raise _invalid(str(error), limits) from None
        document = _read_lines(body, str(error), limits)
    has_options = type(document) is dict and not ROW_KEYS.issuperset(document)
    return _as_fields(document, limits, skim(body, _BULKY_KEYS) if has_options else None)


def _is_record(fields: dict[str, Any], kind: type[Options]) -> bool:
    return fields.keys().isdisjoint(kind.model_fields) and list not in map(type, fields.values())


def _read_lines(body: bytes, whole_fault: str, limits: Limits) -> list[Any]:
    rows: list[Any] = []
    for number, line in enumerate(body.splitlines(), 1):
        try:
            if line.strip():
                rows.append(from_json(line, allow_inf_nan=False))
        except ValueError as error:
            # If not even the first line is a row, the body was not meant as JSON Lines.
            fault = str(error).replace("line 1 ", f"line {number} ") if rows else whole_fault
            raise _invalid(fault, limits) from None
    return rows


def _as_fields(document: Any, limits: Limits, pairs: list[Any] | None) -> dict[str, Any]:
    """Any form of body as the usual object. `pairs` show a repeated key, which a dict hides."""
    _check_depth(document, limits)
    if type(document) is not dict:
        return {"features": document}
    if pairs and len(pairs) > len(document):
        _merge({}, pairs)
    if "features" not in document and "columns" in document and "data" in document:
        # As for a data frame, the index is no column, and the names 0, 1, 2 are no names.
        document.pop("index", None)
        names, document["features"] = document.pop("columns"), document.pop("data")
        if type(names) is list and names != list(range(len(names))):
            document["feature_names"] = list(map(spell, names))
    return document


def _check_depth(document: Any, limits: Limits) -> None:
    # `get_referents` gives the members of lists and dicts, several times as fast as a loop.
    level = [document]
    for _ in range(limits.max_depth):
        if type(level[0]) is dict:  # One that the collector does not track holds no list or dict.
            level = list(filter(gc.is_tracked, level))
        if not (level := gc.get_referents(*level)):
            return
    if any(type(value) in (list, dict) for value in level):
        raise _too_deep(limits)


def _too_deep(limits: Limits) -> TooLargeError:
    detail = f"The JSON is nested more deeply than the limit of {limits.max_depth} levels"
    return TooLargeError("too_deep", f"{detail} (`max_depth`). {EXAMPLE}")


def _invalid(fault: str, limits: Limits) -> InputError | TooLargeError:
    if fault.startswith("recursion limit"):
        return _too_deep(limits)
    rule = "JSON is UTF-8, and has no NaN or infinity: a missing value is null."
    return InputError("invalid_json", f"The body is not valid JSON: {fault}. {rule}")


def _merge(given: Mapping[str, Any], fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The options that are `given`, with those among a body's `fields`."""
    options = dict(given)
    for name, value in fields:
        if name in options and _comparable(options[name]) != _comparable(value):
            both = f"as {quote(options[name])} and as {quote(value)}"
            detail = f"The option {quote(name)} is given twice, {both}. Give it once."
            raise InputError("invalid_option", detail)
        if name not in ROW_KEYS:
            options[name] = value
    return options


def _comparable(value: Any) -> list[Any]:
    """An option's value in a form that is the same from a query string and from JSON."""
    items = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            with suppress(ValueError):
                item = from_json(item.lower() if item in ("True", "False") else item)
        items.append(item if isinstance(item, dict | list) else spell(item))
    return items
