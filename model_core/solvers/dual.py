"""Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang), for rows of text in memory.

Such rows have a length of about 1 and little in common, so a few epochs reach the optimum. The bias
and the other columns' terms are in every row, and would slow that. They get a stronger penalty that
is centred anew after each epoch: a proximal-point method, whose fixed point is the same optimum.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from model_core.parts import InMemory
from model_core.solvers.dual_kernel import run_epoch
from model_core.solvers.optimum import find_optimum, solve_units
from model_core.solvers.problem import Problem, Solution, Watcher
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample

_MOST_EPOCHS = 200
# The duality gap at which to stop, as a share of the objective: as a rule, and for a rough fit.
_GAPS = {"logistic": (2e-3, 5e-2), "hinge": (2e-2, 0.2)}
# With so few rows × units, a further digit is cheap.
_FEW_SCORES = 3000
_SAMPLE_ROWS = 200_000
# How far the terms of every row may together move a row's own score, for each unit of its dual.
_SHARED_REACH = 4.0


def find_dual_optimum(problem: Problem, watch: Watcher, rough: bool) -> Solution:
    """As `find_optimum`. Rows that are not in memory go there, from the optimum of a sample."""
    if problem.blocks.held is None:
        sample = draw_sample(problem.blocks, problem.counts, _SAMPLE_ROWS, problem.seed)
        start = find_dual_optimum(replace(problem, blocks=InMemory(sample)), watch, True).theta
        return find_optimum(problem, start, watch, rough=True)
    gap = _GAPS[problem.criterion.name][rough]
    if not rough and problem.rows * len(problem.penalty) <= _FEW_SCORES:
        gap /= 10
    return solve_units(lambda own, start: _solve(own, gap, watch), problem, None)


def _solve(problem: Problem, tolerance: float, watch: Watcher) -> Solution:
    """Until the duality gap is that share of the objective. Sparse terms must not be scaled."""
    block = problem.blocks.held
    assert block is not None
    rows, units = _rows(problem, block), len(problem.penalty)
    places, _, labels, masses = rows[3:]
    # Terms × units. A sparse term's penalty is the same for all units, but after new classes.
    penalty, anchor = (
        np.ascontiguousarray(a.T, np.float32) for a in (problem.penalty, problem.anchor)
    )
    proximal, shared = penalty.max(axis=1), np.flatnonzero(np.bincount(places.ravel()))
    proximal[shared] = proximal[shared].clip(places.shape[1] / (_SHARED_REACH * problem.mass))
    proximal = proximal.clip(1e-4 / problem.mass)
    loose = np.flatnonzero(penalty.min(axis=1) < proximal)
    slack = 1 - penalty[loose] / proximal[loose, None]
    step_sizes, weights, centre = (
        1 / (np.float32(problem.mass) * proximal),
        anchor.copy(),
        anchor[loose],
    )

    duals = np.eye(max(units, 2), dtype=np.float32)[labels]
    reaches, used = np.zeros(len(block)), np.flatnonzero(masses)
    random, hinge = np.random.default_rng(problem.seed), problem.criterion.name == "hinge"
    values, converged = list[float](), False
    while not converged and len(values) < _MOST_EPOCHS:
        order = random.permutation(used)
        loss, gap = run_epoch(order, rows, hinge, step_sizes, reaches, duals, weights)
        moved = weights - anchor
        values.append(loss / problem.mass + float(np.vdot(moved * penalty, moved)) / 2)
        watch(values[-1])
        converged = gap / problem.mass <= tolerance * values[-1] + 1e-7
        if not converged:
            shift = (weights[loose] - centre) / 2
            centre += shift
            weights[loose] += slack * shift
    return Solution(problem.scaling, np.ascontiguousarray(weights.T, np.float64), values, converged)


def _rows(problem: Problem, block: Block) -> tuple[Any, ...]:
    """The sparse entries, then a fixed number of cells a row: dense, the bias and one-hot."""
    matrix, scaling, criterion = block.matrix, problem.scaling, problem.criterion
    entries, dense = matrix.entries, matrix.numbers.shape[1]
    assert entries is not None
    places = np.empty((len(block), dense + 1 + matrix.term_indices.shape[1]), np.int32)
    places[:, : dense + 1] = [*range(dense), matrix.width]
    places[:, dense + 1 :] = matrix.term_indices
    cells = np.ones(places.shape, np.float32)
    cells[:, :dense] = (matrix.numbers - scaling.centre[:dense]) * scaling.factor[:dense]
    labels = block.labels if criterion.softmax else block.labels != criterion.units[0]
    sparse = entries.indptr.astype(np.int64), entries.indices, entries.values
    return *sparse, places, cells, labels.astype(np.int64), block.row_weights().astype(np.float64)
