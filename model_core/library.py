"""The library's entry points, for rows in any form that Python holds them."""

from collections.abc import Callable, Sequence
from typing import Any

from model_core.measures import comparison
from model_core.options import (
    AdjustOptions,
    CrossValidateOptions,
    EvaluateOptions,
    Limits,
    TrainOptions,
)
from model_core.perceptron import Perceptron
from model_core.reports import Comparison, CrossValidation, Progress
from model_core.tables.objects import as_table
from model_core.tables.table import Table
from model_core.training.adjustment import adjust_model
from model_core.training.cross_validation import cross_validate_rows
from model_core.training.policy import AnyTraining, inherited, with_inherited
from model_core.training.train import train_model


def train(
    X: Any,
    y: Any = None,
    *,
    feature_names: Sequence[str] | None = None,
    continue_from: Perceptron | None = None,
    like: Perceptron | None = None,
    progress: Callable[[Progress], None] | None = None,
    limits: Limits | None = None,
    **options: Any,
) -> Perceptron:
    """Train on `X` and the labels `y`, or on the column of `X` that `target` names.

    `options` are the fields of `TrainOptions`. Those that were given to the model `like` stand
    under them.
    """
    table, parsed = as_table(X, y, feature_names), TrainOptions.parse(options)
    parsed = _like(like, parsed, table, continue_from)
    return train_model(table, parsed, limits=limits, progress=progress, base=continue_from)


def cross_validate(
    X: Any,
    y: Any = None,
    *,
    feature_names: Sequence[str] | None = None,
    continue_from: Perceptron | None = None,
    like: Perceptron | None = None,
    progress: Callable[[Progress], None] | None = None,
    limits: Limits | None = None,
    **options: Any,
) -> CrossValidation:
    """Measure what `train` would give, over `folds` folds. No model is kept."""
    table, parsed = as_table(X, y, feature_names), CrossValidateOptions.parse(options)
    parsed = _like(like, parsed, table, continue_from)
    return cross_validate_rows(table, parsed, limits=limits, progress=progress, base=continue_from)


def _like(
    like: Perceptron | None, options: AnyTraining, table: Table, base: Perceptron | None
) -> AnyTraining:
    kept = inherited(like.contents, options, base is not None) if like else {}
    return with_inherited(options, kept, table)


def adjust(model: Perceptron, **options: Any) -> Perceptron:
    """A model with the same weights, which decides by another `threshold` or other `costs`."""
    return adjust_model(model, AdjustOptions.parse(options))


def compare(
    model: Perceptron, baseline: Perceptron, X: Any, y: Any = None, **options: Any
) -> Comparison:
    """Where two models' decisions differ and, with labels, their metrics, paired by row."""
    return comparison.compare(
        model.contents, baseline.contents, as_table(X, y), EvaluateOptions.parse(options)
    )
