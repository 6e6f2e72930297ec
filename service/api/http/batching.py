"""Requests that are waiting together share the work of scoring, and none waits for company."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from threading import get_ident
from types import coroutine

from model_core.errors import PerceptronError
from model_core.model.scoring import Scored
from model_core.options import Limits, ReadOptions
from model_core.perceptron import Perceptron
from model_core.tables.table import RowTable, Table
from model_core.terms.matrix import SCORED_APART


@coroutine
def in_step() -> Generator[None, None, None]:
    """Let the other requests catch up, as `asyncio.sleep(0)` does.

    A whole request's code overflows the processor's caches. One stage's, run for each waiting
    request in turn, does not.
    """
    yield


@dataclass
class _Group:
    model: Perceptron
    options: ReadOptions
    limits: Limits
    vectors: list[Sequence[float]]

    @cached_property
    def scored(self) -> Scored | None:
        """None if there is more to say than scores, which must reach only the row's own sender."""
        with suppress(PerceptronError):
            rows = RowTable(self.vectors, None, "vectors")
            scored = self.model.score(rows, self.options, self.limits)
            return None if scored.warnings or scored.ids else scored
        return None


_forming: dict[object, _Group] = {}


async def score(model: Perceptron, table: Table, options: ReadOptions, limits: Limits) -> Scored:
    """`model.score`, to the last digit. A lone vector joins any others for the same call."""
    vector = None if model.schema.categorical else table.lone_vector()
    if vector is None:
        await in_step()
        return model.score(table, options, limits)
    # Requests that repeat their options get the same object. Each thread has its own event loop.
    key = model, id(options), id(limits), len(vector), get_ident()
    group = _forming.get(key)
    if group is None or len(group.vectors) == SCORED_APART:
        group = _forming[key] = _Group(model, options, limits, [])
    place = len(group.vectors)
    group.vectors.append(vector)
    try:
        await in_step()
    finally:
        _forming.pop(key, None)  # If that is a later group, it only stops growing early.
    if len(group.vectors) > 1 and (shared := group.scored):
        return Scored(shared.layer, shared.scores[:, place : place + 1], None, [])
    return model.score(table, options, limits)
