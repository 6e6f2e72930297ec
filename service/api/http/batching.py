"""Batches the one-row requests of one event-loop turn, with no timer."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from threading import get_ident
from types import coroutine

from model_core.errors import PerceptronError
from model_core.model.scoring import Scored
from model_core.options import Limits, ScoreOptions
from model_core.perceptron import Perceptron
from model_core.tables.table import RowTable, Table
from model_core.terms.matrix import SCORED_APART


@coroutine
def next_turn() -> Generator[None, None, None]:
    """Yield to the event loop, as `asyncio.sleep(0)` does.

    Concurrent requests then run one stage at a time, whose code stays in the processor's caches.
    """
    yield


@dataclass
class _Batch:
    model: Perceptron
    options: ScoreOptions
    limits: Limits
    vectors: list[Sequence[float]]

    @cached_property
    def scored(self) -> Scored | None:
        """None on an error, warning or id: each row is then scored alone, so that none leaks."""
        with suppress(PerceptronError):
            rows = RowTable(self.vectors, None, "vectors")
            scored = self.model.score(rows, self.options, self.limits)
            return None if scored.warnings or scored.ids else scored
        return None


_open_batches: dict[object, _Batch] = {}


async def score(model: Perceptron, table: Table, options: ScoreOptions, limits: Limits) -> Scored:
    """Exactly `model.score`. One numeric row is batched with others for the same model."""
    vector = table.lone_vector() if model.schema.finder.plain else None
    if vector is None:
        await next_turn()
        return model.score(table, options, limits)
    # Equal options are cached as one object. Each thread has its own event loop.
    key = model, id(options), id(limits), len(vector), get_ident()
    batch = _open_batches.get(key)
    if batch is None or len(batch.vectors) == SCORED_APART:
        batch = _open_batches[key] = _Batch(model, options, limits, [])
    row = len(batch.vectors)
    batch.vectors.append(vector)
    try:
        await next_turn()
    finally:
        _open_batches.pop(key, None)  # This may close a later batch early, which is harmless.
    if len(batch.vectors) > 1 and (shared := batch.scored):
        scores = shared.scores[:, row : row + 1]
        return Scored(shared.layer, scores, None, [], shared.errors, shared.features, row)
    return model.score(table, options, limits)
