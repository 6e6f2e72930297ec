"""Each model's audit trail. An event is written in the transaction of its change, and is kept."""

import json
import uuid
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, func, insert, select

from service.audit import Action, Event, Origin
from service.names import is_name
from service.records import Page
from service.store.database import Database, now, paged
from service.store.lookups import latest_version
from service.store.tables import events


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, name: str, limit: int = 100, offset: int = 0) -> Page[Event]:
        """A model's events, newest first, also once it has been deleted."""
        query = select(events).filter_by(model=name if is_name(name) else "")
        with self._database.read() as connection:
            query, total = paged(connection, query.order_by(events.c.number.desc()), limit, offset)
            if not total:
                latest_version(connection, name)
            items = [
                Event(time=row.time, action=row.action, **from_json(row.details))
                for row in connection.execute(query)
            ]
        return Page[Event](items=items, total=total)

    def deletions(self, name: str) -> int:
        """How often the model has been deleted."""
        with self._database.read() as connection:
            return count_deletions(connection, name)


def record(
    connection: Connection, name: str, action: Action, origin: Origin, **details: Any
) -> None:
    """Add an event as part of the caller's write. `details` are fields of `Event`."""
    row = {"id": uuid.uuid4().hex, "model": name, "time": now(connection), "action": action}
    append(connection, row | {"details": json.dumps(details | origin._asdict())})


def append(connection: Connection, row: dict[str, Any]) -> None:
    """Store a row of `events` as its model's newest."""
    last = connection.scalar(select(func.max(events.c.number)).filter_by(model=row["model"]))
    connection.execute(insert(events), row | {"number": (last or 0) + 1})


def count_deletions(connection: Connection, name: str) -> int:
    query = select(func.count()).select_from(events).filter_by(model=name, action="delete_model")
    return connection.execute(query).scalar_one()
