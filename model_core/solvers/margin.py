"""The hinge optimum of rows in memory, from the rows near the margin.

While a row stays on its side of the margin its loss is a straight line, and such lines add up to
one. So each round solves a stand-in: that line, the near rows, and a sample of the far ones that
is weighted to bend as they all would. A pass over the rows then shows how far off it was.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices
from model_core.parts import InMemory, add_up
from model_core.solvers.hessian import LARGEST_HESSIAN, leverage_of
from model_core.solvers.primal_dual import Hinges, newton_steps
from model_core.solvers.problem import Problem, Solution, Watcher
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.threads import in_parallel

_MOST_CELLS = 2**22
_MOST_CATEGORIES = 64
_MOST_ROUNDS = 12
_FIRST_SOFTNESS = 0.5
_NEGLIGIBLE = 1e-13
_LEAST_PENALTY = 1e-10
"""With less, many weights are equally good, and these steps would stop at narrow or huge ones."""


class Margins:
    """The rows of a problem, with what all of its units share."""

    def __init__(self, problem: Problem, block: Block, size: int) -> None:
        self.block, self.size, self._problem = block, size, problem
        self.costs = block.row_weights() / problem.mass

    @classmethod
    def of(cls, problem: Problem) -> "Margins | None":
        """None unless the rows are at hand, and a dense stand-in is the quicker way."""
        if (problem.penalty[:, :-1] < _LEAST_PENALTY).any():
            return None
        rows, terms = problem.rows, problem.penalty.shape[1]
        # Portnoy and Koenker's rate. More rows make a round dearer, and fewer make more rounds.
        size = int(max((rows * terms) ** (2 / 3) / 4, 120 * terms))
        size = size if 2 * size < rows else rows
        if rows < terms:
            fits = rows <= LARGEST_HESSIAN and rows * terms <= 8 * _MOST_CELLS
        else:
            fits = terms <= LARGEST_HESSIAN and size * terms <= _MOST_CELLS
        # A step costs the square of the terms, where sums over many rows need few Hessians.
        pays = terms <= 128 or rows <= 30 * terms
        pays &= np.count_nonzero(problem.scaling.rarity) <= _MOST_CATEGORIES
        if fits and pays and problem.blocks.held is not None:
            return cls(problem, problem.blocks.held, size)
        return None

    def solve(
        self, unit: Problem, start: Floats | None, tolerance: float, watch: Watcher
    ) -> Solution:
        """`unit` is the problem of one unit. A solution that has not converged is still a start."""
        signs = unit.criterion.signs().take(self.block.labels)
        search = _Search(self, unit, signs, tolerance, watch)
        method = search.in_rounds if self.size < len(self.block) else search.on_all_rows
        with np.errstate(all="ignore"):
            theta, converged = method(None if start is None else (start - unit.anchor)[0])
        return Solution(unit.scaling, unit.anchor + theta, search.losses, converged)

    def pick(self, shortfalls: Floats, size: int, kept: Indices) -> tuple[Indices, Floats]:
        """A priority sample, and the rows that each stands for: 1 if it is near the margin."""
        luck, handicaps = self._lottery
        keys = np.square(shortfalls)
        keys += 1e-24  # Luck still orders the rows that lie on the margin.
        keys *= handicaps
        keys[kept] = 0
        cut = np.partition(keys, size)[size]
        picked = np.flatnonzero(keys <= cut)
        return picked, np.maximum(keys[picked] / (cut * luck[picked]), 1)

    @cached_property
    def _lottery(self) -> tuple[Floats, Floats]:
        """A row that is heavy, or that a small step moves far, counts as nearer the margin."""
        problem, chunks = self._problem, self.block.chunks(1)
        luck = 1 - np.random.default_rng(problem.seed).random(len(self.block))
        leverage = in_parallel(lambda chunk: leverage_of(chunk, problem.scaling), chunks)
        return luck, luck / np.concatenate(leverage)

    def scores(self, theta: Floats) -> Floats:
        weights, chunks = self._problem.scaling.to_weights(theta), self.block.chunks(1)
        return np.concatenate(in_parallel(lambda chunk: chunk.matrix.scores(*weights)[0], chunks))

    def weighted_sum(self, factors: Floats) -> Floats:
        """Of the standardised rows, with their 1 for the bias."""
        chunks = self.block.chunks(1)
        ends = np.cumsum(list(map(len, chunks))).tolist()

        def of_chunk(place: int) -> Floats:
            chunk, end = chunks[place], ends[place]
            return chunk.matrix.weighted_sums(factors[None, end - len(chunk) : end])

        sums = np.append(add_up(in_parallel(of_chunk, range(len(chunks)))), factors.sum())
        return self._problem.scaling.standardise(sums[None]).ravel()


@dataclass(slots=True)
class _Standing:
    theta: Floats
    shortfalls: Floats
    value: float


@dataclass
class _Search:
    """For one unit's optimum. Both of its methods give the weights, and whether they are it.

    Here `theta` is measured from the problem's anchor.
    """

    margins: Margins
    problem: Problem
    signs: Floats
    tolerance: float
    watch: Watcher
    losses: list[float] = field(default_factory=list)

    def on_all_rows(self, start: Floats | None) -> tuple[Floats, bool]:
        hinges = self._hinges(self.margins.block, self.signs)
        best = np.zeros(len(hinges.rows)) if start is None else start
        for found in newton_steps(hinges, best, _FIRST_SOFTNESS):
            best = found.theta if self._record(found.value) else best
            if self._is_close(found.sure_gap, found.value):
                return best, True
        return best, False

    def in_rounds(self, start: Floats | None) -> tuple[Floats, bool]:
        now, size = self._stand_at(self._guess() if start is None else start), self.margins.size
        self._record(now.value)
        # Rows that crossed unseen, as those with a rare value do. Left out, they would again.
        strays = np.empty(0, np.intp)
        for _ in range(_MOST_ROUNDS):
            then, error, crossed = self._round(now, size, strays)
            if len(crossed) and len(strays) + len(crossed) < size / 4:
                strays = np.append(strays, crossed)
            elif self._is_close(now.value - then.value, now.value):
                size *= 3  # The sample has no more to tell.
            now = then if self._record(then.value) else now
            if self._is_close(error, now.value):
                return now.theta, True
            if min(size, len(self.signs)) * len(now.theta) > 3 * _MOST_CELLS:
                break
            if size >= len(self.signs):
                return self.on_all_rows(now.theta)
        return now.theta, False

    def _guess(self) -> Floats:
        """The optimum of a plain sample, to about the sample's own error."""
        problem, size = self.problem, self.margins.size
        # One against the rest has two classes, however many the rows have.
        sides = replace(self.margins.block, labels=(self.signs > 0).astype(np.intp))
        sample = draw_sample(InMemory(sides), np.bincount(sides.labels), size, problem.seed)
        hinges = self._hinges(sample, 2.0 * sample.labels - 1)
        theta: Floats = np.zeros(len(hinges.rows))
        for found in newton_steps(hinges, theta, _FIRST_SOFTNESS):
            theta = found.theta
            if found.gap <= 4 * len(theta) / size * found.value:
                break
        return theta

    def _round(self, now: _Standing, size: int, kept: Indices) -> tuple[_Standing, float, Indices]:
        """The stand-in's optimum, how far above the true one it may be, and the rows it missed."""
        margins, short = self.margins, now.shortfalls > 0
        picked, inflation = margins.pick(now.shortfalls, size, kept)
        hinges = self._hinges(margins.block.take(picked).weighted(inflation), self.signs[picked])
        was_short, own_costs = short[picked], margins.costs[picked]
        surplus = hinges.costs - own_costs
        tilt = hinges.rows.dot(hinges.costs * was_short)
        tilt -= margins.weighted_sum(margins.costs * self.signs * short)

        usual = float(np.partition(np.abs(now.shortfalls[picked]), size // 2)[size // 2])
        softness = usual / 12 + self.tolerance * now.value + 1e-10
        last = None
        for last in newton_steps(replace(hinges, tilt=tilt), now.theta, softness):
            # Once rows that stand for others have crossed, more digits would be the sample's.
            guessed = float(surplus.dot(_crossings(last.shortfalls, was_short)))
            if last.gap <= guessed or self._is_close(2 * last.sure_gap, now.value):
                break
        if last is None:
            return now, np.inf, kept[:0]
        # A row may pull with its own weight alone: those that it stands for may not be like it.
        pulls = hinges.costs * np.abs((last.duals + 1) / 2 - was_short)
        borrowed = np.maximum(pulls - own_costs, 0).sum()
        then = self._stand_at(last.theta)
        unseen = _crossings(then.shortfalls, short)
        unseen[picked] = 0
        misjudged = guessed + float(borrowed + margins.costs.dot(unseen))
        return then, last.sure_gap + misjudged, np.flatnonzero(unseen > 0)

    def _hinges(self, block: Block, signs: Floats) -> Hinges:
        problem, scaling = self.problem, self.problem.scaling
        rows = block.matrix.dense(scaling.centre).T
        rows[:-1] *= scaling.factor[:, None]
        rows *= signs
        costs, tilt = block.row_weights() / problem.mass, np.zeros(len(rows))
        return Hinges(rows, 1 - problem.anchor[0] @ rows, costs, tilt, problem.penalty[0])

    def _stand_at(self, theta: Floats) -> _Standing:
        shortfalls = 1 - self.margins.scores(self.problem.anchor + theta) * self.signs
        loss = self.margins.costs.dot(np.maximum(shortfalls, 0))
        return _Standing(theta, shortfalls, float(loss + self.problem.penalty[0] @ theta**2 / 2))

    def _is_close(self, gap: float, value: float) -> bool:
        return gap <= self.tolerance * value + _NEGLIGIBLE

    def _record(self, value: float) -> bool:
        """Note the best value so far, and say whether this is it."""
        is_best = not self.losses or value <= self.losses[-1]
        self.losses.append(value if is_best else self.losses[-1])
        self.watch(self.losses[-1])
        return is_best


def _crossings(shortfalls: Floats, was_short: NDArray[np.bool_]) -> Floats:
    """How far each row has gone past the margin, from the side that it was on."""
    return np.asarray(np.abs(shortfalls) * ((shortfalls > 0) != was_short))
