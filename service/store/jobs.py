"""The records of jobs, which every worker and replica can read and cancel.

A job's owner is the process that runs it. The record decides: a job that is no longer active
there cannot save its version, whatever its owner believes.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    delete,
    func,
    insert,
    literal_column,
    null,
    select,
    update,
)

from model_core.reports import Progress
from service.audit import UNKNOWN, Origin
from service.errors import ServiceError
from service.names import check_name, is_name
from service.records import (
    ACTIVE,
    Failure,
    Idempotency,
    Job,
    JobKind,
    JobStatus,
    Outcome,
    Page,
    Running,
)
from service.store.database import Database, now, paged
from service.store.tables import jobs, versions
from service.store.versions import add_version

LEASE_SECONDS = 15.0
"""How long an owner on another host may be silent before its jobs count as lost."""
KEEP_SECONDS = 7 * 24 * 3600
KEEP_COUNT = 1000
GRACE_SECONDS = 600
"""How long a finished job is kept for its caller to read, however many follow it."""
LOST = ServiceError(
    "job_lost",
    "The server process that ran this job stopped, or lost touch with the store, before the job "
    "finished. Nothing was saved. Send the request again.",
)
CANCELLED = ServiceError("job_cancelled", "The job was cancelled. Nothing was saved.")
DELETED = ServiceError("job_cancelled", "The model was deleted meanwhile, so nothing was saved.")

IS_ACTIVE = jobs.c.status.in_(ACTIVE)
LISTED = select(*(c for c in jobs.c if c is not jobs.c.result), null().label("result"))


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: str) -> Job:
        self.fail_lost()
        with self._database.read() as connection:
            return _get(connection, id)

    def page(
        self,
        limit: int = 100,
        offset: int = 0,
        status: JobStatus | None = None,
        model: str | None = None,
    ) -> Page[Job]:
        """The jobs, newest first, without their results."""
        query = LISTED.order_by(jobs.c.created_at.desc(), jobs.c.id)
        if status is not None:
            query = query.where(jobs.c.status == status)
        if model is not None:
            query = query.filter_by(model=model if is_name(model) else "")
        self.fail_lost()
        with self._database.read() as connection:
            query, total = paged(connection, query, limit, offset)
            return Page[Job](items=[_job(row) for row in connection.execute(query)], total=total)

    def counts(self) -> dict[JobStatus, int]:
        """The number of recorded jobs in each status that occurs."""
        self.fail_lost()
        query = select(jobs.c.status, func.count()).group_by(jobs.c.status)
        with self._database.read() as connection:
            return dict(connection.execute(query).all())

    def cancel(self, id: str) -> Job:
        """End a job, unless it has ended."""
        job = self.get(id)
        return self.fail(id, CANCELLED) if job.status in ACTIVE else job

    def earlier(self, idempotency: Idempotency) -> Job | None:
        """The job that this request has already been given, unless that job came to nothing."""
        self.fail_lost()
        with self._database.read() as connection:
            return _earlier(connection, idempotency)

    def create(
        self, kind: JobKind, model: str, idempotency: Idempotency | None = None
    ) -> tuple[Job, bool]:
        """Queue a job for this process, or find the `earlier` one. Also says if it is new."""
        check_name(model)
        self._database.spool_folder()  # From here on, a neighbour can tell if this process dies.
        self.fail_lost()
        row: dict[str, Any] = {"id": uuid.uuid4().hex, "kind": kind, "model": model}
        row |= {"status": "queued", "owner": self._database.workspace.owner}
        with self._database.write() as connection:
            if idempotency:
                if job := _earlier(connection, idempotency):
                    return job, False
                row |= {"key": _digest(idempotency.key), "request": _digest(idempotency.request)}
            _prune(connection)
            row["created_at"] = row["seen_at"] = now(connection)
            connection.execute(insert(jobs), row)
            return _get(connection, row["id"]), True

    def report(self, progress: Mapping[str, Running | None]) -> set[str]:
        """Renew these jobs' leases, note how far they are, and give those that are still active.

        A job with None is still queued.
        """
        theirs = IS_ACTIVE & jobs.c.id.in_(progress)
        with self._database.write() as connection:
            connection.execute(update(jobs).where(theirs).values(seen_at=self._database.now))
            for id, running in progress.items():
                _note(connection, id, running)
            return set(connection.scalars(select(jobs.c.id).where(theirs)))

    def succeed(
        self, id: str, outcome: Outcome, running: Running | None = None, origin: Origin = UNKNOWN
    ) -> Job:
        """Save an active job's result and its version together. Safe to repeat."""
        with self._database.write() as connection:
            job = _get(connection, id)
            if job.status not in ACTIVE:
                return job
            result, version = outcome.result, None
            if outcome.candidate:
                version, promotion = add_version(
                    connection, job.model, outcome.candidate, "train", origin
                )
                result = outcome.answer(job.model, version, promotion)
            values = {
                "status": "succeeded",
                "progress": Progress(stage="done", fraction=1).model_dump_json(),
                "result": json.dumps(result, allow_nan=False),
                "version": version,
                "started_at": running and running.started_at,
                "finished_at": self._database.now,
            }
            connection.execute(update(jobs).filter_by(id=id).values(values))
            return _get(connection, id)

    def fail(self, id: str, error: ServiceError, running: Running | None = None) -> Job:
        """End an active job with `error`. Safe to repeat."""
        with self._database.write() as connection:
            _note(connection, id, running)
            end_jobs(connection, jobs.c.id == id, error)
            return _get(connection, id)

    def fail_lost(self) -> None:
        """End the jobs whose owner has died on this host, or has long been silent on another."""
        database = self._database
        alive, dead = database.workspace.neighbours()
        overdue = database.now - LEASE_SECONDS
        silent = (jobs.c.seen_at < overdue) & (literal_column(database.backend.up_since) < overdue)
        lost = jobs.c.owner.in_(dead) | (silent & jobs.c.owner.not_in(alive))
        with database.read() as connection:
            found = connection.scalar(select(jobs.c.id).where(IS_ACTIVE, lost).limit(1))
        # Before the write, which a disk that their spooled bodies have filled would refuse.
        for owner in dead:
            database.workspace.clear(owner)
        if found:
            with database.write() as connection:
                end_jobs(connection, lost, LOST)


