"""Mehrotra's interior-point method for the hinge objective of an active set in memory.

Each row's shortfall is `excess` - `slack`, and its dual is between 0 and 1. At the optimum,
slack · dual and excess · (1 - dual) are both 0. About 15 Newton steps bring them there.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrs

from model_core.arrays import Floats
from model_core.solvers.active_set import ActiveSet, row_scores, row_sums
from model_core.solvers.descent import cholesky
from model_core.terms.matrix import Block

_MOST_STEPS = 100
_MOST_DENSE_CELLS = 2**25
_MOST_CG_STEPS = 300
# Of the weights' penalty. The bias is free, and more would slow its steps where terms are many.
_BIAS_DAMPING = 1e-3

Linear = Callable[[Floats], Floats]


def interior_steps(
    active: ActiveSet, block: Block, theta: Floats, width: float
) -> Iterator[tuple[Floats, float, float]]:
    """Ever closer thetas, each with its objective and a lower bound on the optimum."""
    system, costs = _NewtonSystem(active, block), block.row_weights() / active.problem.mass
    shortfalls = 1 - system.margins(theta)
    excess = (width + shortfalls + np.hypot(shortfalls, width)) / 2
    # Two pairs for each row: (excess, 1 - dual) and (slack, dual).
    primal = np.array([excess, excess - shortfalls])
    dual = width / 2 / primal
    for _ in range(_MOST_STEPS):
        rest, gradient = active.smooth_part(theta)
        gradient -= system.sums(costs * dual[1])
        value = rest + float(costs @ np.maximum(shortfalls, 0))
        # Until the classes' duals balance, moving the free bias lowers the Lagrangian in a line.
        lagrangian = rest + costs @ (dual[1] * shortfalls) - abs(gradient[-1])
        yield theta, value, active.dual_bound(lagrangian, gradient)

        gap = float(np.sum(primal * dual @ costs))
        if not gap > 1e-16:
            return
        solve = system.factor(costs / (primal / dual).sum(axis=0), gradient, gap)
        target = np.zeros_like(primal)
        for is_corrector in (False, True):
            step, pulls = solve(shortfalls - target[0] / dual[0] + target[1] / dual[1])
            dual_step = np.array([-pulls, pulls]) / np.maximum(costs, 1e-300)
            primal_step = (target - primal * dual_step) / dual - primal
            length = -1 / min((primal_step / primal).min(), (dual_step / dual).min(), -0.99)
            if not is_corrector:
                left = np.sum((primal + length * primal_step) * (dual + length * dual_step) @ costs)
                target = left**2 / gap / (2 * costs.sum()) - length * primal_step * dual_step
        length *= 0.99
        theta = theta + length * step
        primal, dual = primal + length * primal_step, dual + length * dual_step
        shortfalls = 1 - system.margins(theta)


class _NewtonSystem:
    """For the signed, standardised rows Z, penalties P and row curvatures D:

    P·step - Z'·pulls = -gradient and Z·step + pulls / D = wanted. It is solved over the terms or
    the rows, whichever are fewer: by Cholesky, or if that costs more, by conjugate gradients.
    """

    def __init__(self, active: ActiveSet, block: Block) -> None:
        self.block, self.scaling = block, active.problem.scaling
        weights = active.positive_penalty[:-1]
        self.least = float(weights.min() if len(weights) else 1)
        self.penalty = np.append(weights, _BIAS_DAMPING * self.least)
        self.signs = active.problem.criterion.signs().take(block.labels)
        rows, terms = len(block), len(self.penalty)
        self.ceiling, self.largest, self.is_slow = np.inf, np.inf, False
        # The rows' Gram matrix is made once, and the terms' at each step.
        work = rows * (terms + 3 * rows) / 10 if rows < terms else terms**2
        self.by_rows, self.dense = rows < 2 * terms, None
        if work < 3000 * block.matrix.row_cost(1) and rows * terms <= _MOST_DENSE_CELLS:
            self.by_rows, self.dense = rows < terms, block.matrix.dense(self.scaling.centre)
            self.dense *= np.append(self.scaling.factor, 1)
            self.dense *= self.signs[:, None]

    def margins(self, theta: Floats) -> Floats:
        if self.dense is not None:
            return self.dense @ theta
        scores: Floats = row_scores(self.block, *self.scaling.to_weights(theta[None]))[0]
        return scores * self.signs

    def sums(self, factors: Floats) -> Floats:
        if self.dense is not None:
            return factors @ self.dense
        return self.scaling.standardise(row_sums(self.block, factors * self.signs)[None]).ravel()

    def factor(
        self, curvatures: Floats, gradient: Floats, gap: float
    ) -> Callable[[Floats], tuple[Floats, Floats]]:
        """A function from `wanted` to the step and the pulls. `gap` says how exact to be."""
        if self.dense is None:
            # A proximal term on the duals bounds the condition number, once that is too large.
            self.ceiling = min(self.ceiling, self.largest / 3) if self.is_slow else self.ceiling
            curvatures = curvatures / (1 + curvatures / self.ceiling)
            self.largest, self.is_slow = curvatures @ curvatures / curvatures.sum(), False
        divide = (self._over_rows if self.by_rows else self._over_terms)(curvatures, gap)

        def solve(wanted: Floats) -> tuple[Floats, Floats]:
            if self.by_rows:
                pulls = divide(wanted + self.margins(gradient / self.penalty))
                return (self.sums(pulls) - gradient) / self.penalty, pulls
            step = divide(self.sums(curvatures * wanted) - gradient)
            return step, curvatures * (wanted - self.margins(step))

        return solve

    def _over_terms(self, curvatures: Floats, gap: float) -> Linear:
        if self.dense is not None:
            # Single precision is twice as fast, and does while the penalty outweighs its rounding.
            kind = np.float32 if 1e-6 * curvatures.sum() < self.least else np.float64
            scaled = np.multiply(self.dense, np.sqrt(curvatures)[:, None], dtype=kind)
            return _by_cholesky(np.asarray(scaled.T @ scaled, np.float64), self.penalty)
        squares = self.block.matrix.squared_sums(self.scaling.centre, curvatures[None])[0]
        diagonal = self.penalty + squares * np.append(self.scaling.factor, 1) ** 2
        divide = self._by_conjugate_gradients(
            lambda step: self.penalty * step + self.sums(curvatures * self.margins(step)),
            diagonal,
            np.sqrt(gap * self.least) / 3,
        )

        def with_exact_bias(vector: Floats) -> Floats:
            step = divide(vector)
            reached = self.penalty[-1] * step[-1] + (curvatures * self.signs) @ self.margins(step)
            step[-1] += (vector[-1] - reached) / diagonal[-1]
            return step

        return with_exact_bias

    def _over_rows(self, curvatures: Floats, gap: float) -> Linear:
        own = 1 / np.maximum(curvatures, 1e-300)
        if self.dense is not None:
            return _by_cholesky(self._gram, own)
        return self._by_conjugate_gradients(
            lambda pulls: own * pulls + self.margins(self.sums(pulls) / self.penalty),
            own + self._gram,
            gap * np.sqrt(len(own)) / 10,
        )

    def _by_conjugate_gradients(
        self, multiply: Linear, diagonal: Floats, tolerance: float
    ) -> Linear:
        from scipy.sparse.linalg import LinearOperator, cg

        shape, last = (len(diagonal),) * 2, np.zeros_like(diagonal)
        matrix = LinearOperator(shape, multiply, dtype=float)
        inverse = LinearOperator(shape, lambda vector: vector / diagonal, dtype=float)

        def divide(vector: Floats) -> Floats:
            limits = {"rtol": 1e-14, "atol": tolerance, "maxiter": _MOST_CG_STEPS}
            last[:], unfinished = cg(matrix, vector, last.copy(), M=inverse, **limits)
            self.is_slow |= unfinished > 0
            return last.copy()

        return divide

    @cached_property
    def _gram(self) -> Floats:
        """Z·Z' / P; only its diagonal, without dense rows."""
        if self.dense is not None:
            scaled = self.dense / np.sqrt(self.penalty)
            return np.asarray(scaled @ scaled.T)
        weights = self.scaling.factor**2 / self.penalty[:-1]
        lengths = self.block.matrix.squared_lengths(self.scaling.centre, weights)
        return lengths + 1 / self.least  # The bias's own share would swamp the others.


def _by_cholesky(gram: Floats, diagonal: Floats) -> Linear:
    factor = cholesky(gram, diagonal + 1e-15 * gram.diagonal())
    return lambda vector: dpotrs(factor, vector)[0]
