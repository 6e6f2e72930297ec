"""From weights to a whole layer: its calibration and its cut, fitted on honest scores."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Labelled
from model_core.columns.labels import by_class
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
from model_core.training.splits import Fold, inner_folds, tested_rows
from model_core.training.threshold import choose_cut

Threshold = Literal["auto", "none", "f1"] | float

RARE = 0.4
"""A class with a smaller share of the rows is rare."""
_FEWEST_TO_TUNE_ON = 10
# With this many rows outside the largest class for each weight, training scores hardly flatter.
_ROWS_PER_WEIGHT = 10
_SAMPLE_CELLS = 2**24
_MOST_REPEATED = 20_000
# Of many rows, only as many folds are fitted as test this many outside the largest class.
_FOLDS, _ENOUGH_TESTED = 5, 3000


class Honest(NamedTuple):
    """Scores of training rows that do not flatter them, as units × rows."""

    scores: Floats
    rows: Labelled
    calibration: Calibration | None = None
    """Where it is known without a fit."""


def resolve_threshold(learner: Learner, learned: Solution) -> Threshold:
    """`auto` stays so where no other value says the same."""
    options, positive, counts = learner.task.options, learner.task.positive, learner.seen
    if options.threshold != "auto" or options.has_goal or options.costs:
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
    base: Base | None,
    honest: Honest | None,
) -> tuple[Layer, list[Notice]]:
    """The learner's options stand as resolved. `honest` is given where such scores are at hand."""
    options, positive, seen = learner.task.options, learner.task.positive, learner.seen
    threshold = "none" if options.costs else options.threshold
    calibration, cut, notices = Calibration.identity(len(learned.bias)), 0.0, list[Notice]()
    calibrates = not learner.task.is_calibrated_as_trained
    earlier = base.profile.counts.sum() if base else 0
    tunes = threshold in ("auto", "f1") and positive is not None and seen.all()
    # A small further batch moves the weights too little to flatter its own rows.
    flatters = _flatters(learner) and earlier < 0.8 * seen.sum()
    # With few rows for its weights, the optimum is too sure.
    tempers = flatters and options.temper and base is None and honest is None
    if calibrates or tunes or tempers or (honest and honest.calibration):
        if honest is None:
            most = min(_SAMPLE_CELLS // max(learner.encoding.dense, len(counts)), 100_000)
            size = max(most if tunes or flatters else min(most, 6000), 30 * len(counts))
            sample = draw_sample(blocks, counts, size, options.seed)
            honest = _honest_scores(learner, learned, sample, flatters)
        scores, labels, weights = honest.scores, honest.rows.labels, honest.rows.row_weights()
        if honest.calibration:
            calibration = honest.calibration
        elif calibrates or (tempers and tunes):
            calibration = calibrate(scores, labels, weights, positive)
        elif tempers:
            calibration = temper(scores, labels, weights, positive)
        if tunes and base:
            cut, notices = _further_cut(learner, base, honest, calibration)
        elif tunes:
            cut, notices = _choose_cut(learner.task, scores[0], honest.rows)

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
    if options.costs:
        layer = layer.at_least_cost(by_class(options.costs, learner.task.classes, "costs"))
    return layer, notices


def _choose_cut(task: Task, scores: Floats, rows: Labelled) -> tuple[float, list[Notice]]:
    """With no goal given, `auto` is left only where the rare class is the negative one."""
    options, members = task.options, rows.labels == task.positive
    if options.threshold == "auto" and not options.has_goal:
        return -choose_cut(-scores, ~members, rows.row_weights(), options)[0], []
    return choose_cut(scores, members, rows.row_weights(), options)


def _further_cut(
    learner: Learner, base: Base, honest: Honest, calibration: Calibration
) -> tuple[float, list[Notice]]:
    """The cut after a further batch. The earlier cut counts by its share of the rare rows."""
    layer, task, rehearsal = base.layer, learner.task, learner.prior and learner.prior.rehearsal
    earlier = calibration.score_at(layer.calibration.probability_at(layer.cut))
    if not (rehearsal or (learner.seen > base.profile.counts).all()):
        return earlier, []
    cut, notices = _choose_cut(task, honest.scores[0], honest.rows)
    if base.threshold != task.options.threshold:
        return cut, notices
    if rehearsal and learner.encoding.of_kind(Text):  # Made-up texts are too unlike real ones.
        return earlier, notices
    shares = base.profile.counts / learner.seen
    if not rehearsal:
        # As probabilities, which are bounded: a batch with no signal has its cut below every score.
        new, old = calibration.probability_at(cut), calibration.probability_at(earlier)
        return calibration.score_at(new + (old - new) * shares.max()), notices
    # A control variate: how far off the rehearsal alone would put the earlier model's cut.
    scores = rehearsal.matrix.scores(layer.weights, layer.bias)[0]
    error = (layer.cut - _choose_cut(task, scores, rehearsal)[0]) * layer.calibration.slope
    return cut + float(shares[learner.seen.argmin()] * error[0] / calibration.slope[0]), notices


def _flatters(learner: Learner) -> bool:
    """Whether training scores look better than new rows' would, and folds can show that."""
    weights = learner.encoding.width * len(learner.task.criterion.units)
    # A group's many rows may hold no more than one row's worth of evidence.
    enough = np.inf if learner.task.options.group else _ROWS_PER_WEIGHT * weights
    return bool(10 <= learner.seen.sum() - learner.seen.max() < enough)


def _in_canonical_order(sample: Block, scores: Floats) -> tuple[Indices, Labelled]:
    """The rows' places and the rows, in a form that gives the same folds in whatever order they
    came, and whether they were repeated or had whole weights."""
    places, weights = np.lexsort((scores, sample.labels)), sample.weights
    if weights is None or (weights % 1).any() or weights.sum() > _MOST_REPEATED:
        return places, Labelled(**sample.carried(places))
    places = places.repeat(weights[places].astype(np.intp))
    return places, replace(Labelled(**sample.carried(places)), weights=None)


def _honest_scores(learner: Learner, learned: Solution, sample: Block, flatters: bool) -> Honest:
    """Of these training rows, out of fold if they would flatter; and of any rehearsal."""
    sample = learner.encoding.block_with_crosses(sample)
    honest = Honest(sample.matrix.scores(learned.weights, learned.bias, use_scipy=True), sample)
    honest = _out_of_fold(learner, learned, sample, honest.scores) if flatters else honest
    if not (learner.prior and (rehearsal := learner.prior.rehearsal)):
        return honest
    scores = np.hstack([honest.scores, rehearsal.matrix.scores(learned.weights, learned.bias)])
    weights = np.append(honest.rows.row_weights(), rehearsal.row_weights())
    labels = np.append(honest.rows.labels, rehearsal.labels)
    return Honest(scores, Labelled(labels=labels, weights=weights))


def _out_of_fold(learner: Learner, learned: Solution, sample: Block, scores: Floats) -> Honest:
    """From fits that did not see the rows, if folds can be made."""
    places, rows = _in_canonical_order(sample, scores[0])
    scores, counts = scores[:, places], np.bincount(rows.labels)
    share = max(_ENOUGH_TESTED, 30 * len(counts)) / max(len(rows) - counts.max(), 1)
    folds = inner_folds(rows, _FOLDS, math.ceil(_FOLDS * share), learner.task.options)
    if len(np.unique((tested := tested_rows(rows, folds)).labels)) < 2:
        return Honest(scores, rows)
    centre, spread = scores.mean(axis=1, keepdims=True), scores.std(axis=1, keepdims=True)

    def score_fold(fold: Fold) -> Floats:
        train = Block(sample.matrix.take(places[fold.train]), **rows.carried(fold.train))
        own = replace(learner, l2=learner.l2 * len(rows) / len(train))
        fit = own.learn_roughly(train, learned.theta)
        # The size of a fit's scores varies, so bring each to that of the final weights.
        found = sample.matrix.scores(fit.weights, fit.bias, use_scipy=True)[:, places]
        factor = spread / np.maximum(found.std(axis=1, keepdims=True), 1e-100)
        return np.asarray(centre + (found[:, fold.test] - found.mean(axis=1)[:, None]) * factor)

    many = len(sample.matrix.chunk_slices(len(scores))) > 1
    return Honest(np.hstack(in_parallel(score_fold, folds, many)), tested)
