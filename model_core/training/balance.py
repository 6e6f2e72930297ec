"""Make rare classes count for more. This only ever sees training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.labels import by_class
from model_core.options import Label, TrainOptions
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.training.wild_values import usual_std


@dataclass(frozen=True)
class Balance:
    factors: Floats
    """The weight of each class's rows."""
    repeats: Floats
    """How many times each class's rows appear."""
    noise: Floats | None
    """The spread of what is added to each numeric column of a repeated row."""
    copies: bool
    """Whether repeats must be rows of their own. For a sum over rows, weights do as well."""
    seed: int

    @classmethod
    def plan(
        cls,
        options: TrainOptions,
        classes: Sequence[Label],
        counts: Indices | Floats,
        encoding: Encoding,
    ) -> "Balance":
        factors = by_class(options.class_weights or {}, classes, "class_weights")
        present = np.where(counts > 0, counts, 1)
        if options.balance == "weights":
            factors *= counts.max() / present
        repeats = (
            counts.max() / present if options.balance == "oversample" else np.ones_like(factors)
        )
        noise = options.noise * usual_std(encoding) if options.noise else None
        return cls(factors, repeats, noise, options.by_sgd or options.noise > 0, options.seed)

    @property
    def boosts(self) -> Floats:
        return self.factors * self.repeats

    @property
    def even(self) -> bool:
        return bool((self.boosts == 1).all())

    def apply(self, encoding: Encoding, block: Block) -> Block:
        if self.repeats.max() > 1:
            random = np.random.default_rng([self.seed, len(block)])
            times = self._times(block.labels, random)
            block = (
                self._copy(encoding, block, times, random) if self.copies else block.weighted(times)
            )
        return block.weighted(self.factors[block.labels]) if (self.factors != 1).any() else block

    def _times(self, labels: Indices, random: np.random.Generator) -> Floats:
        """Every row as often as the rest of its class, and a random few once more."""
        times = np.floor(self.repeats)[labels]
        for label in np.flatnonzero(self.repeats % 1):
            rows = np.flatnonzero(labels == label)
            times[random.choice(rows, round(self.repeats[label] % 1 * len(rows)), False)] += 1
        return times

    def _copy(
        self, encoding: Encoding, block: Block, times: Floats, random: np.random.Generator
    ) -> Block:
        rows = np.arange(len(block))
        grown = block.take(np.concatenate([rows, rows.repeat(times.astype(np.intp) - 1)]))
        if self.noise is None:
            return grown
        copies = grown.matrix.numbers[len(block) :, : len(self.noise)]
        copies += random.standard_normal(copies.shape) * self.noise
        return Block(encoding.rederive(grown.matrix), **grown.carried())