def end_jobs(connection: Connection, which: ColumnElement[bool], error: ServiceError) -> int:
    """End those of the jobs that are active, and count them. Their owners then stop the work."""
    values = {
        "status": "cancelled" if error.code == "job_cancelled" else "failed",
        "error": json.dumps(Failure.of(error).model_dump()),
        "finished_at": now(connection),
    }
    return connection.execute(update(jobs).where(IS_ACTIVE, which).values(values)).rowcount


def _prune(connection: Connection) -> None:
    """Forget old jobs. One with a key keeps its full time, since a retry may yet come."""
    moment = now(connection)
    by_age = select(jobs.c.created_at).order_by(jobs.c.created_at.desc())
    crowded_out = connection.scalar(by_age.offset(KEEP_COUNT).limit(1)) or 0
    # Each `which` can use an index, so that pruning does not read every job.
    for which, seconds in (
        (jobs.c.created_at < moment - KEEP_SECONDS, KEEP_SECONDS),
        (jobs.c.key.is_(None) & (jobs.c.created_at <= crowded_out), GRACE_SECONDS),
    ):
        connection.execute(delete(jobs).where(which, jobs.c.finished_at < moment - seconds))


def _note(connection: Connection, id: str, running: Running | None) -> None:
    if running:
        values = {"started_at": running.started_at, "progress": running.progress.model_dump_json()}
        job = update(jobs).where(IS_ACTIVE, jobs.c.id == id)
        connection.execute(job.values(status="running", **values))


def _earlier(connection: Connection, idempotency: Idempotency) -> Job | None:
    standing = jobs.c.status.in_([*ACTIVE, "succeeded"])
    query = select(jobs).where(standing, jobs.c.key == _digest(idempotency.key))
    row = connection.execute(query).first()
    if row and row.request != _digest(idempotency.request):
        raise ServiceError(
            "idempotency_key_reused",
            "This Idempotency-Key was already used with other rows or options. Send the same "
            "request again, or use a new key.",
        )
    if row and row.version:
        made = select(versions.c.version).filter_by(model=row.model, version=row.version)
        if connection.scalar(made) is None:
            # Training again would let a late retry undo the deletion.
            raise ServiceError(
                "conflict",
                f"This Idempotency-Key made version {row.version} of {row.model!r}, which has "
                "since been deleted. To train again, use a new key.",
            )
    return _job(row) if row else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _get(connection: Connection, id: str) -> Job:
    is_id = re.fullmatch("[0-9a-f]{32}", id)
    row = connection.execute(select(jobs).filter_by(id=id)).first() if is_id else None
    if row is None:
        detail = f"There is no job {id[:40]!r}. Old jobs are forgotten; GET /jobs lists the rest."
        raise ServiceError("job_not_found", detail)
    return _job(row)


def _job(row: Row[*tuple[Any, ...]]) -> Job:
    values = row._asdict()
    for name in ("progress", "error", "result"):
        values[name] = values[name] and from_json(values[name])
    return Job.model_validate(values)
