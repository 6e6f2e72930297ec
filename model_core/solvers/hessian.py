"""The objective's Hessian, estimated from what a pass saw of the rows."""

import numpy as np

from model_core.arrays import Floats, chunk_slices
from model_core.parts import add_up
from model_core.solvers.losses import Hinge, SmoothLoss, Softmax
from model_core.solvers.problem import Scaling
from model_core.terms.matrix import Block
from model_core.threads import in_parallel

LARGEST_HESSIAN = 1500
"""Past this side, a Hessian costs more to factor than it saves."""

Visit = tuple[Block, Floats]
"""A chunk, and its slopes in a pass. They let a Hessian follow with no second product."""


def hessian_blocks(
    loss: SmoothLoss, scaling: Scaling, share: float, side: int, visits: list[Visit]
) -> Floats:
    """The Hessian's sum: its diagonal, or blocks from about `share` of the rows."""

    def of_visit(visit: Visit) -> Floats:
        if side == 1:
            squares = visit[0].matrix.squared_sums(scaling.centre, _curvatures(loss, *visit))
            return squares.reshape(-1, 1, 1)
        rows, slopes = _pick_rows(loss, scaling, share, *visit)
        runs = chunk_slices(len(rows), side)
        return add_up(_gram_blocks(loss, scaling, side, rows.take(r), slopes[:, r]) for r in runs)

    # Two halves, each adding up as it goes, so that few Hessians are held at once.
    halves = [half for half in (visits[::2], visits[1::2]) if half]
    return add_up(in_parallel(lambda half: add_up(map(of_visit, half)), halves))


def _gram_blocks(
    loss: SmoothLoss, scaling: Scaling, side: int, rows: Block, slopes: Floats
) -> Floats:
    dense, roots = rows.matrix.dense(scaling.centre), np.sqrt(_curvatures(loss, rows, slopes))
    units, terms = len(slopes), dense.shape[1]
    if not isinstance(loss, Softmax):
        return _gram(np.multiply(dense, roots.T, out=dense))[None]
    own = np.stack([_gram(dense * root[:, None]) for root in roots])
    if side == terms:
        return own
    shares = (loss.probabilities(slopes, rows.labels) * np.sqrt(rows.row_weights())).T
    whole = -_gram(np.einsum("rk,rt->rkt", shares, dense).reshape(len(dense), side))
    np.einsum("kikj->kij", whole.reshape(units, terms, units, terms))[:] = own
    return whole[None]


def _curvatures(loss: SmoothLoss, rows: Block, slopes: Floats) -> Floats:
    return np.asarray(np.maximum(loss.curvature(slopes), 0) * rows.row_weights())


def _gram(rows: Floats) -> Floats:
    return rows.T @ rows


def _pick_rows(
    loss: SmoothLoss, scaling: Scaling, share: float, chunk: Block, slopes: Floats
) -> Visit:
    """A systematic sample by curvature × leverage, so that rare classes and values get in."""
    if (share == 1 or len(chunk) < 1000 * share) and not isinstance(loss, Hinge):
        return chunk, slopes
    importance = loss.curvature(slopes).sum(axis=0)
    if np.count_nonzero(importance) <= share * len(chunk):
        rows = np.flatnonzero(importance)
        return chunk.take(rows), slopes[:, rows]
    importance *= _leverage(chunk, scaling)
    chance = importance * (share * len(chunk) / max(float(importance.sum()), 1e-300))
    np.minimum(chance, 1, out=chance)
    reached = (np.cumsum(chance) + 0.5).astype(np.int32)
    rows = np.flatnonzero(np.diff(reached, prepend=np.int32(0)) > 0)
    return chunk.take(rows).weighted(1 / chance[rows]), slopes[:, rows]


def _leverage(chunk: Block, scaling: Scaling) -> Floats:
    """Each row's weight times its squared standardised length."""
    if chunk.leverage is None:
        weights = np.where(scaling.rarity > 0, scaling.rarity, scaling.factor**2)
        lengths = chunk.matrix.squared_lengths(scaling.centre, weights) + 1
        chunk.leverage = np.asarray(lengths * chunk.row_weights())
    return chunk.leverage
