"""The calls that learn from rows, each a job whether or not its caller waits, and `/inspect`."""

import asyncio
import hashlib
import io
from functools import partial
from urllib.parse import quote

from fastapi.concurrency import run_in_threadpool

from model_core.columns.inspection import InspectOptions
from model_core.errors import InputError
from service import answers, operations
from service.api import tasks
from service.api.http.call import Call
from service.api.http.replies import Reply
from service.api.uploads.receiving import receive_labelled, receive_upload
from service.api.uploads.spool import discard
from service.records import Idempotency, Job, JobKind
from service.schemas import CrossValidateRequest, TrainRequest
from service.uploads import Upload

MAX_KEY = 255


async def train(call: Call) -> Reply:
    """Make the next version of `model`, and point `live` at it as `promote` allows."""
    job, waited = await _submit(call, "train", TrainRequest)
    if not waited:
        return _accepted(call, job)
    where = _location(call, f"/models/{job.model}/versions/{job.version}")
    return Reply(answers.to_json(job.result), headers=[where], status=201)


async def cross_validate(call: Call) -> Reply:
    """Measure `/train`'s whole pipeline on folds that it never saw. Nothing is saved."""
    job, waited = await _submit(call, "cross_validate", CrossValidateRequest)
    return Reply(answers.to_json(job.result)) if waited else _accepted(call, job)


async def inspect(call: Call) -> Reply:
    """Show each column as training would read it, and a sample of the rows. Nothing is saved."""
    upload = await receive_upload(call, InspectOptions)
    return await call.service.answer(tasks.inspect, upload, InspectOptions)


async def _submit(call: Call, kind: JobKind, options_type: type[TrainRequest]) -> tuple[Job, bool]:
    service, (upload, options) = call.service, await receive_labelled(call, options_type)
    idempotency = await _idempotency(call, upload, options)
    start = await run_in_threadpool(call.catalog.start_of, options)
    task = partial(operations.learn, service.reader, upload, options, start)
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
    return Idempotency(key, await asyncio.to_thread(_digest, upload, options))


def _digest(upload: Upload, options: TrainRequest) -> str:
    """The same for a request and its retry, whether or not either waits."""
    asked = type(options).__name__, options.model_dump(exclude={"wait"})
    hasher = hashlib.sha256(answers.to_json(asked))
    body = upload.body
    with io.BytesIO(body) if isinstance(body, bytes) else body.open("rb") as file:
        return hashlib.file_digest(file, lambda: hasher).hexdigest()


def _accepted(call: Call, job: Job) -> Reply:
    where = _location(call, f"/jobs/{job.id}")
    return Reply(job.model_dump_json().encode(), headers=[where], status=202)


def _location(call: Call, path: str) -> tuple[bytes, bytes]:
    return b"location", quote(call.scope.get("root_path", "") + path).encode()
