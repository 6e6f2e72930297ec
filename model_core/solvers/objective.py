"""The objective, its gradient and its Hessian, as sums over blocks of rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from model_core.examples import Floats
from model_core.losses import Hinge, SmoothLoss, Softmax
from model_core.matrix import Block, Matrix, chunk_slices
from model_core.parts import Parts, add_up
from model_core.solvers.descent import Hessian, Point
from model_core.solvers.problem import Problem, Scaling
from model_core.threads import in_parallel

# Past this size a Hessian costs more to factor than it saves.
_LARGEST_HESSIAN = 1500
# Categories cost a pass next to nothing, but fill a Hessian as numbers do.
_MOST_CATEGORIES = 400


@dataclass(slots=True)
class _Visit:
    """What a pass saw of a chunk. Its slopes let a Hessian follow with no second product."""

    chunk: Block
    slopes: Floats
    sums: Floats
    """Units × (terms + 2): the gradient by the weights and the bias, then the loss."""


class Objective:
    """Of a problem with one unit, or with softmax units."""

    def __init__(self, problem: Problem, softness: float = 0.0) -> None:
        self.problem = problem
        self.loss = problem.criterion.smooth(softness=softness)
        units, terms = problem.penalty.shape
        # The Hessian's blocks: all of it, one for each unit, or its diagonal.
        categories = np.count_nonzero(problem.scaling.rarity)
        if units * terms**2 > 4 * _LARGEST_HESSIAN**2 or categories > _MOST_CATEGORIES:
            self.side = 1
        else:
            self.side = units * terms if units * terms <= _LARGEST_HESSIAN else terms
        # In nanoseconds, roughly; only the ratios matter.
        self._row_cost = units * terms * (self.side / 80 + 1.5) + 20
        self._pass_cost = problem.rows * (terms * (0.4 + units / 12) + 4 * units) + 5e4
        fewest = max(20 * terms, 100 * units)
        self._hessian_rows = max(2 * self._pass_cost / self._row_cost, fewest)
        self._growth = 1 if isinstance(self.loss, Hinge) or self.side < units * terms else 2

    def _hessian(self, visits: Parts[list[_Visit]]) -> Hessian:
        """Each is from more rows than the last, since the last was not good enough."""
        problem, side = self.problem, self.side
        share = min(self._hessian_rows / problem.rows, 1)
        self._hessian_rows *= self._growth
        if side == 1:
            blocks = visits.total(partial(_diagonal, self.loss, problem.scaling)).reshape(-1, 1, 1)
        else:
            blocks = visits.total(partial(_hessian, self.loss, problem.scaling, share, side))
        factor = np.resize(np.append(problem.scaling.factor, 1), (len(blocks), side))
        blocks *= factor[:, :, None] * (factor[:, None] / problem.mass)
        np.einsum("kii->ki", blocks)[:] += problem.penalty.reshape(len(blocks), -1)
        # Few rows are near the hinge's corner, and only those have curvature.
        rows = min(self._hessian_rows, problem.rows) / (4 if isinstance(self.loss, Hinge) else 1)
        price = (rows * self._row_cost + blocks.size * side / 60) / self._pass_cost
        price = 0 if side == 1 else price
        if len(blocks) == 1:
            return Hessian(blocks, 1.5 * price)
        units = len(problem.penalty)
        alike = not problem.anchor.any() and (problem.penalty == problem.penalty[0]).all()
        return Hessian(blocks, max(1.5 * price, 10), units if units > 1 and alike else 0)

    def __call__(self, flat: Floats) -> Point:
        problem, scaling = self.problem, self.problem.scaling
        theta = flat.reshape(problem.penalty.shape)
        visits = problem.blocks.map(partial(_visit, self.loss, *scaling.to_weights(theta)))
        sums = visits.total(lambda seen: add_up(visit.sums for visit in seen)) / problem.mass
        gradient = sums[:, :-1]
        gradient[:, :-1] -= gradient[:, -1:] * scaling.centre
        gradient[:, :-1] *= scaling.factor
        offset = theta - problem.anchor
        pull = problem.penalty * offset
        value = float(sums[0, -1] + np.vdot(pull, offset) / 2)
        return Point(flat, value, (gradient + pull).reshape(-1), partial(self._hessian, visits))


def _visit(loss: SmoothLoss, weights: Floats, bias: Floats, block: Block) -> list[_Visit]:
    def visit(chunk: Block) -> _Visit:
        # A trial step may overflow; the line search then steps back.
        with np.errstate(all="ignore"):
            values, slopes = loss.evaluate(chunk.matrix.scores(weights, bias), chunk.labels)
            factors = slopes if chunk.weights is None else slopes * chunk.weights
            sums = np.empty((len(weights), chunk.matrix.width + 2))
            sums[:, :-2] = chunk.matrix.weighted_sums(factors)
            sums[:, -2] = factors.sum(axis=1)
            sums[:, -1] = values.sum() if chunk.weights is None else values @ chunk.weights
        return _Visit(chunk, slopes, sums)

    return in_parallel(visit, block.chunks(len(weights)))


def _hessian(
    loss: SmoothLoss, scaling: Scaling, share: float, side: int, visits: list[_Visit]
) -> Floats:
    """Estimate the Hessian's sum from about `share` of the rows: those that matter most to it."""

    def of_visit(visit: _Visit) -> Floats:
        rows, slopes = _pick_rows(loss, scaling, share, visit)
        runs = chunk_slices(len(rows), side)
        return add_up(_gram_blocks(loss, scaling, side, rows.take(r), slopes[:, r]) for r in runs)

    # Two halves, each adding up as it goes, so that few Hessians are held at once.
    halves = [half for half in (visits[::2], visits[1::2]) if half]
    return add_up(in_parallel(lambda half: add_up(map(of_visit, half)), halves))


