"""The decisions that `record=true` keeps. They hold no feature."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection, Row, and_, delete, func, select

from model_core.options import Label
from service.monitoring.schemas import Decision, DecisionPage, Verdict
from service.records import Summary
from service.store.database import Database, execute_many, paged
from service.store.days import NONE, Outcome, add_outcomes, day_of
from service.store.lookups import latest_version
from service.store.tables import MAX_ID, decisions, outcomes, versions

BATCH = 5000
"""The most decisions that one transaction handles, so that other writers never wait long."""


class Decided(NamedTuple):
    """One row's decision. Classes are places among the version's; the next is any other class."""

    id: str
    prediction: int
    probability: float
    shadow_version: int | None = None
    shadow_prediction: int | None = None
    shadow_probability: float | None = None
    shadow_other: str | None = None


class Recording(NamedTuple):
    """Decisions that one version made at one time."""

    model: str
    version: int
    time: float
    rows: Sequence[Decided]


_COLUMNS = ("number", "model", "version", "time", *Decided._fields)
_ADD = (
    f"INSERT INTO {decisions.name} ({', '.join(_COLUMNS)}) "
    f"VALUES ({', '.join('?' * len(_COLUMNS))})"
)
LAST_NUMBER = select(func.coalesce(func.max(decisions.c.number), 0))


class Decisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, recordings: Sequence[Recording]) -> None:
        """Store them all in one transaction."""
        kinds = Counter(
            (model, version, day, None, row.prediction, row.shadow_version, row.shadow_prediction)
            for model, version, seconds, rows in recordings
            for day in [day_of(seconds)]
            for row in rows
        )
        sums = {outcome_of(*kind): (size, 0.0, 0.0, 0.0) for kind, size in kinds.items()}
        with self._database.write(in_burst=True) as connection:
            numbers = count(connection.execute(LAST_NUMBER).scalar_one() + 1)
            whole = [(next(numbers), *each[:3], *row) for each in recordings for row in each.rows]
            execute_many(connection, _ADD, whole)
            add_outcomes(connection, sums)

    def page(self, name: str, id: str, limit: int = 100, offset: int = 0) -> DecisionPage:
        """The decisions that were made for an id, newest first."""
        with self._database.read() as connection:
            latest_version(connection, name)
            summaries = summaries_of(connection, name)
            query = select(decisions).filter_by(model=name, id=id if is_id(id) else "")
            # The sum keeps the planner from the index by time, which would scan every decision.
            query = query.where((decisions.c.version + 0).in_(summaries))
            query = query.order_by(decisions.c.number.desc())
            query, total = paged(connection, query, limit, offset)
            rows = connection.execute(query)
            items = [_decision(row, summaries[row.version].classes) for row in rows]
        return DecisionPage(items=items, total=total)

    def purge(self, before: float = -math.inf) -> None:
        """Remove the decisions of deleted versions, and all that were made before that time."""
        owner = and_(versions.c.model == outcomes.c.model, versions.c.version == outcomes.c.version)
        listed = select(outcomes.c.model, outcomes.c.version, versions.c.version.is_(None))
        with self._database.read() as connection:
            found = connection.execute(listed.outerjoin(versions, owner).distinct()).all()
        for model, version, is_deleted in found:
            while (is_deleted or before > 0) and self._purge(model, version, is_deleted, before):
                give_way()

    def _purge(self, model: str, version: int, is_deleted: bool, before: float) -> bool:
        """One batch. Whether there may be more."""
        key = {"model": model, "version": version}
        batch = select(decisions.c.number).filter_by(**key).limit(BATCH)
        batch = batch if is_deleted else batch.where(decisions.c.time < before)
        with self._database.write() as connection:
            removal = delete(decisions).where(decisions.c.number.in_(batch))
            is_full = connection.execute(removal).rowcount == BATCH
            if is_deleted and not is_full:
                connection.execute(delete(outcomes).filter_by(**key))
        return is_full


def give_way() -> None:
    """Between the batches of a long write. SQLite's writers poll for the lock, and do not queue."""
    time.sleep(0.02)


def is_id(text: str) -> bool:
    return 0 < len(text) <= MAX_ID and text.isprintable()


def outcome_of(model: str, version: int, day: int, *classes: int | None) -> Outcome:
    return Outcome(model, version, day, *(NONE if c is None else c for c in classes))


def summaries_of(connection: Connection, name: str) -> dict[int, Summary]:
    rows = connection.execute(select(versions.c.version, versions.c.summary).filter_by(model=name))
    return {version: Summary.model_validate_json(summary) for version, summary in rows}


def _decision(row: Row[Any], classes: list[Label]) -> Decision:
    def label_at(place: int, other: str | None) -> Label:
        return classes[place] if other is None else from_json(other)

    shadow = None
    if row.shadow_version is not None:
        shadow = Verdict(
            version=row.shadow_version,
            prediction=label_at(row.shadow_prediction, row.shadow_other),
            probability=row.shadow_probability,
        )
    return Decision(
        id=row.id,
        time=row.time,
        version=row.version,
        prediction=classes[row.prediction],
        probability=row.probability,
        label=None if row.label is None else label_at(row.label, row.label_other),
        shadow=shadow,
    )
