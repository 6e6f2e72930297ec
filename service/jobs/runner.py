"""Runs heavy work in child processes, for callers on an event loop."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from anyio import to_thread

from model_core.reports import Progress
from service.audit import UNKNOWN, Origin
from service.errors import ServiceError, job_failed
from service.jobs.abandonment import if_abandoned
from service.jobs.child import Budget, Work
from service.jobs.ledger import BEAT_SECONDS, Ledger
from service.jobs.memory import MemoryCap
from service.jobs.pool import Lane, Pool
from service.jobs.worker import without_progress
from service.logs import logger
from service.records import ACTIVE, Failure, Idempotency, Job, JobKind, Outcome
from service.settings import Settings
from service.store import Store
from service.store.jobs import CANCELLED

Value = TypeVar("Value")
Task = Callable[[Callable[[Progress], None]], Outcome]
RECORDING_SECONDS = 2.0
CALLS = 8
"""The calls that may wait for each job that may: most take milliseconds."""


class Runner:
    """Starts nothing until it is used, and needs no closing: children end with their parent.

    Children import the modules in `preload` ahead of their first task. `on_finish` is called,
    in a thread, with each job of this runner that ends.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        preload: Sequence[str] = (),
        on_finish: Callable[[Job], None] | None = None,
    ) -> None:
        self._store = store
        self._drain_seconds = settings.drain_seconds
        self._on_finish = on_finish
        self._pool = Pool(preload, Budget(MemoryCap(settings), settings.job_seconds))
        # Two lanes, so that scoring never waits behind trainings.
        self._jobs = Lane("jobs", settings.job_processes, settings.job_queue)
        self._calls = Lane("large requests", settings.job_processes, CALLS * settings.job_queue)
        self._ledger = Ledger(store.jobs)
        self._endings = WeakValueDictionary[str, Future[Job]]()

    def warm(self) -> None:
        """Start a child now, so that the first task does not wait for its imports."""
        self._pool.warm()

    async def call(
        self, function: Callable[..., Value], *arguments: Any, is_long: bool = False
    ) -> Value:
        """`function(*arguments)` in a child, with no record. Cancelling the wait ends it.

        One that `is_long` takes its turn among the jobs, where it holds up no scoring.
        """
        lane = self._jobs if is_long else self._calls
        work = Work(partial(without_progress, function, arguments))

        def drop() -> None:
            # Short work that has started is left to finish: replacing its child costs more.
            if is_long or not work.woken.is_set():
                work.stop(CANCELLED)

        lane.enter(work)
        try:
            with if_abandoned(drop):
                value: Value = await in_thread(self._call, lane, work)
        except asyncio.CancelledError:
            work.stop(CANCELLED)
            raise
        return value

    def run(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """`call`, for a caller that has a thread of its own."""
        work = Work(partial(without_progress, function, arguments))
        self._calls.enter(work)
        value: Value = self._call(self._calls, work)
        return value

    async def submit(
        self,
        kind: JobKind,
        model: str,
        task: Task,
        *,
        wait: bool = True,
        idempotency: Idempotency | None = None,
        origin: Origin = UNKNOWN,
        cleanup: Callable[[], object] | None = None,
    ) -> Job:
        """Run `task(progress)` in a child, as a recorded job that outlives its caller.

        With `wait`, gives the job once it has succeeded, or raises its error. `cleanup` is
        called once, when the task's input is no longer needed, whatever happens.
        """
        with ExitStack() as held:
            if cleanup:
                held.callback(cleanup)
            start = partial(self._start, kind, model, task, idempotency, origin, held)
            while True:
                job, ending = await to_thread.run_sync(start)
                if not wait:
                    return job
                job = await (asyncio.wrap_future(ending) if ending else self.follow(job.id))
                if job.error is None:
                    return job
                # An earlier try of this request died with its server: this one takes over.
                if ending or job.error.code not in ("job_lost", "shutting_down"):
                    raise job.error.exception()

    async def follow(self, id: str, seconds: float = math.inf) -> Job:
        """The job once it has ended, or as it stands after `seconds`."""
        deadline = time.monotonic() + seconds
        if seconds and (ending := self._endings.get(id)):
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(ending), seconds)
        while True:  # Another process's job shows its end only in the store.
            job = await to_thread.run_sync(self._store.jobs.get, id)
            if job.status not in ACTIVE or (left := deadline - time.monotonic()) <= 0:
                return job
            await asyncio.sleep(min(left, BEAT_SECONDS))

    def close(self, seconds: float | None = None) -> None:
        """Take no more work, give what there is `seconds` to finish, and fail the rest."""
        deadline = time.monotonic() + (self._drain_seconds if seconds is None else seconds)
        lanes = (self._jobs, self._calls)
        for lane in lanes:
            lane.close()
        for lane in lanes:
            lane.drain(deadline - time.monotonic())
        for lane in lanes:
            lane.drain(RECORDING_SECONDS)
        self._pool.close()

    def _call(self, lane: Lane, work: Work) -> Any:
        try:
            work.await_turn()
            return self._pool.run(work)
        finally:
            lane.leave(work)

    def _start(
        self,
        kind: JobKind,
        model: str,
        task: Task,
        idempotency: Idempotency | None,
        origin: Origin,
        held: ExitStack,
    ) -> tuple[Job, Future[Job] | None]:
        """A new job and its ending, which takes over `held`; or this request's earlier job."""
        if idempotency and (job := self._store.jobs.earlier(idempotency)):
            return job, None
        work = Work(task)
        self._jobs.enter(work)
        with ExitStack() as place:
            place.callback(self._jobs.leave, work)
            job, is_new = self._store.jobs.create(kind, model, idempotency)
            if not is_new:
                return job, None
            self._ledger.open(job.id, work)
            place.push(held.pop_all())
            ending = self._endings[job.id] = _spawn(self._run, job, work, origin, place.pop_all())
            return job, ending

    def _run(self, job: Job, work: Work, origin: Origin, held: ExitStack) -> Job:
        with held:
            try:
                work.await_turn()
                job = self._ledger.succeed(job.id, self._pool.run(work), origin)
            except Exception as fault:
                error = _explained(fault)
                ended = {"status": "failed", "error": Failure.of(error)}
                ended |= {"finished_at": datetime.now(UTC)}
                job = self._ledger.fail(job.id, error) or job.model_copy(update=ended)
            if self._on_finish:
                self._on_finish(job)
        return job


def _explained(fault: Exception) -> ServiceError:
    if isinstance(fault, ServiceError):
        return fault
    logger.error("A job could not be run.", exc_info=fault)
    return job_failed(type(fault).__name__)


async def in_thread(function: Callable[..., Value], *arguments: Any) -> Value:
    """For work that waits for a child, and so must not take up one of the shared threads."""
    return await asyncio.wrap_future(_spawn(function, *arguments))


def _spawn(function: Callable[..., Value], *arguments: Any) -> Future[Value]:
    """Not an executor, whose threads would keep an app that is never closed from exiting."""
    future: Future[Value] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
