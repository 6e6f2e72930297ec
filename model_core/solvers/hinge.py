"""The optimum of one unit's hinge objective, to a checked duality gap.

While the rows are many or streamed, each stage minimises a smoothed hinge, narrows the smoothing,
and folds away the rows that are far from the margin. The interior-point method then solves the
few that are left. It stops when the objective over all rows is close to a dual bound. If folded
rows have crossed the margin, it is not close: they are brought back, and the stages go on.
"""

from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from model_core.arrays import Floats
from model_core.parts import Parts
from model_core.solvers.active_set import ActiveSet, Scored
from model_core.solvers.descent import Descent, Hessian, Point, descend
from model_core.solvers.interior_point import interior_steps
from model_core.solvers.losses import Hinge
from model_core.solvers.objective import Objective
from model_core.solvers.problem import Problem, Solution, Watcher
from model_core.solvers.start import class_rates, sample_size, warm_start
from model_core.terms.matrix import Block

_MOST_STAGES = 40
_NARROWING = 3.0
_NARROWEST = 1e-6


@dataclass
class _CrossedError(Exception):
    """The folded objective fell below what the true one can."""

    theta: Floats


def solve_hinge(
    problem: Problem, start: Floats | None, tolerance: float, watch: Watcher
) -> Solution:
    terms, signs = problem.penalty.shape[1], problem.criterion.signs()
    # A few times the error of the scores at the sample's optimum.
    width = min(10 * np.sqrt(terms / max(sample_size(problem), 1)), 1)
    theta, hessian = warm_start(problem, Hinge(signs, width), start)
    whole = ActiveSet(problem, np.zeros(terms))
    search = _Search(whole, tolerance, watch, max(5 * terms, 1000), width, hessian, theta)
    active, tried = whole, list[Floats]()
    while not search.is_done and search.stages < _MOST_STAGES:
        theta = search.solve(active, theta, is_retry=bool(tried))
        search.check(theta)
        tried.append(theta)
        if not search.is_done and search.stages < _MOST_STAGES:
            active, theta = search.unfold(tried[-4:]), search.best
    return Solution(problem.scaling, search.best[None], search.losses, search.is_done)


