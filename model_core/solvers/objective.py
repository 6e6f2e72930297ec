"""The objective, its gradient and its Hessian, as sums over blocks of rows."""

from functools import partial, reduce
from operator import iadd, itemgetter

import numpy as np

from model_core.arrays import Floats
from model_core.parts import Parts
from model_core.solvers.descent import Hessian, Point
from model_core.solvers.hessian import LARGEST_HESSIAN, Visit, hessian_blocks
from model_core.solvers.losses import Hinge, SmoothLoss
from model_core.solvers.problem import Problem
from model_core.terms.matrix import Block
from model_core.threads import in_parallel

# Categories cost a pass next to nothing, but fill a Hessian as numbers do.
_MOST_CATEGORIES = 400
_EXPENSIVE = 20
"""A Hessian that costs more passes than this is put off."""


class Objective:
    """Of a problem with one unit, or with softmax units."""

    def __init__(self, problem: Problem, loss: SmoothLoss) -> None:
        self.problem, self.loss, self._passes = problem, loss, 0
        units, terms = problem.penalty.shape
        self._is_anchored, self._is_hinge = bool(problem.anchor.any()), isinstance(loss, Hinge)
        # The Hessian's blocks: all of it, one for each unit, or its diagonal.
        categories = np.count_nonzero(problem.scaling.rarity)
        if units * terms**2 > 4 * LARGEST_HESSIAN**2 or categories > _MOST_CATEGORIES:
            self.side = 1
        else:
            self.side = units * terms if units * terms <= LARGEST_HESSIAN else terms
        # In nanoseconds, roughly; only the ratios matter.
        self._row_cost = units * terms * (self.side / 80 + 1.5) + 20
        self._pass_cost = problem.rows * (terms * (0.4 + units / 12) + 4 * units) + 5e4
        fewest = max(20 * terms, 100 * units)
        self._hessian_rows = max(2 * self._pass_cost / self._row_cost, fewest)
        self._growth = 1 if self._is_hinge or self.side < units * terms else 2

    def _price(self, side: int) -> float:
        """Of the next Hessian with blocks of this side, in passes."""
        # Few rows are near the hinge's corner, and only those have curvature.
        rows = min(self._hessian_rows, self.problem.rows) / (4 if self._is_hinge else 1)
        factoring = self.problem.penalty.size * side**2 / 60
        return 0 if side == 1 else (rows * self._row_cost + factoring) / self._pass_cost

    def _hessian(self, visits: Parts[list[Visit]]) -> Hessian:
        """Each is from more rows than the last, since the last was not good enough."""
        problem, side, price = self.problem, self.side, self._price(self.side)
        share, (units, terms) = min(self._hessian_rows / problem.rows, 1), problem.penalty.shape
        if self._passes == 1 and price > _EXPENSIVE and not self._is_hinge:
            # Start with a cheap one. It often does, and else the steps will have cost no more.
            side = terms if side > terms and terms <= 4 * units else 1
        else:
            self._hessian_rows *= self._growth
            price = self._price(side)
        blocks = visits.total(partial(hessian_blocks, self.loss, problem.scaling, share, side))
        factor = np.resize(np.append(problem.scaling.factor, 1), (len(blocks), side))
        blocks *= factor[:, :, None] * (factor[:, None] / problem.mass)
        if side == 1 and problem.rows < terms:
            # Rare terms move together with the rest of their rows, and share those rows' curvature.
            diagonal = blocks.reshape(problem.penalty.shape)[:, :-1]
            diagonal += diagonal.sum(axis=1, keepdims=True) / problem.rows
        np.einsum("kii->ki", blocks)[:] += problem.penalty.reshape(len(blocks), -1)
        if len(blocks) == 1:
            return Hessian(blocks, 1.5 * price)
        alike = not self._is_anchored and (problem.penalty == problem.penalty[0]).all()
        return Hessian(blocks, max(1.5 * price, 10), units if units > 1 and alike else 0)

    def __call__(self, flat: Floats) -> Point:
        problem, scaling = self.problem, self.problem.scaling
        self._passes += 1
        theta = flat.reshape(problem.penalty.shape)
        passes = problem.blocks.map(partial(_visit, self.loss, *scaling.to_weights(theta)))
        sums = passes.total(itemgetter(1))
        gradient = scaling.standardise(sums[:-1].reshape(theta.shape))
        gradient *= 1 / problem.mass
        offset = theta - problem.anchor if self._is_anchored else theta
        pull = problem.penalty * offset
        gradient += pull
        value = float(sums[-1] / problem.mass + np.vdot(pull, offset) / 2)
        hessian = partial(self._hessian, passes.map(itemgetter(0)))
        return Point(flat, value, gradient.reshape(-1), hessian)


def _visit(
    loss: SmoothLoss, weights: Floats, bias: Floats, block: Block
) -> tuple[list[Visit], Floats]:
    """What the chunks showed; and the rows' sums under their slopes, flat, then their loss."""
    if block.matrix.entries is not None:
        weights = np.asfortranarray(weights)  # Or SciPy would copy them for each chunk.

    @np.errstate(all="ignore")  # A trial step may overflow; the line search then steps back.
    def visit(chunk: Block) -> tuple[Visit, Floats, float]:
        scores = chunk.matrix.scores(weights, bias, use_scipy=True)
        values, slopes = loss.evaluate(scores, chunk.labels)
        factors = slopes if chunk.weights is None else slopes * chunk.weights
        return (chunk, slopes), chunk.matrix.weighted_sums(factors), chunk.total(values)

    visits, sums, losses = zip(*in_parallel(visit, block.chunks(len(weights))), strict=True)
    return list(visits), np.append(reduce(iadd, sums), sum(losses))
