"""Drift, late labels, and how each version has done in use."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool

from service import operations
from service.api.http.call import Call, ThisCall, ThisService
from service.api.http.replies import Reply
from service.api.routes.parameters import NO_STRAY_OPTIONS, Limit, ModelName, Offset
from service.api.uploads.receiving import receive_upload
from service.errors import ServiceError
from service.jobs.runner import in_thread
from service.monitoring.schemas import (
    DecisionPage,
    DriftRequest,
    FeedbackAnswer,
    FeedbackRequest,
    Monitor,
    MonitorRequest,
)

RowId = Annotated[str, Query(description="As it was recorded.", examples=["17"])]

router = APIRouter(tags=["Monitoring"], dependencies=[NO_STRAY_OPTIONS])


class MonitorQuery(MonitorRequest, defer_build=False):
    """Built at once: built later, it would write a stray warning into the log."""


async def drift(call: Call) -> Reply:
    """Compare rows with a version's training rows, column by column. They need no labels."""
    service, upload = call.service, await receive_upload(call, DriftRequest)
    options = await service.read_options(upload, DriftRequest)
    loaded = await service.load(options.model, options.version)
    return await service.answer(partial(operations.drift, loaded), upload, DriftRequest)


async def feedback(call: Call) -> Reply:
    """Give recorded decisions their true labels: a table of ids and labels, or `ids` and `labels`.

    Sending it again changes nothing, and a later label corrects an earlier one.
    """
    upload = await receive_upload(call, FeedbackRequest)
    run: Callable[..., Awaitable[FeedbackAnswer]]
    run = run_in_threadpool if upload.light_format() else in_thread
    answer = await run(call.catalog.feedback, upload)
    return Reply(answer.model_dump_json().encode())


@router.get("/models/{name}/monitor")
def get_monitor(
    call: ThisCall, name: ModelName, options: Annotated[MonitorQuery, Query()]
) -> Monitor:
    """Give each version's traffic, drift and metrics on late labels, in all and by day or week."""
    with suppress(ServiceError):  # A store that is full can still be read.
        call.service.traffic.flush()
    return call.catalog.monitor(name, **dict(options))


@router.get("/models/{name}/decisions")
def get_decisions(
    service: ThisService, name: ModelName, id: RowId, limit: Limit = 100, offset: Offset = 0
) -> DecisionPage:
    """List the decisions that were recorded for an id, newest first."""
    return service.store.decisions.page(name, id, limit, offset)
