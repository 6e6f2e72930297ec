"""What drift is judged from: sums over rows, which add up over batches, workers and days."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from model_core.arrays import Floats, Indices, chunk_slices
from model_core.columns.examples import Features
from model_core.model.contents import Contents
from model_core.model.distributions import binned, category_terms, count_probabilities, row_cost
from model_core.model.scoring import check_scores
from model_core.parts import add_up

_MOST_UNITS = 10
_SHARE_CELLS, _FEWEST_SHARED = 2**22, 100


@dataclass(frozen=True)
class DriftCounts:
    """Each row counts by its weight: one over its chance of being in the sample."""

    sizes: Floats
    """The rows, the sum of their weights, and the sum of the weights' squares."""
    expected: Floats
    """The `Counts` that the probabilities imply: hits, truths and calls × classes."""
    scores: Floats
    columns: Floats
    """Columns × bins. With no training summary there are no columns."""
    unseen: Floats
    shares: Floats
    """`watched_classes` × columns: the summed shares of the score."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(self._arrays, other._arrays, strict=True)))

    @property
    def _arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def flatten(self) -> Floats:
        return np.concatenate([array.ravel() for array in self._arrays])

    @classmethod
    def unflatten(cls, contents: Contents, flat: Floats) -> Self:
        classes, summary = contents.layer.classes, contents.distributions
        columns, bins = summary.counts.shape if summary else (0, 0)
        lengths = np.cumsum([3, 3 * classes, bins, columns * bins, columns])
        sizes, expected, scores, counts, unseen, shares = np.split(flat, lengths)
        shares = shares.reshape(len(watched_classes(contents)), columns)
        counts = counts.reshape(columns, bins)
        return cls(sizes, expected.reshape(3, classes), scores, counts, unseen, shares)


def watched_classes(contents: Contents) -> Indices:
    """The classes whose scores are followed: the positive one, or else the commonest."""
    if contents.layer.positive is not None:
        return np.array([contents.layer.positive])
    return np.argsort(-contents.profile.counts, kind="stable")[:_MOST_UNITS]


@np.errstate(all="ignore")
def count_drift(
    contents: Contents, features: Features, weights: Floats | None = None, effort: float = 1
) -> DriftCounts:
    """`effort` scales the sample on which the columns' shares are taken."""
    layer, summary = contents.layer, contents.distributions
    weights = np.ones(len(features)) if weights is None else weights
    sizes = np.array([len(weights), weights.sum(), weights @ weights])
    chunks = chunk_slices(len(features), row_cost(layer.encoding) + 4 * layer.classes)
    sums = add_up(_score_sums(contents, features, weights, rows) for rows in chunks)
    expected, scores = sums[: 3 * layer.classes].reshape(3, -1), sums[3 * layer.classes :]
    if summary is None:
        nothing, shares = np.empty(0), np.empty((len(watched_classes(contents)), 0))
        return DriftCounts(sizes, expected, nothing, np.empty((0, 0)), nothing, shares)
    columns = summary.binning.count(layer.encoding, features, weights)
    shares = _mean_shares(contents, features, weights, effort) * weights.sum()
    unseen = _unseen(contents, features, weights)
    return DriftCounts(sizes, expected, scores, columns, unseen, shares)


def _score_sums(contents: Contents, features: Features, weights: Floats, rows: slice) -> Floats:
    layer, weights = contents.layer, weights[rows]
    scores = layer.scores(layer.encoding.encode(features.take(rows)))
    check_scores(scores, rows.start)
    probabilities, chosen = layer.probabilities(scores), layer.choose(scores)
    right = probabilities[chosen, np.arange(len(chosen))] * weights
    hits, calls = (np.bincount(chosen, each, layer.classes) for each in (right, weights))
    histogram = count_probabilities(layer, probabilities, weights)
    return np.concatenate([hits, probabilities @ weights, calls, histogram])


def _unseen(contents: Contents, features: Features, weights: Floats) -> Floats:
    encoding, unseen = contents.layer.encoding, np.zeros(len(binned(contents.columns)))
    width = features.numbers.shape[1]
    if ranges := encoding.numbers.ranges:
        for rows in chunk_slices(len(features), width):
            numbers = features.numbers[rows]
            unseen[:width] += weights[rows] @ ((numbers < ranges.low) | (numbers > ranges.high))
    for term, column in zip(category_terms(encoding), features.categories, strict=True):
        is_new = np.append(term.are_new(column.values), False)
        unseen[width + len(features.texts) + term.place] = weights @ is_new[column.codes]
    return unseen


def _mean_shares(contents: Contents, features: Features, weights: Floats, effort: float) -> Floats:
    layer, encoding = contents.layer, contents.layer.encoding
    units = watched_classes(contents) if layer.positive is None else np.zeros(1, np.intp)
    cost = row_cost(encoding) + (encoding.crosses.tested.size if encoding.crosses else 0)
    size = max(int(effort * _SHARE_CELLS / (cost * len(units))), _FEWEST_SHARED)
    if len(features) > size:
        rows = np.sort(np.random.default_rng(len(features)).choice(len(features), size, False))
        features, weights = features.take(rows), weights[rows]
    sums = np.zeros((len(units), len(encoding.columns) + 1))
    for part in chunk_slices(len(features), 4 * cost) if encoding.columns else ():
        matrix = encoding.encode(features.take(part))
        for total, unit in zip(sums, units, strict=True):
            shares = encoding.column_shares(
                matrix, layer.folded.weights, np.full(len(matrix), unit)
            )
            total[:-1] += weights[part] @ shares
    # A column that has no term reads the zero at the end.
    places = {name: place for place, name in enumerate(encoding.columns)}
    means: Floats = sums[:, [places.get(name, -1) for name in binned(contents.columns)]]
    return np.asarray(means / weights.sum())
