"""Liveness, readiness and metrics."""

import contextlib
import time

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from service.api.http.access import Access
from service.api.http.call import ThisCall, ThisService
from service.api.http.metrics import MAX_VERSION_SERIES
from service.errors import ServiceError
from service.schemas import Liveness, Readiness
from service.store.days import day_of

PROTOCOL = ["Open Inference Protocol"]

router = APIRouter()


@router.get("/v2/health/live", tags=[*PROTOCOL], name="get_server_liveness")
@router.get("/health", tags=["Monitoring"])
async def get_health() -> Liveness:
    """Answer as long as the process does."""
    return Liveness(live=True)


@router.get("/v2/health/ready", tags=[*PROTOCOL], name="get_server_readiness")
@router.get("/ready", tags=["Monitoring"])
def get_readiness(call: ThisCall) -> Readiness:
    """Answer 200 when requests can be served, and otherwise 503 with the reason."""
    try:
        call.service.store.check()
    except ServiceError as error:
        # Anyone may ask, and the reason names the store's folder, or its host and user.
        if Access(call.service.settings).allows(call, "read"):
            raise
        raise ServiceError(error.code, "The store cannot be used. Send a key to see why.") from None
    return Readiness(live=True, ready=True)


@router.get("/metrics", tags=["Monitoring"], response_class=PlainTextResponse)
def get_metrics(service: ThisService) -> Response:
    """Give the metrics of all this server's workers, for Prometheus."""
    jobs, drift = None, []
    with contextlib.suppress(ServiceError):
        jobs = service.store.jobs.counts()
        service.traffic.flush()
        drift = service.store.days.worst_drift(day_of(time.time()) - 1, MAX_VERSION_SERIES)
    return Response(service.meters.render(jobs, drift), media_type=CONTENT_TYPE_LATEST)
