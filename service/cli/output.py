"""Answers with a row for each input row, written in the format that the file's name says."""

import gzip
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from model_core.errors import InputError
from service.cli.call import Call
from service.cli.streams import json_bytes, write

Columns = list[tuple[str, list[Any]]]

_TABLE_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
}
# Endings such as a date, or the random letters of `mktemp`, name no format.
_FORMAT_SUFFIX = re.compile(r"\.(?!(txt|out|dat|bin|bak|tmp|part)$)[a-z][a-z0-9]{0,7}")


def format_named(file: str | None, formats: Mapping[str, str]) -> str | None:
    """The format for the file's suffix, or None if it names none. Any other format is refused."""
    suffix = Path(file or "").suffix.lower()
    if suffix not in formats and _FORMAT_SUFFIX.fullmatch(suffix):
        detail = f"A {suffix} file cannot be written. End the name in one of: {', '.join(formats)}."
        raise InputError("invalid_option", detail)
    return formats.get(suffix)


class Output:
    """`--output` and `--json`, checked before any work is done."""

    def __init__(self, call: Call) -> None:
        self._file, name = call.output, (call.output or "").lower()
        self._gzip = name.endswith(".gz")
        named = format_named(name.removesuffix(".gz"), _TABLE_FORMATS)
        if call.json and named not in (None, "json"):
            detail = f"--json is given, but --output names a {named} file. Drop --json."
            raise InputError("invalid_option", detail)
        self.format = named or ("json" if call.json else "csv")
        target, rows = Path(self._file or ""), Path(call.file)
        if target.is_file() and rows.is_file() and target.samefile(rows):
            detail = "--output is the file of rows, which would be lost. Name another."
            raise InputError("invalid_option", detail)

    def write(self, data: bytes) -> None:
        write(gzip.compress(data, compresslevel=6) if self._gzip else data, self._file)

    def write_table(self, columns: Columns) -> None:
        if self.format in ("csv", "tsv"):
            self.write(_delimited(columns, "," if self.format == "csv" else "\t"))
            return
        table: dict[str, list[Any]] = {}
        for name, cells in columns:
            while name in table:  # The id column may be named as the target is.
                name += "_"
            table[name] = cells
        self.write(_json_lines(table) if self.format == "jsonl" else _binary(table, self.format))


def _delimited(columns: Columns, delimiter: str) -> bytes:
    from service.csv_answer import cell

    rows = zip(*([name, *cells] for name, cells in columns), strict=True)
    return "".join(delimiter.join(map(cell, row)) + "\n" for row in rows).encode()


def _json_lines(table: dict[str, list[Any]]) -> bytes:
    rows = zip(*table.values(), strict=True)
    return b"".join(json_bytes(dict(zip(table, row, strict=True))) for row in rows)


def _binary(table: dict[str, list[Any]], kind: str) -> bytes:
    import pyarrow as pa
    from pyarrow import feather, parquet

    def typed(cells: list[Any]) -> Any:
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):  # Ids of mixed types, or past 64 bits.
            return pa.array([None if cell is None else str(cell) for cell in cells])

    save = parquet.write_table if kind == "parquet" else feather.write_feather
    sink = pa.BufferOutputStream()
    save(pa.table({name: typed(cells) for name, cells in table.items()}), sink)
    return bytes(sink.getvalue())
