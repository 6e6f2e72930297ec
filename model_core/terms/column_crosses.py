"""The crosses that test one column, and how their sum moves along that column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices, Mask
from model_core.terms.kinds.crosses import Crosses, sum_cells
from model_core.terms.operands import Pair, Value, combine
from model_core.terms.term import Inputs


@dataclass
class ColumnCrosses:
    crosses: Crosses
    table: Floats
    """Terms × units."""
    own_tests: Mask
    """Crosses × tests: whether the test reads the column."""

    @classmethod
    def of(cls, whole: Crosses, weights: Floats, column: str) -> Self | None:
        own = np.array([column in owner for owner in whole.owners])[whole.test_owners]
        kept = np.flatnonzero(own.any(axis=1))
        if not len(kept):
            return None
        terms = (whole.starts[kept, None] + np.arange(whole.cells)).ravel()
        used, tested = np.unique(whole.tested[kept], return_inverse=True)
        operands = [whole.operands[place] for place in used.tolist()]
        crosses = Crosses.model_construct(
            operands=operands, tested=tested, cuts=whole.cuts[kept], mean=whole.mean[terms]
        )
        return cls(crosses, np.ascontiguousarray(weights[:, terms].T), own[kept])

    def bounded_sums(self, inputs: Inputs) -> list[Floats]:
        """Rows × units: the crosses' sum, and bounds below and above it under any change."""
        return np.split(sum_cells(self.crosses.encode(inputs), self._bounded).T, 3, axis=1)

    @cached_property
    def _bounded(self) -> Floats:
        """`table`, beside the least and the greatest weights that the column's tests can reach."""
        cells = np.arange(self.crosses.cells)
        least = self.table.reshape(self.crosses.count, len(cells), -1).copy()
        greatest = least.copy()
        for test, own in enumerate(self.own_tests.T):
            for ends, pick in ((least, np.minimum), (greatest, np.maximum)):
                ends[own] = pick(ends[own], ends[own][:, cells ^ 1 << test])
        return np.hstack([self.table, *(e.reshape(self.table.shape) for e in (least, greatest))])

    def sums_along(self, first: Inputs, moving: dict[int, Floats], points: int) -> Floats | None:
        """Points × rows × units, or None unless every operand is monotone along the points.

        `first` are the rows at the first point, and `moving` has the column's dense terms at each,
        by their places. A monotone test changes its answer once, so it costs one step of a running
        sum, where scoring would cost a lookup at every point.
        """
        if (changes := self._changes(first, moving, points)) is None:
            return None
        cells, rows = self.crosses.encode(first), len(first.numbers)
        cross, test = np.nonzero(self.own_tests)
        at, before = changes[test, cross], cells.take(cross, axis=0)
        for other, others in enumerate(changes):
            # Of tests that change at one point, the first goes first.
            earlier = others.take(cross, axis=0) < at + (other < test)[:, None]
            before ^= earlier.view(np.uint8) * np.uint8(1 << other)
        terms = before + self.crosses.cells * np.arange(len(cross))[:, None]
        slots = (at * np.intp(rows) + np.arange(rows)).ravel()
        steps = [
            np.bincount(slots, s.take(terms).ravel(), (points + 1) * rows) for s in self._steps
        ]
        sums = np.stack(steps, axis=1).reshape(points + 1, rows, -1)[:-1]
        sums[0] = sum_cells(cells, self.table).T
        return sums.cumsum(axis=0)

    @cached_property
    def _steps(self) -> Floats:
        """Units × own tests × cells: what a change of the test's answer adds, from that cell."""
        cross, test = np.nonzero(self.own_tests)
        terms = self.crosses.starts[cross, None] + np.arange(self.crosses.cells)
        return np.ascontiguousarray(
            self.table.T[:, terms ^ 1 << test[:, None]] - self.table.T[:, terms]
        )

    @cached_property
    def _own_operands(self) -> list[tuple[int, tuple[Indices, ...], Floats, Indices]]:
        """Each one's place, where its tests are, their distinct cuts, and which cut each has."""
        tested, cuts, found = self.crosses.tested.T, self.crosses.cuts.T, []
        for place in np.unique(tested[self.own_tests.T]).tolist():
            tests = np.nonzero(tested == place)
            found.append((place, tests, *np.unique(cuts[tests], return_inverse=True)))
        return found

    def _changes(
        self, first: Inputs, moving: dict[int, Floats], points: int
    ) -> NDArray[np.unsignedinteger] | None:
        """Tests × crosses × rows: the point at which the answer changes, or `points` if none."""
        kind = np.min_scalar_type(points + 1)
        changes = np.full((*self.own_tests.T.shape, len(first.numbers)), points, kind)
        for place, tests, cuts, which in self._own_operands:
            operand = self.crosses.operands[place]
            if not isinstance(operand, Value | Pair):
                return None
            values, *second = (
                moving[s.place][:, None] if s.place in moving else first.numbers[:, s.place].copy()
                for s in operand.sources
            )
            if isinstance(operand, Pair):
                values = combine(operand.kind, values, second[0], operand.constant)
            values = np.broadcast_to(values, (points, values.shape[-1]))
            rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
            if (rises.any(axis=0) & falls.any(axis=0)).any():
                return None
            answers = values > cuts[:, None, None]
            unchanged = (answers == answers[:, :1]).view(np.uint8).sum(axis=1, dtype=kind)
            changes[tests] = unchanged[which]
        return changes
