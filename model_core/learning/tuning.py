"""Search `l2` and piecewise-linear encodings by cross-validation inside the training rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from model_core.encoding import Segment
from model_core.examples import Examples, Floats
from model_core.learning.learner import Learner, default_l2
from model_core.learning.splits import inner_folds
from model_core.threads import in_parallel

_SEGMENTS = (0, 3, 6, 12, 24)
# Multiples of the default `l2`, firmest first, so that each fit can start from the last.
_STRENGTHS = 10 ** np.arange(2.5, -2.1, -0.5)
_MOST_ROWS = 40_000
_MOST_TERMS = 2000


def tune(learner: Learner, examples: Examples, tell: Callable[[float], None]) -> Learner:
    """The learner with the best encoding and `l2`. A given `l2` is kept."""
    task, encoding, rows = learner.task, learner.encoding, len(examples)
    options, usual = task.options, default_l2(encoding, rows)
    sample = examples
    if rows > _MOST_ROWS:
        random = np.random.default_rng(options.seed)
        sample = examples.take(np.sort(random.choice(rows, _MOST_ROWS, replace=False)))
    # SGD heads for the same optimum, and the perceptron has none: logistic stands in for it.
    loss = "hinge" if options.loss == "hinge" else "logistic"
    steps = {"epochs": None, "batch_size": None, "learning_rate": None}
    quick = options.model_copy(update={"solver": "auto", "loss": loss, **steps})
    search = replace(learner, task=replace(task, options=quick))
    penalties = [options.l2] if options.l2 else (usual * _STRENGTHS).tolist()

    best: tuple[float, list[Segment], float] = (np.inf, [], usual)
    for stage, count in enumerate(_SEGMENTS):
        segments = _segments(sample.features.numbers, count)
        terms = encoding.width + len(segments)
        if count and (len(segments) > _MOST_TERMS or rows * terms > task.limits.max_cells):
            break
        if count and len(segments) == len(best[1]):
            continue
        trial = replace(search, encoding=encoding.with_segments(segments, sample.features))
        error, penalty = _best_penalty(trial, sample, rows, penalties)
        tell((stage + 1) / len(_SEGMENTS))
        if error < best[0] * (1 - GAIN):
            best = (error, segments, penalty)
        elif count > _SEGMENTS[1]:
            break
    tuned = encoding.with_segments(best[1], examples.features)
    return replace(learner, encoding=tuned, l2=best[2] if options.l2 is None else options.l2)


GAIN = 0.002


def _segments(numbers: Floats, count: int) -> list[Segment]:
    """About `count` for each column, between knots at its quantiles."""
    segments: list[Segment] = []
    for column in range(numbers.shape[1] if count else 0):
        values, rows = np.unique(numbers[:, column], return_counts=True)
        values, rows = values[~np.isnan(values)], rows[~np.isnan(values)]
        if len(values) < 3:
            continue
        # A value that most rows share, such as 0, must not take up all the knots.
        weights = np.sqrt(np.minimum(rows, rows.sum() / count))
        shares = np.linspace(0, 1, count + 1)
        knots = np.unique(np.quantile(values, shares, weights=weights, method="inverted_cdf"))
        if len(knots) > 2:
            segments += [(column, low, high) for low, high in pairwise(knots.tolist())]
    return segments


def _best_penalty(
    learner: Learner, examples: Examples, rows: int, penalties: list[float]
) -> tuple[float, float]:
    """The least held-out loss, and the penalty that gives it. Stops once past the best."""
    block = learner.encoding.block(examples)
    pairs = inner_folds(block, 5 if len(block) < 5000 else 3, learner.task.options)
    starts: list[Floats | None] = [None] * len(pairs)

    def held_out_loss(penalty: float, fold: int) -> float:
        train, test = pairs[fold]
        # The same prior weighs more against fewer rows.
        fit = replace(learner, l2=penalty * rows / len(train)).learn_roughly(train, starts[fold])
        starts[fold] = fit.solution.theta
        scores = test.matrix.scores(fit.weights, fit.bias)
        losses = learner.task.criterion.row_losses(scores, test.labels)
        # A class with no training rows says nothing about the settings.
        known = np.isin(test.labels, train.labels)
        return float(losses @ (learner.balance.boosts[test.labels] * known))

    errors: list[float] = []
    for penalty in penalties:
        errors.append(sum(in_parallel(partial(held_out_loss, penalty), range(len(pairs)))))
        if errors[-1] > min(errors) or (len(errors) > 4 and errors[-1] > 0.9995 * errors[-2]):
            break
    return min(errors), penalties[int(np.argmin(errors))]
