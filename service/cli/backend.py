"""Where a command's work is done: on a server, or in this process on a store."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Protocol

from model_core.reports import Progress
from service.cli.parser import Call
from service.cli.streams import Json
from service.records import JobKind, ModelInfo, Page, Reference, VersionInfo

Rows = bytes | Path
Given = Mapping[str, Any]
Listener = Callable[[Progress], None]
Scoring = Literal["predict", "explain", "evaluate", "compare"]


class Backend(Protocol):
    """Both kinds give the HTTP API's answers."""

    def learn(self, kind: JobKind, rows: Rows, given: Given, progress: Listener) -> Json: ...

    def score(self, kind: Scoring, rows: Rows, given: Given) -> Json: ...

    def predict_csv(self, rows: Rows, given: Given) -> tuple[bytes, list[Json]]:
        """The table, and the warnings."""

    def models(self, limit: int, offset: int) -> Page[ModelInfo]: ...

    def versions(self, name: str, limit: int, offset: int) -> Json: ...

    def promote(self, name: str, version: Reference, alias: str) -> VersionInfo: ...

    def download(self, name: str, version: Reference) -> tuple[int, bytes]: ...

    def upload(self, name: str, file: bytes, promote: bool) -> VersionInfo: ...

    def close(self) -> None: ...


def open_backend(call: Call) -> closing[Backend]:
    """A flag wins over the environment, in which PERCEPTRON_URL wins over PERCEPTRON_STORE."""
    has_flag = call.url is not None or call.store is not None
    url = call.url if has_flag else os.environ.get("PERCEPTRON_URL") or None
    if url is not None:
        from service.cli.remote import Remote

        return closing(Remote(url, os.environ.get("PERCEPTRON_API_KEY")))
    from service.cli.local import Local

    creates = call.command in ("train", "import")
    needs_models = not creates and call.command != "cross-validate"
    return closing(Local(call.store, creates=creates, needs_models=needs_models))
