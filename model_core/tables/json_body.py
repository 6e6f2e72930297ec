"""JSON bodies: rows, labels, names and options."""

import codecs
import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import orjson
import simdjson

from model_core.errors import InputError, TooLargeError
from model_core.options import Limits
from model_core.spelling.words import quote, spell
from model_core.tables.body import Body, head_of
from model_core.tables.charset import UTF8, transcode
from model_core.tables.objects import as_table
from model_core.tables.storage import Column, ListColumn
from model_core.tables.table import MatrixTable, Table

_SMALL = 1024
_KEEP_PARSER = 2**20
_EXAMPLE = 'Send an object such as {"features": [[5.1, 3.5], [6.2, 2.9]]}.'
_ROW_KEYS = frozenset({"features", "labels", "feature_names"})
_MOST_KEYS = 100
_NOT_AS_EXPECTED = (ValueError, TypeError, LookupError, RuntimeError, AttributeError)
_local = threading.local()


def read_json(
    body: bytes, given: Mapping[str, Any], charset: str | None, limits: Limits
) -> tuple[Table, Mapping[str, Any]]:
    """The table, and the body's options together with those `given`."""
    body = _decoded(body, charset)
    fields = _read_matrix(body) if len(body) > _SMALL else None
    if fields is None:
        fields = _read_any(body, limits)
    features = fields.pop("features", None)
    if features is None:
        raise InputError("invalid_rows", f"The JSON body has no `features`. {_EXAMPLE}")
    labels, names = fields.pop("labels", None), fields.pop("feature_names", None)
    if labels is not None and not isinstance(labels, list):
        labels = [labels]
    table = as_table(features, labels, names)
    return table, _merge(fields, given) if fields and given else fields or given


def is_bare_list(body: Body) -> bool:
    """Whether the JSON is rows alone, with no place for options."""
    return head_of(body, 100).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")


def read_json_options(
    body: bytes, given: Mapping[str, Any], charset: str | None, limits: Limits
) -> Mapping[str, Any]:
    """The body's options together with those `given`."""
    body = _decoded(body, charset)
    try:
        document: Any = simdjson.Parser().parse(body)
        keys = [key for key in islice(document.keys(), _MOST_KEYS) if key not in _ROW_KEYS]
        if len(set(keys)) < len(keys):
            raise ValueError("A key is repeated.")
        fields = {key: _as_python(document[key]) for key in keys}
    except _NOT_AS_EXPECTED:
        fields = {k: v for k, v in _read_any(body, limits).items() if k not in _ROW_KEYS}
    return _merge(fields, given)


def _decoded(body: bytes, charset: str | None) -> bytes:
    if charset and charset.lower() != UTF8:
        body = transcode(body, charset)
    return body.removeprefix(codecs.BOM_UTF8)


def _read_any(body: bytes, limits: Limits) -> dict[str, Any]:
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise _too_deep(limits) from None
        raise InputError(
            "invalid_json",
            f"The body is not valid JSON at line {error.lineno}, column {error.colno}: "
            f"{error.msg}. JSON is UTF-8, and has no NaN or infinity: a missing value is null.",
        ) from None
    fields = document if isinstance(document, dict) else {"features": document}
    brackets = body.count(b"[") + body.count(b"{")
    if brackets > limits.max_depth:
        _check_depth(document, fields.get("features"), brackets, limits)
    if not _ROW_KEYS.issuperset(fields):
        _check_repeats(body, fields)
    return fields


def _check_repeats(body: bytes, kept: dict[str, Any]) -> None:
    """Refuse an option that the body gives twice, of which a dict would keep only the last."""
    # Every key has a colon after it, so a repeated one leaves a colon over.
    spare = body.count(b":") - len(kept)
    if not spare or spare == _keys_in(kept.get("features")):
        return
    with suppress(*_NOT_AS_EXPECTED):
        document: Any = simdjson.Parser().parse(body)
        if len(document) == len(kept):
            return
    fields: dict[str, Any] = {}
    for key, value in json.loads(body, object_pairs_hook=list):
        if key not in _ROW_KEYS and key in fields:
            _merge({key: value}, fields)
        fields[key] = value


