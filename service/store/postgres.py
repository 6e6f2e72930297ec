"""Connections to PostgreSQL, which give up on a silent server and follow a failover."""

import re
import time
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, urlencode

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Engine, create_engine, event
from sqlalchemy.exc import InvalidatePoolError
from sqlalchemy.pool import ConnectionPoolEntry

from service.store.tables import LABELLED, by_labelling

SILENCE_SECONDS = 10.0
DEFAULTS = {"application_name": "perceptron", "client_encoding": "utf8", "connect_timeout": "3"}

Value = TypeVar("Value")

by_labelling.dialect_kwargs["postgresql_where"] = LABELLED


def parse_url(url: str) -> dict[str, str] | None:
    """libpq's parameters, or None for a bad URL: libpq's error would quote the password."""
    url = url.replace("postgresql+psycopg://", "postgresql://", 1)
    # libpq refuses the unescaped = of `options=-csearch_path=models`, which is often written.
    url = re.sub(r"(?<=\?)[^?@]*$", lambda q: urlencode(parse_qsl(q[0]), quote_via=quote), url)
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        return None
    # The rest of a password with a bare @ or / lands in these, and would be shown in errors.
    host, port, database = (given.get(name, "") for name in ("host", "port", "dbname"))
    return given if "@" not in host + database and re.fullmatch("[0-9,]*", port) else None


def engine_for(given: dict[str, str], pool_timeout: float) -> Engine:
    has_several_hosts = "," in given.get("host", "") + given.get("hostaddr", "")
    primary = {"target_session_attrs": "read-write"} if has_several_hosts else {}
    # Prepared statements do not survive a pooler such as PgBouncer.
    parameters: dict[str, Any] = {**DEFAULTS, **primary, **given, "prepare_threshold": None}
    engine = create_engine(
        "postgresql+psycopg://",
        creator=lambda: ImpatientConnection.connect(**parameters),
        pool_timeout=pool_timeout,
    )
    event.listen(engine, "checkout", _check_reused)
    return engine


def _check_reused(connection: psycopg.Connection, entry: ConnectionPoolEntry, _: object) -> None:
    """Connect afresh if the server has gone or turned read-only: another may be primary now."""
    if entry.info.get("was_used"):
        try:
            connection.autocommit = True
            answer = connection.execute("SHOW transaction_read_only").fetchone()
            connection.autocommit = False
        except psycopg.Error:
            answer = None
        if answer != ("off",):
            raise InvalidatePoolError
    entry.info["was_used"] = True


class ImpatientConnection(psycopg.Connection):
    """The kernel of a paused server still answers TCP, so no timeout of libpq ever fires."""

    def wait(self, gen: PQGen[Value], *arguments: Any, **options: Any) -> Value:
        try:
            return super().wait(_until_silent(gen), *arguments, **options)
        except TimeoutError:
            self.close()
            reason = f"the database has not answered for {SILENCE_SECONDS:g} s"
            raise psycopg.OperationalError(reason) from None


def _until_silent(exchange: PQGen[Value]) -> PQGen[Value]:
    """psycopg resumes an exchange when its socket is ready, and with 0 now and then when not."""
    heard = time.monotonic()
    try:
        awaited = next(exchange)
        while True:
            if ready := (yield awaited):
                heard = time.monotonic()
            elif time.monotonic() > heard + SILENCE_SECONDS:
                raise TimeoutError
            awaited = exchange.send(ready)
    except StopIteration as end:
        value: Value = end.value
        return value
