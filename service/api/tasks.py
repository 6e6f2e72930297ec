"""What child processes run. Bodies arrive here unparsed, and the store is never opened."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from model_core.columns.inspection import InspectOptions, inspect_table
from model_core.model.scoring import Scored
from model_core.options import Limits, ReadOptions
from model_core.perceptron import Perceptron
from model_core.tables.table import Table
from service.answers import Json, to_json
from service.api.http.replies import Reply
from service.errors import disk_errors
from service.monitoring.recording import decisions_of
from service.monitoring.traffic import portable_sample
from service.records import Loaded
from service.schemas import (
    PredictRequest,
)
from service.store.decisions import Recording
from service.uploads import IN_MEMORY, Reader, Upload

Scorer = Callable[[Perceptron, Table, Any, Limits], Any]
Renderer = Callable[[Loaded, Any, Any], Reply]
"""Given what a `Scorer` found, and the options."""


def spooled(path: Path, task: Callable[..., Reply], *args: Any) -> Reply:
    """Run `task`, and leave a large answer at `path`: unpickling it would stall the server."""
    reply = task(*args)
    if isinstance(reply.body, bytes) and len(reply.body) > IN_MEMORY:
        with disk_errors():
            path.write_bytes(reply.body)
        reply.body = path
    return reply


def score(
    scorer: Scorer,
    render: Renderer,
    loaded: Loaded,
    shadow: Loaded | None,
    upload: Upload,
    options: ReadOptions,
    limits: Limits,
) -> Reply:
    table = upload.read(type(options), limits)[0]
    found = scorer(loaded.model, table, options, limits)
    recordings: list[Recording] = []
    if isinstance(options, PredictRequest) and options.record:
        found, recordings = decisions_of(loaded, shadow, table, found, options, limits)
    reply = render(loaded, found, options)
    reply.recordings = recordings
    if isinstance(found, Scored):
        reply.sample = portable_sample(found)
    return reply


def answer(
    operation: Callable[..., Json], reader: Reader, upload: Upload, request: type[ReadOptions]
) -> Reply:
    with reader.read(upload, request) as (rows, options):
        return Reply(to_json(operation(rows, options, reader.limits)))


def inspect(table: Table, options: InspectOptions, limits: Limits) -> Json:
    return inspect_table(table, options, limits).model_dump(mode="json")
