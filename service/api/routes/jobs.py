"""Trainings and cross-validations, as any worker sees them."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from service.api.http.call import ThisService
from service.api.routes.parameters import NO_STRAY_OPTIONS, Limit, Offset
from service.names import NAME_PATTERN
from service.records import Job, JobStatus, Page
from service.schemas import JobAnswer, JobPage

JobId = Annotated[str, Path(description="The `id` that `wait=false` answered with.")]
WaitSeconds = Annotated[
    float, Query(ge=0, le=30, description="Wait up to this long for the job to end.")
]

router = APIRouter(tags=["Jobs"], dependencies=[NO_STRAY_OPTIONS])


@router.get("/jobs", response_model=JobPage)
def list_jobs(
    service: ThisService,
    limit: Limit = 100,
    offset: Offset = 0,
    status: Annotated[JobStatus | None, Query(description="Only jobs in this state.")] = None,
    model: Annotated[
        str | None, Query(description="Only this model's jobs.", pattern=NAME_PATTERN)
    ] = None,
) -> Page[Job]:
    """List the jobs, newest first, without their results."""
    return service.store.jobs.page(limit, offset, status=status, model=model)


@router.get("/jobs/{id}", response_model=JobAnswer)
async def get_job(service: ThisService, id: JobId, wait_seconds: WaitSeconds = 0) -> Response:
    """Give a job's progress, and in the end its result or error."""
    return _as_stored(await service.runner.follow(id, wait_seconds))


@router.delete("/jobs/{id}", response_model=JobAnswer)
def cancel_job(service: ThisService, id: JobId) -> Response:
    """Cancel a job. One that has already ended comes back as it is."""
    return _as_stored(service.store.jobs.cancel(id))


def _as_stored(job: Job) -> Response:
    return Response(job.model_dump_json(), media_type="application/json")
