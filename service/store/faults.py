"""Turns the faults of disks and databases into errors that say what to do."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from service.errors import ServiceError

SQLITE_FULL = 13
POSTGRES_DISK_FULL = "53100"
FULL = "The server's disk is full, so nothing was saved. Free some space, then try again."


@contextmanager
def disk_errors() -> Iterator[None]:
    """Report a failure to use the server's own files."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise ServiceError("store_full", FULL) from error
        raise unavailable(str(error)) from error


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


def unavailable(reason: str) -> ServiceError:
    return ServiceError(
        "store_unavailable",
        f"The store cannot be used: {reason.rstrip('.')}. Check that PERCEPTRON_STORE can be "
        "reached and written, and that no other program has locked it; then try again.",
    )
