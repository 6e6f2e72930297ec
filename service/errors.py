"""What the service can refuse or fail at, each with a stable code and an HTTP status."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, Self

from model_core.errors import (
    BadRow,
    ErrorCode,
    PerceptronError,
    TooLargeError,
    UnavailableError,
    UnknownFormatError,
)

ServiceCode = Literal[
    "bad_request",
    "unauthorized",
    "forbidden",
    "not_found",
    "model_not_found",
    "version_not_found",
    "job_not_found",
    "method_not_allowed",
    "request_timeout",
    "headers_too_large",
    "conflict",
    "read_only",
    "job_cancelled",
    "out_of_memory",
    "timed_out",
    "idempotency_key_reused",
    "busy",
    "internal_error",
    "job_failed",
    "job_lost",
    "shutting_down",
    "unreadable_model",
    "store_unavailable",
    "store_too_new",
    "store_full",
]
Code = ErrorCode | ServiceCode

_CODES: dict[int, list[Code]] = {
    400: ["bad_request"],
    401: ["unauthorized"],
    403: ["forbidden"],
    404: ["not_found", "model_not_found", "version_not_found", "job_not_found"],
    405: ["method_not_allowed"],
    408: ["request_timeout"],
    409: ["conflict", "read_only", "job_cancelled"],
    413: ["out_of_memory"],
    429: ["busy"],
    431: ["headers_too_large"],
    500: ["internal_error", "job_failed"],
    503: ["job_lost", "shutting_down", "unreadable_model", "store_unavailable", "store_too_new"],
    507: ["store_full"],
}
STATUSES = {code: status for status, codes in _CODES.items() for code in codes}
"""Any other code is answered with 422."""
RETRY_SECONDS: dict[Code, int] = {
    "busy": 2,
    "job_lost": 1,
    "shutting_down": 1,
    "store_unavailable": 2,
    "cluster_unavailable": 5,
    "source_unavailable": 5,
}
FULL = "The server's disk is full, so nothing was saved. Free some space, then try again."


class ServiceError(Exception):
    """Carries a stable `code`, its `status`, and a `detail` that names the cause and way out."""

    def __init__(
        self, code: Code, detail: str, status: int | None = None, errors: Sequence[BadRow] = ()
    ) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status or STATUSES.get(code, 422)
        self.errors = list(errors)
        self.retry_after = RETRY_SECONDS.get(code)

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def of(cls, error: PerceptronError) -> Self:
        """The library's `error`, with the status that it is answered with."""
        statuses = {UnknownFormatError: 415, TooLargeError: 413, UnavailableError: 503}
        return cls(error.code, error.detail, statuses.get(type(error), 422), error.errors)


@contextmanager
def disk_errors() -> Iterator[None]:
    """Report a failure to use the server's own files."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise ServiceError("store_full", FULL) from error
        raise unavailable(str(error)) from error


def unavailable(reason: str) -> ServiceError:
    return ServiceError(
        "store_unavailable",
        f"The store cannot be used: {reason.rstrip('.')}. Check that PERCEPTRON_STORE can be "
        "reached and written, and that no other program has locked it; then try again.",
    )


def job_failed(exception_name: str) -> ServiceError:
    detail = f"The job met a fault of the server ({exception_name}). The server's log has it."
    return ServiceError("job_failed", detail)
