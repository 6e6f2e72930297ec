"""The fitted model."""

import os
import warnings
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.columns.dataset import Source
from model_core.columns.examples import Features
from model_core.columns.schema import read_features
from model_core.columns.values import only_rows
from model_core.errors import BadRow, Notice, PerceptronWarning
from model_core.measures.drift import judge_drift
from model_core.measures.drift_counts import count_drift
from model_core.measures.drift_report import Drift
from model_core.measures.evaluation import evaluate_model
from model_core.model.contents import Contents
from model_core.model.effects import measure_effects
from model_core.model.effects_report import Effects
from model_core.model.explanation import explain_rows, to_explanation
from model_core.model.export.options import ExportOptions
from model_core.model.file import from_state, to_state
from model_core.model.parameters import describe_layer
from model_core.model.scoring import Scored, check_cells, overflow
from model_core.model.unseen_values import unseen_values
from model_core.options import (
    EvaluateOptions,
    ExplainOptions,
    Label,
    Limits,
    PredictOptions,
    ReadOptions,
    ScoreOptions,
)
from model_core.reports import (
    Evaluation,
    Explanation,
    Metrics,
    Parameters,
    Report,
    SegmentedMetrics,
)
from model_core.tables.bad_rows import MOST_LISTED, Fault, list_bad_rows, refusal, skip_notice
from model_core.tables.objects import as_table
from model_core.tables.table import Table
from model_core.terms.matrix import SCORED_APART, Matrix

_USUAL_LIMITS = Limits()
_NO_OPTIONS = PredictOptions()


