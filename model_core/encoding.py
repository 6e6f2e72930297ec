"""Columns → terms: imputing, marks for missing values, segments, categories and scaling."""

from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np
from pydantic import model_validator

from model_core.arrays import Array, Saved, require
from model_core.errors import InputError, Notice
from model_core.examples import Examples, Features, Floats, Indices
from model_core.matrix import CHUNK_CELLS, Block, Matrix, chunk_slices
from model_core.reports import Term
from model_core.schema import Schema
from model_core.summary import Summary, moments_of
from model_core.threads import in_parallel
from model_core.vocabulary import Vocabulary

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
        marked = [summary.rows - numbers.count[gaps], *(rows for _, rows in fitted)]
        rates = np.concatenate(marked) / summary.rows
        return cls(
            columns=len(std),
            gaps=gaps.tolist(),
            segments=[],
            vocabularies=[vocabulary for vocabulary, _ in fitted],
            mean=np.concatenate([numbers.mean, rates]),
            std=np.concatenate([std, np.sqrt(rates * (1 - rates))]),
        )

    def with_segments(self, segments: list[Segment], features: Features) -> "Encoding":
        """Add segments to an encoding that has none, scaled to these training rows."""
        if not segments:
            return self
        moments = moments_of(
            _clip(self._impute(features.numbers, features.complete), np.array(segments))
        )
        lows = np.array([low for _, low, _ in segments])
        return Encoding(
            columns=self.columns,
            gaps=self.gaps,
            segments=segments,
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
        raw, complete = features.numbers, features.complete
        if raw.size < CHUNK_CELLS or (complete and not self._shifts and self.dense == self.columns):
            numbers = self._numeric_terms(raw, complete)
        else:
            # A chunk at a time, so that the steps between take no memory.
            numbers = np.empty((len(raw), self.dense))

            def fill(rows: slice) -> None:
                numbers[rows] = self._numeric_terms(raw[rows], complete)

            in_parallel(fill, chunk_slices(len(raw), 4 * self.dense))
        slots = np.empty((len(numbers), len(self.vocabularies)), np.int32)
        for place, column in enumerate(features.categories):
            vocabulary, start = self.vocabularies[place], self.starts[place]
            known = [start + vocabulary.term(value) for value in column.values]
            # A code of -1 reads the last entry.
            known.append(start + vocabulary.width - 1)
            slots[:, place] = np.array(known, np.int32).take(column.codes)
        return Matrix(numbers, slots, self.width)

    def redo_segments(self, numbers: Floats) -> None:
        """Bring encoded rows' segments in line with their numeric columns, which have changed."""
        values = numbers[:, : self.columns] + self.origin[: self.columns]
        numbers[:, self.dense - len(self.segments) :] = _clip(values, self._segments)

    def block(self, examples: Examples) -> Block:
        matrix = self.encode(examples.features)
        return Block(matrix, examples.labels, None, examples.groups, examples.order)

    def surprises(self, schema: Schema, features: Features, matrix: Matrix) -> list[Notice]:
        """Warnings about categories and missing values that training never saw."""
        gaps, new = [], []
        if not features.complete:
            missing = np.isnan(features.numbers).any(axis=0)
            missing[self.gaps] = False
            gaps = [f"`{schema.numeric[column]}`" for column in np.flatnonzero(missing)]
        for place in np.flatnonzero((matrix.slots == self._others).any(axis=0)).tolist():
            vocabulary, column = self.vocabularies[place], features.categories[place]
            name, codes = f"`{schema.categorical[place]}`", np.unique(column.codes).tolist()
            if codes[0] < 0 and not vocabulary.saw_missing:
                gaps.append(name)
            values = (column.values[code] for code in codes if code >= 0)
            if unseen := [repr(value[:40]) for value in values if vocabulary.is_new(value)]:
                new.append(f"{name} ({some(unseen, 3)})")
        notices = []
        if gaps:
            message = f"Training saw no missing value in {some(gaps)}; they were imputed."
            notices.append(Notice(code="unseen_missing", message=message))
        if new:
            message = f"Categories that training never saw were scored as rare ones: {some(new)}."
            notices.append(Notice(code="unseen_category", message=message))
        return notices

    @cached_property
    def _others(self) -> Indices:
        return np.array(self.starts[:-1]) + [len(v.values) for v in self.vocabularies]

    def terms(self, schema: Schema) -> list[Term]:
        numeric = schema.numeric
        fields: list[dict[str, object]] = [
            *({"name": name, "column": name, "kind": "number"} for name in numeric),
            *(_missing_term(numeric[column]) for column in self.gaps),
        ]
        for column, low, high in self.segments:
            name, span = f"{numeric[column]} from {low:.6g} to {high:.6g}", (low, high)
            fields.append({"name": name, "column": numeric[column], "kind": "segment"})
            fields[-1]["segment"] = span
        for name, vocabulary in zip(schema.categorical, self.vocabularies, strict=True):
            for value in vocabulary.values:
                fields.append({"name": f"{name} = {value}", "column": name, "kind": "category"})
                fields[-1]["category"] = value
            fields.append({"name": f"{name} is another", "column": name, "kind": "other"})
            fields += [_missing_term(name)] * vocabulary.saw_missing
        spreads = zip(fields, self.std.tolist(), strict=True)
        return [Term.model_validate({**field, "std": std}) for field, std in spreads]


def _missing_term(name: str) -> dict[str, object]:
    return {"name": f"{name} is missing", "column": name, "kind": "missing"}


def _clip(values: Floats, segments: Floats) -> Floats:
    """How far each value has come through each segment."""
    columns, lows, highs = segments.T
    clipped = values.take(columns.astype(np.intp), axis=1)
    np.clip(clipped, lows, highs, out=clipped)
    clipped -= lows
    return clipped


def some(items: list[str], most: int = 8) -> str:
    """A list for a message, cut short."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")
