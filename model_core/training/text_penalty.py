"""Choose the penalty on the weights of text, and how sure its scores may be, on held-out rows.

The optimum under a penalty that predicts well is too unsure of text, or too sure, by a factor of up
to about 3. So each penalty is judged with its scores multiplied by the factor that suits it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.model.layer import Calibration
from model_core.parts import InMemory, Parts
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.text import Text
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.threads import in_parallel
from model_core.training.calibration import calibrate
from model_core.training.decision import Honest
from model_core.training.learner import Learner
from model_core.training.splits import Fold, as_folds, hold_out, inner_folds, tested_rows

_PENALTIES = (1 / 32, 1 / 4, 2, 16, 128)
_USUAL = 1 / 16
# A step to the next penalty must gain this share of the loss to be followed by another.
_WORTHWHILE = 0.002
_FOLDS, _CHOOSING_FOLDS = 5, 2
# Held-out rows outside the largest class: fewer folds are fitted once there are this many.
_ENOUGH_TESTED = 1200
_FEWEST_ROWS = 10
_MOST_ROWS, _MOST_TESTED = 50_000, 20_000
_SLOPES = 2 ** np.arange(-4, 2.6, 0.125)


def fit_text_penalty(
    learner: Learner, blocks: Parts[Block], counts: Indices, tell: Callable[[], None]
) -> tuple[Learner, Honest | None]:
    """The learner with the penalty settled, and honest scores if choosing it gave them."""
    if not learner.encoding.of_kind(Text):
        return learner, None
    options, rows = learner.task.options, int(counts.sum())
    if options.l2 is not None and not learner.encoding.cells:
        mass = blocks.total(lambda block: float(block.row_weights().sum()))
        return _with_penalty(learner, options.l2 * mass), None
    if options.by_sgd or rows - counts.max() < _FEWEST_ROWS:
        return _with_penalty(learner, _USUAL * (options.loss != "perceptron")), None
    sample = draw_sample(blocks, counts, _MOST_ROWS, options.seed)
    folds = _choose_folds(learner, sample)

    @cache
    def scores(at: int, fold: int) -> Floats:
        return _score_fold(_with_penalty(learner, _PENALTIES[at]), sample, folds[fold])

    def trial(at: int, most: int) -> Honest | None:
        tell()
        found = in_parallel(partial(scores, at), range(len(folds))[:most])
        return _honest(sample, folds[:most], found)

    @cache
    def loss(at: int) -> float:
        honest = trial(at, _CHOOSING_FOLDS)
        return _best_slope(learner, honest)[0] if honest else 0.0

    best = 0
    while best + 1 < len(_PENALTIES) and loss(best + 1) < loss(best):
        best += 1
        if loss(best) > (1 - _WORTHWHILE) * loss(best - 1):
            break
    honest = trial(best, _FOLDS) if len(sample) == rows else None
    return _with_penalty(learner, _PENALTIES[best]), honest


def honest_for_text(
    learner: Learner, blocks: Parts[Block], counts: Indices, known: Honest | None
) -> Honest | None:
    """Held-out scores, for a model with text. They are calibrated here if it is to be tempered."""
    task, options = learner.task, learner.task.options
    few = counts.sum() - counts.max() < _FEWEST_ROWS
    if options.by_sgd or few or not learner.encoding.of_kind(Text):
        return None
    if known is None:
        rows = blocks.held or draw_sample(blocks, counts, 4 * _MOST_ROWS, options.seed)
        folds = _choose_folds(learner, rows)
        known = _honest(rows, folds, in_parallel(partial(_score_fold, learner, rows), folds))
    if known is None or not (task.is_calibrated_as_trained and options.temper):
        return known
    slope, units = _best_slope(learner, known)[1], len(known.scores)
    calibration = Calibration(slope=np.full(units, slope), intercept=np.zeros(units))
    labels, weights = known.rows.labels, known.rows.row_weights()
    if units == 1 and np.bincount(labels).min() >= 10 * _FEWEST_ROWS:
        calibration = calibrate(known.scores, labels, weights, task.positive)
    return known._replace(calibration=calibration)


def reported_l2(learner: Learner) -> float:
    """The `l2` that gives this fit again. Where there is only text, it is the text's penalty."""
    texts = learner.encoding.of_kind(Text)
    if texts and not learner.encoding.cells and learner.task.options.l2 is None:
        return texts[0][0].penalty / float(learner.seen.sum())
    return learner.l2


def _with_penalty(learner: Learner, penalty: float) -> Learner:
    update, terms = {"penalty": float(penalty)}, learner.encoding.terms
    terms = [term.model_copy(update=update) if isinstance(term, Text) else term for term in terms]
    return replace(learner, encoding=Encoding(terms=terms))


def _choose_folds(learner: Learner, rows: Block) -> list[Fold]:
    """Which rows each fit trains and is tested on."""
    options = learner.task.options
    if len(rows) > _FOLDS * _MOST_TESTED:
        return as_folds([hold_out(InMemory(rows), _MOST_TESTED / len(rows), options)])
    informative = (len(rows) - np.bincount(rows.labels).max()) // _FOLDS + 1
    return inner_folds(rows, _FOLDS, _ENOUGH_TESTED // informative + 1, options)


def _honest(rows: Block, folds: list[Fold], scores: list[Floats]) -> Honest | None:
    tested = tested_rows(rows, folds)
    return Honest(np.hstack(scores), tested) if len(np.unique(tested.labels)) > 1 else None


def _score_fold(learner: Learner, rows: Block, fold: Fold) -> Floats:
    # Weights of 0 hold rows out with no copy of the others.
    trained = np.bincount(fold.train, minlength=len(rows)).astype(np.float64)
    fit = learner.learn_roughly(rows.weighted(trained), None)
    return rows.matrix.take(fold.test).scores(fit.weights, fit.bias, use_scipy=True)


def _best_slope(learner: Learner, honest: Honest) -> tuple[float, float]:
    """The least log loss under any one factor on the scores, and that factor."""
    criterion, labels = learner.task.criterion, honest.rows.labels
    loss = replace(criterion, name="logistic", softmax=len(honest.scores) > 1)
    weights = honest.rows.row_weights() * learner.balance.boosts[labels]
    weights /= weights.mean()

    @cache
    def total(at: int) -> float:
        # A log-normal prior keeps the factor finite where the held-out rows are separable.
        losses = loss.row_losses(honest.scores * _SLOPES[at], labels)
        return float(losses @ weights + np.log(_SLOPES[at]) ** 2)

    low, high = 0, len(_SLOPES) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if total(middle) <= total(middle + 1) else (middle + 1, high)
    return total(low), float(_SLOPES[low])
