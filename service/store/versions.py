"""The writes that store a version and move an alias, each a part of its caller's transaction."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, delete, insert, select, update

from service.audit import Action, Origin
from service.errors import ServiceError
from service.names import LIVE, check_name
from service.records import Candidate, Promotion, Summary
from service.store import history
from service.store.database import mark_changed, now
from service.store.promotion import decide
from service.store.tables import aliases, models, versions


def add_version(
    connection: Connection, name: str, candidate: Candidate, action: Action, origin: Origin
) -> tuple[int, Promotion]:
    """Store the model's next version, and promote it if it is to be. Gives its number."""
    check_name(name)
    live = aliased(connection, name, LIVE)
    stored = connection.scalar(select(versions.c.summary).filter_by(model=name, version=live))
    live_summary = Summary(**from_json(stored)) if stored else None
    if candidate.follows is not None:
        if live_summary is None or candidate.follows != live:
            raise ServiceError(
                "conflict",
                f"This call went on from version {candidate.follows}, which is no longer live, "
                "so nothing was saved. Send it again, to go on from the version that is live now.",
            )
        if candidate.file.summary.beats_baseline is None:
            candidate = replace(candidate, file=candidate.file.rated(live_summary.beats_baseline))
    version, file = _next_number(connection, name), candidate.file
    row = {
        "model": name,
        "version": version,
        "created_at": now(connection),
        "sha256": hashlib.sha256(file.artifact).hexdigest(),
        "size": len(file.artifact),
        "summary": json.dumps(file.summary.model_dump()),
        "artifact": file.artifact,
        "known_rows": candidate.known_rows,
    }
    connection.execute(insert(versions), row)
    promotion = decide(candidate, live, live_summary)
    move = move_alias(connection, name, LIVE, version) if promotion.promoted else {}
    details = {"version": version, "reason": promotion.reason, **move}
    history.record(connection, name, action, origin, **details)
    mark_changed(connection, name)
    return version, promotion


def aliased(connection: Connection, name: str, alias: str) -> int | None:
    query = select(aliases.c.version).filter_by(model=name, alias=alias)
    version: int | None = connection.scalar(query)
    return version


def move_alias(
    connection: Connection, name: str, alias: str, version: int | None
) -> dict[str, Any]:
    """Point `alias` at a version, or remove it. Gives the move as an event's details."""
    previous = aliased(connection, name, alias)
    connection.execute(delete(aliases).filter_by(model=name, alias=alias))
    if version is not None:
        connection.execute(insert(aliases).values(model=name, alias=alias, version=version))
    return {"alias": alias, "version": version, "previous_version": previous}


def _next_number(connection: Connection, name: str) -> int:
    last = connection.scalar(select(models.c.last_version).filter_by(name=name))
    if last is None:
        connection.execute(insert(models).values(name=name, last_version=0, generation=""))
    number: int = (last or 0) + 1
    connection.execute(update(models).filter_by(name=name).values(last_version=number))
    return number