@dataclass
class _Search:
    whole: ActiveSet
    tolerance: float
    watch: Watcher
    fewest: float
    """Rows that an active set keeps."""
    width: float
    """Of the smoothing."""
    hessian: Hessian | None
    best: Floats
    """The theta of the lowest objective over all the rows."""
    losses: list[float] = field(default_factory=list)
    bound: float = 0.0
    stages: int = 0

    @property
    def is_done(self) -> bool:
        return bool(self.losses) and self._is_close(self.losses[-1])

    def solve(self, active: ActiveSet, theta: Floats, is_retry: bool) -> Floats:
        """The optimum of these rows, or a theta at which folded rows have crossed the margin."""
        # With no penalty, interior steps put separable rows on the margin, which predicts badly.
        most = 3 * self.fewest if active.problem.penalty[0, :-1].any() else 0
        previous, error, narrowing = None, np.inf, _NARROWING
        while self.stages < _MOST_STAGES:
            self.stages += 1
            block = active.problem.blocks.held
            if block is not None and (len(block) <= most or self.width < _NARROWEST):
                return self._finish(active, block, theta, 1 if is_retry else self.width)
            try:
                point, _, _, self.hessian = self._descend(active, theta, error / narrowing)
            except _CrossedError as crossed:
                return crossed.theta
            theta, scored = point.theta, active.score(point.theta)
            value, lagrangian, on_margin = _measure(active, theta, scored, self.width)
            self.bound = max(self.bound, active.dual_bound(lagrangian, point.gradient))
            is_degenerate = 2 * on_margin >= active.problem.rows
            if active is self.whole:
                self._record(theta, value)
                if self.stages == 1 and is_degenerate:
                    # Where a rare class is hard to predict, the optimum has no weights. A trace
                    # of these is kept, to rank the rows by.
                    null = class_rates(active.problem)[0]
                    self.check(null + self.tolerance * (theta - null))
                value = self.losses[-1]
            if self._is_close(value):
                return self.best if active is self.whole else theta
            error, narrowing = value - lagrangian, _NARROWING
            if self.stages == 1 and theta is not self.best:
                # If that is the optimum, a closer descent at this width proves it.
                narrowing, error = 1, 0
            elif not is_degenerate:
                previous = None
                active = active.fold(scored, 0.75 * self.width, self.fewest, self.hessian)
            else:
                # With most rows on the margin, the optimum moves in a line as the width shrinks.
                if previous is not None:
                    narrowing = float(np.clip(2 * error / (self.tolerance * value), _NARROWING, 30))
                    theta = theta + (theta - previous[0]) * (1 - 1 / narrowing) / (previous[1] - 1)
                self.hessian, previous = None, (point.theta, narrowing)
            self.width = max(self.width / narrowing, 1e-12)
        return theta

    def check(self, theta: Floats) -> None:
        if theta is not self.best or not self.losses:
            self._record(theta, _measure(self.whole, theta, self.whole.score(theta), 1)[0])

    def unfold(self, tried: list[Floats]) -> ActiveSet:
        """More rows than before, with all that these thetas put on or across the margin."""
        self.fewest, self.width = 1.5 * self.fewest, min(self.width * _NARROWING, 1)
        self.hessian = Objective(self.whole.problem, self._loss)(self.best).hessian()
        scored = self.whole.score(self.best, *tried)
        return self.whole.fold(scored, 0.75 * self.width, self.fewest, self.hessian)

    @property
    def _loss(self) -> Hinge:
        return Hinge(self.whole.problem.criterion.signs(), self.width)

    def _descend(self, active: ActiveSet, theta: Floats, error: float) -> Descent:
        """To the smoothed optimum. `error` is about what the smoothing adds to the duality gap."""
        objective = Objective(active.problem, self._loss)

        def evaluate(theta: Floats) -> Point:
            point = objective(theta)
            point.value += active.constant + float(active.slope @ theta)
            point.gradient += active.slope
            if point.value < self.bound and active is not self.whole:
                raise _CrossedError(theta)
            return point

        def gap(point: Point) -> float:
            may_be_last = error < _NARROWING * self.tolerance * point.value
            return -active.dual_bound(0, point.gradient) if may_be_last else 0

        tolerance, least = self.tolerance / 4, min(0.004 * self.width**2, error / 30)
        return descend(evaluate, theta, tolerance, self.hessian, gap=gap, negligible=least)

    def _finish(self, active: ActiveSet, block: Block, theta: Floats, width: float) -> Floats:
        if active is self.whole:
            self.stages = _MOST_STAGES  # No rows are left to bring back.
        # The start is no candidate. Where the optimum has no weights it would be that optimum,
        # which scores every row alike; the steps keep a trace of weights that ranks the rows.
        steps = islice(interior_steps(active, block, theta, width), 1, None)
        with np.errstate(all="ignore"):
            for reached, value, bound in steps:
                if not np.isfinite(value):
                    break
                theta, self.bound = reached, max(self.bound, bound)
                if active is self.whole:
                    self._record(theta, value)
                if self._is_close(value):
                    break
        return theta

    def _is_close(self, value: float) -> bool:
        return value - self.bound <= self.tolerance * value + 1e-13

    def _record(self, theta: Floats, value: float) -> None:
        if self.losses and not value <= self.losses[-1]:
            theta, value = self.best, self.losses[-1]
        self.best = theta
        self.losses.append(value)
        self.watch(value)


def _measure(
    active: ActiveSet, theta: Floats, scored: Parts[Scored], width: float
) -> tuple[float, float, float]:
    """The objective, the Lagrangian at the smoothed hinge's slopes, and the rows in its corner."""
    exact, tangent, smoothed = scored.total(partial(_sum_losses, width)).tolist()
    rest, mass = active.smooth_part(theta)[0], active.problem.mass
    return rest + exact / mass, rest + tangent / mass, smoothed


def _sum_losses(width: float, scored: Scored) -> Floats:
    weights, shortfalls = scored.block.weights, scored.shortfalls
    weighted = shortfalls if weights is None else shortfalls * weights
    exact, corner = np.maximum(weighted, 0).sum(), np.flatnonzero(np.abs(shortfalls) < width / 2)
    error = np.abs(weighted[corner]) @ (0.5 - np.abs(shortfalls[corner]) / width)
    return np.array([exact, exact - error, len(corner)])
