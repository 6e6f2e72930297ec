"""What one pass over the training rows learns about each column. Summaries of parts add up."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from model_core.examples import Categories, Examples, Features, Floats, Indices
from model_core.matrix import chunk_slices
from model_core.parts import add_up
from model_core.threads import in_parallel

_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 2**17


@dataclass(slots=True)
class Moments:
    """Of each numeric column's values that are not missing."""

    count: Floats
    mean: Floats
    squares: Floats
    """The sum of squared distances from the mean."""

    @property
    def std(self) -> Floats:
        return np.sqrt(self.squares / np.maximum(self.count, 1))

    def covers(self, rows: int) -> bool:
        """Whether they show that every cell of that many rows is a finite number."""
        return bool((self.count == rows).all() and np.isfinite(self.squares).all())

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        share = other.count / np.maximum(count, 1)
        with np.errstate(all="ignore"):
            gap = other.mean - self.mean
            squares = self.squares + other.squares + gap * (gap * self.count * share)
            return Moments(count, self.mean + gap * share, squares)


def moments_of(features: Features) -> Moments:
    def of_chunk(rows: slice) -> Moments:
        chunk = features.numbers_at(rows)
        count = np.full(chunk.shape[1], float(len(chunk)))
        if not len(chunk):
            return Moments(count, count, count)
        with np.errstate(all="ignore"):
            mean, squares = _about_zero(chunk, count)
            # That is enough unless a value is missing, or a column lies so far from zero that
            # the difference of sums loses its digits.
            if (squares >= 1e-4 * count * mean**2).all() and np.isfinite(squares).all():
                return Moments(count, mean, squares)
            missing = np.isnan(chunk)
            count -= missing.sum(axis=0)
            origin = np.nan_to_num(chunk[missing.argmin(axis=0), np.arange(chunk.shape[1])])
            mean, squares = _about_zero(np.where(missing, 0, chunk - origin), count)
            return Moments(count, origin + mean, np.maximum(squares, 0))

    return add_up(in_parallel(of_chunk, chunk_slices(len(features), features.numbers.shape[1])))


def _about_zero(chunk: Floats, count: Floats) -> tuple[Floats, Floats]:
    mean = np.ones(len(chunk)) @ chunk / np.maximum(count, 1)
    return mean, np.einsum("ij,ij->j", chunk, chunk) - count * mean**2


def _count(column: Categories) -> Counter[str | None]:
    counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)
    seen: Counter[str | None] = Counter()
    for code in np.flatnonzero(counts).tolist():
        seen[column.values[code - 1] if code else None] += int(counts[code])
    return seen


def class_counts(examples: Examples) -> Indices:
    return np.bincount(examples.labels, minlength=len(examples.classes))


def _sampled(rows: int, columns: int, share: float = 1) -> Indices:
    """Rows for that share of a sample."""
    size = np.clip(_SAMPLE_CELLS // max(columns, 1), 50, _SAMPLE_ROWS)
    size = min(round(size * share), rows)
    random = np.random.default_rng(round(share * 2**32))  # Each merge drops other places.
    return random.choice(rows, size, replace=False, shuffle=False)


@dataclass(slots=True)
class Summary:
    classes: Indices
    """The rows of each class."""
    numbers: Moments
    categories: list[Counter[str | None]]
    """The rows of each category, by column; None is missing."""
    sample: Floats
    """The numeric columns of a few rows."""

    @classmethod
    def of(cls, examples: Examples) -> "Summary":
        features = examples.features
        numbers = features.moments or moments_of(features)
        sample = features.numbers_at(_sampled(len(features), len(numbers.mean)))
        return cls(class_counts(examples), numbers, list(map(_count, features.categories)), sample)

    @property
    def rows(self) -> int:
        return int(self.classes.sum())

    def __add__(self, other: "Summary") -> "Summary":
        categories = [a + b for a, b in zip(self.categories, other.categories, strict=True)]
        rows, columns = max(self.rows + other.rows, 1), len(self.numbers.mean)
        sample = np.vstack(
            [
                part.sample[_sampled(len(part.sample), columns, part.rows / rows)]
                for part in (self, other)
            ]
        )
        classes, numbers = self.classes + other.classes, self.numbers + other.numbers
        return Summary(classes, numbers, categories, sample)
