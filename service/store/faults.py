"""Turns the faults of databases into errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from service.errors import FULL, ServiceError, disk_errors, unavailable

SQLITE_FULL = 13
POSTGRES_DISK_FULL = "53100"


@contextmanager
def store_errors() -> Iterator[None]:
    """Report a failure of the database, leaving out the statement and its values."""
    try:
        with disk_errors():
            yield
    except SQLAlchemyError as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        code = getattr(cause, "sqlite_errorcode", None) or getattr(cause, "sqlstate", None)
        if code in (SQLITE_FULL, POSTGRES_DISK_FULL):
            raise ServiceError("store_full", FULL) from None
        raise unavailable(str(cause).partition("\n")[0]) from None
