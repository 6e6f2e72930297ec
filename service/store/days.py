"""Each version's figures by day. Writers keep them summed, so that a reader scans no decisions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from service.store.database import Database, execute_many
from service.store.tables import days, outcomes, versions

DAY = 86_400
NONE = -1
"""In an `Outcome`: no label, or no shadow."""


class Outcome(NamedTuple):
    """Decisions that are counted together. A class is its place among the version's classes."""

    model: str
    version: int
    day: int
    label: int
    prediction: int
    shadow_version: int
    shadow_prediction: int


_SUMS = [column.name for column in outcomes.c if not column.primary_key]
_ADD_OUTCOMES = (
    f"INSERT INTO {outcomes.name} VALUES ({', '.join('?' * len(outcomes.c))}) "
    f"ON CONFLICT ({', '.join(Outcome._fields)}) DO UPDATE SET "
    + ", ".join(f"{name} = {outcomes.name}.{name} + excluded.{name}" for name in _SUMS)
)


def day_of(seconds: float) -> int:
    """Days since 1970, in UTC."""
    return int(seconds // DAY)


class Days:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_traffic(
        self,
        name: str,
        version: int,
        day: int,
        merge: Callable[[bytes | None], tuple[bytes, float | None]],
    ) -> None:
        """`merge` is given the day's traffic so far, and gives the new sums and worst PSI."""
        key = {"model": name, "version": version, "day": day}
        with self._database.write() as connection:
            if connection.scalar(select(versions.c.version).filter_by(model=name, version=version)):
                traffic, psi = merge(connection.scalar(select(days.c.traffic).filter_by(**key)))
                set_day(connection, key, traffic=traffic, worst_psi=psi)

    def between(
        self, name: str, version: int, first: int, last: int
    ) -> tuple[Sequence[Row[Any]], Sequence[Row[Any]]]:
        """A version's rows of `days` and of `outcomes`."""
        with self._database.read() as connection:
            daily, counted = (
                connection.execute(
                    select(table)
                    .filter_by(model=name, version=version)
                    .where(table.c.day.between(first, last))
                ).all()
                for table in (days, outcomes)
            )
        return daily, counted

    def worst_drift(self, since: int, limit: int) -> list[tuple[str, int, float]]:
        """Model, version and PSI, worst first, of those with traffic from that day on."""
        worst = func.max(days.c.worst_psi)
        recent = select(days.c.model, days.c.version, worst).group_by("model", "version")
        recent = recent.where(days.c.day >= since, days.c.worst_psi.is_not(None))
        with self._database.read() as connection:
            rows = connection.execute(recent.order_by(worst.desc()).limit(limit))
            return [(model, version, psi) for model, version, psi in rows]


def set_day(connection: Connection, key: Mapping[str, Any], **values: Any) -> None:
    if not connection.execute(update(days).filter_by(**key).values(values)).rowcount:
        connection.execute(insert(days).values({**key, **values}))


def add_outcomes(connection: Connection, sums: Mapping[Outcome, Sequence[float]]) -> None:
    """Add to each outcome's decisions, loss, gap and squared gap."""
    execute_many(connection, _ADD_OUTCOMES, [(*key, *values) for key, values in sums.items()])


def delete_days(connection: Connection, **key: Any) -> None:
    """The outcomes stay until `Decisions.purge`, which finds a version's decisions by them."""
    connection.execute(delete(days).filter_by(**key))
