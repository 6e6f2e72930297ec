"""A body before it is parsed, whether it is cheap to parse, and the rows that it holds or names."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from model_core.columns.dataset import Source
from model_core.errors import InputError
from model_core.options import Limits
from model_core.tables.body import bytes_of
from model_core.tables.formats import AnyOptions, format_of, read_options, read_rows
from model_core.tables.json_body import ROW_KEYS, is_bare_list
from model_core.tables.table import Table

IN_MEMORY = 2**20
"""The bytes of a body or answer past which it is kept in a file."""
LIGHT_VALUES = 2**16
SHORT_JSON = 3 * LIGHT_VALUES
"""Bytes that are not worth counting through: they hold at most half again of `LIGHT_VALUES`."""
LIGHT_BYTES = {"json": IN_MEMORY, "npy": IN_MEMORY, "arrow": IN_MEMORY, "csv": 2**12}
"""What is parsed in milliseconds. Size says nothing of what gzip, xlsx or Parquet cost."""


@dataclass(slots=True)
class Upload:
    """A body or a form's file, with the options from the query string and the form's fields."""

    body: bytes | Path
    media_type: str | None
    given: Mapping[str, Any]
    source: str | None = None
    """The files that stand in for the body, once the caller has been allowed to read them."""

    def light_format(self) -> str | None:
        """Its format, if parsing it takes too little time to hold up other requests."""
        if not isinstance(self.body, bytes):
            return None
        kind = format_of(self.body, self.media_type)
        is_light = len(self.body) <= LIGHT_BYTES.get(kind, 0)
        return kind if is_light and not (kind == "json" and is_intricate(self.body)) else None

    def may_hold_options(self) -> bool:
        kind = format_of(self.body, self.media_type)
        return kind in ("gzip", "zip") or (kind == "json" and not is_bare_list(self.body))

    def read(self, options_type: type[AnyOptions], limits: Limits) -> tuple[Table, AnyOptions]:
        return read_rows(self.body, options_type, self.given, self.media_type, limits)

    def read_options(self, options_type: type[AnyOptions], limits: Limits) -> AnyOptions:
        return read_options(self.body, options_type, self.given, self.media_type, limits)

    def read_bytes(self) -> bytes:
        return bytes_of(self.body)

    def has_rows(self) -> bool:
        """Whether the body is anything more than options."""
        if not isinstance(self.body, bytes) or is_intricate(self.body):
            return True
        try:
            fields = from_json(self.body.strip() or b"{}")
        except ValueError:
            return True
        return not isinstance(fields, dict) or any(map(fields.get, [*ROW_KEYS, "data"]))


class Reader(NamedTuple):
    """Reads a call's rows: its body, or the files that its option `source` names."""

    limits: Limits
    root: str | None
    """Where `source` may read."""
    scheduler: str | None
    """The Dask scheduler whose workers read `source`."""

    def require_root(self) -> str:
        if self.root is None:
            detail = "`source` is off. Set PERCEPTRON_DATA_ROOT on the server, or send the rows."
            raise InputError("invalid_source", detail)
        return self.root

    @contextmanager
    def read(
        self, upload: Upload, options_type: type[AnyOptions]
    ) -> Iterator[tuple[Table | Source, AnyOptions]]:
        if (pattern := upload.source) is None:
            yield upload.read(options_type, self.limits)
            return
        from model_core.sources import open_source

        options, root = options_type.parse(upload.given), self.require_root()
        with open_source(
            pattern, root=root, options=options, limits=self.limits, scheduler=self.scheduler
        ) as source:
            yield source, options


def is_intricate(text: bytes) -> bool:
    """Whether JSON is slow to read, which follows from its values and all that is no number."""
    if len(text) <= SHORT_JSON:
        return False
    characters = np.frombuffer(text, np.uint8)
    return int(np.count_nonzero((characters == ord(",")) | (characters > ord("9")))) > LIGHT_VALUES


def tightened(limits: Limits, **caps: int) -> Limits:
    return limits.model_copy(update={k: min(cap, getattr(limits, k)) for k, cap in caps.items()})
