"""Clocks."""

import gc
import statistics
import time
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeVar

T = TypeVar("T")
LONG_SECONDS = 1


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
