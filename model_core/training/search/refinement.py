"""Let the rows beyond the search's sample adjust the crosses' weights, in one pass."""

from dataclasses import replace
from functools import partial

import numpy as np

from model_core.arrays import Floats
from model_core.parts import Parts, add_up
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.crosses import sum_cells
from model_core.terms.matrix import Block
from model_core.threads import in_parallel
from model_core.training.crossed import Crossed
from model_core.training.search import kernels
from model_core.training.search.boosting import cell_l2, odds_of

_RUN_ROWS = 50_000
_RATE = 0.05


def refine(model: Crossed, plain: Encoding, blocks: Parts[Block], rows: int) -> Crossed:
    """Each run of rows boosts the model further with the same crosses, and the runs' steps are
    averaged. Unlike a solver, that needs no matrix of cells and no second pass.

    `blocks` are under the `plain` encoding, from before the search.
    """
    steps = cell_steps(model.encoding, model.weights, model.bias, plain, blocks)
    return replace(model, weights=model.weights + steps / rows)


def cell_steps(
    encoding: Encoding, weights: Floats, bias: Floats, plain: Encoding, blocks: Parts[Block]
) -> Floats:
    """Units × terms: the runs' steps, each times its rows. Only the crosses' cells move."""
    steps = blocks.total(partial(_steps, encoding, weights, bias, plain)).T
    return np.pad(steps, [(0, 0), (encoding.width - steps.shape[1], 0)])


def _steps(
    encoding: Encoding, weights: Floats, bias: Floats, plain: Encoding, block: Block
) -> Floats:
    crosses, units = encoding.crosses, len(bias)
    assert crosses is not None
    table = np.ascontiguousarray(weights[:, encoding.cross_span].T)
    runs = len(block) * max(units // 8, 1) // _RUN_ROWS + 1

    def boost(first: int) -> Floats:
        run = block.take(np.arange(first, len(block), runs))  # Rows may be sorted by class.
        run.matrix = encoding.extend(plain, run.matrix)
        cells = np.ascontiguousarray(crosses.encode(encoding.inputs_of(run.matrix)))
        odds = odds_of(run.matrix.scores(weights, bias) + sum_cells(cells, table))
        masses = run.row_weights() / run.row_weights().mean()
        rows = (odds, run.labels.astype(np.int32), masses.astype(np.float32), len(run))
        steps = np.empty((crosses.count, crosses.cells, units), np.float32)
        for own, step in zip(cells, steps, strict=True):
            kernels.newton_step(own, *rows, _RATE, cell_l2(units), step)
        return steps.reshape(-1, units) * np.float64(len(run))

    if not len(block):
        return np.zeros_like(table)
    turns = (range(first, min(first + 8, runs)) for first in range(0, runs, 8))
    return add_up(add_up(in_parallel(boost, turn)) for turn in turns)
