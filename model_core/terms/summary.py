"""What one pass over the training rows learns about each column. Summaries of parts add up."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Categories, Examples, class_counts
from model_core.columns.moments import Moments, moments_of
from model_core.columns.weights import class_masses

_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 2**17


def _count(column: Categories, weights: Floats | None) -> Counter[str | None]:
    counts = np.bincount(column.codes + 1, weights, len(column.values) + 1)
    seen: Counter[str | None] = Counter()
    for code in np.flatnonzero(counts).tolist():
        seen[column.values[code - 1] if code else None] += counts[code].item()
    return seen


def _sampled(rows: int, columns: int, share: float = 1) -> Indices:
    """Rows for that share of a sample."""
    size = np.clip(_SAMPLE_CELLS // max(columns, 1), 50, _SAMPLE_ROWS)
    size = min(round(size * share), rows)
    random = np.random.default_rng(round(share * 2**32))  # Each merge drops other places.
    return random.choice(rows, size, replace=False, shuffle=False)


def _sampled_by_weight(weights: Floats, columns: int) -> Indices:
    """As if each row were repeated as often as it weighs."""
    reach = np.cumsum(weights)
    mass = float(reach[-1]) if len(reach) else 0.0
    units = min(round(mass), 2**40)
    return reach.searchsorted((_sampled(units, columns) + 0.5) * (mass / max(units, 1)))


@dataclass(slots=True)
class Summary:
    """Each row counts for its weight, except in `classes`."""

    classes: Indices
    """The rows of each class."""
    masses: Floats
    """The weight of each class's rows."""
    numbers: Moments
    categories: list[Counter[str | None]]
    """The rows of each category, by column; None is missing."""
    sample: Floats
    """The numeric columns of a few rows."""

    @classmethod
    def of(cls, examples: Examples) -> "Summary":
        features, weights, counts = examples.features, examples.weights, class_counts(examples)
        columns = features.numbers.shape[1]
        if weights is None:
            numbers = features.moments or moments_of(features.numbers, features.picked)
            masses, sampled = counts.astype(np.float64), _sampled(len(features), columns)
        else:
            numbers = moments_of(features.numbers, features.picked, weights)
            masses, sampled = class_masses(examples), _sampled_by_weight(weights, columns)
        categories = [_count(column, weights) for column in features.categories]
        return cls(counts, masses, numbers, categories, features.numbers_at(sampled))

    @property
    def mass(self) -> float:
        return float(self.masses.sum())

    @property
    def rows(self) -> int:
        return int(self.classes.sum())

    def __add__(self, other: "Summary") -> "Summary":
        categories = [a + b for a, b in zip(self.categories, other.categories, strict=True)]
        mass, columns = (self.mass + other.mass) or 1, len(self.numbers.mean)
        sample = np.vstack(
            [
                part.sample[_sampled(len(part.sample), columns, part.mass / mass)]
                for part in (self, other)
            ]
        )
        classes, numbers = self.classes + other.classes, self.numbers + other.numbers
        return Summary(classes, self.masses + other.masses, numbers, categories, sample)
