"""What child processes run. Bodies arrive here unparsed, and the store is never opened."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from model_core.columns.inspection import InspectOptions, inspect_table
from model_core.model.scoring import Scored
from model_core.options import Limits, ReadOptions, ScoreOptions
from model_core.tables.table import Table
from service import operations
from service.answers import Json, to_json
from service.api.http.replies import Reply
from service.errors import disk_errors
from service.monitoring.recording import decisions_of
from service.monitoring.traffic import portable_sample
from service.records import Loaded
from service.schemas import ExplainRequest, PredictRequest
from service.store.decisions import Recording
from service.uploads import IN_MEMORY, Reader, Upload

Operation = Callable[..., Reply | Json]
"""Given the rows, the options and the limits."""
Renderer = Callable[[Loaded, Scored, Any], Reply]
"""Given the scores and the options."""


def spooled(path: Path, task: Callable[..., Reply], *args: Any) -> Reply:
    """Run `task`, and leave a large answer at `path`: unpickling it would stall the server."""
    reply = task(*args)
    if isinstance(reply.body, bytes) and len(reply.body) > IN_MEMORY:
        with disk_errors():
            path.write_bytes(reply.body)
        reply.body = path
    return reply


def answer(
    operation: Operation, reader: Reader, upload: Upload, request: type[ReadOptions]
) -> Reply:
    with reader.read(upload, request) as (rows, options):
        found = operation(rows, options, reader.limits)
    return found if isinstance(found, Reply) else Reply(to_json(found))


def score(
    render: Renderer,
    loaded: Loaded,
    shadow: Loaded | None,
    table: Table,
    options: ScoreOptions,
    limits: Limits,
) -> Reply:
    scored = loaded.model.score(table, options, limits)
    recordings: list[Recording] = []
    if isinstance(options, PredictRequest) and options.record:
        scored, recordings = decisions_of(loaded, shadow, table, scored, options, limits)
    reply = render(loaded, scored, options)
    reply.recordings, reply.sample = recordings, portable_sample(scored)
    return reply


def explain(loaded: Loaded, table: Table, options: ExplainRequest, limits: Limits) -> Reply:
    found = operations.explain(loaded, table, options, limits)
    return Reply(to_json(found), model=loaded.name, version=loaded.version, rows=len(found["base"]))


def inspect(table: Table, options: InspectOptions, limits: Limits) -> Json:
    return inspect_table(table, options, limits).model_dump(mode="json")
