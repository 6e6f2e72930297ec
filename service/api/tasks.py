"""What child processes run. Bodies arrive here unparsed, and the store is never opened."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from model_core.artifact import loads
from model_core.columns.dataset import Source
from model_core.columns.inspection import InspectOptions, inspect_table
from model_core.model.scoring import Scored
from model_core.options import Limits, ReadOptions
from model_core.perceptron import Perceptron
from model_core.tables.table import Table
from model_core.training.policy import with_inherited
from service import operations
from service.api.http.replies import Reply
from service.api.uploads.bodies import IN_MEMORY, Upload
from service.errors import disk_errors
from service.monitoring.recording import recordable, recordings_of
from service.monitoring.schemas import DriftRequest
from service.monitoring.traffic import portable_sample
from service.operations import Listener, SourceSettings, to_json
from service.records import Earlier, Loaded, ModelFile, Outcome, Reference
from service.schemas import (
    AdjustRequest,
    CompareRequest,
    EvaluateRequest,
    PredictRequest,
    TrainRequest,
)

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
    if isinstance(options, PredictRequest) and options.record:
        found = recordable(found)
        reply = render(loaded, found, options)
        reply.recordings = recordings_of(loaded, shadow, table, found, options, limits)
    else:
        reply = render(loaded, found, options)
    if isinstance(found, Scored):
        reply.sample = portable_sample(found)
    return reply


def drift(loaded: Loaded, upload: Upload, options: DriftRequest, limits: Limits) -> Reply:
    table = upload.read(type(options), limits)[0]
    return Reply(to_json(operations.drift(loaded, table, options, limits)))


def evaluate(
    loaded: Loaded,
    upload: Upload,
    options: EvaluateRequest,
    limits: Limits,
    sources: SourceSettings,
) -> Reply:
    with _rows(upload, options, limits, sources) as rows:
        return Reply(to_json(operations.evaluate(loaded, rows, options, limits)))


def compare(
    loaded: Loaded, baseline: Loaded, upload: Upload, options: CompareRequest, limits: Limits
) -> Reply:
    table = upload.read(type(options), limits)[0]
    return Reply(to_json(operations.compare(loaded, baseline, table, options, limits)))


def inspect(upload: Upload, limits: Limits) -> Reply:
    table, options = upload.read(InspectOptions, limits)
    return Reply(inspect_table(table, options, limits).model_dump_json().encode())


def learn(
    operation: Callable[..., Outcome],
    upload: Upload,
    options: TrainRequest,
    limits: Limits,
    sources: SourceSettings,
    base: Earlier | None,
    live: Earlier | None,
    kept: Mapping[str, Any],
    progress: Listener,
) -> Outcome:
    """`kept` are the options that `like` brings."""
    upload = replace(upload, given={**kept, **upload.given})
    with _rows(upload, with_inherited(options, kept, None), limits, sources) as rows:
        return operation(rows, with_inherited(options, kept, rows), limits, progress, base, live)


def adjust(earlier: Earlier, reference: Reference, options: AdjustRequest) -> Outcome:
    from service.adjusting import adjust_candidate  # Imports the solvers.

    return adjust_candidate(earlier, reference, options)


def check_model_file(upload: Upload, limits: Limits) -> ModelFile:
    """The file, opened with every check and written afresh."""
    return ModelFile.of(loads(upload.read_bytes(), limits))


def digest(upload: Upload, options: TrainRequest) -> str:
    """The same for a request and its retry, whether or not either waits."""
    hasher = hashlib.sha256(to_json([type(options).__name__, options.model_dump(exclude={"wait"})]))
    if isinstance(upload.body, bytes):
        hasher.update(upload.body)
    else:
        with upload.body.open("rb") as file:
            hashlib.file_digest(file, lambda: hasher)
    return hasher.hexdigest()


def _rows(
    upload: Upload, options: TrainRequest | EvaluateRequest, limits: Limits, sources: SourceSettings
) -> AbstractContextManager[Table | Source]:
    if options.source is None:
        return nullcontext(upload.read(type(options), limits)[0])
    return operations.source_rows(options.source, options, limits, sources)
