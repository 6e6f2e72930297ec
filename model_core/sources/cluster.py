"""The same passes on Dask workers, which read their own shards and send back what adds up."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError

from model_core.errors import PerceptronError, UnavailableError
from model_core.sources.shards import Shard
from model_core.sources.stream import Reader, Stream
from model_core.tables.table import Table
from model_core.threads import on_one_core, serial_blas

T = TypeVar("T")

_PATIENCE = 10
# Results fetched in one round trip.
_BATCH = 32


@contextmanager
def connect(scheduler: str) -> Iterator[Reader]:
    try:
        with Client(scheduler, timeout=_PATIENCE, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=_PATIENCE)
            yield partial(_read_on, client)
    except (OSError, KilledWorker, FutureCancelledError, CancelledError) as error:
        raise UnavailableError(
            "cluster_unavailable",
            f"The Dask cluster did not do the work ({type(error).__name__}). Check that its "
            "scheduler and workers are up and have memory enough, then try again.",
        ) from error


def _read_on(client: Client, shards: Sequence[Shard], parse: Callable[[Table], T]) -> Stream[T]:
    # The workers keep these between passes, and Dask reads one again if its worker is lost.
    held = _each(client, partial(_load, parse), shards)

    def visit(function: Callable[[T], Any]) -> Iterator[list[Any]]:
        pending = _each(client, partial(_apply, function), held)
        while pending:
            for results in _gather(client, pending[:_BATCH]):
                if isinstance(results, PerceptronError):
                    raise results
                yield results
            del pending[:_BATCH]

    return Stream(visit)


def _gather(client: Client, futures: list[Any]) -> Any:
    """The results, while the cluster has workers: Dask itself would wait for new ones for ever."""
    fetch = client.gather(futures, asynchronous=True)
    fetching = asyncio.run_coroutine_threadsafe(fetch, client.loop.asyncio_loop)
    try:
        while not wait([fetching], timeout=1).done:
            client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        # Let the fetch end by itself: cancelling it would leave Dask's own tasks to log errors.
        client.cancel(futures)
        wait([fetching], timeout=_PATIENCE)
        raise
    return fetching.result()


def _each(client: Client, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return list(client.map(function, items, key=f"perceptron-{uuid4().hex}", pure=False))


def _load(parse: Callable[[Table], T], shard: Shard) -> list[T] | PerceptronError:
    return _attempt(shard.read(parse))


def _apply(function: Callable[[T], Any], parts: list[T] | PerceptronError) -> Any:
    return parts if isinstance(parts, PerceptronError) else _attempt(map(function, parts))


def _attempt(results: Iterator[T]) -> list[T] | PerceptronError:
    try:
        with serial_blas():
            return on_one_core(lambda: list(results))
    except PerceptronError as error:
        # Raised, it would put the cell that it quotes in the worker's log.
        return error
