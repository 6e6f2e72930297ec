"""Marks of missing numbers."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np

from model_core import reports
from model_core.arrays import Floats, Mask
from model_core.columns.examples import Examples, Features
from model_core.columns.schema import Schema
from model_core.parts import Parts
from model_core.saved_fields import IndexArray
from model_core.spelling.words import quote
from model_core.terms.formula import Formula, Formulas
from model_core.terms.summary import Summary
from model_core.terms.term import DenseTerm, Finding, Inputs, Source


class MissingMarks(DenseTerm):
    """A term of 0 or 1 for each numeric column that had missing values in training."""

    rank = 1
    kind: Literal["missing"] = "missing"
    columns: list[str]
    """All the numeric columns."""
    missing_columns: IndexArray

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> list[Self]:
        rates = 1 - summary.numbers.count / summary.mass
        marked = np.flatnonzero(rates > 1e-12)  # Sums of weights differ by rounding.
        mean, std = rates[marked], np.sqrt(rates[marked] * (1 - rates[marked]))
        return [cls(columns=schema.numeric, missing_columns=marked, mean=mean, std=std)]

    @property
    def names(self) -> list[str]:
        return [f"{column} is missing" for (column,) in self.owners]

    @property
    def owners(self) -> list[tuple[str, ...]]:
        return [(self.columns[place],) for place in self.missing_columns]

    @property
    def origin(self) -> Floats:
        return np.zeros(self.width)

    @property
    def spread(self) -> Floats:
        return np.ones(self.width)

    def encode(self, inputs: Inputs) -> Mask:
        return np.isnan(inputs.features.numbers.take(self.missing_columns, axis=1))

    def express(self, inputs: Formulas) -> list[Formula]:
        return [inputs.numeric[place].missing.astype(np.float64) for place in self.missing_columns]

    def describe(self) -> list[reports.Term]:
        return self._described("missing")

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        known = np.isin(self.missing_columns, np.arange(len(self.columns)))
        return self.columns == schema.numeric and known.ndim == 1 and bool(known.all())

    def unseen(self, features: Features) -> Iterator[Finding]:
        if not features.complete:
            missing = np.count_nonzero(np.isnan(features.numbers), axis=0)
            missing[self.missing_columns] = 0
            for place in np.flatnonzero(missing).tolist():
                yield "unseen_missing", quote(self.columns[place])
