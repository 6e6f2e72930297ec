"""A seeded, bounded sample of rows that stands for them all."""

from functools import partial

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.parts import Parts
from model_core.terms.matrix import Block


def draw_sample(blocks: Parts[Block], counts: Indices, size: int, seed: int) -> Block:
    """About `size` rows, shared evenly among the classes and weighted back to their true rates."""
    if counts.sum() <= size and blocks.held is not None:
        whole: Block = blocks.held
        return whole
    return Block.join(blocks.total(partial(_draw, _rates(counts, size), seed)))


def _rates(counts: Indices, size: int) -> Floats:
    """Small classes are taken whole, and the others split what is left."""
    rising = np.sort(counts)
    quota = ((size - np.cumsum(rising) + rising) / np.arange(len(rising), 0, -1)).max()
    rates: Floats = np.minimum(quota / np.maximum(counts, 1), 1)
    return rates


def _draw(rates: Floats, seed: int, block: Block) -> list[Block]:
    luck = np.random.default_rng([seed, len(block)]).random(len(block), np.float32)
    sample = block.take(np.flatnonzero(luck < rates.astype(np.float32).take(block.labels)))
    return [sample.weighted(1 / rates[sample.labels])]
