"""Spread NumPy work over the cores. Results never depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from model_core.cgroups import usable_cores

T = TypeVar("T")
R = TypeVar("R")

CORES = usable_cores()

_thread = threading.local()
_blas_lock = threading.Lock()
_blas_holds: list[Any] = []


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(max(CORES - 1, 1), "model_core")


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread while any caller needs that, so as not to oversubscribe."""
    with _blas_lock:
        _blas_holds.append(_blas_holds[0] if _blas_holds else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            hold = _blas_holds.pop()
            if not _blas_holds:
                hold.restore_original_limits()


def on_one_core(work: Callable[[], R]) -> R:
    """Do `work` with no further threads, where the other cores have work of their own."""
    before, _thread.busy = _alone(), True
    try:
        return work()
    finally:
        _thread.busy = before


def _alone() -> bool:
    return CORES == 1 or getattr(_thread, "busy", False)


def in_parallel(function: Callable[[T], R], items: Sequence[T], worthwhile: bool = True) -> list[R]:
    """Map over `items` in order. A call inside another runs serially: the cores are taken.

    Threads are not `worthwhile` on small arrays, where they only take turns at the interpreter.
    """
    if len(items) < 2 or not worthwhile or _alone():
        return [function(item) for item in items]
    results: dict[int, R] = {}
    places = iter(range(len(items)))

    def drain() -> None:
        try:
            for place in places:
                results[place] = function(items[place])
        finally:
            # After a failure, leave nothing for the other threads to start.
            for _ in places:
                pass

    with serial_blas():
        pool = _pool(os.getpid())
        helpers = [pool.submit(on_one_core, drain) for _ in range(min(CORES, len(items)) - 1)]
        on_one_core(drain)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[place] for place in range(len(items))]


def in_background(work: Callable[[], R], worthwhile: bool = True) -> Future[R]:
    """Start `work` on another core, or do it now if there is none to spare."""
    if worthwhile and not _alone():
        return _pool(os.getpid()).submit(on_one_core, work)
    done: Future[R] = Future()
    done.set_result(work())
    return done
