"""What each class's rows looked like, so that a model can go on learning without them."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from model_core.arrays import Floats, Indices
from model_core.columns.fingerprint import join_sketches
from model_core.saved_fields import Array, Saved, require
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block, Matrix

# The mean of fewer rows would give those rows away to anyone who can fetch the model file.
_FEWEST_ROWS = 5


class Profile(Saved):
    counts: Array
    """The rows that the model has seen of each class."""
    means: Array
    """Classes × terms."""
    spreads: Array
    """Classes × the terms that are not categories."""
    sketch: list[Annotated[int, Field(ge=0, lt=2**64)]]
    """As in `Fingerprint`."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(self.counts.ndim == 1 and self.means.ndim == self.spreads.ndim == 2, "not a table")
        require(len(self.counts) == len(self.means) == len(self.spreads), "classes differ")
        require(bool((self.counts >= 0).all() and 0 < self.counts.sum() < 1e15), "no rows")
        return self

    @classmethod
    def of(cls, encoding: Encoding, sample: Block, counts: Indices, sketch: list[int]) -> "Profile":
        members = (np.arange(len(counts))[:, None] == sample.labels).astype(np.float64)
        sizes = members.sum(axis=1, keepdims=True)
        members /= np.maximum(sizes, 1)
        means, dense = sample.matrix.weighted_sums(members), encoding.dense
        variances = members @ np.square(sample.matrix.numbers) - means[:, :dense] ** 2
        known = sizes >= _FEWEST_ROWS
        return cls(
            counts=counts.astype(np.float64),
            means=np.where(known, means, encoding.mean - encoding.origin),
            spreads=np.where(known, np.sqrt(variances.clip(0)), encoding.std[:dense]),
            sketch=sketch,
        )

    def widen(self, places: Indices, classes: int) -> "Profile":
        """With these classes moved to `places` among more."""

        def spread_out(array: Floats) -> Floats:
            wide = np.zeros((classes, *array.shape[1:]))
            wide[places] = array
            return wide

        counts, means, spreads = map(spread_out, (self.counts, self.means, self.spreads))
        return Profile(counts=counts, means=means, spreads=spreads, sketch=self.sketch)

    def merge(self, other: "Profile") -> "Profile":
        counts = self.counts + other.counts
        share = (other.counts / np.maximum(counts, 1))[:, None]
        gap = other.means - self.means
        between = share * (1 - share) * gap[:, : self.spreads.shape[1]] ** 2
        variances = (1 - share) * self.spreads**2 + share * other.spreads**2 + between
        return Profile(
            counts=counts,
            means=self.means + share * gap,
            spreads=np.sqrt(variances),
            sketch=join_sketches(self.sketch, other.sketch),
        )

    def synthesize(self, encoding: Encoding, each: int, seed: int) -> Block:
        """Made-up rows like each class's, weighted to stand for all the rows seen."""
        random = np.random.default_rng(seed)
        sizes = np.minimum(self.counts, each).astype(np.intp)
        labels = np.repeat(np.arange(len(sizes)), sizes)
        numbers = random.normal(self.means[labels, : encoding.dense], np.abs(self.spreads[labels]))
        term_indices = np.empty((len(labels), len(encoding.vocabularies)), np.int32)
        for place, vocabulary in enumerate(encoding.vocabularies):
            start = encoding.starts[place]
            reach = np.cumsum(self.means[labels, start : start + vocabulary.width - 1], axis=1)
            term_indices[:, place] = start + (reach < random.random((len(labels), 1))).sum(axis=1)
        weights = self.counts[labels] / sizes[labels]
        return Block(Matrix(numbers, term_indices, encoding.width), labels=labels, weights=weights)
