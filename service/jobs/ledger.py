"""Keeps the store's records of this process's jobs up to date, and hears of their cancelling."""

import threading
import time
import weakref
from contextlib import suppress

from service.audit import Origin
from service.errors import ServiceError
from service.jobs.child import Work
from service.jobs.pool import SHUTTING_DOWN
from service.records import Job, Outcome
from service.store.jobs import CANCELLED, Jobs

BEAT_SECONDS = 0.2
PATIENCE_SECONDS = 20.0
"""How long a finished job waits for a store that is away: enough for a database to restart."""


class Ledger:
    """Its thread runs only while there is something to tell."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._active: dict[str, Work] = {}
        self._unrecorded: dict[str, ServiceError] = {}
        self._lock = threading.Lock()
        self._is_beating = False
        weakref.finalize(self, _abandon, jobs, self._active)

    def open(self, id: str, work: Work) -> None:
        with self._lock:
            self._active[id] = work
            if not self._is_beating:
                self._is_beating = True
                threading.Thread(target=self._beat, daemon=True).start()

    def succeed(self, id: str, outcome: Outcome, origin: Origin) -> Job:
        work = self._active[id]
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                job = self._jobs.succeed(id, outcome, work.running, origin)
                break
            except ServiceError as error:
                if error.code != "store_unavailable" or work.stopped or time.monotonic() > deadline:
                    raise
                time.sleep(BEAT_SECONDS)
        del self._active[id]
        return job

    def fail(self, id: str, error: ServiceError) -> Job | None:
        """Record the failure now, or give None and record it when the store is back."""
        try:
            return self._jobs.fail(id, error, self._active[id].running)
        except ServiceError:
            self._unrecorded[id] = error
            return None
        finally:
            del self._active[id]

    def _beat(self) -> None:
        while True:
            time.sleep(BEAT_SECONDS)
            with self._lock:
                if not self._active and not self._unrecorded:
                    self._is_beating = False
                    return
            with suppress(ServiceError):
                self._tell()

    def _tell(self) -> None:
        for id, error in self._unrecorded.copy().items():
            try:
                self._jobs.fail(id, error)
            except ServiceError as refusal:
                if refusal.code != "job_not_found":
                    raise
            del self._unrecorded[id]
        if active := self._active.copy():
            standing = self._jobs.report({id: work.running for id, work in active.items()})
            for id in active.keys() - standing:
                active[id].stop(CANCELLED)


def _abandon(jobs: Jobs, active: dict[str, Work]) -> None:
    """Ends the jobs of an app that exits without having been closed."""
    with suppress(ServiceError):
        for id in active.copy():
            jobs.fail(id, SHUTTING_DOWN)
