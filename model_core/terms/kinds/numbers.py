"""Numeric columns as they are."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import gt, lt
from typing import Literal, Self

import numpy as np
from pydantic import Field

from model_core import reports
from model_core.arrays import Floats
from model_core.columns.examples import Examples, Features
from model_core.columns.schema import Schema
from model_core.errors import InputError
from model_core.parts import Parts
from model_core.saved_fields import Array, IndexArray, Saved
from model_core.spelling.words import quote
from model_core.terms.formula import Formula, Formulas
from model_core.terms.summary import Summary
from model_core.terms.term import DenseTerm, Finding, Inputs, Source

# A value is far when it lies this many times the training range's length outside that range.
_FAR = 2
# Far values must be this many times as frequent as a Pareto tail of index 1 would make them.
_BEYOND_CHANCE = 100
_FEW_ROWS, _MANY_ROWS = 64, 10_000
_SHORT_ROW = 50


class Ranges(Saved):
    """The least and greatest value of each column, in that many training rows."""

    low: Array
    high: Array
    rows: int
    whole_columns: IndexArray = Field(default_factory=lambda: np.empty(0, np.intp))
    """Those whose ends, and a sample of whose values, were whole numbers."""

    @cached_property
    @np.errstate(all="ignore")
    def fences(self) -> tuple[Floats, Floats]:
        reach = np.where(self.high > self.low, _FAR * (self.high - self.low), np.inf)
        return self.low - reach, self.high + reach

    @cached_property
    def _listed_fences(self) -> list[list[float]]:
        return [fence.tolist() for fence in self.fences]

    def columns_outside(self, numbers: Floats, extremes: Sequence[int]) -> list[int]:
        """The columns that have a value beyond their fences.

        A pass over many rows would cost as much as scoring them. A wrong unit shows in a sample,
        and a lone wild cell that matters is in one of the rows with `extremes` of the score.
        """
        if len(numbers) == 1 and numbers.size <= _SHORT_ROW:  # NumPy's calls would cost more.
            (row,), (lows, highs) = numbers.tolist(), self._listed_fences
            if not any(map(lt, row, lows)) and not any(map(gt, row, highs)):
                return []
        if len(numbers) > _FEW_ROWS:
            step = max(len(numbers) // _FEW_ROWS, 1) if extremes else len(numbers) // _MANY_ROWS + 1
            numbers = np.concatenate([numbers[::step], numbers[list(extremes)]])
        outside = (numbers < self.fences[0]) | (numbers > self.fences[1])
        return np.flatnonzero(outside.any(axis=0)).tolist() if np.count_nonzero(outside) else []


class Numbers(DenseTerm):
    """A term for each numeric column. A missing value counts as the mean."""

    rank = 0
    kind: Literal["number"] = "number"
    columns: list[str]
    ranges: Ranges | None = None
    """Formats 1 and 2 did not keep them."""

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> list[Self]:
        moments = summary.numbers
        std = np.sqrt(moments.squares / summary.mass)
        if not np.isfinite(std).all():
            name = schema.numeric[int(np.isfinite(std).argmin())]
            detail = f"The numbers in column `{name}` are too large to learn from. Rescale them."
            raise InputError("invalid_value", detail)
        low, high = np.where(moments.count > 0, (moments.low, moments.high), 0) + 0.0  # Not -0.
        seen = np.vstack([low, high, summary.sample])
        whole = np.flatnonzero(~(seen > np.floor(seen)).any(axis=0))
        ranges = Ranges(low=low, high=high, rows=summary.rows, whole_columns=whole)
        return [cls(columns=schema.numeric, mean=moments.mean, std=std, ranges=ranges)]

    @property
    def names(self) -> list[str]:
        return self.columns

    @property
    def owners(self) -> list[tuple[str, ...]]:
        return [(column,) for column in self.columns]

    def encode(self, inputs: Inputs) -> Floats:
        numbers = inputs.features.numbers
        if inputs.features.complete:
            return numbers
        return np.where(np.isnan(numbers), self.mean, numbers)

    def express(self, inputs: Formulas) -> list[Formula]:
        return [x.fill(mean) for x, mean in zip(inputs.numeric, self.mean, strict=True)]

    def describe(self) -> list[reports.Term]:
        return self._described("number")

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        ends = (self.ranges.low, self.ranges.high) if self.ranges else ()
        return self.columns == schema.numeric and all(e.shape == self.mean.shape for e in ends)

    def unseen(self, features: Features) -> Iterator[Finding]:
        if self.ranges is None:
            return
        numbers = features.numbers
        for place in self.ranges.columns_outside(numbers, features.extremes):
            values, low, high = numbers[:, place], self.ranges.low[place], self.ranges.high[place]
            lengths = np.maximum(values - low, high - values) / (high - low)
            far = np.sort(lengths[lengths > 1 + _FAR])[::-1]
            surplus = far * np.arange(1, len(far) + 1) * (self.ranges.rows / len(values))
            if (surplus > _BEYOND_CHANCE).any():
                worst, name = values[np.nanargmax(lengths)], quote(self.columns[place])
                yield "out_of_range", f"{name} ({worst:.6g}, against {low:.6g} to {high:.6g})"
