"""All that differs between SQLite and PostgreSQL.

In both, a read sees one moment of the store, and writes take turns.
"""

import hashlib
import re
import sqlite3
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import URL, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from service.errors import ServiceError

DATABASE_FILE = "store.db"
LOCK_SECONDS = 5
WRITE_LOCK = int.from_bytes(b"percept")
POSTGRES_DEFAULTS = {
    "application_name": "perceptron",
    "client_encoding": "utf8",
    "connect_timeout": "3",
}


@dataclass(frozen=True)
class Backend:
    name: str
    """The location, less any password."""
    engine: Engine
    begin_read: str
    begin_write: str
    now: str
    """SQL for the database's clock in seconds, so that the hosts' clocks need not agree."""
    up_since: str
    """SQL for the time from which the database has been there to hear from jobs."""
    local: Path
    """The folder that this host's processes share."""
    file: Path | None = None


def backend_at(location: str) -> Backend:
    if location.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        return _postgres(location)
    if re.search(r"^[\w+]{2,}:|://|password=", location):
        raise _misspelled("is neither a folder nor a postgresql:// URL")
    return _sqlite(Path(location).expanduser().absolute())


def make_database_file(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Not `touch`: closing a file outside SQLite drops the locks that other threads hold on it.
        sqlite3.connect(file).close()
    except sqlite3.Error as error:
        raise OSError(f"{error}: {file}") from None


def _sqlite(folder: Path) -> Backend:
    file = folder / DATABASE_FILE

    def connect() -> sqlite3.Connection:
        # `mode=rw` keeps a store that has gone away from coming back as an empty one.
        connection = sqlite3.connect(f"{file.as_uri()}?mode=rw", timeout=LOCK_SECONDS, uri=True)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = EXTRA")
        return connection

    # With no pool, no connection stays on a file that was moved or replaced. The journal is the
    # default one, because WAL does not work on network volumes.
    return Backend(
        name=str(folder),
        engine=create_engine("sqlite://", creator=connect, poolclass=NullPool),
        begin_read="BEGIN",
        begin_write="BEGIN IMMEDIATE",
        now="((julianday('now') - 2440587.5) * 86400)",
        up_since="0",
        local=folder / "run",
        file=file,
    )


def _postgres(location: str) -> Backend:
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        url = None
    # The rest of a password with a bare @ would be taken for the host, and shown in errors.
    if url is None or "@" in f"{url.host}{url.database}":
        raise _misspelled("is not a valid URL. Percent-encode any @, / or : in its password")
    engine = _postgres_engine(url)
    place = f"{url.host or url.query.get('host', '')}:{url.port or 5432}/{url.database or ''}"
    identity = hashlib.sha256(f"{psutil.Process().username()} {place}".encode()).hexdigest()[:16]
    patience = f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"
    return Backend(
        name=f"postgresql://{place}",
        engine=engine,
        begin_read=f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {patience}",
        begin_write=(
            f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {patience}; "
            # A replica that hangs in the middle of a write must not keep the lock.
            "SET LOCAL idle_in_transaction_session_timeout = '30s'; "
            f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
        ),
        now="date_part('epoch', clock_timestamp())",
        up_since="date_part('epoch', pg_postmaster_start_time())",
        local=Path(tempfile.gettempdir(), f"perceptron-{identity}"),
    )


def _postgres_engine(url: URL) -> Engine:
    try:
        from service.store.impatient import ImpatientConnection
    except ImportError:
        raise _misspelled("needs a driver: install the `postgres` extra") from None

    def connect(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> object:
        # Prepared statements do not survive a pooler such as PgBouncer.
        return ImpatientConnection.connect(*arguments, **options, prepare_threshold=None)

    url = url.set(query={**POSTGRES_DEFAULTS, **url.query})
    engine = create_engine(url, pool_pre_ping=True, pool_timeout=LOCK_SECONDS)
    event.listen(engine, "do_connect", connect)
    return engine


def _misspelled(fault: str) -> ServiceError:
    return ServiceError("store_unavailable", f"The store (PERCEPTRON_STORE) {fault}.")
