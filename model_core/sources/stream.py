"""Parts that are made afresh for each pass, so that few are in memory at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Protocol, TypeVar

from model_core.parts import Parts, add_up
from model_core.sources.shards import Shard
from model_core.tables.table import Table
from model_core.threads import CORES, in_parallel

T = TypeVar("T")
R = TypeVar("R")

# Each shard in flight takes memory.
_MOST_AT_ONCE = 4


@dataclass(frozen=True)
class Stream(Parts[T]):
    visit: Callable[[Callable[[Any], Any]], Iterable[list[Any]]]
    """Calls a function on every part as it was read, and gives each shard's results in order."""
    steps: tuple[Callable[[Any], Any], ...] = ()

    def map(self, function: Callable[[T], R]) -> "Stream[R]":
        return Stream(self.visit, (*self.steps, function))

    def total(self, function: Callable[[T], R]) -> R:
        results = self.visit(partial(_through, (*self.steps, function)))
        total: R = add_up(chain.from_iterable(results))
        return total


def _through(steps: Sequence[Callable[[Any], Any]], part: Any) -> Any:
    for step in steps:
        part = step(part)
    return part


class Reader(Protocol):
    def __call__(self, shards: Sequence[Shard], parse: Callable[[Table], T]) -> Stream[T]:
        """The shards' tables, parsed."""


def read_locally(shards: Sequence[Shard], parse: Callable[[Table], T]) -> Stream[T]:
    def visit(function: Callable[[T], Any]) -> Iterator[list[Any]]:
        def of_shard(shard: Shard) -> list[Any]:
            return list(shard.read(lambda table: function(parse(table))))

        step = min(CORES, _MOST_AT_ONCE)
        for start in range(0, len(shards), step):
            yield from in_parallel(of_shard, shards[start : start + step])

    return Stream(visit)


def read_once(shards: Sequence[Shard], parse: Callable[[Table], T]) -> Stream[T]:
    """Keeps the parsed tables between passes."""
    parts = [part for shard in shards for part in shard.read(parse)]
    return Stream(lambda function: [list(map(function, parts))])
