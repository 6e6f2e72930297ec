"""Opens the database, and runs transactions on it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    Double,
    Engine,
    Select,
    func,
    insert,
    inspect,
    literal_column,
    select,
    update,
)

from service.errors import ServiceError, unavailable
from service.store.backends import Backend, make_database_file
from service.store.faults import store_errors
from service.store.stamps import Stamps
from service.store.tables import REVISION, metadata, models, revisions, state
from service.store.workspace import Workspace, make_private

Query = Select[*tuple[Any, ...]]
_STORED_REVISION = select(revisions.c.version_num)


class Database:
    def __init__(self, backend: Backend, create: bool) -> None:
        self.backend = backend
        self.now = literal_column(self.backend.now, Double)
        self.stamps = Stamps(self.backend.local / "stamps")
        self.workspace = Workspace(self.backend.local)
        self._create = create
        self._is_open = False

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A view of the store at one moment."""
        self.open()
        with self._transaction(self.backend.begin_read) as connection:
            yield connection

    @contextmanager
    def write(self, *, in_burst: bool = False) -> Iterator[Connection]:
        """The only write anywhere until it ends. It is kept whole, or not at all."""
        self.open()
        changed: set[str] = set()
        engine = self.backend.burst_engine if in_burst else None
        try:
            with self._transaction(self.backend.begin_write, engine) as connection:
                self._refuse_newer(_revision(connection))
                connection.info.update(changed=changed, now=self.now)
                yield connection
        finally:
            # Also after an error, which may have come when the commit had already arrived.
            # Should this fail, the neighbours learn of the change as other hosts do.
            if changed and not self.backend.is_in_memory:
                with suppress(OSError):
                    self.attach()
                    self.stamps.renew(changed)

    def check(self) -> None:
        with self.read() as connection:
            self._refuse_newer(_revision(connection))

    def open(self) -> None:
        """Make the store or bring it up to date, once."""
        if self._is_open:
            return
        with store_errors():
            if self.backend.file and not self.backend.file.exists():
                self._refuse_absent()
                make_database_file(self.backend.file)
            with self._transaction(self.backend.begin_read) as connection:
                revision = _revision(connection) if _has_tables(connection) else None
            if revision is None:
                self._refuse_absent()
            if revision != REVISION:
                self._bring_up_to_date()
            self.attach()
        self._is_open = True

    def attach(self) -> None:
        """Join this host's other processes, or join them again after their files were removed."""
        if self.backend.is_in_memory:
            return
        if self.backend.file:
            self.backend.local.mkdir(exist_ok=True)
        else:
            make_private(self.backend.local)
        self.stamps.attach()

    def spool_folder(self) -> Path:
        if self.backend.file:
            self.open()
        with store_errors():
            self.attach()
            return self.workspace.folder()

    def close(self) -> None:
        self.workspace.close()
        self.backend.engine.dispose()
        self.backend.burst_engine.dispose()

    @contextmanager
    def _transaction(self, begin: str, engine: Engine | None = None) -> Iterator[Connection]:
        with store_errors(), (engine or self.backend.engine).begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def _bring_up_to_date(self) -> None:
        # Replicas that start together take turns, and the later ones find nothing to do.
        with self._transaction(self.backend.begin_write) as connection:
            if not _has_tables(connection):
                # Without Alembic, which would slow every first start and then stay in memory.
                metadata.create_all(connection)
                connection.execute(insert(revisions).values(version_num=REVISION))
                connection.execute(insert(state).values(generation=""))
            elif (revision := _revision(connection)) != REVISION:
                self._refuse_newer(revision)
                from service.store.migrations import upgrade

                upgrade(connection)

    def _refuse_absent(self) -> None:
        if not self._create:
            raise unavailable(f"there is no store at {self.backend.name}")

    def _refuse_newer(self, revision: str) -> None:
        if revision > REVISION:
            raise ServiceError(
                "store_too_new",
                f"The store was upgraded by a newer release (its layout is {revision}, and this "
                f"release knows up to {REVISION}). Run the newer release, or restore a backup.",
            )


def mark_changed(connection: Connection, name: str) -> None:
    """Have every process look the model up afresh once this write is committed."""
    generation = uuid.uuid4().hex
    connection.execute(update(state).values(generation=generation))
    connection.execute(update(models).where(models.c.name == name).values(generation=generation))
    connection.info["changed"].add(name)


def now(connection: Connection) -> float:
    """The database's clock in seconds, during a write."""
    return float(connection.execute(select(connection.info["now"])).scalar_one())


def execute_many(connection: Connection, statement: str, rows: list[tuple[Any, ...]]) -> None:
    """Run SQL that has a `?` for each value. It takes a third of the time that SQLAlchemy would."""
    marker = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    connection.exec_driver_sql(statement.replace("?", marker), rows)


def paged(connection: Connection, query: Query, limit: int, offset: int) -> tuple[Query, int]:
    """A part of `query`, and the number of rows in the whole."""
    whole = query.order_by(None).subquery()
    total = connection.execute(select(func.count()).select_from(whole)).scalar_one()
    return query.limit(min(limit, total)).offset(min(offset, total)), total


def _has_tables(connection: Connection) -> bool:
    return inspect(connection).has_table(revisions.name)


def _revision(connection: Connection) -> str:
    return connection.scalar(_STORED_REVISION) or ""
