"""The rows of a hinge problem that are near the margin, with the others folded into one term.

A row that stays on its side of the margin has a linear loss, and linear losses add up. The folded
objective is never above the true one, so a lower bound on its optimum holds for all the rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.parts import InMemory, Parts, add_up
from model_core.solvers.descent import Hessian
from model_core.solvers.problem import Problem, Scaling
from model_core.terms.matrix import Block
from model_core.threads import in_parallel

_MOST_STREAMED_CELLS = 2**24
_RANKS = 48
_LEAST_PENALTY = 1e-9
# A dual bound is too high by up to half of this times the bias's squared error.
_MOST_BIAS_PENALTY = 1e-5


@dataclass(frozen=True)
class Scored:
    block: Block
    shortfalls: Floats
    """1 - margin, for each row."""


@dataclass(frozen=True)
class ActiveSet:
    """One unit's problem, plus `constant` + `slope` · theta for the folded rows. Theta is flat."""

    problem: Problem
    slope: Floats
    constant: float = 0.0

    @cached_property
    def positive_penalty(self) -> Floats:
        """A dual bound needs a penalty on each weight. The missing ones are centred on theta."""
        penalty: Floats = self.problem.penalty[0].copy()
        penalty[-1] = min(penalty.max(), _MOST_BIAS_PENALTY)
        return np.maximum(penalty, _LEAST_PENALTY, out=penalty)

    def dual_bound(self, lagrangian: float, gradient: Floats) -> float:
        """The Lagrangian is the objective with each hinge replaced by dual × shortfall."""
        return lagrangian - float(gradient**2 @ (0.5 / self.positive_penalty))

    def smooth_part(self, theta: Floats) -> tuple[float, Floats]:
        """The value and gradient of the penalty and the folded rows."""
        offset = theta - self.problem.anchor[0]
        pull = self.problem.penalty[0] * offset
        return float(self.constant + self.slope @ theta + pull @ offset / 2), self.slope + pull

    def score(self, *thetas: Floats) -> Parts[Scored]:
        """Each row's smallest shortfall under these thetas: 0 if they differ in its sign."""
        weights = self.problem.scaling.to_weights(np.array(thetas))
        return self.problem.blocks.map(partial(_score, self.problem.criterion.signs(), *weights))

    def fold(
        self, scored: Parts[Scored], radius: float, fewest: float, hessian: Hessian
    ) -> "ActiveSet":
        """Keep the rows within `radius` of the margin, and at least `fewest`, if that is half.

        The radius is larger for a row whose terms have little curvature: its score may move far.
        """
        problem, curvature = self.problem, np.einsum("kii->ki", hessian.blocks).ravel()
        variances = np.maximum(curvature[-1] / np.maximum(curvature[:-1], _LEAST_PENALTY), 1)
        variances /= len(curvature)
        ranked = scored.map(partial(_rank, problem.scaling, variances, radius))
        within = ranked.total(lambda part: np.bincount(part[1], minlength=_RANKS + 1)).cumsum()
        rank = min(int(np.searchsorted(within, fewest)), _RANKS)
        cells = 0 if problem.blocks.held is not None else within[rank] * len(self.slope)
        if 2 * within[rank] > problem.rows or cells > _MOST_STREAMED_CELLS:
            return self
        parts = ranked.total(partial(_split, problem.criterion.signs(), rank))
        folded = add_up(sums for _, sums in parts) / problem.mass
        slope = self.slope - problem.scaling.standardise(folded[None, :-1])[0]
        near = InMemory(Block.join([block for block, _ in parts]))
        smaller = replace(problem, blocks=near, counts=within[[rank]])
        return ActiveSet(smaller, slope, self.constant + folded[-1])


def row_sums(block: Block, factors: Floats) -> Floats:
    """The rows added up under these factors, then the sum of the factors."""
    sums = in_parallel(lambda run: run[0].matrix.weighted_sums(factors[None, run[1]]), _runs(block))
    return add_up(sums).ravel()


def row_scores(block: Block, weights: Floats, bias: Floats) -> Floats:
    chunks = block.chunks(1)
    return np.hstack(in_parallel(lambda c: c.matrix.scores(weights, bias, use_scipy=True), chunks))


def _runs(block: Block) -> list[tuple[Block, slice]]:
    return list(zip(block.chunks(1), block.matrix.chunk_slices(1), strict=True))


def _score(signs: Floats, weights: Floats, bias: Floats, block: Block) -> Scored:
    scores = row_scores(block, weights, bias)
    scores *= signs.take(block.labels)
    shortfalls, *others = np.subtract(1, scores, out=scores)
    for other in others:
        shortfalls = np.clip(0, np.minimum(shortfalls, other), np.maximum(shortfalls, other))
    return Scored(block, shortfalls)


def _rank(
    scaling: Scaling, variances: Floats, radius: float, scored: Scored
) -> tuple[Scored, Indices]:
    """How often `radius` must grow by √2 to reach each row."""
    block, weights = scored.block, variances * scaling.factor**2

    def of_run(run: tuple[Block, slice]) -> Indices:
        lengths = run[0].matrix.squared_lengths(scaling.centre, weights)
        squares = np.square(scored.shortfalls[run[1]] / radius) / np.maximum(lengths, 1)
        return np.asarray(np.frexp(squares.clip(0.5, 2.0 ** (_RANKS - 1)))[1])

    return scored, np.concatenate(in_parallel(of_run, _runs(block)))


def _split(signs: Floats, rank: int, part: tuple[Scored, Indices]) -> list[tuple[Block, Floats]]:
    """The rows up to `rank`; and for the others that fall short, their signed sums and weight."""
    (scored, ranks), block = part, part[0].block
    weights = ((ranks > rank) & (scored.shortfalls > 0)) * block.row_weights()
    sums = np.append(row_sums(block, weights * signs.take(block.labels)), weights.sum())
    return [(block.take(np.flatnonzero(ranks <= rank)), sums)]
