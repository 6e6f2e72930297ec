"""Counterfactuals: for each row and column, the nearest value that changes the prediction.

A number is tried at its knots, and the nearest that flips is brought nearer by bisection. Bounds
on the scores spare most rows the search. Every change is then checked by scoring the changed row.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Indices, Mask, chunk_slices
from model_core.columns.examples import Categories, Features
from model_core.model.layer import Layer
from model_core.terms.kinds.categories import Category
from model_core.terms.matrix import Matrix
from model_core.terms.sweep import Sweep, sweeps
from model_core.terms.term import Inputs
from model_core.threads import in_parallel

MOST_FLIPS = 20
"""For one row."""
# Under crosses each value that is tried costs a part of a scoring.
_MOST_CROSSED_POINTS = 48
# In standard deviations, as the change of a flag that is true in half of the rows.
_CATEGORY_DISTANCE = 2.0
_DIGITS = 4
_MOST_HALVINGS = 60


class Changes(NamedTuple):
    """Each is a new value in one column of one row."""

    rows: Indices
    columns: Indices
    """Among the numeric columns, then the categorical ones."""
    values: Floats
    """Of a category, its place in `Category.values`."""
    distances: Floats

    def take(self, places: Indices | Mask | slice) -> "Changes":
        return Changes(*(field[places] for field in self))  # type: ignore[arg-type]


_NONE = Changes(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0))


@dataclass
class _Search:
    """Some rows, and one column."""

    layer: Layer
    threshold: float | None
    sweep: Sweep
    inputs: Inputs
    scores: Floats
    """Rows × units."""
    chosen: Indices

    @cached_property
    def _rest(self) -> tuple[Floats, Floats, Floats]:
        return self.sweep.rest(self.inputs, self.scores)

    def within_reach(self) -> Indices:
        """The rows that would flip with each score at its bound."""
        (_, least, greatest), positive = self._rest, self.layer.positive
        own = [positive] if positive is not None else np.arange(least.shape[1])
        worst = np.where(self.chosen[:, None] == own, least, greatest)
        return np.flatnonzero(self.layer.choose(worst.T, self.threshold) != self.chosen)

    def flipped(self, rows: Indices, values: Floats) -> Mask:
        """Whether each row flips at its value."""
        return self._flipped_by(rows, self.sweep.part(self.inputs, rows, values))

    def at_points(self, rows: Indices, points: Floats) -> Mask:
        """Rows × points: whether the row flips there."""
        tests = int(self.sweep.crossed.own_tests.sum()) if self.sweep.crossed else 0
        runs = chunk_slices(len(rows), 4 * (len(points) * len(self.layer.bias) + tests))
        parts = ((rows[run], self.sweep.along(self.inputs, rows[run], points)) for run in runs)
        return np.concatenate([self._flipped_by(some, part).T for some, part in parts])

    def _flipped_by(self, rows: Indices, part: Floats) -> Mask:
        scores = self._rest[0].take(rows, axis=0) + part
        classes = self.layer.choose(np.moveaxis(scores, -1, 0), self.threshold)
        return np.asarray(classes != self.chosen[rows])

    def change_category(self, rows: Indices) -> Changes:
        """To the commonest that flips."""
        points = self.sweep.knots[: _MOST_CROSSED_POINTS if self.sweep.crossed else None]
        flips = self.at_points(rows, points)
        found = flips.any(axis=1)
        rows, values = rows[found], points[flips.argmax(axis=1)[found]]
        column = self.layer.encoding.numbers.width + self.sweep.place
        return Changes(
            rows, np.full_like(rows, column), values, np.full(len(rows), _CATEGORY_DISTANCE)
        )

    def change_number(self, rows: Indices, whole: bool) -> Changes:
        """A missing value is changed from the mean, which stands in for it."""
        place, points = self.sweep.place, _points(self.sweep, whole)
        flips, starts = self.at_points(rows, points), self.inputs.numbers[rows, place]
        std = self.layer.encoding.numbers.std[place]
        # Each row is searched upwards and downwards, which is upwards on the negated values.
        brackets = []
        for sign in (1, -1):
            ahead, start = sign * points[::sign], sign * starts
            candidates = flips[:, ::sign] & (ahead >= start[:, None])
            some = np.flatnonzero(candidates.any(axis=1))
            first, start = candidates.argmax(axis=1)[some], start[some]
            least = np.ceil(start) - 1 if whole else start
            near = np.maximum(ahead[np.maximum(first - 1, 0)], least)
            brackets.append(
                (rows[some], np.full(len(some), float(sign)), start, near, ahead[first])
            )
        rows, signs, starts, near, far = map(np.concatenate, zip(*brackets, strict=True))
        found = self._bisect(rows, signs, starts, near, far, whole, std)
        order = np.lexsort((found - starts, rows))
        changes = Changes(rows, np.full_like(rows, place), signs * found, (found - starts) / std)
        return changes.take(order[np.unique(rows[order], return_index=True)[1]])

    def _bisect(
        self,
        rows: Indices,
        signs: Floats,
        start: Floats,
        near: Floats,
        far: Floats,
        whole: bool,
        std: float,
    ) -> Floats:
        """The least value above `near` that flips, as `far` does, in few digits."""
        limit = far.copy()
        for _ in range(_MOST_HALVINGS):
            step = np.ones(len(rows)) if whole else _step(far - start, std)
            wide = np.flatnonzero(far - near > step)
            if not len(wide):
                break
            middle = (near[wide] + far[wide]) / 2
            middle = np.floor(middle) if whole else middle
            flipped = self.flipped(rows[wide], signs[wide] * middle)
            far[wide[flipped]], near[wide[~flipped]] = middle[flipped], middle[~flipped]
        if whole:
            return far
        # Powers of ten are exact from 1 up, so the result is the decimal that it is printed as.
        scale = np.rint(1 / np.minimum(step, 1))
        tidy = np.minimum(np.ceil(far * scale) / scale, limit)
        return np.where(self.flipped(rows, signs * tidy), tidy, far)


def _step(changes: Floats, std: float) -> Floats:
    """A unit in the last significant digit of each change."""
    return np.asarray(10 ** (np.floor(np.log10(np.maximum(changes, 1e-4 * std))) - _DIGITS + 1))


def _points(sweep: Sweep, whole: bool) -> Floats:
    """The values to try: each knot, and under crosses the other side of it, where they step."""
    knots = sweep.knots
    if whole:
        points = np.append(np.floor(knots), np.floor(knots[:-1]) + 1)
    else:
        points = np.append(knots, knots[:-1] + np.diff(knots) / 1000 if sweep.crossed else [])
    points = np.unique(points)
    if sweep.crossed and len(points) > _MOST_CROSSED_POINTS:
        return points[np.linspace(0, len(points) - 1, _MOST_CROSSED_POINTS).round().astype(np.intp)]
    return points


def find_flips(
    layer: Layer,
    features: Features,
    matrix: Matrix,
    scores: Floats,
    threshold: float | None,
) -> tuple[Changes, Indices]:
    """The changes by row and then by distance, and the class that each leads to."""
    encoding, chosen = layer.encoding, layer.choose(scores, threshold)
    if not len(matrix):
        return _NONE, chosen
    inputs, ranges = encoding.inputs_of(matrix), encoding.numbers.ranges
    whole = set(ranges.whole_columns.tolist() if ranges else ())

    def of_column(sweep: Sweep) -> list[Changes]:
        found = []
        for run in chunk_slices(len(matrix), max(len(sweep.knots) // 8, 16, 4 * len(scores))):
            some = Inputs(inputs.features, inputs.numbers[run], inputs.choices[run])
            search = _Search(layer, threshold, sweep, some, scores.T[run], chosen[run])
            if len(rows := search.within_reach()):
                changes = (
                    search.change_category(rows)
                    if sweep.categories
                    else search.change_number(rows, sweep.place in whole)
                )
                found.append(changes._replace(rows=changes.rows + run.start))
        return found

    columns = sweeps(encoding, layer.folded.weights, features)
    found = in_parallel(of_column, list(columns)) if len(matrix) > 500 else map(of_column, columns)
    parts = [_NONE, *(changes for column in found for changes in column)]
    changes = Changes(*map(np.concatenate, zip(*parts, strict=True)))
    changes = changes.take(np.lexsort((changes.distances, changes.rows)))
    ranks = np.arange(len(changes.rows)) - changes.rows.searchsorted(changes.rows)
    changes = changes.take(ranks < MOST_FLIPS)
    if not len(changes.rows):
        return changes, changes.rows
    runs = chunk_slices(len(changes.rows), encoding.cells + layer.classes)
    classes = np.concatenate(
        [layer.choose(_score(layer, features, changes.take(run)), threshold) for run in runs]
    )
    confirmed = classes != chosen[changes.rows]
    return changes.take(confirmed), classes[confirmed]


def _score(layer: Layer, features: Features, changes: Changes) -> Floats:
    """The changed rows' scores, as `/predict` would give them."""
    changed, count = features.take(changes.rows), layer.encoding.numbers.width
    own = np.flatnonzero(changes.columns < count)
    changed.numbers[own, changes.columns[own]] = changes.values[own]
    categories = list(changed.categories)
    for term, _ in layer.encoding.of_kind(Category):
        column, own = categories[term.place], changes.columns == count + term.place
        places, codes = np.unique(changes.values[own].astype(np.intp), return_inverse=True)
        column.codes[own] = len(column.values) + codes
        added = [term.values[place] for place in places.tolist()]
        categories[term.place] = Categories(column.codes, [*column.values, *added])
    return layer.scores(layer.encoding.encode(replace(changed, categories=categories)))
