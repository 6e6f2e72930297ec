"""A training's first fit: without the test rows, and then measured on them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats
from model_core.columns.dataset import Dataset
from model_core.columns.examples import Examples, class_counts
from model_core.errors import Notice
from model_core.measures.metrics import tally_blocks, to_metrics
from model_core.model.layer import Layer
from model_core.model.score_counts import ScoreCounts
from model_core.parts import Parts
from model_core.reports import Epoch, Metrics
from model_core.training import diagnosis
from model_core.training.distributions import score_histogram
from model_core.training.history import History, Pacer
from model_core.training.pipeline import Fit, fit_pipeline
from model_core.training.preparation import Plan
from model_core.training.splits import Split, hold_out

_FEWEST_TEST_ROWS = 4
_NO_TEST_ROWS = Notice(
    code="no_test_rows",
    message="The table has too few rows, groups or times to spare some for a test, so all of it "
    "trained the model. The training figures flatter it.",
)
_LACKS_CLASSES = Notice(
    code="no_test_rows",
    message="The batch has too few rows of some class to test the model on. Its training figures "
    "are of these rows alone, so evaluate the model on rows of every class.",
)


OnFit = Callable[[Dataset, Split[Examples] | None, Layer], None]
"""Shown the layer that was fitted without the test rows, and the split."""


@dataclass(frozen=True)
class Measured:
    on_train: Metrics
    on_test: Metrics | None
    epochs: list[Epoch]
    converged: bool
    score_counts: ScoreCounts | None
    test_scores: Floats | None
    """A histogram, for drift."""
    notices: list[Notice]


def fit_and_measure(plan: Plan, pacer: Pacer, on_fit: OnFit | None) -> tuple[Fit | None, Measured]:
    """There is no `Fit` where a refit is due, so that its copy of the rows is freed first."""
    dataset, task, options = plan.dataset, plan.task, plan.task.options
    classes, seen = dataset.classes, diagnosis.seen_by_base(plan.base, dataset.parts)
    split, train, test = (None if seen else _hold_out(plan)) or (None, dataset.parts, None)
    refits = split is not None and options.refit
    history = History(task, test, pacer.stage("training", 0.05, 0.5 if refits else 0.9))
    fit = fit_pipeline(task, dataset.schema, train, plan.base, history.watch)
    layer, converged, notices = fit.layer, fit.converged, diagnosis.unfinished(fit)
    if on_fit:
        on_fit(dataset, split, layer)
    tally = tally_blocks(layer, fit.blocks, len(classes), by_score=True)
    epochs, kept = history.epochs(fit.losses), None if refits else fit
    del train, history, fit  # Free the training rows before encoding the test rows.

    on_train, train_scores = to_metrics(tally, classes, layer, options.curves), tally.by_score
    on_test = test_scores = score_counts = None
    if split and test:
        tally = tally_blocks(layer, test.map(layer.encoding.block), len(classes), by_score=True)
        on_test = to_metrics(tally, classes, layer, options.curves)
        test_scores = score_histogram(layer, test, on_test.rows)
        notices += diagnosis.small_classes(plan, [on_test], 5)
        notices += diagnosis.below_baseline(on_test)
        notices += diagnosis.overfit(on_train, on_test, layer, options)
        notices += diagnosis.copied_rows(split)
    elif options.test_size:
        notices += seen or [_LACKS_CLASSES if plan.base else _NO_TEST_ROWS]
        if seen and dataset.counts.all():  # Figures that flatter can still show a model to fail.
            notices += diagnosis.below_baseline(on_train)
    if train_scores is not None:
        score_counts = ScoreCounts(train=train_scores, test=tally.by_score if on_test else None)
    return kept, Measured(on_train, on_test, epochs, converged, score_counts, test_scores, notices)


def _hold_out(plan: Plan) -> tuple[Split[Examples], Parts[Examples], Parts[Examples]] | None:
    """The split and its two sides, unless none was asked for or the rows cannot spare one."""
    parts, counts, options = plan.dataset.parts, plan.dataset.counts, plan.task.options
    if counts.sum() * options.test_size < _FEWEST_TEST_ROWS:
        return None
    split = hold_out(parts, options.test_size, options)
    train, test = split.sides()
    trained = train.total(class_counts)
    if np.count_nonzero(trained) < min(2, int(np.count_nonzero(counts))) or not test.total(len):
        return None
    # Figures of some classes alone would pass for the whole model's.
    if plan.base and not test.total(class_counts).all():
        return None
    return split, train, test
