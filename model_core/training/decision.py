"""From weights to a whole layer: its calibration and its cut, fitted on honest scores."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Labelled
from model_core.errors import Notice
from model_core.model.layer import Calibration, Layer
from model_core.parts import Parts
from model_core.solvers.problem import Solution
from model_core.terms.kinds.text import Text
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.threads import in_parallel
from model_core.training.calibration import calibrate, temper
from model_core.training.continuation import Base
from model_core.training.learner import Learner, Task
from model_core.training.splits import inner_folds
from model_core.training.threshold import choose_cut

Threshold = Literal["auto", "none", "f1"] | float

RARE = 0.4
"""A class with a smaller share of the rows is rare."""
_FEWEST_TO_TUNE_ON = 10
# With this many rows outside the largest class for each weight, training scores hardly flatter.
_ROWS_PER_WEIGHT = 10
_SAMPLE_CELLS = 2**24
_MOST_REPEATED = 20_000


class Honest(NamedTuple):
    """Scores of training rows that do not flatter them, as units × rows."""

    scores: Floats
    rows: Labelled
    calibration: Calibration | None = None
    """Where it is known without a fit."""


def resolve_threshold(learner: Learner, learned: Solution, counts: Floats) -> Threshold:
    """`auto` stays so where no other value says the same."""
    options, positive = learner.task.options, learner.task.positive
    if options.threshold != "auto" or (options.min_recall, options.min_precision) != (None, None):
        return options.threshold
    # A perceptron that makes no error is left as it is.
    faultless = options.loss == "perceptron" and learned.converged
    if faultless or options.balances:
        return "none"
    if positive is None:
        return "none" if learner.task.is_calibrated_as_trained else "auto"
    if options.loss == "hinge" and counts.min() >= RARE * counts.sum():
        return 0.5  # The hinge's own zero need not be where the classes are equally probable.
    if not _FEWEST_TO_TUNE_ON <= counts.min() < RARE * counts.sum():
        return "none"
    return "f1" if counts.argmin() == positive else "auto"


def decide(
    learner: Learner,
    learned: Solution,
    blocks: Parts[Block],
    counts: Indices,
    seen: Floats,
    threshold: Threshold,
    base: Base | None,
    honest: Honest | None,
) -> tuple[Layer, list[Notice]]:
    """`seen` is the weight of each class's rows, with the base's.

    `honest` is given where a search has made such scores already.
    """
    options, positive = learner.task.options, learner.task.positive
    calibration, cut, notices = Calibration.identity(len(learned.bias)), 0.0, list[Notice]()
    calibrates = not learner.task.is_calibrated_as_trained
    earlier = base.profile.counts.sum() if base else 0
    tunes = threshold in ("auto", "f1") and positive is not None and seen.all()
    # A small further batch moves the weights too little to flatter its own rows.
    flatters = _flatters(learner, seen) and earlier < 0.8 * seen.sum()
    # With few rows for its weights, the optimum is too sure.
    tempers = flatters and options.temper and base is None and honest is None
    if calibrates or tunes or tempers or (honest and honest.calibration):
        if honest is None:
            most = min(_SAMPLE_CELLS // max(learner.encoding.dense, len(counts)), 100_000)
            size = max(most if tunes or flatters else min(most, 6000), 30 * len(counts))
            sample = draw_sample(blocks, counts, size, options.seed)
            scores, sample = _honest_scores(learner, learned, sample, flatters)
            if learner.prior and (rehearsal := learner.prior.rehearsal):
                rehearsed = rehearsal.matrix.scores(learned.weights, learned.bias)
                scores, sample = np.hstack([scores, rehearsed]), sample + rehearsal
            honest = Honest(scores, sample)
        scores, labels, weights = honest.scores, honest.rows.labels, honest.rows.row_weights()
        if honest.calibration:
            calibration = honest.calibration
        elif calibrates or (tempers and tunes):
            calibration = calibrate(scores, labels, weights, positive)
        elif tempers:
            calibration = temper(scores, labels, weights, positive)
        if tunes and base:
            cut, notices = _further_cut(learner, base, threshold, honest, calibration, seen)
        elif tunes:
            cut, notices = _choose_cut(learner.task, threshold, scores[0], honest.rows)

    probability = None
    if isinstance(threshold, float):
        cut, probability = calibration.score_at(threshold), threshold
    elif positive is not None:
        probability = calibration.probability_at(cut)
    layer = Layer(
        encoding=learner.encoding,
        weights=learned.weights,
        bias=learned.bias,
        calibration=calibration,
        positive=positive,
        cut=cut,
        threshold=probability,
        likeliest=positive is None and threshold == "auto",
    )
    return layer, notices


def _choose_cut(
    task: Task, threshold: Threshold, scores: Floats, rows: Labelled
) -> tuple[float, list[Notice]]:
    """With no goal given, `auto` is left only where the rare class is the negative one."""
    options, members = task.options, rows.labels == task.positive
    if threshold == "auto" and (options.min_recall, options.min_precision) == (None, None):
        return -choose_cut(-scores, ~members, rows.row_weights(), options)[0], []
    return choose_cut(scores, members, rows.row_weights(), options)


def _further_cut(
    learner: Learner,
    base: Base,
    threshold: Threshold,
    honest: Honest,
    calibration: Calibration,
    seen: Floats,
) -> tuple[float, list[Notice]]:
    """The cut after a further batch. The earlier cut counts by its share of the rare rows."""
    layer, task, rehearsal = base.layer, learner.task, learner.prior and learner.prior.rehearsal
    earlier = calibration.score_at(layer.calibration.probability_at(layer.cut))
    if not (rehearsal or (seen > base.profile.counts).all()):
        return earlier, []
    cut, notices = _choose_cut(task, threshold, honest.scores[0], honest.rows)
    if base.threshold != threshold:
        return cut, notices
    if rehearsal and learner.encoding.of_kind(Text):  # Made-up texts are too unlike real ones.
        return earlier, notices
    shares = base.profile.counts / seen
    if not rehearsal:
        # As probabilities, which are bounded: a batch with no signal has its cut below every score.
        new, old = calibration.probability_at(cut), calibration.probability_at(earlier)
        return calibration.score_at(new + (old - new) * shares.max()), notices
    # A control variate: how far off the rehearsal alone would put the earlier model's cut.
    scores = rehearsal.matrix.scores(layer.weights, layer.bias)[0]
    error = (
        layer.cut - _choose_cut(task, threshold, scores, rehearsal)[0]
    ) * layer.calibration.slope
    return cut + float(shares[seen.argmin()] * error[0] / calibration.slope[0]), notices


def _flatters(learner: Learner, counts: Indices | Floats) -> bool:
    """Whether training scores look better than new rows' would, and folds can show that."""
    weights = learner.encoding.width * len(learner.task.criterion.units)
    # A group's many rows may hold no more than one row's worth of evidence.
    enough = np.inf if learner.task.options.group else _ROWS_PER_WEIGHT * weights
    return bool(10 <= counts.sum() - counts.max() < enough)


