"""Search `l2` and piecewise-linear encodings by cross-validation inside the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from operator import attrgetter

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Examples
from model_core.measures.counts import Counts, confusion_matrix
from model_core.model.layer import choose_classes
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.segments import Segments
from model_core.threads import in_parallel
from model_core.training.decision import RARE
from model_core.training.learner import Learner, default_l2
from model_core.training.splits import inner_folds
from model_core.training.threshold import choose_cut

Segment = tuple[int, float, float]
_SEGMENTS = (0, 3, 6, 12)
# Multiples of the default `l2`, firmest first, so that each fit can start from the last.
_STRENGTHS = (3000, 300, 100, 30, 10, 3, 1, 0.3)
_FOLDS = 3
_MOST_ROWS = 40_000
_MOST_SEGMENTS = 2000
# Loss is the steadier guide, but it favours penalties that silence rare classes. So F1 picks
# among the settings whose loss is at most this many times the least.
_NEAR = 1.1


@dataclass(frozen=True)
class _Trial:
    segments: list[Segment]
    l2: float
    loss: float
    f1: float


def tune(learner: Learner, examples: Examples, tell: Callable[[float], None]) -> Learner:
    """The learner with the best encoding and `l2`. A given `l2` is kept."""
    task, encoding, rows = learner.task, learner.encoding, len(examples)
    options, sample = task.options, examples
    if rows > _MOST_ROWS:
        random = np.random.default_rng(options.seed)
        sample = examples.take(np.sort(random.choice(rows, _MOST_ROWS, replace=False)))
    # SGD heads for the same optimum, and the perceptron has none: logistic stands in for it.
    loss = "hinge" if options.loss == "hinge" else "logistic"
    steps = {"epochs": None, "batch_size": None, "learning_rate": None}
    quick = options.model_copy(update={"solver": "auto", "loss": loss, **steps})
    search = replace(learner, task=replace(task, options=quick))
    penalties = [default_l2(encoding, rows) * strength for strength in _STRENGTHS]
    if options.l2 is not None and options.loss != "perceptron":
        penalties = [options.l2]

    trials: list[_Trial] = []
    for stage, count in enumerate(_SEGMENTS, 1):
        segments = _segments(sample.features.numbers_at(), count)
        cells = rows * (encoding.cells + len(segments))
        if trials and (len(segments) > _MOST_SEGMENTS or cells > task.limits.max_cells):
            break
        if trials and segments == trials[-1].segments:
            continue
        latest = _try_penalties(search, segments, sample, rows, penalties)
        if not latest:
            return learner
        trials += latest
        tell(stage / len(_SEGMENTS))
        best = min(latest, key=attrgetter("loss"))
        if best.loss > _NEAR * min(trial.loss for trial in trials):
            break
        # More terms never want a much firmer penalty.
        penalties = [l2 for l2 in penalties if l2 <= 40 * best.l2]

    least = min(trial.loss for trial in trials)
    near = [trial for trial in trials if trial.loss <= _NEAR * least]
    best = max(near, key=lambda trial: trial.f1 - 0.05 * np.log(trial.loss + 1e-300))
    tuned = _with_segments(encoding, best.segments, examples)
    return replace(learner, encoding=tuned, l2=best.l2 if options.l2 is None else options.l2)


def _with_segments(encoding: Encoding, segments: list[Segment], examples: Examples) -> Encoding:
    if not segments:
        return encoding
    ranges = [(encoding.sources[0][column], low, high) for column, low, high in segments]
    return encoding.with_terms(Segments.of(ranges, encoding.inputs(examples.features).numbers))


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


def _try_penalties(
    learner: Learner, segments: list[Segment], examples: Examples, rows: int, penalties: list[float]
) -> list[_Trial]:
    """With these segments added: from the firmest, until the loss is well past its least."""
    learner = replace(learner, encoding=_with_segments(learner.encoding, segments, examples))
    pairs = inner_folds(learner.encoding.block(examples), _FOLDS, learner.task.options)
    if not pairs:
        return []
    starts: list[Floats | None] = [None] * len(pairs)
    labels = np.concatenate([test.labels for _, test in pairs])
    # A class with no training rows says nothing about the settings.
    known = np.concatenate([np.isin(test.labels, train.labels) for train, test in pairs])
    weights = learner.balance.boosts[labels] * known

    def held_out_scores(l2: float, fold: int) -> Floats:
        train, test = pairs[fold]
        # The same prior weighs more against fewer rows.
        fit = replace(learner, l2=l2 * rows / len(train)).learn_roughly(train, starts[fold])
        starts[fold] = fit.theta
        return test.matrix.scores(fit.weights, fit.bias)

    trials: list[_Trial] = []
    for l2 in penalties:
        scores = np.hstack(in_parallel(partial(held_out_scores, l2), range(len(pairs))))
        f1 = _f1(learner, scores, labels)
        loss = float(learner.task.criterion.row_losses(scores, labels) @ weights)
        trials.append(_Trial(segments, l2, loss, f1))
        if loss > _NEAR * min(trial.loss for trial in trials):
            break
    return trials


def _f1(learner: Learner, scores: Floats, labels: Indices) -> float:
    """Under balancing F1 is not the aim, and loss alone decides."""
    task, positive = learner.task, learner.task.positive
    if not learner.balance.even:
        return 0.0
    if positive is not None and 0 < (members := labels == positive).mean() < RARE:
        scores = scores - choose_cut(scores[0], members, np.ones(len(labels)), task.options)[0]
    confusion = confusion_matrix(labels, choose_classes(scores, positive), len(task.classes))
    return float(Counts.of(confusion).headline(positive)["f1"])