class Perceptron:
    """An immutable single-layer classifier, made by `model_core.train` or `model_core.load`.

    `X` is an array, lists, one row, records or a data frame, of raw values. Keyword options are
    those of the endpoint with the same name. With `on_error="skip"` a bad row gives None for a
    label and NaN for a number, and the warning `rows_skipped` has their `errors`.
    """

    def __init__(self, contents: Contents, report: Report) -> None:
        self.contents = contents
        self.schema, self.layer, self.report = contents.columns, contents.layer, report
        self.classes = self.report.classes
        self.positive_label: Label | None = self.report.positive_label
        self.threshold = self.report.threshold

    def __repr__(self) -> str:
        features = self.schema.sparse_width or len(self.layer.encoding.columns)
        loss = self.report.options.loss
        return f"<Perceptron: {loss}, {features} features, {len(self.classes)} classes>"

    def predict(self, X: Any, **options: Any) -> NDArray[Any]:
        """Each row's label."""
        scored, parsed = self._score_any(X, options)
        return scored.padded(self.labels.take(scored.indices(parsed.threshold)), None)

    def predict_proba(self, X: Any, **options: Any) -> Floats:
        """Calibrated probabilities, rows × `classes`."""
        scored = self._score_any(X, options)[0]
        return scored.padded(scored.probabilities(), np.nan)

    def decision_function(self, X: Any, **options: Any) -> Floats:
        """Two classes: a score a row, above 0 for the positive label. More: rows × `classes`."""
        scored = self._score_any(X, options)[0]
        return scored.padded(scored.decision(), np.nan)

    @overload
    def evaluate(
        self, X: Any, y: Any = None, *, by: str | list[str], **options: Any
    ) -> SegmentedMetrics: ...
    @overload
    def evaluate(self, X: Any, y: Any = None, **options: Any) -> Metrics: ...
    def evaluate(self, X: Any, y: Any = None, **options: Any) -> Metrics:
        """Metrics against `y`, or against the target column of `X`. `by` adds `segments`."""
        evaluation = self.measure(as_table(X, y), EvaluateOptions.parse(options))
        warn(evaluation.warnings)
        if "by" not in options:
            return evaluation.metrics
        return SegmentedMetrics(**dict(evaluation.metrics), segments=evaluation.segments or [])

    def explain(self, X: Any, **options: Any) -> Explanation:
        """Each column's exact share of each row's score; and on request its reasons and flips."""
        explanation = to_explanation(self.attribute(as_table(X), ExplainOptions.parse(options)))
        warn(explanation.warnings, errors=explanation.errors)
        return explanation

    def drift(self, X: Any, **options: Any) -> Drift:
        """How far each column of `X` lies from the training rows. It needs no labels."""
        return self.measure_drift(as_table(X), ReadOptions.parse(options))

    def parameters(self) -> Parameters:
        """The weights and bias in the caller's units, and the map from score to probability."""
        return describe_layer(self.layer)

    def effects(self) -> Effects:
        """Each column's importance and effect curve, and the strongest pairs of columns."""
        return self.contents.effects or self._effects

    @cached_property
    def _effects(self) -> Effects:
        # A linear model's follow from its profile, which spares its training the work.
        each, random = max(1000 // len(self.classes), 20), np.random.default_rng(0)
        rows = self.contents.profile.synthesize(self.layer.encoding, each, random)
        return measure_effects(self.layer, rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `model_core.load` and `joblib.load` both open."""
        import joblib

        # Given a name, joblib would choose a compression from its ending.
        with open(path, "wb") as file:
            joblib.dump(self, file, protocol=4)

    @overload
    def export(self, format: Literal["sql"], **options: Any) -> str: ...
    @overload
    def export(self, format: Literal["onnx"], **options: Any) -> bytes: ...
    def export(self, format: str, **options: Any) -> str | bytes:
        """The model as one SQL statement, or as the bytes of an ONNX file."""
        from model_core.model.export.writing import export_model

        file = export_model(self.contents, ExportOptions.parse({"format": format, **options}))
        return file.decode() if format == "sql" else file

    def score(self, table: Table, options: ScoreOptions, limits: Limits = _USUAL_LIMITS) -> Scored:
        """Scores, with the rows' ids and any warnings."""
        return self._score(table, options, limits)[0]

    def measure(
        self, rows: Table | Source, options: EvaluateOptions, limits: Limits = _USUAL_LIMITS
    ) -> Evaluation:
        """Metrics, with any warnings."""
        return evaluate_model(self.contents, rows, options, limits)

    def measure_drift(
        self, table: Table, options: ReadOptions, limits: Limits = _USUAL_LIMITS
    ) -> Drift:
        check_cells(len(table), self.layer.encoding, self.layer.classes, limits)
        features, _, notices = read_features(table, self.schema, options)
        drift = judge_drift(self.contents, count_drift(self.contents, features))
        return drift.model_copy(update={"warnings": notices + drift.warnings})

    def attribute(
        self, table: Table, options: ExplainOptions, limits: Limits = _USUAL_LIMITS
    ) -> dict[str, Any]:
        """The fields of an `Explanation`, with arrays left as arrays."""
        return explain_rows(self.contents, table, options, *self._score(table, options, limits))

    @np.errstate(all="ignore")
    def _score(
        self, table: Table, options: ScoreOptions, limits: Limits
    ) -> tuple[Scored, Features, Matrix]:
        layer, encoding = self.layer, self.layer.encoding
        if len(table) * max(encoding.cells, layer.classes) > limits.max_cells:
            check_cells(len(table), encoding, layer.classes, limits)
        faults: list[Fault] = []
        features, ids, notices = read_features(table, self.schema, options, faults)
        matrix = encoding.encode(features)
        scores = layer.scores(matrix)
        if fault := overflow(scores):
            faults.append(fault)
        errors: list[BadRow] | None = [] if options.on_error == "skip" else None
        if faults:
            if errors is None:
                raise table.explain(refusal(*list_bad_rows(faults, ids, MOST_LISTED)))
            errors, count = list_bad_rows(faults, ids)
            notices.append(skip_notice(errors[0], count))
            good = np.delete(np.arange(len(matrix)), [error.row - 1 for error in errors])
            features, matrix, scores = only_rows(features, good), matrix.take(good), scores[:, good]
        if (rows := scores.shape[1]) > SCORED_APART:
            features.extremes = int(scores.argmin()) % rows, int(scores.argmax()) % rows
        if rows:
            notices += unseen_values(encoding, features)
        return Scored(layer, scores, ids, notices, errors, features), features, matrix

    def _score_any(self, X: Any, options: dict[str, Any]) -> tuple[Scored, PredictOptions]:
        parsed = PredictOptions.parse(options) if options else _NO_OPTIONS
        scored = self.score(as_table(X), parsed)
        warn(scored.warnings, 2, scored.errors)
        return scored, parsed

    @cached_property
    def labels(self) -> NDArray[Any]:
        """`classes` as an array."""
        labels = np.array(self.classes)
        # Python's own text and large integers come back exactly as they went in.
        labels = labels if labels.dtype.kind in "ib" else np.array(self.classes, object)
        labels.flags.writeable = False
        return labels

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (to_state(self.contents, self.report),)


def warn(notices: list[Notice], depth: int = 1, errors: list[BadRow] | None = None) -> None:
    """Raise an answer's warnings at the user's call, which is that many calls above the caller."""
    for notice in notices:
        skipped = errors if notice.code == "rows_skipped" else None
        warnings.warn(PerceptronWarning(notice, skipped or ()), stacklevel=depth + 2)


def restore(state: dict[str, Any]) -> Perceptron:
    """Rebuild a model from its plain data. Model files name this function, so it cannot move."""
    return Perceptron(*from_state(state))
