"""Histograms of the training rows and their scores, against which drift is measured."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from model_core.arrays import Floats, Indices, chunk_slices
from model_core.columns.examples import Features
from model_core.columns.schema import Schema
from model_core.model.layer import Layer
from model_core.saved_fields import Array, IndexArray, Saved, require
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.categories import Category
from model_core.terms.term import SparseTerm

EDGES = 11
MOST_CATEGORIES = 20
MISSING = MOST_CATEGORIES + 1
BINS = MISSING + 1
"""Every histogram has this many, of which the last is for missing values and some stay empty."""
PROBABILITY_EDGES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99])
_SPARSE_CELLS = 200


class Binning(Saved):
    """The bins of each column: the numbers, texts, categories and dates, in that order.

    Text is binned by its length. A date is only present or missing, as time always moves on.
    """

    edges: Array
    """Numbers and texts × `EDGES`, rising. A bin includes its upper edge."""
    kept: IndexArray
    """For each `Category`, how many of its first values have a bin. The rest share the next."""

    def fits(self, schema: Schema, encoding: Encoding) -> bool:
        most = [min(len(term.values), MOST_CATEGORIES) for term in category_terms(encoding)]
        return (
            self.edges.shape == (len(schema.numeric) + len(schema.texts), EDGES)
            and self.kept.shape == (len(most),) == (len(schema.categorical),)
            and bool(((self.kept >= 0) & (self.kept <= most)).all())
        )

    def count(self, encoding: Encoding, features: Features, weights: Floats) -> Floats:
        """Columns × `BINS`: the summed weights of the rows in each."""
        counts: list[NDArray[Any]] = [_count_numbers(measurements(features), self.edges, weights)]
        placed = zip(category_terms(encoding), features.categories, self.kept, strict=True)
        for term, column, kept in placed:
            places = np.array(term.places_of(column.values), np.intp)
            bins = np.append(np.minimum(places, kept), MISSING)
            counts.append(np.bincount(bins[column.codes], weights, BINS)[None])
        for seconds in features.dates:
            counts.append(np.bincount(np.isnan(seconds) * MISSING, weights, BINS)[None])
        return np.vstack(counts)

    def bin_names(self, encoding: Encoding, dates: int) -> list[list[str]]:
        """For each column, those of its first bins."""
        placed = zip(category_terms(encoding), self.kept.tolist(), strict=True)
        categories = [[*term.values[:kept], "(other)"] for term, kept in placed]
        return [*map(range_names, self.edges), *categories, *[["(present)"]] * dates]


class Distributions(Saved):
    """Counts of a sample of the training rows. It holds no cell."""

    binning: Binning
    counts: Array
    """Columns × `BINS`."""
    fitted_scores: Array
    """The bins of the training rows' probabilities, which flatter the model."""
    held_out_scores: Array | None
    """The same on the test rows, from the model that was fitted without them."""
    rows: float = Field(gt=0)
    """The effective size of the sample."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(self.counts.shape[1:] == (BINS,), "a histogram has other bins")
        for counts in (*self.counts[:1], self.fitted_scores, self.held_out_scores):
            require(counts is None or (counts.shape == (BINS,) and counts.sum() > 0), "no counts")
        return self

    def fits(self, schema: Schema, encoding: Encoding) -> bool:
        return self.binning.fits(schema, encoding) and len(self.counts) == len(binned(schema))


def binned(schema: Schema) -> list[str]:
    """The columns that have a histogram, in order."""
    return [*schema.numeric, *schema.texts, *schema.categorical, *schema.dates]


def measurements(features: Features) -> Floats:
    """The numbers, and beside them each text's length in characters."""
    lengths = [[len(text) or np.nan for text in column.tolist()] for column in features.texts]
    return np.column_stack([features.numbers, *lengths]) if lengths else features.numbers


def row_cost(encoding: Encoding) -> int:
    """About how many cells an encoded row takes, by which samples are sized."""
    return max(
        encoding.cells + _SPARSE_CELLS * sum(isinstance(t, SparseTerm) for t in encoding.terms), 1
    )


def category_terms(encoding: Encoding) -> list[Category]:
    return [term for term, _ in encoding.of_kind(Category)]


def count_probabilities(layer: Layer, probabilities: Floats, weights: Floats) -> Floats:
    """From classes × rows: the histogram of the positive label's, or else of the largest."""
    leading = probabilities.max(0) if layer.positive is None else probabilities[layer.positive]
    bins = PROBABILITY_EDGES.searchsorted(leading)
    return np.asarray(np.bincount(bins, weights, BINS), np.float64)


def range_names(edges: Floats) -> list[str]:
    ends = [f"{edge + 0:.12g}" for edge in edges.tolist()]
    return [f"≤ {ends[0]}", *(f"({low}, {high}]" for low, high in pairwise(ends)), f"> {ends[-1]}"]


def _count_numbers(numbers: Floats, edges: Floats, weights: Floats) -> Floats:
    width = len(edges)
    counts, starts = np.zeros(width * BINS), np.arange(width)[:, None] * BINS
    for rows in chunk_slices(len(numbers), 8 * width):
        columns = np.ascontiguousarray(numbers[rows].T)
        # A comparison for each edge is several times as fast as a binary search.
        bins: NDArray[np.uint8] = np.isnan(columns).view(np.uint8) * np.uint8(MISSING)
        for edge in edges.T:
            bins += (columns > edge[:, None]).view(np.uint8)
        cells: Indices = (bins + starts).ravel()
        counts += np.bincount(cells, np.tile(weights[rows], width), len(counts))
    return counts.reshape(width, BINS)
