"""How scores move when one column changes and the others stay, without encoding rows again.

Each term but the crosses adds a function of its own column: piecewise linear for a number, and so
known from its values at the knots. Of the crosses, only those that test the column are scored.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from model_core.arrays import Codes, Floats, Indices
from model_core.columns.examples import Categories, Features
from model_core.terms.column_crosses import ColumnCrosses
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.categories import Category
from model_core.terms.kinds.codes import NumberCodes
from model_core.terms.kinds.segments import Clipped
from model_core.terms.operands import Value
from model_core.terms.term import Inputs

_EVEN_POINTS = 9
_MOST_CATEGORIES = 256
_CROSSED_ROWS = 4096
# Fewer rows are scored at every point sooner than the steps of their crosses are worked out.
_STEPPED_ROWS = 16


@dataclass
class Sweep:
    """One numeric or categorical column of a layer. A category's value is its place in a list."""

    column: str
    place: int
    """In `Features.numbers`, or in `Features.categories`."""
    categories: list[str] | None
    """Commonest first."""
    knots: Floats
    """Rising, from one end of the training range to the other."""
    dense: Indices
    groups: Indices
    """The column's places in `Inputs.choices`; `dense` has those in `Inputs.numbers`."""
    numbers: Floats
    choices: Codes
    """Knots × `groups`; `numbers` is knots × `dense`."""
    weights: Floats
    starts: Codes
    """Where the weights of each of `groups` begin."""
    crossed: ColumnCrosses | None

    def _added(self, numbers: Floats, choices: Codes) -> Floats:
        """Rows × units: what the column's own terms add to the scores, up to a constant."""
        added: Floats = (numbers - self.numbers[0]) @ self.weights[:, self.dense].T
        for terms in (choices + self.starts).T:
            added += self.weights.T[terms]
        return added

    @cached_property
    def _curve(self) -> Floats:
        return self._added(self.numbers, self.choices)

    def rest(self, inputs: Inputs, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Rows × units: `scores` less the column's part, and bounds on them under any change."""
        rest = scores - self._added(inputs.numbers[:, self.dense], inputs.choices[:, self.groups])
        least = greatest = np.zeros(())
        if self.crossed:
            own, least, greatest = self.crossed.bounded_sums(inputs)
            rest -= own
        ends = self._curve.min(axis=0), self._curve.max(axis=0)
        return rest, rest + least + ends[0], rest + greatest + ends[1]

    def part(self, inputs: Inputs, rows: Indices, values: Floats) -> Floats:
        """Changes × units: the column's part of the scores, with a value in each of `rows`."""
        part = self._between(self._curve, values)
        if self.crossed:
            for start in range(0, len(rows), _CROSSED_ROWS):
                some = slice(start, start + _CROSSED_ROWS)
                changed = self._changed(inputs, rows[some], values[some])
                part[some] += self.crossed.crosses.scores(changed, self.crossed.table).T
        return part

    def along(self, inputs: Inputs, rows: Indices, points: Floats) -> Floats:
        """Points × rows × units: `part` at each of `points`. One row stands for all, if alike."""
        curve = self._between(self._curve, points)[:, None]
        if not self.crossed:
            return curve
        if len(rows) >= _STEPPED_ROWS:
            first = self._changed(inputs, rows, np.full(len(rows), points[0]))
            moving = zip(self.dense.tolist(), self._between(self.numbers, points).T, strict=True)
            if (sums := self.crossed.sums_along(first, dict(moving), len(points))) is not None:
                return curve + sums
        part = self.part(inputs, np.tile(rows, len(points)), points.repeat(len(rows)))
        return part.reshape(len(points), len(rows), -1)

    def _above(self, values: Floats) -> Indices:
        """The first knot that is not below each value."""
        return np.minimum(self.knots.searchsorted(values), len(self.knots) - 1)

    def _between(self, table: Floats, values: Floats) -> Floats:
        """A row of `table` for each value, by linear interpolation between those of the knots."""
        knots, above = self.knots, self._above(values)
        below = np.maximum(above - 1, 0)
        back = (knots[above] - values) / np.maximum(knots[above] - knots[below], 1e-300)
        upper = table.take(above, axis=0)
        return np.asarray(upper - back[:, None] * (upper - table.take(below, axis=0)))

    def _changed(self, inputs: Inputs, rows: Indices, values: Floats) -> Inputs:
        numbers, choices = inputs.numbers.take(rows, axis=0), inputs.choices[rows]
        numbers[:, self.dense] = self._between(self.numbers, values)
        if len(self.groups):
            choices[:, self.groups] = self.choices[self._above(values)]
        return Inputs(inputs.features, numbers, choices)


def sweeps(encoding: Encoding, weights: Floats, features: Features) -> Iterator[Sweep]:
    """Each category's, and that of each number with a range. `features` are any rows."""
    knots = _knots(encoding)
    terms = [term for term, _ in encoding.of_kind(Category)]
    lists = [term.values[:_MOST_CATEGORIES] for term in terms]
    count = max([1, *map(len, knots), *map(len, lists)])
    steps = np.arange(count, dtype=np.int32)
    # Row k has every column at its knot k.
    numbers = np.array([own.take(steps, mode="clip") for own in knots]).reshape(-1, count).T
    coded = [Categories(steps.clip(-1, len(values) - 1), values) for values in lists]
    template = features.take(np.zeros(count, np.intp))
    at_knots = encoding.inputs(replace(template, numbers=numbers, categories=coded, complete=True))

    places: list[defaultdict[tuple[str, ...], list[int]]] = [defaultdict(list), defaultdict(list)]
    for by_column, sources in zip(places, encoding.sources, strict=True):
        for source in sources:
            by_column[source.columns].append(source.place)

    def sweep(column: str, place: int, own: Floats, categories: list[str] | None) -> Sweep:
        dense, groups = (np.array(by_column[(column,)], np.intp) for by_column in places)
        numbers, choices = at_knots.numbers[: len(own), dense], at_knots.choices[: len(own), groups]
        crossed = None
        if crosses := encoding.crosses:
            crossed = ColumnCrosses.of(crosses, weights[:, encoding.cross_span], column)
        known = column, place, categories, own, dense, groups, numbers, choices
        return Sweep(*known, weights, encoding.group_starts[groups], crossed)

    for place, column in enumerate(encoding.numbers.columns):
        if len(knots[place]) > 1:
            yield sweep(column, place, knots[place], None)
    for term, values in zip(terms, lists, strict=True):
        if values:
            yield sweep(term.column, term.place, np.arange(float(len(values))), values)


def _knots(encoding: Encoding) -> list[Floats]:
    """For each numeric column: where its terms bend or step, and a few even points."""
    if (ranges := encoding.numbers.ranges) is None:
        return list(encoding.numbers.mean[:, None])
    found: defaultdict[tuple[str, ...], list[float]] = defaultdict(list)
    for clipped, _ in encoding.of_kind(Clipped):
        for source, *ends in zip(clipped.sources, clipped.low, clipped.high, strict=True):
            found[source.columns] += ends
    for codes, _ in encoding.of_kind(NumberCodes):
        found[codes.source.columns] += np.add.outer(codes.values, [-1, 0, 1]).ravel().tolist()
    if crosses := encoding.crosses:
        for place, operand in enumerate(crosses.operands):
            if isinstance(operand, Value):
                found[operand.sources[0].columns] += crosses.cuts[crosses.tested == place].tolist()
    even = np.linspace(ranges.low, ranges.high, _EVEN_POINTS).T
    return [
        np.unique(np.append(points, found[(column,)]).clip(points[0], points[-1]))
        for column, points in zip(encoding.numbers.columns, even, strict=True)
    ]
