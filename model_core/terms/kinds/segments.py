"""Earlier dense terms, clipped to ranges."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np

from model_core import reports
from model_core.arrays import Floats, Indices
from model_core.columns.moments import moments_of
from model_core.columns.schema import Schema
from model_core.saved_fields import Array
from model_core.terms.formula import Formula, Formulas
from model_core.terms.term import DenseTerm, Inputs, Source


class Clipped(DenseTerm):
    """Each term is its source's value, clipped to `low` and `high`."""

    derived = True
    sources: list[Source]
    low: Array
    high: Array

    @classmethod
    def of(cls, ranges: Sequence[tuple[Source, float, float]], numbers: Floats) -> Self:
        """Scaled to some training rows, whose `Inputs.numbers` are given."""
        sources = [source for source, _, _ in ranges]
        low, high = np.array([ends for _, *ends in ranges], np.float64).reshape(-1, 2).T
        moments = moments_of(numbers[:, [source.place for source in sources]].clip(low, high))
        return cls(sources=sources, low=low, high=high, mean=moments.mean, std=moments.std)

    @cached_property
    def places(self) -> Indices:
        return np.array([source.place for source in self.sources], np.intp)

    @property
    def names(self) -> list[str]:
        ranges = zip(self.sources, self.low, self.high, strict=True)
        return [f"{source.name} from {low:.6g} to {high:.6g}" for source, low, high in ranges]

    @property
    def owners(self) -> list[tuple[str, ...]]:
        return [source.columns for source in self.sources]

    @property
    def origin(self) -> Floats:
        return self.low

    def encode(self, inputs: Inputs) -> Floats:
        values = inputs.numbers.take(self.places, axis=1)
        return np.minimum(np.maximum(values, self.low, out=values), self.high, out=values)

    def express(self, inputs: Formulas) -> list[Formula]:
        ranges = zip(self.sources, self.low, self.high, strict=True)
        return [inputs.numbers[source.place].clip(low, high) for source, low, high in ranges]

    def describe(self) -> list[reports.Term]:
        return self._described("segment", segment=list(zip(self.low, self.high, strict=True)))

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        alike = self.low.shape == self.high.shape == self.mean.shape
        return alike and set(self.sources) <= set(numbers)


class Segments(Clipped):
    """Neighbouring ranges of a term, whose weights bend it into a piecewise-linear curve."""

    kind: Literal["segment"] = "segment"

    @property
    def spread(self) -> Floats:
        """Wider than it is, so that the penalty holds a bend more firmly than a slope."""
        return 6 * self.std


class ClippedCopies(Clipped):
    """A column within its usual range, so that its wild values do not hide it."""

    kind: Literal["clipped"] = "clipped"
