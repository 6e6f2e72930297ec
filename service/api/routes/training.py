"""The calls that learn from rows, each a job whether or not its caller waits, and `/inspect`."""

import asyncio
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from model_core.columns.inspection import InspectOptions
from model_core.errors import InputError
from model_core.training.policy import inherited
from service import operations
from service.api import tasks
from service.api.http.call import Call
from service.api.http.replies import Reply
from service.api.state import Service
from service.api.uploads.bodies import Upload
from service.api.uploads.receiving import receive_labelled, receive_upload
from service.api.uploads.spool import discard
from service.errors import ServiceError
from service.records import LIVE, Earlier, Idempotency, Job, JobKind, Outcome, Reference
from service.schemas import CrossValidateRequest, TrainRequest

MAX_KEY = 255


async def train(call: Call) -> Reply:
    """Make the next version of `model`, and point `live` at it as `promote` allows."""
    job, waited = await _submit(call, "train", TrainRequest, operations.train)
    if not waited:
        return _accepted(call, job)
    where = _location(call, f"/models/{job.model}/versions/{job.version}")
    return Reply(operations.to_json(job.result), headers=[where], status=201)


async def cross_validate(call: Call) -> Reply:
    """Measure `/train`'s whole pipeline on folds that it never saw. Nothing is saved."""
    job, waited = await _submit(
        call, "cross_validate", CrossValidateRequest, operations.cross_validate
    )
    return Reply(operations.to_json(job.result)) if waited else _accepted(call, job)


async def inspect(call: Call) -> Reply:
    """Show each column as training would read it, and a sample of the rows. Nothing is saved."""
    service, upload = call.service, await receive_upload(call, InspectOptions)
    return await service.reply_from_child(tasks.inspect, upload, service.limits)


async def _submit(
    call: Call, kind: JobKind, options_type: type[TrainRequest], operation: Callable[..., Outcome]
) -> tuple[Job, bool]:
    service, (upload, options) = call.service, await receive_labelled(call, options_type)
    idempotency = await _idempotency(call, upload, options)
    base = None
    if options.continue_from is not None:
        base = await _earlier(service, options.model, options.continue_from)
    kept = {}
    if options.like is not None:
        like = await service.load(options.model, options.like)
        kept = inherited(like.model.contents, options, continues=base is not None)
    live = await _live(service, options.model)
    task = partial(
        tasks.learn, operation, upload, options, service.limits, service.sources, base, live, kept
    )
    cleanup, call.spooled = partial(discard, call.spooled), None
    job = await service.runner.submit(
        kind,
        options.model,
        task,
        wait=options.wait,
        idempotency=idempotency,
        origin=call.origin(options.note),
        cleanup=cleanup,
    )
    return job, options.wait


async def _idempotency(call: Call, upload: Upload, options: TrainRequest) -> Idempotency | None:
    if (key := call.header(b"idempotency-key")) is None:
        return None
    if not 0 < len(key) <= MAX_KEY:
        detail = f"`Idempotency-Key` must have 1 to {MAX_KEY} characters. A UUID will do."
        raise InputError("invalid_option", detail)
    return Idempotency(key, await asyncio.to_thread(tasks.digest, upload, options))


async def _earlier(service: Service, name: str, reference: Reference) -> Earlier:
    loaded = await service.load(name, reference)
    return await asyncio.to_thread(service.store.models.as_earlier, loaded)


async def _live(service: Service, name: str) -> Earlier | None:
    try:
        return await _earlier(service, name, LIVE)
    except ServiceError as error:
        # Training again is the way out of a live version that cannot be opened.
        if error.status == 404 or error.code == "unreadable_model":
            return None
        raise


def _accepted(call: Call, job: Job) -> Reply:
    where = _location(call, f"/jobs/{job.id}")
    return Reply(job.model_dump_json().encode(), headers=[where], status=202)


def _location(call: Call, path: str) -> tuple[bytes, bytes]:
    return b"location", quote(call.scope.get("root_path", "") + path).encode()
