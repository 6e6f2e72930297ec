"""All that differs between SQLite and PostgreSQL.

In both, a read sees one moment of the store, and writes take turns.
"""

import hashlib
import os
import re
import secrets
import sqlite3
import tempfile
import weakref
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from urllib.parse import quote, urlencode

import psutil
from sqlalchemy import Engine, NullPool, QueuePool, create_engine

from service.errors import ServiceError
from service.store.tables import REVISION_TABLE

DATABASE_FILE = "store.db"
LOCK_SECONDS = 5
WRITE_LOCK = int.from_bytes(b"percept")


@dataclass(frozen=True)
class Backend:
    name: str
    """The location, less any password."""
    engine: Engine
    burst_engine: Engine
    """For writes that come hundreds of times a second."""
    begin_read: str
    begin_write: str
    now: str
    """SQL for the database's clock in seconds, so that the hosts' clocks need not agree."""
    up_since: str
    """SQL for the time from which the database has been there to hear from jobs."""
    local: Path
    """The folder that this host's processes share."""
    file: Path | None = None
    is_in_memory: bool = False
    """Then there is no such folder, and nothing may be written to disk."""


def backend_at(location: str) -> Backend:
    if location.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        return _postgres(location)
    if re.search(r"^[\w+]{2,}:|://|password=", location):
        raise _misspelled("is neither a folder nor a postgresql:// URL")
    folder = Path(location).expanduser().absolute()
    file = folder / DATABASE_FILE
    # `mode=rw` keeps a store that has gone away from coming back as an empty one.
    return _sqlite(str(folder), f"{file.as_uri()}?mode=rw", folder / "run", file)


def make_database_file(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Not `touch`: closing a file outside SQLite drops the locks that other threads hold on it.
        sqlite3.connect(file).close()
    except sqlite3.Error as error:
        raise OSError(f"{error}: {file}") from None


def in_memory() -> Backend:
    """A database that this process alone has."""
    uri = f"file:/{secrets.token_hex(8)}?vfs=memdb"
    backend = replace(_sqlite("memory", uri, Path(os.devnull)), is_in_memory=True)
    # It lasts while a connection is open.
    keeper = sqlite3.connect(uri, uri=True, check_same_thread=False)
    weakref.finalize(backend, keeper.close).atexit = False
    return backend


def _sqlite(name: str, uri: str, local: Path, file: Path | None = None) -> Backend:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(uri, timeout=LOCK_SECONDS, uri=True, check_same_thread=False)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = EXTRA")
        return connection

    def connect_for_bursts() -> sqlite3.Connection:
        connection = connect()
        # As durable, and no file is made and removed for each commit.
        connection.execute("PRAGMA journal_mode = PERSIST")
        return connection

    # With no pool, no connection stays on a file that was moved or replaced. The journal is the
    # default one, because WAL does not work on network volumes.
    return Backend(
        name=name,
        engine=create_engine("sqlite://", creator=connect, poolclass=NullPool),
        # Reused for a second at most. Meanwhile SQLite refuses to write to a file that has moved.
        burst_engine=create_engine(
            "sqlite://", creator=connect_for_bursts, poolclass=QueuePool, pool_recycle=1
        ),
        begin_read="BEGIN",
        begin_write="BEGIN IMMEDIATE",
        now="((julianday('now') - 2440587.5) * 86400)",
        up_since="0",
        local=local,
        file=file,
    )


def _postgres(location: str) -> Backend:
    try:
        from service.store import postgres
    except ImportError:
        raise _misspelled("needs a driver: install the `postgres` extra") from None
    if (given := postgres.parse_url(location)) is None:
        raise _misspelled("is not a valid libpq URL. Percent-encode any @, / or % in its password")
    place = _place(given)
    identity = hashlib.sha256(f"{psutil.Process().username()} {place}".encode()).hexdigest()[:16]
    # A role may have a schema of its own, so it is a part of the store's name.
    role = f"{quote(given['user'], safe='')}@" if "user" in given else ""
    patience = f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"
    engine = postgres.engine_for(given, LOCK_SECONDS)
    return Backend(
        name=f"postgresql://{role}{place}",
        engine=engine,
        burst_engine=engine,
        begin_read=f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {patience}",
        begin_write=(
            f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {patience}; "
            # A replica that hangs in the middle of a write must not keep the lock.
            "SET LOCAL idle_in_transaction_session_timeout = '30s'; "
            # The table tells apart the stores in the schemas of one database.
            f"SELECT pg_advisory_xact_lock({WRITE_LOCK} + "
            f"coalesce(to_regclass('{REVISION_TABLE}')::oid::bigint, 0))"
        ),
        now="date_part('epoch', clock_timestamp())",
        up_since="date_part('epoch', pg_postmaster_start_time())",
        local=Path(tempfile.gettempdir(), f"perceptron-{identity}"),
    )


def _place(given: dict[str, str]) -> str:
    """The servers, database and schema, as in a URL."""
    hosts = (given.get("host") or given.get("hostaddr", "")).split(",")
    ports = cycle(given.get("port", "").split(","))
    servers = ",".join(f"{quote(host, safe='')}:{next(ports) or 5432}" for host in hosts)
    query = {name: value for name, value in given.items() if name in ("service", "options")}
    return f"{servers}/{given.get('dbname', '')}?{urlencode(query, quote_via=quote)}".rstrip("?")


def _misspelled(fault: str) -> ServiceError:
    return ServiceError("store_unavailable", f"The store (PERCEPTRON_STORE) {fault}.")
