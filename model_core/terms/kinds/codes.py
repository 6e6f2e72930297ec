"""Whole numbers that are really codes, such as those of departments, read as categories."""

from typing import Literal

import numpy as np

from model_core import reports
from model_core.arrays import Indices
from model_core.columns.schema import Schema
from model_core.saved_fields import Array
from model_core.terms.formula import Formula, Formulas, match
from model_core.terms.term import Inputs, OneHotTerm, Source, indicator_stds


class NumberCodes(OneHotTerm):
    """A term for each of a dense term's `values`, and one for any other value."""

    derived = True
    kind: Literal["code"] = "code"
    source: Source
    values: Array
    """Rising."""

    @property
    def owners(self) -> list[tuple[str, ...]]:
        return [self.source.columns]

    def encode(self, inputs: Inputs) -> Indices:
        numbers = inputs.numbers[:, self.source.place]
        found = self.values.searchsorted(numbers)
        return np.where(self.values.take(found, mode="clip") == numbers, found, len(self.values))

    def express(self, inputs: Formulas) -> list[Formula]:
        places = {value: place for place, value in enumerate(self.values.tolist())}
        return [match(inputs.numbers[self.source.place], places, len(places))]

    def describe(self) -> list[reports.Term]:
        stds = indicator_stds(self.mean)
        return [
            reports.Term(
                name=f"{self.source.name} " + (f"= {value}" if value else "is another"),
                column=self.source.columns[0],
                kind="category" if value else "other",
                category=value,
                std=std,
            )
            for value, std in zip([*(f"{v:.0f}" for v in self.values), None], stds, strict=True)
        ]

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        listed = self.values.shape == (self.width - 1,) and self.width > 1
        return listed and self.source in numbers and bool((np.diff(self.values) > 0).all())
