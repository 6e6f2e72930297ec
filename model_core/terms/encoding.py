"""Columns → terms: imputing, marks for missing values, segments, categories and scaling."""

from collections import Counter
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np
from pydantic import model_validator

from model_core.arrays import CHUNK_CELLS, Floats, Indices, chunk_slices
from model_core.columns.examples import Examples, Features
from model_core.columns.moments import moments_of
from model_core.columns.schema import Schema
from model_core.errors import InputError
from model_core.saved_fields import Array, Saved, require
from model_core.terms.matrix import Block, Matrix
from model_core.terms.summary import Summary
from model_core.terms.vocabulary import Vocabulary
from model_core.threads import in_parallel

Segment = tuple[int, float, float]
"""A numeric column, and the range that it is clipped to."""


class Encoding(Saved):
    """The terms are the numeric columns, then `gaps`, `segments`, and `vocabularies`."""

    columns: int
    gaps: list[int]
    """The numeric columns that had missing values; each has a term that marks them."""
    segments: list[Segment]
    vocabularies: list[Vocabulary]
    mean: Array
    """Of each term over the training rows, in the caller's units; so is `std`."""
    std: Array

    @model_validator(mode="after")
    def _agree(self) -> Self:
        used = self.gaps + [column for column, _, _ in self.segments]
        require(self.columns >= 0 and all(0 <= c < self.columns for c in used), "no such column")
        require(self.mean.shape == self.std.shape == (self.width,), "the terms do not add up")
        return self

    @classmethod
    def fit(cls, schema: Schema, summary: Summary) -> "Encoding":
        numbers = summary.numbers
        std = np.sqrt(numbers.squares / summary.rows)
        if not np.isfinite(std).all():
            name = schema.numeric[int(np.isfinite(std).argmin())]
            detail = f"The numbers in column `{name}` are too large to learn from. Rescale them."
            raise InputError("invalid_value", detail)
        gaps = np.flatnonzero(numbers.count < summary.rows)
        fitted = [Vocabulary.fit(rows, schema.case_sensitive) for rows in summary.categories]
        marked = [*(summary.rows - numbers.count[gaps]), *(n for _, rows in fitted for n in rows)]
        rates = np.array(marked, np.float64) / summary.rows
        return cls(
            columns=len(std),
            gaps=gaps.tolist(),
            segments=[],
            vocabularies=[vocabulary for vocabulary, _ in fitted],
            mean=np.concatenate([numbers.mean, rates]),
            std=np.concatenate([std, np.sqrt(rates * (1 - rates))]),
        )

    def with_segments(self, segments: list[Segment], features: Features) -> "Encoding":
        """With these segments after its own, scaled to these training rows."""
        if not segments:
            return self
        values = self._impute(features.numbers_at(), features.complete)
        moments = moments_of(_clip(values, np.array(segments)))
        lows = np.array([low for _, low, _ in segments])
        return Encoding(
            columns=self.columns,
            gaps=self.gaps,
            segments=self.segments + segments,
            vocabularies=self.vocabularies,
            mean=np.insert(self.mean, self.dense, moments.mean + lows),
            std=np.insert(self.std, self.dense, moments.std),
        )

    @cached_property
    def dense(self) -> int:
        """The number of terms that are not categories."""
        return self.columns + len(self.gaps) + len(self.segments)

    @cached_property
    def starts(self) -> list[int]:
        """Each vocabulary's first term, then the number of terms."""
        return list(accumulate((v.width for v in self.vocabularies), initial=self.dense))

    @cached_property
    def width(self) -> int:
        return self.starts[-1]

    @cached_property
    def cells(self) -> int:
        """What an encoded row holds: a categorical column is one cell, however many its terms."""
        return self.dense + len(self.vocabularies)

    @cached_property
    def origin(self) -> Floats:
        """What is taken from each term before it meets its weight.

        Scaling is folded into the weights, which would lose the digits of a column that lies far
        from zero, such as a timestamp. Only those are shifted, so that others need no copy.
        """
        origin, count = np.zeros(self.width), self.columns
        far = np.abs(self.mean[:count]) > 1e3 * self.std[:count]
        origin[:count] = np.where(far, self.mean[:count], 0)
        origin[count + len(self.gaps) : self.dense] = [low for _, low, _ in self.segments]
        return origin

    @cached_property
    def _shifts(self) -> bool:
        return bool(self.origin[: self.columns].any())

    @cached_property
    def _gaps(self) -> Indices:
        return np.array(self.gaps, np.intp)

    @cached_property
    def _segments(self) -> Floats:
        return np.array(self.segments).reshape(-1, 3)

    @cached_property
    def term_columns(self) -> Indices:
        """The numeric column behind each term that is not a category."""
        return np.array([*range(self.columns), *self.gaps, *(c for c, _, _ in self.segments)])

    @property
    def clipped_copies(self) -> dict[int, int]:
        """Term → column, for wild values. Only they give a column a lone segment."""
        counts = Counter(column for column, _, _ in self.segments)
        placed = enumerate(self.segments, self.dense - len(self.segments))
        return {term: column for term, (column, _, _) in placed if counts[column] == 1}

    @property
    def usual_std(self) -> Floats:
        """Of each numeric column, less its wild values."""
        std, copies = self.std[: self.columns].copy(), self.clipped_copies
        std[list(copies.values())] = self.std[list(copies)]
        return std

    def _impute(self, numbers: Floats, complete: bool) -> Floats:
        return (
            numbers if complete else np.where(np.isnan(numbers), self.mean[: self.columns], numbers)
        )

    def _numeric_terms(self, raw: Floats, complete: bool) -> Floats:
        values = numbers = self._impute(raw, complete)
        if self._shifts:
            numbers = values - self.origin[: self.columns]
        if self.dense == self.columns:
            return numbers
        terms = [numbers, np.isnan(raw[:, self._gaps])]
        terms += [_clip(values, self._segments)] if self.segments else []
        return np.concatenate(terms, axis=1)

    def encode(self, features: Features) -> Matrix:
        complete, picked = features.complete, features.picked is not None
        as_they_are = complete and not picked and not self._shifts and self.dense == self.columns
        if as_they_are or features.numbers.size < CHUNK_CELLS:
            numbers = self._numeric_terms(
                features.numbers_at() if picked else features.numbers, complete
            )
        else:
            # A chunk at a time, so that the steps between take no memory.
            numbers = np.empty((len(features), self.dense))

            def fill(rows: slice) -> None:
                numbers[rows] = self._numeric_terms(features.numbers_at(rows), complete)

            in_parallel(fill, chunk_slices(len(features), 4 * self.dense))
        term_indices = np.empty((len(numbers), len(self.vocabularies)), np.int32)
        for place, column in enumerate(features.categories):
            vocabulary, start = self.vocabularies[place], self.starts[place]
            known = [start + vocabulary.term(value) for value in column.values]
            # A code of -1 reads the last entry.
            known.append(start + vocabulary.width - 1)
            term_indices[:, place] = np.array(known, np.int32).take(column.codes)
        return Matrix(numbers, term_indices, self.width)

    def redo_segments(self, numbers: Floats) -> None:
        """Bring encoded rows' segments in line with their numeric columns, which have changed."""
        values = numbers[:, : self.columns] + self.origin[: self.columns]
        numbers[:, self.dense - len(self.segments) :] = _clip(values, self._segments)

    def block(self, examples: Examples) -> Block:
        return Block(self.encode(examples.features), **examples.carried())

    @cached_property
    def others(self) -> Indices:
        """Each vocabulary's term for any other value."""
        return np.array(
            [s + len(v.values) for s, v in zip(self.starts, self.vocabularies, strict=False)]
        )


def _clip(values: Floats, segments: Floats) -> Floats:
    """How far each value has come through each segment."""
    columns, lows, highs = segments.T
    clipped: Floats = values.take(columns.astype(np.intp), axis=1)
    np.clip(clipped, lows, highs, out=clipped)
    clipped -= lows
    return clipped
