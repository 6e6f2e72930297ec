"""K-fold cross-validation, by the same pipeline as training."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from model_core.columns.dataset import Source
from model_core.columns.examples import Examples, class_counts
from model_core.columns.schema import Schema
from model_core.errors import InputError, Notice
from model_core.measures.evaluation import BINNED
from model_core.measures.metrics import Tally, tally_blocks, to_metrics
from model_core.model.layer import Layer
from model_core.options import CrossValidateOptions, Limits
from model_core.parts import add_up
from model_core.perceptron import Perceptron
from model_core.reports import CrossValidation, Metrics, Progress
from model_core.spelling.words import listing
from model_core.tables.table import Table
from model_core.terms.sampling import draw_sample
from model_core.threads import in_parallel, serial_blas
from model_core.training import diagnosis
from model_core.training.history import Pacer
from model_core.training.learner import Step, Watch
from model_core.training.pipeline import fit_pipeline
from model_core.training.preparation import Plan, prepare
from model_core.training.splits import Split, folds

_SCALARS = [
    name
    for name, field in Metrics.model_fields.items()
    if field.annotation in (float, float | None)
]


@dataclass(frozen=True)
class _Fold:
    layer: Layer
    tally: Tally
    metrics: Metrics
    notices: list[Notice]


@serial_blas()
def cross_validate_rows(
    rows: Table | Source,
    options: CrossValidateOptions,
    *,
    limits: Limits | None = None,
    progress: Callable[[Progress], None] | None = None,
    base: Perceptron | None = None,
    live: Schema | None = None,
) -> CrossValidation:
    started, pacer = time.perf_counter(), Pacer(progress)
    pacer.tell("reading", 0)
    plan = prepare(rows, options, limits or Limits(), base, live)
    dataset, shares = plan.dataset, [0.0] * options.folds
    if lacking := [c for c, rows in zip(dataset.classes, dataset.counts, strict=True) if not rows]:
        detail = f"No row is of the class {listing(lacking)}, so these rows cannot test the model."
        raise InputError("too_few_rows", f"{detail} Send rows of every class.")
    splits = folds(dataset.parts, options.folds, options)

    def run(number: int) -> _Fold:
        def tell(fraction: float, step: Step | None = None) -> None:
            shares[number] = fraction
            pacer.tell("cross-validating", 0.05 + 0.9 * sum(shares) / len(shares))

        fold = _run_fold(plan, splits[number], number, tell)
        tell(1)
        return fold

    done = in_parallel(run, range(options.folds))
    tally = add_up(fold.tally for fold in done)
    pooled = to_metrics(tally, dataset.classes, done[0].layer, options.curves)
    measured = [fold.metrics for fold in done]
    notices = dataset.notices + diagnosis.small_classes(plan, measured, len(done))
    notices += {notice.code: notice for fold in done for notice in fold.notices}.values()
    notices += diagnosis.below_baseline(pooled) + diagnosis.seen_by_base(plan.base, dataset.parts)
    notices += diagnosis.copied_rows(splits[-1])
    if diagnosis.suspiciously_good(pooled):
        blocks = dataset.parts.map(done[0].layer.encoding.block)
        sample = draw_sample(blocks, dataset.counts, 1000, options.seed)
        notices += diagnosis.leaky_columns(done[0].layer.encoding, sample, dataset.notices)

    values = {name: [getattr(metrics, name) for metrics in measured] for name in _SCALARS}
    defined = {name: [v for v in each if v is not None] for name, each in values.items()}
    return CrossValidation(
        classes=list(dataset.classes),
        positive_label=plan.task.options.positive_label,
        folds=measured,
        mean={name: sum(each) / len(each) if each else None for name, each in defined.items()},
        sem={name: _standard_error(each) for name, each in defined.items()},
        pooled=pooled,
        warnings=notices if dataset.parts.held is not None else [*notices, BINNED],
        seconds=time.perf_counter() - started,
    )


def _run_fold(plan: Plan, split: Split[Examples], number: int, watch: Watch) -> _Fold:
    dataset = plan.dataset
    train, test = split.sides()
    if not train.total(class_counts).any() or not test.total(len):
        raise InputError(
            "too_few_rows",
            f"Fold {number + 1} has no rows to train or to test on: there are too few rows, "
            "groups or distinct times. Use fewer `folds`.",
        )
    fit = fit_pipeline(plan.task, dataset.schema, train, plan.base, watch)
    tally = tally_blocks(fit.layer, test.map(fit.layer.encoding.block), len(dataset.classes))
    metrics = to_metrics(tally, dataset.classes, fit.layer)
    return _Fold(fit.layer, tally, metrics, diagnosis.unfinished(fit) + fit.notices)


def _standard_error(values: list[float]) -> float | None:
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
