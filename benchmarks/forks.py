"""A process of its own for each contender, and a cap on its time."""

import contextlib
import multiprocessing
import signal
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from benchmarks.rows import NotRun

T = TypeVar("T")


class Overtime(Exception):
    """A contender was stopped by its `time_cap`."""


def stream_apart(work: Callable[[], Iterable[T]]) -> Iterator[T]:
    """What `work` yields in a forked process, whose threads and heap then trouble no other."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        warnings.simplefilter("ignore")
        try:
            for value in work():
                sender.send((value, None))
        except NotRun as reason:
            sender.send((None, reason))
        except Exception as error:
            traceback.print_exc()
            sender.send((None, RuntimeError(f"{type(error).__name__}: {error}")))

    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        with contextlib.suppress(EOFError):
            while True:
                value, error = receiver.recv()
                if error:
                    raise error
                yield value
    finally:
        process.join(10)
        process.kill()
    if process.exitcode == -signal.SIGALRM:
        raise Overtime
    if process.exitcode:
        raise RuntimeError(f"its process ended with status {process.exitcode}")


def apart(work: Callable[..., T], *args: Any) -> T:
    (value,) = stream_apart(lambda: [work(*args)])
    return value


@contextlib.contextmanager
def time_cap(seconds: float) -> Iterator[None]:
    """End this process after `seconds`, even inside compiled code. For use apart."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
