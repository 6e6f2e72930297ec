"""From the crosses that a search found to the weights that the options ask for."""

from dataclasses import dataclass, replace

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Labelled
from model_core.model.layer import Calibration
from model_core.parts import InMemory, Parts
from model_core.solvers.problem import Solution
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.training.decision import Honest
from model_core.training.learner import Learner, Prior, Watch, scaling_of

# What a solver holds of rows × crosses.
_SOLVED_CELLS = 2**26


@dataclass(frozen=True)
class Crossed:
    """A model as the search leaves it. With two classes, its unit is for the class numbered 1."""

    encoding: Encoding
    weights: Floats
    bias: Floats
    held_out: Labelled
    honest_scores: Floats
    """Of `held_out`, each row's from the bag that did not train on it."""
    losses: list[float]
    """Their mean loss after each round of crosses."""


def learn_crossed(
    learner: Learner, model: Crossed, blocks: Parts[Block], counts: Indices, watch: Watch
) -> tuple[Solution, Honest]:
    """The learner's encoding is the model's."""
    task, encoding = learner.task, learner.encoding
    assert encoding.crosses is not None
    # Under the log loss, weighting the classes only adds the weights' logarithms to the scores.
    sign, boosts = -1 if task.positive == 0 else 1, np.log(learner.balance.boosts)
    shift = boosts - boosts.mean() if task.positive is None else sign * np.diff(boosts)
    weights, bias = sign * model.weights, sign * model.bias + shift
    scaling, rows = scaling_of(encoding), model.held_out
    learned = Solution(scaling, scaling.to_theta(weights, bias), model.losses, converged=True)
    scores = sign * model.honest_scores + shift[:, None]
    exact, tested = task.has_calibrated_loss and not task.options.noise, rows.labels
    if exact and len(np.unique(tested)) > 1:
        calibration = Calibration(slope=np.ones_like(shift), intercept=-shift)
        return learned, Honest(scores, rows, calibration)

    cells = min(_SOLVED_CELLS, task.limits.max_cells) // (encoding.cells + encoding.crosses.count)
    sample = draw_sample(blocks, counts, max(cells, 30 * len(counts)), task.options.seed)
    sample = encoding.block_with_crosses(sample)
    before = sample.matrix.scores(learned.weights, learned.bias)
    if not exact:
        learned = _relearn(learner, learned, sample, watch)
    after = sample.matrix.scores(learned.weights, learned.bias)
    if len(np.unique(tested)) < 2:
        return learned, Honest(after, sample)
    # The held-out scores move as the training scores did.
    (was, then), (now, spread) = ((s.mean(axis=1), s.std(axis=1)) for s in (before, after))
    slope = (spread / np.maximum(then, 1e-100))[:, None]
    return learned, Honest(now[:, None] + slope * (scores - was[:, None]), rows)


def _relearn(learner: Learner, start: Solution, sample: Block, watch: Watch) -> Solution:
    """Under another loss or solver, with the penalty centred on the search's weights."""
    encoding = learner.encoding
    assert encoding.crosses is not None
    penalty = np.zeros_like(start.theta)
    # All the crosses could make the same move, so each is held that much more firmly.
    penalty[:, encoding.cross_span] = 4 * encoding.crosses.count / len(sample)
    # SGD has no such penalty, so it takes the weights only half of the way.
    step = 0.5 if learner.task.options.by_sgd else 1
    prior = Prior(start.weights, start.bias, None, 0, penalty, step)
    counts = np.bincount(sample.labels, minlength=len(learner.task.classes))
    return replace(learner, prior=prior).learn(InMemory(sample), counts, watch)