def _keys_in(rows: Any) -> int:
    records = rows if type(rows) is list else [rows]
    return sum(map(len, records)) if set(map(type, records)) == {dict} else 0


def _check_depth(document: Any, rows: Any, brackets: int, limits: Limits) -> None:
    if isinstance(rows, list):  # All the rows together make one level.
        brackets -= sum(type(row) in (list, dict) for row in rows) - 1
    if brackets <= limits.max_depth:
        return
    level = [document]
    for _ in range(limits.max_depth):
        inside = (parent.values() if type(parent) is dict else parent for parent in level)
        level = [child for children in inside for child in children if type(child) in (list, dict)]
        if not level:
            return
    raise _too_deep(limits)


def _too_deep(limits: Limits) -> TooLargeError:
    return TooLargeError(
        "too_deep",
        f"The JSON is nested more deeply than the limit of {limits.max_depth} levels "
        f"(`max_depth`). {_EXAMPLE}",
    )


class _JsonMatrix(MatrixTable):
    finite = True
    body: bytes

    def column(self, place: int) -> Column:
        if np.abs(self.matrix[:, place]).max() < 2**53:
            return super().column(place)
        # A float64 has lost the last digits of such an id.
        return ListColumn([row[place] for row in orjson.loads(self.body)["features"]])


def _read_matrix(body: bytes) -> dict[str, Any] | None:
    """The body, if its features are rows of numbers alone, with no Python object made for each."""
    # Only the body itself and `class_weights` are objects. More are records, or cells that are.
    if (second := body.find(b"{", body.find(b"{") + 1)) >= 0 and body.find(b"{", second + 1) >= 0:
        return None
    parser = vars(_local).pop("parser", None) or simdjson.Parser()
    try:
        return _matrix_fields(parser.parse(body), body)
    except _NOT_AS_EXPECTED:
        return None  # What is wrong, if anything, is for the general reader to say.
    finally:
        if len(body) <= _KEEP_PARSER:
            _local.parser = parser


def _matrix_fields(document: Any, body: bytes) -> dict[str, Any] | None:
    rows = document["features"]
    numbers = np.frombuffer(rows.as_buffer(of_type="d"))
    (width,) = set(map(len, rows))
    keys = list(document.keys())
    if len(keys) > _MOST_KEYS or len(set(keys)) < len(keys) or not width:
        return None
    fields = {key: _as_python(document[key]) for key in keys if key != "features"}
    # The buffer is flat, so only a count of brackets shows that no cell is itself a list.
    lists = 1 + len(rows) + sum(type(value) is list for value in fields.values())
    if np.count_nonzero(np.frombuffer(body, np.uint8) == ord("[")) != lists:
        return None
    table = _JsonMatrix(numbers.reshape(len(rows), width))
    table.body = body
    return {**fields, "features": table}


def _as_python(value: Any) -> Any:
    if isinstance(value, simdjson.Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value


def _merge(fields: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    for name in fields.keys() & given.keys():
        if _comparable(fields[name]) != _comparable(given[name]):
            raise InputError(
                "invalid_option",
                f"The option {quote(name)} is given twice, as {quote(given[name])} and as "
                f"{quote(fields[name])}. Give it once.",
            )
    return {**given, **fields}


def _comparable(value: Any) -> Any:
    """An option's value in a form that is the same from a query string and from JSON."""
    if isinstance(value, list):
        return [item for each in value for item in _comparable(each)]
    if isinstance(value, str):
        try:
            value = orjson.loads(value.lower() if value in ("True", "False") else value)
        except orjson.JSONDecodeError:
            return [value]
    return [value if isinstance(value, dict) else spell(value)]
