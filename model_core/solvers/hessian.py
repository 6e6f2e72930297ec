"""The objective's Hessian, estimated from what a pass saw of the rows."""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, chunk_slices
from model_core.parts import add_up
from model_core.solvers.losses import Hinge, SmoothLoss, Softmax
from model_core.solvers.problem import Scaling
from model_core.terms.matrix import Block
from model_core.threads import in_parallel

LARGEST_HESSIAN = 1500
"""Past this side, a Hessian costs more to factor than it saves."""


@dataclass(slots=True)
class Visit:
    """What a pass saw of a chunk. Its slopes let a Hessian follow with no second product."""

    chunk: Block
    slopes: Floats


def hessian_blocks(
    loss: SmoothLoss, scaling: Scaling, share: float, side: int, visits: list[Visit]
) -> Floats:
    """Estimate the Hessian's sum from about `share` of the rows: those that matter most to it."""

    def of_visit(visit: Visit) -> Floats:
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


def hessian_diagonal(loss: SmoothLoss, scaling: Scaling, visits: list[Visit]) -> Floats:
    def of_chunk(visit: Visit) -> Floats:
        chunk, matrix = visit.chunk, visit.chunk.matrix
        bends = np.maximum(loss.curvature(visit.slopes, chunk.labels), 0) * chunk.row_weights()
        return np.column_stack([matrix.squared_sums(scaling.centre, bends), bends.sum(axis=1)])

    return add_up(in_parallel(of_chunk, visits))


def _gram(rows: Floats) -> Floats:
    return rows.T @ rows


def _pick_rows(
    loss: SmoothLoss, scaling: Scaling, share: float, visit: Visit
) -> tuple[Block, Floats]:
    """A systematic sample by curvature × leverage, so that rare classes and values get in."""
    chunk = visit.chunk
    if (share == 1 or len(chunk) < 1000 * share) and not isinstance(loss, Hinge):
        return chunk, visit.slopes
    importance = loss.curvature(visit.slopes, chunk.labels).sum(axis=0)
    if np.count_nonzero(importance) <= share * len(chunk):
        rows = np.flatnonzero(importance)
        return chunk.take(rows), visit.slopes[:, rows]
    importance *= _leverage(chunk, scaling)
    chance = importance * (share * len(chunk) / max(float(importance.sum()), 1e-300))
    np.minimum(chance, 1, out=chance)
    reached = (np.cumsum(chance) + 0.5).astype(np.int32)
    rows = np.flatnonzero(np.diff(reached, prepend=np.int32(0)) > 0)
    return chunk.take(rows).weighted(1 / chance[rows]), visit.slopes[:, rows]


def _leverage(chunk: Block, scaling: Scaling) -> Floats:
    """Each row's weight times its squared standardised length."""
    if chunk.leverage is None:
        weights = np.where(scaling.rarity > 0, scaling.rarity, scaling.factor**2)
        lengths = np.maximum(chunk.matrix.squared_lengths(scaling.centre, weights), 0) + 1
        chunk.leverage = lengths if chunk.weights is None else lengths * chunk.weights
    assert chunk.leverage is not None
    return chunk.leverage
