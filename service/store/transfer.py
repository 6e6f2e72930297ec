"""Backing up, restoring and moving a store. All three are one copy, safe beside a live server."""

import hashlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, Table, delete, insert, select, tuple_, update

from service.audit import UNKNOWN
from service.errors import ServiceError, disk_errors
from service.names import LIVE
from service.store import Store, history
from service.store.backends import DATABASE_FILE
from service.store.database import Query, execute_many, mark_changed
from service.store.decisions import BATCH, LAST_NUMBER
from service.store.jobs import IS_ACTIVE
from service.store.models import DESCRIBED
from service.store.tables import (
    REVISION_TABLE,
    aliases,
    days,
    decisions,
    events,
    jobs,
    models,
    outcomes,
    versions,
)
from service.store.versions import aliased

ATTEMPTS = 5
LONGEST_WRITE_SECONDS = 30


@dataclass(frozen=True)
class Copied:
    """What a copy holds."""

    models: int
    versions: int
    damaged: list[str]
    """The versions, as `name/number`, whose file was already damaged. They are copied as is."""


class _Overtaken(Exception):
    """A version was deleted between being listed and being read."""


def backup(store: Store, file: str | os.PathLike[str]) -> Copied:
    """Write the store, as it is at one moment, to `file`: whole, or not at all."""
    file = Path(file).absolute()
    if not file.parent.is_dir():
        raise ServiceError("bad_request", f"There is no folder {file.parent} for the backup.")
    if file.exists() and not _is_replaceable(file):
        detail = f"{file} exists and is no earlier backup, so it is kept. Name another file."
        raise ServiceError("bad_request", detail)
    with disk_errors(), tempfile.TemporaryDirectory(prefix=".backup-", dir=file.parent) as folder:
        with Store(folder) as draft:
            copied = copy(store, draft)
        os.replace(Path(folder, DATABASE_FILE), file)
    return copied


def restore(file: str | os.PathLike[str], store: Store, *, replace: bool = False) -> Copied:
    """Fill `store` from a backup. With `replace`, what it held is dropped in the same step."""
    if not Path(file).is_file():
        raise ServiceError("not_found", f"There is no backup file at {file}.")
    # Opening an older release's backup migrates it, which must not happen to the original.
    with disk_errors(), tempfile.TemporaryDirectory(dir=store.spool_folder()) as folder:
        shutil.copyfile(file, Path(folder, DATABASE_FILE))
        with Store(folder, create=False) as source:
            try:
                source.check()
            except ServiceError as error:
                if error.code != "store_unavailable":
                    raise
                detail = f"{file} is not a whole backup of a store. Nothing was changed."
                raise ServiceError("bad_request", detail) from None
            return copy(source, store, replace=replace)


def copy(source: Store, target: Store, *, replace: bool = False) -> Copied:
    """Copy all but the jobs that are under way, in one transaction of `target`."""
    if str(source) == str(target):
        raise ServiceError("bad_request", f"{source} cannot be copied onto itself.")
    source.check()
    for _ in range(ATTEMPTS):
        try:
            with target.database.write() as connection:
                replaced = _empty(connection, str(target), replace)
                copied = _fill(connection, source)
                for name, live in replaced.items():
                    move = {"version": aliased(connection, name, LIVE), "previous_version": live}
                    history.record(connection, name, "restore", UNKNOWN, alias=LIVE, **move)
                if replace and copied.damaged:
                    raise ServiceError(
                        "conflict",
                        f"Nothing was replaced: these versions are damaged in what was to be "
                        f"copied: {', '.join(copied.damaged)}. Copy into an empty store instead.",
                    )
                return copied
        except _Overtaken:
            continue
    raise ServiceError("conflict", "Versions kept being deleted during the copy. Try again.")


def _is_replaceable(file: Path) -> bool:
    """Whether `file` is empty or an earlier backup, and not a store's own database."""
    if not file.is_file() or file.resolve().name == DATABASE_FILE:
        return False
    if file.stat().st_size == 0:
        return True
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute(f"SELECT 1 FROM {REVISION_TABLE}")
    except sqlite3.Error:
        return False
    return True


