"""Dropping queued work whose caller has hung up."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

caller_gone: ContextVar[Callable[[], Coroutine[None, None, None]] | None] = ContextVar(
    "caller_gone", default=None
)
"""Waits until the current request's caller hangs up. None if its work must go on regardless."""


@contextmanager
def if_abandoned(drop: Callable[[], None]) -> Iterator[None]:
    """Call `drop` if the caller hangs up inside this block."""
    if (wait := caller_gone.get()) is None:
        yield
        return

    async def watch() -> None:
        await wait()
        drop()

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()
