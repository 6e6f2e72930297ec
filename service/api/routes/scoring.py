"""The read-only calls that score rows with a stored version."""

from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from model_core.errors import TooLargeError
from model_core.options import Limits
from service import operations
from service.api import tasks
from service.api.http import batching
from service.api.http.call import Call
from service.api.http.negotiation import prefers_csv
from service.api.http.replies import Reply
from service.api.routes import renderers
from service.api.state import Service
from service.api.uploads.receiving import receive_labelled, receive_upload
from service.api.uploads.spool import discard
from service.monitoring.recording import decisions_of
from service.monitoring.schemas import SHADOW
from service.records import Loaded
from service.schemas import (
    CompareRequest,
    EvaluateRequest,
    ExplainRequest,
    PredictRequest,
    ScoreRequest,
)
from service.uploads import Upload

Scoring = TypeVar("Scoring", PredictRequest, ScoreRequest)


def predict(call: Call) -> Awaitable[Reply]:
    """Give each row's label, and with `probabilities=true` each class's probability.

    `Accept: text/csv` gives a table in the rows' order, in place of JSON.
    """
    if (accept := call.headers.get(b"accept")) and prefers_csv(accept):
        limits = call.service.lighter_limits
        return score(call, PredictRequest, renderers.prediction_table, limits)
    return score(call, PredictRequest, renderers.predictions, call.service.light_limits)


def decision_function(call: Call) -> Awaitable[Reply]:
    """Give the scores that `/predict` decides by. A tuned threshold is folded in."""
    return score(call, ScoreRequest, renderers.scores, call.service.light_limits)


async def explain(call: Call) -> Reply:
    """Split each row's score into a base and one share for each input column.

    `top` adds the reasons for each row's class, and `flips=true` what would change it.
    """
    service, upload = call.service, await receive_upload(call, ExplainRequest)
    if kind := upload.light_format():
        with suppress(TooLargeError):
            limits = service.lighter_limits
            table, options = await service.read_light(upload, kind, ExplainRequest, limits)
            if not options.flips:  # That search scores each row many times.
                loaded = await service.load(options.model, options.version)
                return tasks.explain(loaded, table, options, limits)
    options = await service.read_options(upload, ExplainRequest)
    loaded = await service.load(options.model, options.version)
    return await service.answer(partial(tasks.explain, loaded), upload, ExplainRequest)


async def evaluate(call: Call) -> Reply:
    """Measure a version on labelled rows."""
    service, (upload, options) = call.service, await receive_labelled(call, EvaluateRequest)
    loaded = await service.load(options.model, options.version)
    return await service.answer(partial(operations.evaluate, loaded), upload, EvaluateRequest)


async def compare(call: Call) -> Reply:
    """Give the decisions that differ from `baseline`'s and, with labels, the paired metrics."""
    call.service.require_store()
    service, upload = call.service, await receive_upload(call, CompareRequest)
    options = await service.read_options(upload, CompareRequest)
    loaded = await service.load(options.model, options.version)
    baseline = await service.load(options.model, options.baseline)
    operation = partial(operations.compare, loaded, baseline)
    return await service.answer(operation, upload, CompareRequest)


async def score(
    call: Call,
    options_type: type[Scoring],
    render: tasks.Renderer,
    limits: Limits,
    upload: Upload | None = None,
) -> Reply:
    service, upload = call.service, upload or await receive_upload(call, options_type)
    if kind := upload.light_format():
        try:
            table, options = await service.read_light(upload, kind, options_type, limits)
            loaded = await service.load(options.model, options.version)
            scored = await batching.score(loaded.model, table, options, limits)
            if type(options) is PredictRequest and options.record:
                await batching.next_turn()
                shadow = await _shadow(service, loaded)
                scored, recordings = decisions_of(loaded, shadow, table, scored, options, limits)
                await service.recorder.record(recordings)
            reply = render(loaded, scored, options)
            if options.count_traffic:
                service.count_traffic(loaded, reply, scored.features, scored.first)
            await batching.next_turn()
            return reply
        except TooLargeError:
            pass  # Too large for the event loop. A child process applies the full limits.
    options = await service.read_options(upload, options_type)
    loaded = await service.load(options.model, options.version)
    records = isinstance(options, PredictRequest) and options.record
    shadow = await _shadow(service, loaded) if records else None
    reply = await service.answer(partial(tasks.score, render, loaded, shadow), upload, options_type)
    try:
        await service.recorder.record(reply.recordings)
    except BaseException:
        discard(reply.body)
        raise
    if options.count_traffic:
        service.count_traffic(loaded, reply, reply.sample)
    return reply


async def _shadow(service: Service, loaded: Loaded) -> Loaded | None:
    """The version that also decides each recorded row, if there is one."""
    service.require_store()
    return await service.registry.get_if_any(loaded.name, SHADOW)
