"""Bounded random samples of rows, and joining those that were read apart."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from model_core.columns.examples import Categories, Examples, Features
from model_core.entries import Entries
from model_core.parts import Parts


def sample_features(examples: Parts[Examples], rows: int, size: int, seed: int) -> Features:
    """About `size` of `examples`, which has `rows` rows. Every row is as likely as any other."""
    if rows <= size and examples.held is not None:
        return examples.held.features.take(slice(None))
    drawn = examples.total(partial(_draw, min(size / rows, 1), seed))
    return drawn[0] if len(drawn) == 1 else join_features(drawn)


def _draw(rate: float, seed: int, part: Examples) -> list[Features]:
    random = np.random.default_rng([seed, len(part)])
    rows = random.choice(len(part), int(rate * len(part) + random.random()), replace=False)
    return [join_features([part.features.take(np.sort(rows))])]


def join_features(parts: Sequence[Features]) -> Features:
    """The rows of each part in turn, sharing no memory with them."""
    sparse = [part.sparse for part in parts if part.sparse is not None]
    return Features(
        np.concatenate([part.numbers_at() for part in parts]),
        [_join(column) for column in zip(*(part.categories for part in parts), strict=True)],
        all(part.complete for part in parts),
        dates=[np.concatenate(column) for column in zip(*(p.dates for p in parts), strict=True)],
        sparse=Entries.stack(sparse) if sparse else None,
        texts=[np.concatenate(column) for column in zip(*(p.texts for p in parts), strict=True)],
    )


def _join(parts: Sequence[Categories]) -> Categories:
    places: dict[str, int] = {}
    codes: list[int] = []
    for part in parts:
        own, moved = part.codes.tolist(), {-1: -1}
        for code in dict.fromkeys(own):
            if code >= 0:
                moved[code] = places.setdefault(part.values[code], len(places))
        codes += map(moved.__getitem__, own)
    return Categories(np.array(codes, np.int32), list(places))
