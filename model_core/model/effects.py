"""A layer summed up by column: importance, effect curves, and the strongest pairs."""

import numpy as np

from model_core.arrays import Indices
from model_core.model.effects_report import ColumnEffect, Effects, PairEffect
from model_core.model.layer import Layer
from model_core.model.words import telling_words
from model_core.terms.interactions import pair_squares
from model_core.terms.kinds.categories import Category
from model_core.terms.matrix import Block

_MOST_CURVES, _MOST_POINTS, _MOST_CLASSES, _MOST_PAIRS = 200, 12, 6, 10
# A point of fewer rows would be noise, and would give those rows away.
_FEWEST_ROWS = 5
_PAIRED_ROWS = 150


def measure_effects(layer: Layer, sample: Block) -> Effects:
    """Over rows that stand for the training rows."""
    encoding, weights, masses = layer.encoding, layer.folded.weights, sample.row_weights()
    classes, own = [layer.positive or 0], layer.units_of(sample.labels)
    if layer.positive is None:
        commonest = np.argsort(-np.bincount(sample.labels, masses, layer.classes), kind="stable")
        classes = sorted(commonest[:_MOST_CLASSES].tolist())
    if not encoding.columns:  # Of a sparse matrix.
        return Effects(columns=[], curve_classes=classes, pairs=[])
    units = [own] if layer.positive is not None else [np.full_like(own, c) for c in classes]
    shares = np.array([encoding.column_shares(sample.matrix, weights, each) for each in units])
    if len(classes) == len(weights):
        squares = np.square(shares).mean(axis=0)
    else:  # Of many classes, each row counts with its own.
        squares = np.square(encoding.column_shares(sample.matrix, weights, own))
    importance = np.sqrt(masses @ squares / masses.sum())

    columns, axes, words = [], _Axes(layer, sample), telling_words(layer)
    for rank, place in enumerate(np.argsort(-importance, kind="stable").tolist()):
        name = encoding.columns[place]
        values, members = axes.points(name) if rank < _MOST_CURVES else ([], [])
        means = [shares[:, rows, place] @ masses[rows] / masses[rows].sum() for rows in members]
        if len(values) > 2 and (ends := axes.only_values(name)):
            # Synthetic rows lie between a flag's two values, where a linear share is a line.
            slopes, intercepts = np.polyfit(np.array(values, float) - ends[0], means, 1)
            values, means = ends, [intercepts, intercepts + slopes]
        curves = np.transpose(means).tolist()
        columns.append(
            ColumnEffect(
                column=name,
                importance=importance[place],
                values=values,
                curves=curves,
                usual=axes.usual(name),
                words=words.get(name),
            )
        )
    few = slice(None, None, len(sample) // _PAIRED_ROWS + 1)
    pairs = _strongest_pairs(layer, sample.take(few), own[few])
    return Effects(columns=columns, curve_classes=classes, pairs=pairs)


class _Axes:
    def __init__(self, layer: Layer, sample: Block) -> None:
        encoding = layer.encoding
        self._inputs, self._masses = encoding.inputs_of(sample.matrix), sample.row_weights()
        self._numbers = encoding.numbers
        self._places = {column: place for place, column in enumerate(self._numbers.columns)}
        self._categories = {term.column: term for term, _ in encoding.of_kind(Category)}

    def points(self, column: str) -> tuple[list[float] | list[str], list[Indices]]:
        """The values along a column's curve, and the rows behind each."""
        if category := self._categories.get(column):
            terms = self._inputs.choices[:, category.place]
            found = [np.flatnonzero(terms == term) for term in range(_MOST_POINTS)]
            named = zip(category.values, found, strict=False)
            kept = {value: rows for value, rows in named if len(rows) >= _FEWEST_ROWS}
            return list(kept), list(kept.values())
        if (place := self._places.get(column)) is None:
            return [], []
        numbers, ranges = self._inputs.numbers[:, place], self._numbers.ranges
        known = numbers != self._numbers.mean[place]  # The mean stands in for a missing value.
        if ranges:
            known &= (ranges.low[place] <= numbers) & (numbers <= ranges.high[place])
        rising = np.flatnonzero(known)[numbers[known].argsort()]
        count = max(min(len(rising) // (2 * _FEWEST_ROWS), _MOST_POINTS), 1)
        # Equal values stay together.
        edges = numbers[rising[np.arange(1, count) * len(rising) // count]]
        starts, ends = (numbers[rising].searchsorted(edges, side) for side in ("left", "right"))
        # Cut below a common largest value, since no row lies above it.
        runs = np.split(rising, np.unique(np.where(ends < len(rising), ends, starts)))
        runs = [rows for rows in runs if len(rows) >= _FEWEST_ROWS]
        return [float(np.average(numbers[r], weights=self._masses[r])) for r in runs], runs

    def only_values(self, column: str) -> list[float]:
        """Of a column that is one of two neighbouring whole numbers, such as a boolean."""
        place, ranges = self._places.get(column), self._numbers.ranges
        if place is None or not ranges or place not in ranges.whole_columns:
            return []
        low, high = float(ranges.low[place]), float(ranges.high[place])
        return [low, high] if high - low == 1 else []

    def usual(self, column: str) -> float | str | None:
        if category := self._categories.get(column):
            commonest = int(category.mean.argmax())
            return category.values[commonest] if commonest < len(category.values) else None
        if (place := self._places.get(column)) is None:
            return None
        numbers = self._numbers
        digits = 2 - int(np.floor(np.log10(numbers.std[place] or 1)))
        if numbers.ranges and place in numbers.ranges.whole_columns:
            digits = min(digits, 0)
        return round(float(numbers.mean[place]), digits) + 0.0


def _strongest_pairs(layer: Layer, rows: Block, units: Indices) -> list[PairEffect]:
    encoding, crosses = layer.encoding, layer.encoding.crosses
    if crosses is None:
        return []
    weights, inputs = layer.folded.weights, encoding.inputs_of(rows.matrix)
    squares = pair_squares(
        crosses, weights[:, encoding.cross_span], inputs, units, rows.row_weights()
    )
    return [
        PairEffect(columns=list(pair), strength=square**0.5)
        for pair, square in squares.most_common(_MOST_PAIRS)
    ]
