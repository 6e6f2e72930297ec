"""The columns of a sparse matrix, standardised as dense ones are, though no row is made dense."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, Self

import numpy as np

from model_core import reports
from model_core.arrays import Codes, Floats, Indices, chunk_slices
from model_core.columns.examples import Examples
from model_core.columns.schema import Schema
from model_core.entries import Entries
from model_core.errors import InputError
from model_core.parts import Parts
from model_core.saved_fields import Array, IndexArray
from model_core.terms.summary import Summary
from model_core.terms.term import Inputs, Source, SparseTerm

# A rarer column is scaled as if this share of the rows had it, or the penalty would not hold it.
_LEAST_DENSITY = 0.005
_LARGEST_TABLE = 2**24


class SparseNumbers(SparseTerm):
    """A term for each column that varied in training. A missing value counts as the mean."""

    kind: Literal["sparse"] = "sparse"
    places: IndexArray
    """Of each term's column, rising."""
    columns: list[str]
    """Their names, if they were given."""
    std: Array
    typical: Array
    """The root mean square of the values that are not 0."""

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> list[Self]:
        if not schema.sparse_width:
            return []
        entries, weights = examples.total(lambda part: (part.features.sparse, part.weights))
        assert entries is not None
        entries = entries.select(entries.values != 0)
        places, codes = _distinct(entries.indices, schema.sparse_width)
        rows, values = summary.mass, entries.values
        weights = None if weights is None else weights[entries.row_numbers()]

        def totals(of_run: Callable[[slice], Floats | float]) -> Floats:
            """By column. A run of entries at a time, so that no array is as long as they are."""
            sums = np.zeros(len(places))
            for run in chunk_slices(len(codes), 8):
                weight = 1.0 if weights is None else weights[run]
                np.add.at(sums, codes[run], of_run(run) * weight)
            return sums

        with np.errstate(all="ignore"):
            count, mean = totals(lambda run: 1.0), totals(values.__getitem__) / rows
            squares = totals(lambda run: np.square(values[run] - mean[codes[run]]))
            std = np.sqrt((squares + (rows - count).clip(0) * mean**2) / rows)
            typical = np.hypot(std, mean) * np.sqrt(rows / count)
        if not np.isfinite(std).all():
            detail = "The matrix has numbers that are too large to learn from. Rescale them."
            raise InputError("invalid_value", detail)
        kept = std > 1e-12 * np.abs(mean) + 1e-150
        places = places[kept]
        names = [schema.feature_names[place] for place in places.tolist()] if schema.named else []
        return [
            cls(places=places, columns=names, mean=mean[kept], std=std[kept], typical=typical[kept])
        ]

    @property
    def owners(self) -> list[tuple[str, ...]]:
        """None: an explanation lists each row's own entries."""
        return []

    def names(self, terms: Indices | Codes) -> list[str]:
        if self.columns:
            return [self.columns[term] for term in terms.tolist()]
        return [f"c{place + 1}" for place in self.places[terms].tolist()]

    def encode(self, inputs: Inputs) -> Entries:
        entries = inputs.features.sparse
        assert entries is not None
        terms = self._terms_at(entries.indices)
        entries = Entries(entries.indptr, terms, entries.values).select(terms >= 0)
        if (missing := np.isnan(entries.values)).any():
            entries.values = np.where(missing, self.mean[entries.indices], entries.values)
        return entries

    def _terms_at(self, places: Codes) -> Codes:
        """-1 for a column that has no term."""
        last = int(self.places[-1]) if self.width else -1
        if last < _LARGEST_TABLE:
            return self._term_table[np.minimum(places, last + 1)]
        terms = np.minimum(self.places.searchsorted(places), self.width - 1).astype(np.int32)
        return np.where(self.places[terms] == places, terms, np.int32(-1))

    @cached_property
    def _term_table(self) -> Codes:
        table = np.full(self.places.max(initial=-1) + 2, -1, np.int32)
        table[self.places] = np.arange(self.width)
        return table

    def describe(self) -> list[reports.Term]:
        named = zip(self.names(np.arange(self.width)), self.std.tolist(), strict=True)
        return [reports.Term(name=name, column=name, kind="number", std=std) for name, std in named]

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        alike = self.places.shape == self.std.shape == self.typical.shape == self.mean.shape
        rising = alike and (np.diff(self.places, prepend=-1, append=schema.sparse_width) > 0).all()
        return bool(rising and schema.sparse_width and len(self.columns) in (0, self.width))

    @property
    def magnitude(self) -> Floats:
        return self.typical

    @property
    def centre(self) -> Floats:
        return self.mean

    @property
    def spread(self) -> Floats:
        """A column that most rows have keeps its own, however far from 0 it lies."""
        floor = np.sqrt(_LEAST_DENSITY) * self.typical
        return np.where(np.abs(self.mean) > self.std, self.std, np.maximum(self.std, floor))

    @property
    def squares(self) -> Floats:
        return np.square(self.std / self.spread)

    @property
    def rarity(self) -> Floats:
        return 1 / self.std**2


def _distinct(indices: Codes, width: int) -> tuple[Indices, Codes]:
    """The columns, less the empty ones if they outnumber the entries, and each entry's place."""
    if width <= len(indices):
        return np.arange(width), indices
    places, codes = np.unique(indices, return_inverse=True)
    return places.astype(np.intp), codes.astype(np.int32)
