"""Clocks and memory gauges, and a process of its own for each contender."""

import contextlib
import ctypes
import gc
import multiprocessing
import re
import signal
import statistics
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.rows import NotRun

T = TypeVar("T")
MIB = 2**20
LONG_SECONDS = 1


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


def once(call: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def timed(call: Callable[[], T], budget: float, *, loaded: bool = False) -> tuple[float, T]:
    """The median time of the calls that fit in `budget` seconds after a first, and the answer.

    If the first two calls both overrun the budget, the quicker one counts. If the code is `loaded`
    already, a long call is made only once.
    """
    first, value = once(call)
    if loaded and first > LONG_SECONDS:
        return first, value
    gc.collect()  # Or what the first call imported costs the next a long pause.
    if first > budget and (second := once(call)[0]) > budget:
        return min(first, second), value
    times, end = list[float](), time.perf_counter() + budget
    while len(times) < 3 or time.perf_counter() < end:
        times.append(once(call)[0])
    return statistics.median(times), value


def in_turns(
    contenders: Sequence[Callable[[], tuple[float, T]]], rounds: int
) -> list[tuple[float, T]]:
    """Each contender's median figure, with its answer.

    A shared machine's speed drifts by more than most gaps, so none runs all its rounds at once.
    """
    results = zip(*([contender() for contender in contenders] for _ in range(rounds)), strict=True)
    return [sorted(own, key=itemgetter(0))[rounds // 2] for own in results]


def memory(gauge: str, pid: int | str = "self") -> float:
    """In MiB: a process's resident memory (`VmRSS`), or its peak (`VmHWM`)."""
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.search(rf"{gauge}:\s*(\d+)", status)
    return int(found[1]) / 1024 if found else 0.0  # A process that is ending has none.


def reset_peak(pid: int | str = "self") -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def added_memory(call: Callable[[], object]) -> float:
    """How far, in MiB, `call` lifts this process's resident memory at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # Or `call` would reuse freed pages unseen.
    reset_peak()
    before = memory("VmRSS")
    call()
    return memory("VmHWM") - before


def excuse(error: Exception) -> str:
    """What stands in for the figure of a peer that raised `error`."""
    return f"not run ({str(error).strip().splitlines()[0][:120]})"
