"""One bag's crosses, added one at a time until its held-out rows stop gaining."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices
from model_core.terms.kinds.crosses import cells_of, sum_cells
from model_core.terms.matrix import Block
from model_core.training.search import kernels
from model_core.training.search.binning import Binned, residual_lanes
from model_core.training.search.candidates import Candidates
from model_core.training.search.effort import Effort
from model_core.training.search.held_out import probabilities_of
from model_core.training.splits import Fold

ROUND = 10
"""Crosses added by one call of the kernel."""
_MOST_OFFERED = 48
_PATIENCE = 20


def cell_l2(units: int) -> float:
    """The penalty on a cell's Newton step. Each of many classes has less curvature."""
    return 3.0 if units == 1 else 6.0 / units


def odds_of(scores: Floats) -> NDArray[np.float32]:
    """Rows × units, as the kernels take them."""
    odds = np.exp(scores.clip(-27, 27)) if len(scores) == 1 else probabilities_of(scores)
    return np.ascontiguousarray(np.maximum(odds, 1e-12).T, np.float32)


@dataclass(frozen=True)
class Boosted:
    held_out: Binned
    tests: Indices
    """Crosses × depth × 2: the operand, and the last bin that answers no."""
    steps: Floats
    """Crosses × cells × units."""
    losses: Floats
    """The held-out rows' total after each cross."""

    def held_out_scores(self, length: int) -> Floats:
        """What the first crosses add: units × rows."""
        tests = self.tests[:length]
        operands, lasts = tests.reshape(-1, 2).T
        answers = self.held_out.bins[operands] > lasts[:, None].astype(np.uint8)
        cells = cells_of(answers, np.arange(len(answers)).reshape(len(tests), -1).T)
        return sum_cells(cells, self.steps[:length].reshape(-1, self.steps.shape[2]))


def boost(
    candidates: Candidates,
    sample: Block,
    bag: Fold,
    additive: Floats,
    start: Floats,
    effort: Effort,
    length: int | None,
    random: np.random.Generator,
    tell: Callable[[float], None],
) -> Boosted | None:
    """Go on from the scores in `start`, for `length` crosses if that is given.

    Pairs are picked for what they add to the `additive` scores. Both are units × `bag.rows`, and
    with two classes for the class numbered 1. There is no result if no column varies.
    """
    binned, trained, units = candidates.singles(bag, random), len(bag.train), len(start)
    if not binned.operands:
        return None
    labels, weights = sample.labels[bag.rows], sample.row_weights()[bag.rows]
    rows = (odds_of(start), labels.astype(np.int32), weights.astype(np.float32))
    state, gains = random.integers(2**63, size=1, dtype=np.uint64), np.zeros(len(binned.operands))
    rounds = max(-(-(length or effort.crosses) // ROUND), 1)
    tests = np.empty((rounds, ROUND, effort.depth, 2), np.intp)
    steps = np.empty((rounds, ROUND, 2**effort.depth, units), np.float32)
    losses = np.empty((rounds, ROUND))
    for turn in range(rounds):
        if turn == 1:
            known = probabilities_of(additive[:, :trained])
            lanes = residual_lanes(known, labels[:trained], weights[:trained])
            binned += candidates.number_pairs(bag, lanes, gains, effort.pairs, random)
            binned += candidates.category_pairs(bag, lanes, 2 * effort.pairs, random)
            gains = np.append(gains, np.full(len(binned.operands) - len(gains), gains.max() / 2))
        if turn < 2:
            sizes = np.array([len(cuts) + 1 for cuts in binned.cuts])
            bins = (np.ascontiguousarray(binned.bins[:, :trained].T), binned.bins, sizes)
            count = min(max(-(-len(sizes) // 2), 4), len(sizes), _MOST_OFFERED * (8 - 7 * turn))
            room = (2 ** (effort.depth - 1), 2 if units == 1 else 4, np.sort(sizes)[-count:].sum())
            sums = np.empty(room, np.float32)
        offers = (_offer(gains, count, random), _random_axes(units, random))
        rate = effort.rate * (1 + 3 * min(turn * ROUND / max(effort.crosses, 1), 1))
        results = (tests[turn], steps[turn], losses[turn], gains)
        kernels.grow(*bins, *rows, *offers, rate, cell_l2(units), state, sums, *results)
        tell((turn + 1) / rounds)
        done = (turn + 1) * ROUND
        if length is None and done > 1.15 * losses[: turn + 1].argmin() + _PATIENCE:
            break
    return Boosted(
        binned.take(np.arange(trained, len(labels))),
        np.concatenate(tests[: turn + 1]),
        np.concatenate(steps[: turn + 1], dtype=np.float64),
        losses[: turn + 1].ravel(),
    )


def _offer(gains: Floats, count: int, random: np.random.Generator) -> Indices:
    """A random few operands for each cross of a round, favouring those that have gained most."""
    chances = 1 + np.sqrt(gains / (gains.mean() + 1e-30))
    waits = random.exponential(size=(ROUND, len(gains))) / chances
    return np.sort(waits.argsort(axis=1)[:, :count], axis=1)


def _random_axes(units: int, random: np.random.Generator) -> NDArray[np.float32]:
    """For each cross, three directions among the classes along which to judge its tests.

    This sketch keeps the cost of a histogram the same for any number of classes.
    """
    axes, count = np.zeros((ROUND, 3, units), np.float32), min(units - 1, 3)
    if count:
        drawn = random.standard_normal((ROUND, units, count))
        axes[:, :count] = np.linalg.qr(drawn - drawn.mean(axis=1, keepdims=True))[0].mT
    return axes
