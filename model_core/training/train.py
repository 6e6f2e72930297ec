"""Train a model: hold rows out, fit, measure, and fit again on all of them."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from model_core.columns.dataset import Dataset, Source
from model_core.columns.examples import Examples, class_counts
from model_core.columns.fingerprint import Fingerprint
from model_core.columns.schema import Schema
from model_core.errors import Notice
from model_core.measures.evaluation import BINNED
from model_core.measures.metrics import tally_blocks, to_metrics
from model_core.model.contents import Contents
from model_core.model.effects import measure_effects
from model_core.model.effects_report import Effects
from model_core.model.layer import Layer
from model_core.model.profile import Profile
from model_core.model.score_counts import ScoreCounts
from model_core.model.unseen_values import unseen_values
from model_core.options import Limits, TrainOptions
from model_core.parts import Parts
from model_core.perceptron import Perceptron
from model_core.reports import ColumnReport, Progress, Report, RowCounts, SplitMetrics
from model_core.tables.table import Table
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.categories import Category
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.terms.summary import Summary
from model_core.threads import in_background, serial_blas
from model_core.training import diagnosis
from model_core.training.distributions import score_histogram, summarize
from model_core.training.history import History, Pacer
from model_core.training.pipeline import Fit, fit_pipeline
from model_core.training.preparation import Plan, prepare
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


@serial_blas()
def train_model(
    rows: Table | Source,
    options: TrainOptions,
    *,
    limits: Limits | None = None,
    progress: Callable[[Progress], None] | None = None,
    base: Perceptron | None = None,
    live: Schema | None = None,
    on_fit: Callable[[Dataset, Split[Examples] | None, Layer], None] | None = None,
) -> Perceptron:
    """`base` is a model to go on from, and `live` the one that this will replace.

    `on_fit` is shown the layer that was fitted without the test rows, and the split.
    """
    started, pacer = time.perf_counter(), Pacer(progress)
    pacer.tell("reading", 0)
    plan = prepare(rows, options, limits or Limits(), base, live)
    dataset, task, options = plan.dataset, plan.task, plan.task.options
    schema, classes, notices = dataset.schema, dataset.classes, dataset.notices

    seen = diagnosis.seen_by_base(plan.base, dataset.parts)
    held = None if seen else _hold_out(plan)
    split, train, test = held or (None, dataset.parts, None)
    summary, refits = train.total(Summary.of), held is not None and options.refit
    # A solver leaves the other core idle at first.
    large = dataset.counts.sum() * len(schema.feature_names) > 200_000
    fingerprint = in_background(partial(dataset.parts.total, Fingerprint.of), large)
    history = History(task, test, pacer.stage("training", 0.05, 0.5 if refits else 0.9))
    fit = fit_pipeline(task, schema, train, plan.base, history.watch, summary)
    layer, converged = fit.layer, fit.converged
    if on_fit:
        on_fit(dataset, split, layer)
    tally = tally_blocks(layer, fit.blocks, len(classes), by_score=True)
    epochs, notices = history.epochs(fit.losses), notices + diagnosis.unfinished(fit)
    if refits:
        del held, train, history, fit  # Let go of their copies of the rows before making more.
    on_train, on_test = to_metrics(tally, classes, layer, options.curves), None
    train_scores = tally.by_score
    test_scores = None
    if test:
        tally = tally_blocks(layer, test.map(layer.encoding.block), len(classes), by_score=True)
        on_test = to_metrics(tally, classes, layer, options.curves)
        test_scores = score_histogram(layer, test, on_test.rows)
    metrics = SplitMetrics(train=on_train, test=on_test)
    score_counts = None
    if train_scores is not None:
        score_counts = ScoreCounts(train=train_scores, test=tally.by_score if on_test else None)
    if split and on_test:
        notices += diagnosis.small_classes(classes, dataset.counts, 5)
        notices += diagnosis.absent_classes(dataset.counts, plan.masses, [on_test], 5)
        notices += diagnosis.weak_results(on_train, on_test) + diagnosis.copied_rows(split)
    elif options.test_size:
        notices += seen or [_LACKS_CLASSES if base else _NO_TEST_ROWS]
    if refits:
        del split, test, layer
        watch = History(task, None, pacer.stage("refitting", 0.55, 0.95)).watch
        fit = fit_pipeline(task, schema, dataset.parts, plan.base, watch)
        notices += diagnosis.unfinished(fit) if converged else []

    pacer.tell("measuring", 0.95)
    encoding, size = fit.layer.encoding, max(1000, 30 * len(classes))
    sample = draw_sample(fit.learned_from, fit.counts, size, options.seed)
    if base and dataset.parts.held is not None:
        features = dataset.parts.held.features
        notices += unseen_values(encoding, features)
    profile = Profile.of(encoding, sample, fit.masses, fingerprint.result(), task.rows_per_unit)
    distributions = summarize(fit.layer, dataset, test_scores, base.contents if base else None)
    if diagnosis.suspiciously_good(on_train):
        notices += diagnosis.leaky_columns(encoding, sample)
    notices += fit.notices + (diagnosis.changes_from(live, schema) if live else [])
    report = Report(
        classes=list(classes),
        positive_label=options.positive_label,
        target=schema.target,
        feature_names=schema.feature_names,
        columns=_column_reports(schema, encoding),
        threshold=fit.layer.threshold,
        options=fit.options,
        rows=RowCounts(train=on_train.rows, test=on_test.rows if on_test else 0),
        metrics=metrics,
        converged=converged and fit.converged,
        history=epochs,
        fingerprint=str(fingerprint.result()),
        warnings=notices if dataset.parts.held is not None else [*notices, BINNED],
        seconds=time.perf_counter() - started,
    )
    profile = plan.base.profile.merge(encoding, profile) if plan.base else profile
    contents = Contents(
        columns=schema,
        layer=fit.layer,
        profile=profile,
        given=plan.given,
        score_counts=score_counts,
        distributions=distributions,
        effects=_effects(fit, sample, base),
    )
    return Perceptron(contents, report)


def _effects(fit: Fit, sample: Block, base: Perceptron | None) -> Effects | None:
    if fit.options.terms == "linear":
        return None
    if base and fit.layer.classes == base.layer.classes and fit.counts.min() < 50:
        return base.contents.effects  # So small a batch cannot stand for the training rows.
    return measure_effects(fit.layer, sample.take(slice(None, None, len(sample) // 600 + 1)))


def _hold_out(plan: Plan) -> tuple[Split[Examples], Parts[Examples], Parts[Examples]] | None:
    """The split and its two sides, unless none was asked for or the rows cannot spare one."""
    parts, counts, options = plan.dataset.parts, plan.dataset.counts, plan.task.options
    if counts.sum() * options.test_size < _FEWEST_TEST_ROWS:
        return None
    split = hold_out(parts, options.test_size, options.seed, options.order_by is not None)
    train, test = split.sides()
    trained = train.total(class_counts)
    if np.count_nonzero(trained) < min(2, int(np.count_nonzero(counts))) or not test.total(len):
        return None
    # Figures of some classes alone would pass for the whole model's.
    if plan.base and not test.total(class_counts).all():
        return None
    return split, train, test


def _column_reports(schema: Schema, encoding: Encoding) -> list[ColumnReport]:
    numbers = encoding.numbers
    moments = zip(numbers.columns, numbers.mean.tolist(), numbers.std.tolist(), strict=True)
    learned: dict[str, dict[str, Any]] = {name: {"mean": m, "std": s} for name, m, s in moments}
    learned |= {term.column: {"categories": term.values} for term, _ in encoding.of_kind(Category)}
    return [ColumnReport(**dict(c) | learned.get(c.name, {})) for c in schema.columns]