def _as_dealt(sample: Block, scores: Floats) -> tuple[Indices, Block]:
    """The rows' places and the rows, in a form that gives the same folds in whatever order they
    came, and whether they were repeated or had whole weights."""
    places, weights = np.lexsort((scores, sample.labels)), sample.weights
    if weights is None or (weights % 1).any() or weights.sum() > _MOST_REPEATED:
        return places, sample.take(places)
    places = places.repeat(weights[places].astype(np.intp))
    return places, replace(sample.take(places), weights=None)


def _honest_scores(
    learner: Learner, learned: Solution, sample: Block, flatters: bool
) -> tuple[Floats, Block]:
    """Scores of training rows, and those rows: if need be, from fits that did not see them."""
    scores = sample.matrix.scores(learned.weights, learned.bias)
    if flatters:
        dealt, sample = _as_dealt(sample, scores[0])
        scores = scores[:, dealt]
    pairs = inner_folds(sample, 5, learner.task.options) if flatters else []
    if not pairs:
        return scores, sample
    centre, spread = scores.mean(axis=1, keepdims=True), scores.std(axis=1, keepdims=True)

    def score_fold(pair: tuple[Block, Block]) -> Floats:
        train, test = pair
        fold = replace(learner, l2=learner.l2 * len(sample) / len(train))
        fit = fold.learn_roughly(train, learned.theta)
        # The size of a fit's scores varies, so bring each to that of the final weights.
        everyone = sample.matrix.scores(fit.weights, fit.bias)
        own = test.matrix.scores(fit.weights, fit.bias) - everyone.mean(axis=1, keepdims=True)
        own *= spread / np.maximum(everyone.std(axis=1, keepdims=True), 1e-100)
        return np.asarray(centre + own)

    tested = Block.join([test for _, test in pairs])
    if len(np.unique(tested.labels)) < 2:
        return scores, sample
    # On few rows, threads would only take turns at the interpreter.
    few = len(sample.chunks(len(scores))) == 1
    found = list(map(score_fold, pairs)) if few else in_parallel(score_fold, pairs)
    return np.concatenate(found, axis=1), tested
