"""A PostgreSQL connection that gives up on a silent server.

The kernel of a paused or stalled server still answers TCP, so no timeout of libpq ever fires.
"""

import time
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

SILENCE_SECONDS = 10.0

Value = TypeVar("Value")


class ImpatientConnection(psycopg.Connection):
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
