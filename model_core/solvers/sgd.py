"""Epochs of per-row or mini-batch SGD, and Rosenblatt's rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.errors import InputError
from model_core.options import TrainOptions
from model_core.solvers.optimum import find_optimum
from model_core.solvers.problem import Problem, Solution
from model_core.solvers.sgd_kernel import LOSSES, run_epoch, shuffle
from model_core.terms.matrix import Block
from model_core.threads import in_background, in_parallel


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    decays: bool
    """Whether the rate falls evenly to 0."""
    open_ended: bool
    """Whether Rosenblatt's rule may stop early, or go on while a line separates the classes."""

    @classmethod
    def choose(cls, options: TrainOptions, problem: Problem, block: Block) -> "Schedule":
        """Given values are used as given; the rest suit the rows."""
        batch = options.batch_size or 1
        epochs = int(np.clip(500_000 * min(batch, 10) // len(block), 10, 100))
        rosenblatt = options.loss == "perceptron"
        head = block.take(slice(None, None, max(len(block) // 200, 1)))
        scaling = problem.scaling
        length = head.matrix.squared_lengths(scaling.centre, scaling.factor**2).mean() + 1
        # A step of 1/length would fit a single row outright; more steps can each be smaller.
        ease = min(1.0, 300 / np.sqrt(len(block) * epochs)) * min(batch, 32)
        rate = min(ease / length, 0.5 / max(float(problem.penalty.max()), 1e-12))
        decays = options.learning_rate is None and not rosenblatt
        return cls(
            options.epochs or epochs,
            batch,
            options.learning_rate or (1.0 if rosenblatt else max(float(rate), 1e-300)),
            decays=decays if options.decay is None else options.decay,
            open_ended=options.epochs is None and rosenblatt,
        )


def run_sgd(
    problem: Problem, block: Block, schedule: Schedule, watch: Callable[[Floats, float], None]
) -> Solution:
    """Start from the anchor. `watch` is told each epoch's weights and objective, in order."""
    rows, scaling, criterion = len(block), problem.scaling, problem.criterion
    units, averages = len(criterion.units), criterion.name == "perceptron"
    theta = np.pad(problem.anchor, [(0, units * averages), (0, 0)])
    loss = LOSSES.index("softmax" if criterion.softmax else criterion.name)
    batch, l2 = min(schedule.batch_size, rows), float(problem.penalty[0, 0])
    method = scaling.centre, scaling.factor, criterion.units, loss, batch, l2
    arrays = _kernel_arrays(problem, block)
    random, losses = np.random.default_rng(problem.seed), list[float]()

    def report(weights: Floats) -> None:
        losses.append(_objective(problem, block, weights))
        if not (np.isfinite(losses[-1]) and np.abs(weights).max() < 1e100):
            raise InputError(
                "diverged",
                f"The weights overflowed in epoch {len(losses)}. "
                "Use a smaller `learning_rate`, or `standardize=true`.",
            )
        watch(weights, losses[-1])

    def prepare(order: Indices, finished: Floats | None) -> Indices:
        if finished is not None:
            report(finished)
        shuffle(order, random.random(rows))
        return order

    # While an epoch runs, another core reports on the last one and shuffles for the next.
    order, spare, result = prepare(np.arange(rows), None), np.arange(rows), None
    epoch, last = 0, schedule.epochs
    while epoch < last:
        coming = in_background(partial(prepare, spare, result), rows > 4000)
        left = (1 - np.array([epoch, epoch + 1]) / last) if schedule.decays else np.ones(2)
        mistakes = np.zeros(units, np.intp)
        rates = schedule.learning_rate * left
        run_epoch(arrays, method, order, rates, epoch * rows, theta, mistakes)
        epoch, result = epoch + 1, theta[:units].copy()
        if averages:
            with np.errstate(all="ignore"):
                result -= theta[units:] * ((mistakes > 0) / (epoch * rows))[:, None]
        order, spare = coming.result(), order
        if schedule.open_ended and not mistakes.any():
            break
        if schedule.open_ended and epoch == schedule.epochs and _separable(problem, mistakes):
            last = max(last, min(20_000, int(4e9 / (rows * (result.size + 20)))))
    assert result is not None
    report(result)
    settled = len(losses) > 1 and abs(losses[-2] - losses[-1]) <= 0.01 * losses[-1] + 1e-4
    return Solution(scaling, result, losses, not mistakes.any() if averages else settled)


def _kernel_arrays(problem: Problem, block: Block) -> tuple[Any, ...]:
    matrix, sparse = block.matrix, (np.empty(0, np.intp), np.empty(0, np.int32), np.empty(0))
    if (entries := matrix.entries) is not None:
        scaled = entries.values * problem.scaling.factor[entries.indices]
        sparse = entries.indptr.astype(np.intp), entries.indices, scaled
    weights = np.empty(0) if block.weights is None else block.weights * (len(block) / problem.mass)
    arrays = matrix.numbers, matrix.term_indices, *sparse, block.labels, weights
    return tuple(map(np.ascontiguousarray, arrays))


@np.errstate(all="ignore")
def _objective(problem: Problem, block: Block, theta: Floats) -> float:
    weights = problem.scaling.to_weights(theta)

    @np.errstate(all="ignore")
    def of_chunk(chunk: Block) -> float:
        scores = chunk.matrix.scores(*weights, use_scipy=True)
        return chunk.total(problem.criterion.row_losses(scores, chunk.labels))

    loss = sum(in_parallel(of_chunk, block.chunks(len(theta))))
    return loss / problem.mass + float(np.vdot(problem.penalty * theta, theta)) / 2


def _separable(problem: Problem, mistakes: Indices) -> bool:
    """Whether a line separates each unit that still errs, so that more epochs would end."""

    def separates(unit: int) -> bool:
        alone = problem.of_unit(unit)
        logistic = replace(alone.criterion, name="logistic")
        loose = replace(alone, criterion=logistic, anchor=alone.anchor * 0)
        # One row on the wrong side would cost log 2 by itself.
        return find_optimum(loose, rough=True).losses[-1] * problem.rows < math.log(2)

    return all(map(separates, np.flatnonzero(mistakes).tolist()))
