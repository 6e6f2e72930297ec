"""Shortcuts by simdjson, which makes no Python object for a cell. None leaves it to pydantic."""

import re
import threading
from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

from model_core.tables.table import MatrixTable

Pairs = list[tuple[str, Any]]

_KEEP_PARSER = 2**20
_MOST_LOOKUPS = 100
_FIRST_ROW = re.compile(rb'"features"\s*:\s*\[\s*(\[[^"\]]*+\])?')
_NOT_TAKEN = (ValueError, TypeError, LookupError, RuntimeError, AttributeError)
_local = threading.local()


def parse_lazily(body: bytes) -> Any:
    # A new parser's memory costs as much as the parsing. One still in use refuses to go again.
    if len(body) <= _KEEP_PARSER:
        _local.parser = getattr(_local, "parser", None) or simdjson.Parser()
        with suppress(RuntimeError):
            return _local.parser.parse(body)
    return simdjson.Parser().parse(body)


def read_matrix(body: bytes) -> tuple[MatrixTable, dict[str, Any]] | None:
    """The features and the other fields, if the features are equal rows of plain numbers."""
    if (start := _FIRST_ROW.search(body)) and start[1]:  # Text in row 1 spares the attempt.
        with suppress(*_NOT_TAKEN):
            document = parse_lazily(body)
            rows, fields = document["features"], dict(_pairs(document, {"features"}))
            (width,) = set(map(len, rows))
            table = MatrixTable(np.frombuffer(rows.as_buffer(of_type="d")).reshape(-1, width))
            # simdjson flattens a cell such as `[2]`, and has no way to tell that it did.
            lists = len(rows) + list(map(type, fields.values())).count(list)
            is_flat = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("[")) == lists
            # Past 2**53, a float loses the last digits of an id.
            is_exact = table.matrix.min() > -(2**53) and table.matrix.max() < 2**53
            if is_flat and is_exact and len(fields) == len(document):
                table.finite = True
                return table, fields
    return None


def skim(body: bytes, skipped: Container[str]) -> Pairs | None:
    """An object's fields, repeated ones too. The values of those `skipped` may be empty."""
    with suppress(*_NOT_TAKEN):
        return _pairs(parse_lazily(body), skipped)
    return None


def _pairs(document: Any, skipped: Container[str]) -> Pairs:
    # A look-up is a search, which finds only the first of a repeated key.
    if len(document) > _MOST_LOOKUPS or len(keys := list(document.keys())) > len(set(keys)):
        return [(key, [] if key in skipped else value) for key, value in document.items()]
    return [(key, [] if key in skipped else _as_python(document[key])) for key in keys]


def _as_python(value: Any) -> Any:
    if isinstance(value, simdjson.Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value
