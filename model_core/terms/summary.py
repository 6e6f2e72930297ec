"""What one pass over the training rows learns about each column. Summaries of parts add up."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Categories, Examples, class_counts
from model_core.columns.moments import Moments, moments_of

_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 2**17


def _count(column: Categories) -> Counter[str | None]:
    counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)
    seen: Counter[str | None] = Counter()
    for code in np.flatnonzero(counts).tolist():
        seen[column.values[code - 1] if code else None] += int(counts[code])
    return seen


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
        numbers = features.moments or moments_of(features.numbers, features.picked)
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
