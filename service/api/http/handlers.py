"""The exception handlers that users register on the app, which replace the problem answer."""

from collections.abc import Callable, Iterator, Mapping
from inspect import isawaitable
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from service.api.http.call import Call
from service.errors import ServiceError

Handlers = Mapping[Any, Callable[[Request, Any], Any]]
"""By status code or exception class, as in `FastAPI.exception_handlers`."""


async def custom_response(
    handlers: Handlers, cause: Exception, error: ServiceError, call: Call
) -> Response | None:
    """What the closest handler answers to `cause`, which the service would report as `error`."""
    for key, exception in _candidates(cause, error):
        if handler := handlers.get(key):
            # In a thread, since it may block. An async handler only makes its coroutine there.
            result = await run_in_threadpool(handler, Request(call.scope, call.receive), exception)
            response: Response | None = await result if isawaitable(result) else result
            return response
    return None


def _candidates(cause: Exception, error: ServiceError) -> Iterator[tuple[object, Exception]]:
    """Starlette's order: status, class, and then 500 or `Exception` for unexpected errors alone."""
    if error.status != 500:
        is_http = isinstance(cause, HTTPException)
        yield error.status, cause if is_http else HTTPException(error.status, error.detail)
    yield from ((kind, cause) for kind in type(cause).__mro__ if kind is not Exception)
    if error.status == 500:
        yield from ((500, cause), (Exception, cause))
    yield ServiceError, error