def _gram_blocks(
    loss: SmoothLoss, scaling: Scaling, side: int, rows: Block, slopes: Floats
) -> Floats:
    dense, weights = rows.matrix.dense(scaling.centre), rows.row_weights()
    units, terms = len(slopes), dense.shape[1]
    bends = np.maximum(loss.curvature(slopes, rows.labels), 0) * weights
    if not isinstance(loss, Softmax):
        return _gram(np.multiply(dense, np.sqrt(bends).T, out=dense))[None]
    own = np.stack([_gram(dense * root[:, None]) for root in np.sqrt(bends)])
    if side == terms:
        return own
    shares = (loss.probabilities(slopes, rows.labels) * np.sqrt(weights)).T
    whole = -_gram(np.einsum("rk,rt->rkt", shares, dense).reshape(len(dense), side))
    np.einsum("kikj->kij", whole.reshape(units, terms, units, terms))[:] = own
    return whole[None]


def _diagonal(loss: SmoothLoss, scaling: Scaling, visits: list[_Visit]) -> Floats:
    def of_chunk(visit: _Visit) -> Floats:
        chunk, matrix = visit.chunk, visit.chunk.matrix
        bends = np.maximum(loss.curvature(visit.slopes, chunk.labels), 0) * chunk.row_weights()
        squares = np.square(matrix.numbers - scaling.centre[: matrix.numbers.shape[1]])
        sums = Matrix(squares, matrix.slots, matrix.width).weighted_sums(bends)
        return np.column_stack([sums, bends.sum(axis=1)])

    return add_up(in_parallel(of_chunk, visits))


def _gram(rows: Floats) -> Floats:
    return rows.T @ rows


def _pick_rows(
    loss: SmoothLoss, scaling: Scaling, share: float, visit: _Visit
) -> tuple[Block, Floats]:
    """A systematic sample by curvature × leverage, so that rare classes and values get in."""
    chunk = visit.chunk
    if len(chunk) < 1000 * share or (share == 1 and not isinstance(loss, Hinge)):
        return chunk, visit.slopes
    if chunk.leverage is None:
        chunk.leverage = _leverage(chunk.matrix, scaling) * chunk.row_weights()
    importance = loss.curvature(visit.slopes, chunk.labels).sum(axis=0) * chunk.leverage
    chance = importance * (share * len(chunk) / max(float(importance.sum()), 1e-300))
    np.minimum(chance, 1, out=chance)
    reached = (np.cumsum(chance) + 0.5).astype(np.int32)
    rows = np.flatnonzero(np.diff(reached, prepend=np.int32(0)) > 0)
    return chunk.take(rows).weighted(1 / chance[rows]), visit.slopes[:, rows]


def _leverage(matrix: Matrix, scaling: Scaling) -> Floats:
    count = matrix.numbers.shape[1]
    centred = matrix.numbers - scaling.centre[:count]
    lengths: Floats = np.square(centred, out=centred) @ scaling.factor[:count] ** 2 + 1
    return lengths + scaling.rarity[matrix.slots].sum(axis=1) if matrix.slots.size else lengths
