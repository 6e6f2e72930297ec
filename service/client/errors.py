"""What a call can raise.

ClientError
├── ApiError        the call was refused, or its job failed
└── NoAnswerError   the server could not be reached, or did not answer in time
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from model_core.errors import BadRow, PerceptronError
from service.errors import ServiceError


class ClientError(Exception):
    """Carries a stable `code`, and a `detail` that names the cause and the way out."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class ApiError(ClientError):
    """The server's error. The code is `unexpected_answer` if something else answered."""

    def __init__(
        self,
        code: str,
        detail: str,
        status: int = 422,
        request_id: str | None = None,
        retry_after: float | None = None,
        errors: Sequence[BadRow] = (),
    ) -> None:
        super().__init__(code, detail)
        self.status = status
        self.request_id = request_id
        self.retry_after = retry_after
        self.errors = list(errors)
        """The first bad rows, where rows to be scored are refused for them."""


class NoAnswerError(ClientError):
    """The code is `unreachable` if nothing was sent, and `no_answer` if the call may have run."""


@contextmanager
def as_api_errors() -> Iterator[None]:
    """A fault that is found before sending is raised as the server would have answered it."""
    try:
        yield
    except PerceptronError as error:
        raise ApiError(error.code, error.detail, ServiceError.of(error).status) from None
