"""Go on learning from a model that has segments, codes or crosses.

Such terms can tell synthesized rows from real ones, so a rehearsal would teach them just that.
Here a batch is taken for a case-control sample instead: its class rates become an offset on the
log-odds, and the rest revises the weights by its share of the evidence. So rows of one class alone
only change the class rates.
"""

from dataclasses import replace

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.errors import Notice
from model_core.model.layer import Calibration
from model_core.options import TrainOptions
from model_core.parts import Parts
from model_core.solvers.losses import softmax
from model_core.solvers.problem import Solution
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.training.continuation import Base
from model_core.training.decision import Honest
from model_core.training.learner import Learner, Prior, scaling_of

_MOST_SCORED, _MOST_SEARCHED = 100_000, 10_000
_STEP_LENGTHS = [0.8**power for power in range(25)]
# A model that knew nothing would have curvature p(1 - p) in each row; a trained one has less.
_TRAINED_CURVATURE = 0.5
ONE_CLASS = Notice(
    code="small_class",
    message="Every row is of one class, so the model learned only the class rates from them. Send "
    "batches that mix the classes, train afresh on all the rows, or start from `terms=linear`.",
)


def revise(
    learner: Learner, base: Base, blocks: Parts[Block], counts: Indices, masses: Floats
) -> tuple[Solution, Honest]:
    """The new weights, and the batch's scores from before they saw it."""
    layer, options, earlier = base.layer, learner.task.options, base.profile.counts
    slope, intercept, seen = layer.calibration.slope, layer.calibration.intercept, learner.seen

    def log_ratio(rows: Floats) -> Floats:
        """What these class rates add to each unit's log-odds."""
        logs: Floats = np.log((rows / rows.sum() + 1e-9) / (earlier / earlier.sum() + 1e-9))
        return logs if layer.positive is None else logs[[layer.positive]] - logs[1 - layer.positive]

    weights, bias = layer.weights.copy(), layer.bias.copy()
    if np.count_nonzero(counts) > 1:
        odds = layer.weights * slope[:, None], layer.bias * slope + intercept + log_ratio(masses)
        if layer.encoding.crosses:
            share = _evidence(masses) / (_evidence(masses) + _evidence(earlier))
            step = _boost(learner, odds, blocks, share / counts.sum())
        else:
            step = _solve(learner, odds, blocks, counts, earlier / masses.sum())
        weights, bias = weights + step[0] / slope[:, None], bias + step[1] / slope
    # Under balancing, the class rates are in the calibration and not in the score.
    moved = log_ratio(seen) / slope if options.balance == "none" else np.zeros_like(slope)
    calibration = Calibration(slope=slope, intercept=intercept + log_ratio(seen) - slope * moved)

    sample = draw_sample(blocks, counts, _MOST_SCORED, options.seed)
    sample = sample.weighted((seen / np.maximum(masses, 1e-300))[sample.labels])
    scores = layer.scores(sample.matrix) if layer.positive is not None else np.empty((0, 0))
    scaling = scaling_of(layer.encoding)
    learned = Solution(scaling, scaling.to_theta(weights, bias + moved), [], converged=True)
    return learned, Honest(scores + layer.cut + moved[: len(scores), None], sample, calibration)


def _boost(
    learner: Learner, odds: tuple[Floats, Floats], blocks: Parts[Block], share: float
) -> tuple[Floats, Floats]:
    """One pass of boosting over the crosses' cells, in which each row has that `share`."""
    from model_core.training.search.refinement import cell_steps  # Imports numba.

    encoding, (weights, bias) = learner.encoding, odds
    sign = -1 if learner.task.positive == 0 else 1  # The search's unit is for the class numbered 1.
    steps = cell_steps(encoding, sign * weights, sign * bias, encoding, blocks)
    return sign * steps * share, np.zeros_like(bias)


def _evidence(counts: Floats) -> float:
    """The curvature of the log loss at the class rates."""
    return float(counts.sum() - counts @ counts / counts.sum())


def _solve(
    learner: Learner,
    odds: tuple[Floats, Floats],
    blocks: Parts[Block],
    counts: Indices,
    earlier: Floats,
) -> tuple[Floats, Floats]:
    """The log loss's optimum, under a diagonal Laplace approximation of the earlier rows.

    `earlier` is their weight by class, where the batch weighs 1.
    """
    encoding, task = learner.encoding, learner.task
    plain = TrainOptions(multiclass="softmax", seed=task.options.seed)
    variances = (earlier * (1 - earlier / earlier.sum()))[task.criterion.units]
    penalty = np.outer(_TRAINED_CURVATURE * variances, np.append(encoding.joined("squares"), 1))
    prior = Prior(*odds, rehearsal=None, rehearsed_share=0, penalty=penalty, step=1)
    found = replace(learner, task=replace(task, options=plain), prior=prior).learn(blocks, counts)
    step = found.weights - odds[0], found.bias - odds[1]
    sample = draw_sample(blocks, counts, _MOST_SEARCHED, plain.seed)
    length = _step_length(sample, odds, step, task.positive, 1 / (1 + earlier.sum()))
    return step[0] * length, step[1] * length


def _step_length(
    sample: Block,
    odds: tuple[Floats, Floats],
    step: tuple[Floats, Floats],
    positive: int | None,
    share: float,
) -> float:
    """A line search, since a diagonal prior lets correlated terms move too far together.

    The batch stands in for the earlier rows too: each row has its own label for the batch's
    `share`, and the earlier model's probabilities for the rest.
    """
    scores, moves = sample.matrix.scores(*odds), sample.matrix.scores(*step)
    if positive is not None:
        units = np.eye(2)[:, [positive]]
        scores, moves = units * scores, units * moves
    targets = (1 - share) * softmax(scores)
    targets[sample.labels, np.arange(len(sample))] += share
    targets *= sample.row_weights()

    def log_loss(length: float) -> float:
        return -float(np.vdot(targets, np.log(softmax(scores + length * moves) + 1e-300)))

    return min(_STEP_LENGTHS, key=log_loss)
