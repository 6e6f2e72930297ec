"""Train a model: hold rows out, fit, measure, and fit again on all of them."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from model_core.columns.dataset import Source
from model_core.columns.fingerprint import Fingerprint
from model_core.columns.schema import Schema
from model_core.measures.evaluation import BINNED
from model_core.model.contents import Contents
from model_core.model.effects import measure_effects
from model_core.model.effects_report import Effects
from model_core.model.profile import Profile
from model_core.model.unseen_values import unseen_values
from model_core.options import Limits, TrainOptions
from model_core.perceptron import Perceptron
from model_core.reports import ColumnReport, Progress, Report, RowCounts, SplitMetrics
from model_core.tables.table import Table
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.categories import Category
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.threads import in_background, serial_blas
from model_core.training import diagnosis
from model_core.training.distributions import summarize
from model_core.training.history import Pacer
from model_core.training.holdout import OnFit, fit_and_measure
from model_core.training.pipeline import Fit, fit_pipeline
from model_core.training.preparation import prepare


@serial_blas()
def train_model(
    rows: Table | Source,
    options: TrainOptions,
    *,
    limits: Limits | None = None,
    progress: Callable[[Progress], None] | None = None,
    base: Perceptron | None = None,
    live: Schema | None = None,
    on_fit: OnFit | None = None,
) -> Perceptron:
    """`base` is a model to go on from, and `live` the one that this will replace."""
    started, pacer = time.perf_counter(), Pacer(progress)
    pacer.tell("reading", 0)
    plan = prepare(rows, options, limits or Limits(), base, live)
    dataset, task, options = plan.dataset, plan.task, plan.task.options
    schema, classes = dataset.schema, dataset.classes
    # On another core, which the steps before a solver leave idle.
    large = dataset.counts.sum() * len(schema.feature_names) > 200_000
    fingerprint = in_background(partial(dataset.parts.total, Fingerprint.of), large)

    fit, measured = fit_and_measure(plan, pacer, on_fit)
    on_train, on_test = measured.on_train, measured.on_test
    notices = dataset.notices + measured.notices
    if fit is None:
        watch = pacer.stage("refitting", 0.55, 0.95)
        fit = fit_pipeline(task, schema, dataset.parts, plan.base, watch)
        notices += diagnosis.unfinished(fit) if measured.converged else []

    pacer.tell("measuring", 0.95)
    encoding, size = fit.layer.encoding, max(1000, 30 * len(classes))
    sample = draw_sample(fit.learned_from, fit.counts, size, options.seed)
    if base and dataset.parts.held is not None:
        notices += unseen_values(encoding, dataset.parts.held.features)
    profile = Profile.of(encoding, sample, fit.masses, fingerprint.result(), task.rows_per_unit)
    distributions = summarize(
        fit.layer, dataset, measured.test_scores, base.contents if base else None
    )
    if diagnosis.suspiciously_good(on_train):
        notices += diagnosis.leaky_columns(encoding, sample, dataset.notices)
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
        metrics=SplitMetrics(train=on_train, test=on_test),
        converged=measured.converged and fit.converged,
        history=measured.epochs,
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
        score_counts=measured.score_counts,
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


def _column_reports(schema: Schema, encoding: Encoding) -> list[ColumnReport]:
    numbers = encoding.numbers
    moments = zip(numbers.columns, numbers.mean.tolist(), numbers.std.tolist(), strict=True)
    learned: dict[str, dict[str, Any]] = {name: {"mean": m, "std": s} for name, m, s in moments}
    learned |= {term.column: {"categories": term.values} for term, _ in encoding.of_kind(Category)}
    return [ColumnReport(**vars(c) | learned.get(c.name, {})) for c in schema.columns]