def _empty(target: Connection, name: str, replace: bool) -> dict[str, int | None]:
    """Drop all but the history, and give the live version of each model that there was."""
    held = target.scalars(select(versions.c.model).distinct()).all()
    if held and not replace:
        detail = f"{name} already holds models. Use an empty store, or ask to replace them."
        raise ServiceError("conflict", detail)
    live = {model: aliased(target, model, LIVE) for model in held}
    for table in (jobs, aliases, versions, days, outcomes):
        target.execute(delete(table))
    some = delete(decisions).where(decisions.c.number.in_(select(decisions.c.number).limit(BATCH)))
    while target.execute(some).rowcount:  # One long statement would pass for a silent server.
        pass
    return live


def _fill(target: Connection, source: Store) -> Copied:
    # One short read lists everything. Versions and finished jobs never change, so each can then
    # be read on its own, and the source's writers never wait for the whole copy.
    with source.database.read() as connection:
        counters = dict(connection.execute(select(models.c.name, models.c.last_version)).all())
        listed = connection.execute(DESCRIBED).mappings().all()
        pointing = connection.execute(select(aliases)).mappings().all()
        finished = connection.scalars(select(jobs.c.id).where(~IS_ACTIVE)).all()
        past = connection.execute(select(events).order_by(events.c.number)).mappings().all()
    _merge_counters(target, counters)
    known = set(target.scalars(select(events.c.id)))
    for event in past:
        if event["id"] not in known:
            history.append(target, dict(event))
    damaged = []
    for version in listed:
        key = {column: version[column] for column in ("model", "version", "sha256")}
        row = _read_one(source, select(versions).filter_by(**key))
        if row is None:
            raise _Overtaken
        if hashlib.sha256(row["artifact"]).hexdigest() != row["sha256"]:
            damaged.append(f"{row['model']}/{row['version']}")
        target.execute(insert(versions), row)
    for alias in pointing:
        target.execute(insert(aliases), dict(alias))
    for id in finished:
        if row := _read_one(source, select(jobs).filter_by(id=id)):
            target.execute(insert(jobs), row)
    _fill_decisions(target, source)
    return Copied(len({version["model"] for version in listed}), len(listed), damaged)


def _fill_decisions(target: Connection, source: Store) -> None:
    """In batches, and then in one read the sums and whatever has changed meanwhile."""
    with source.database.read() as connection:
        began = connection.execute(select(source.database.now)).scalar_one()
        end = connection.execute(LAST_NUMBER).scalar_one()
    last, in_order = 0, select(decisions).order_by(decisions.c.number)
    while last < end:
        with source.database.read() as connection:
            rows = connection.execute(in_order.where(decisions.c.number > last).limit(BATCH)).all()
        if not rows:
            break
        _insert(target, decisions, rows)
        last = rows[-1].number
    # A write that was under way at the start has an earlier time, though it commits later.
    relabelled = select(decisions).where(decisions.c.labelled_at > began - LONGEST_WRITE_SECONDS)
    with source.database.read() as connection:
        changed = [row for row in connection.execute(relabelled) if row.number <= last]
        added = connection.execute(in_order.where(decisions.c.number > last)).all()
        sums = {table: connection.execute(select(table)).all() for table in (days, outcomes)}
    if changed:
        removal = f"DELETE FROM {decisions.name} WHERE number = ?"
        execute_many(target, removal, [(row.number,) for row in changed])
    for table, rows in ((decisions, changed), (decisions, added), *sums.items()):
        _insert(target, table, rows)
    copied = select(versions.c.model, versions.c.version)
    target.execute(delete(days).where(tuple_(days.c.model, days.c.version).not_in(copied)))


def _insert(target: Connection, table: Table, rows: Sequence[Row[Any]]) -> None:
    if rows:
        statement = f"INSERT INTO {table.name} VALUES ({', '.join('?' * len(table.c))})"
        execute_many(target, statement, list(map(tuple, rows)))


def _merge_counters(target: Connection, counters: dict[str, int]) -> None:
    """Numbers that either store has given stay used."""
    own = dict(target.execute(select(models.c.name, models.c.last_version)).all())
    for name in counters.keys() | own.keys():
        last = max(counters.get(name, 0), own.get(name, 0))
        if name in own:
            target.execute(update(models).filter_by(name=name).values(last_version=last))
        else:
            target.execute(insert(models).values(name=name, last_version=last, generation=""))
        mark_changed(target, name)


def _read_one(source: Store, query: Query) -> dict[str, Any] | None:
    with source.database.read() as connection:
        row = connection.execute(query).mappings().first()
    return dict(row) if row else None
