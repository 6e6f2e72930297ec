"""Answers with a row for each input row, written in the format that the file's name says."""

import gzip
import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from model_core.errors import InputError
from service.cli.call import Call
from service.cli.streams import json_bytes, write
from service.cli.tables import Column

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
        self.check_apart([Path(call.file or "")])

    def check_apart(self, inputs: Iterable[Path]) -> None:
        target = Path(self._file or "")
        if target.is_file() and any(rows.is_file() and target.samefile(rows) for rows in inputs):
            detail = "--output is the file of rows, which would be lost. Name another."
            raise InputError("invalid_option", detail)

    def write(self, data: bytes) -> None:
        write(self._packed(data), self._file)

    def write_parts(self, parts: Iterable[bytes]) -> None:
        """A file takes its name only once it is whole."""
        if self._file is None or self._file == "-":
            for part in parts:
                self.write(part)
            return
        named = Path(self._file)
        is_pipe = named.exists() and not named.is_file()
        target = named.resolve()
        draft = named if is_pipe else target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                file.writelines(map(self._packed, parts))
            if not is_pipe:
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
        finally:
            if not is_pipe:
                draft.unlink(missing_ok=True)

    def write_tables(self, tables: Iterable[list[Column]]) -> None:
        """Runs of rows that have the same columns, as one table."""
        if self.format in ("csv", "tsv"):
            delimiter = "," if self.format == "csv" else "\t"
            self.write_parts(_delimited(t, delimiter, at == 0) for at, t in enumerate(tables))
        elif self.format == "jsonl":
            self.write_parts(map(_json_lines, tables))
        else:
            self.write_parts(_binary(tables, self.format))

    def _packed(self, data: bytes) -> bytes:
        return gzip.compress(data, compresslevel=6) if self._gzip else data


def with_line_feeds(table: bytes) -> bytes:
    """HTTP's CSV ends its lines in CRLF, which `grep` and `cut` take for a part of the cell."""
    pieces = table.split(b'"')
    pieces[::2] = [unquoted.replace(b"\r\n", b"\n") for unquoted in pieces[::2]]
    return b'"'.join(pieces)


def _delimited(columns: list[Column], delimiter: str, with_header: bool) -> bytes:
    from service.csv_answer import cell

    rows = zip(*([column.name] * with_header + column.cells for column in columns), strict=True)
    return "".join(delimiter.join(map(cell, row)) + "\n" for row in rows).encode()


def _distinct_names(columns: list[Column]) -> list[str]:
    names: dict[str, None] = {}
    for name, _, _ in columns:
        while name in names:  # The id column may be named as the target is.
            name += "_"
        names[name] = None
    return list(names)


def _json_lines(columns: list[Column]) -> bytes:
    names, rows = _distinct_names(columns), zip(*(c.cells for c in columns), strict=True)
    return b"".join(json_bytes(dict(zip(names, row, strict=True))) for row in rows)


class _Drained(io.BytesIO):
    """A file whose bytes are taken away as they are written."""

    def drain(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data


def _binary(tables: Iterable[list[Column]], kind: str) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow import parquet

    def typed(column: Column) -> Any:
        try:
            array = pa.array(column.cells)
        except (pa.ArrowException, OverflowError):  # Ids of mixed types, or past 64 bits.
            return pa.array([None if cell is None else str(cell) for cell in column.cells])
        if array.type == pa.null():
            return array.cast(typed(Column("", [column.example])).type)
        return array

    parts = (pa.table(list(map(typed, columns)), _distinct_names(columns)) for columns in tables)
    first, sink = next(parts, pa.table({})), _Drained()
    schema, packing = first.schema, pa.ipc.IpcWriteOptions(compression="lz4")
    start = (
        parquet.ParquetWriter if kind == "parquet" else partial(pa.ipc.new_file, options=packing)
    )
    with start(sink, schema) as writer:
        for part in chain([first], parts):
            try:
                writer.write_table(part.cast(schema))
            except pa.ArrowException:
                detail = "The files' ids differ in type, which one column cannot hold. Write CSV."
                raise InputError("invalid_source", detail) from None
            yield sink.drain()
    yield sink.drain()
