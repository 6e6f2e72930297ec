"""The calls on trainings and cross-validations that run on the server."""

import math
import time

from model_core.reports import CrossValidation, Progress
from service.client.bodies import Listener
from service.client.connection import Connection
from service.client.errors import ApiError
from service.client.paths import path_of
from service.records import ACTIVE, Job, JobStatus, Page
from service.schemas import JobAnswer, TrainAnswer

PROGRESS_SECONDS = 0.25


class Jobs:
    """`Client.jobs`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(
        self,
        limit: int = 100,
        offset: int = 0,
        *,
        status: JobStatus | None = None,
        model: str | None = None,
    ) -> Page[Job]:
        """The jobs, newest first, without their results."""
        return self._connection.get(
            Page[Job], "/jobs", limit=limit, offset=offset, status=status, model=model
        )

    def get(self, id: str, *, wait_seconds: float | None = None) -> JobAnswer:
        """A job's progress, and in the end its result or error. It can wait for that end."""
        return self._connection.get(JobAnswer, path_of("jobs", id), wait_seconds=wait_seconds)

    def cancel(self, id: str) -> JobAnswer:
        """Cancel a job. One that has already ended comes back as it is."""
        response = self._connection.send("DELETE", path_of("jobs", id), repeatable=True)
        return self._connection.parse(JobAnswer, response)

    def wait(
        self, id: str, *, progress: Listener | None = None, timeout: float | None = None
    ) -> TrainAnswer | CrossValidation:
        """A job's result, or its error. After `timeout` seconds: `TimeoutError`, and it goes on."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            left = max(deadline - time.monotonic(), 0)
            job = self.get(id, wait_seconds=round(min(left, PROGRESS_SECONDS), 3))
            if job.status not in ACTIVE:
                break
            if progress:
                progress(job.progress or Progress(stage=job.status, fraction=0))
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The job {id} is still {job.status} after {timeout} s.")
        if job.error:
            raise ApiError(job.error.code, job.error.detail, job.error.status)
        assert job.result is not None
        return job.result
