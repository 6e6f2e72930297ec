"""The fitted model."""

import os
import warnings
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.columns.dataset import Source
from model_core.columns.schema import read_features
from model_core.errors import Notice, PerceptronWarning
from model_core.measures.drift import judge_drift
from model_core.measures.drift_counts import count_drift
from model_core.measures.drift_report import Drift
from model_core.measures.evaluation import evaluate_model
from model_core.model.contents import Contents
from model_core.model.explanation import column_shares, describe_layer
from model_core.model.export.options import ExportOptions
from model_core.model.file import from_state, to_state
from model_core.model.scoring import Scored, check_cells, check_scores
from model_core.model.unseen_values import unseen_values
from model_core.options import (
    EvaluateOptions,
    ExplainOptions,
    Label,
    Limits,
    PredictOptions,
    ReadOptions,
)
from model_core.reports import Evaluation, Explanation, Metrics, Parameters, Report
from model_core.tables.objects import as_table
from model_core.tables.table import Table
from model_core.terms.matrix import Matrix

_USUAL_LIMITS = Limits()
_NO_OPTIONS = PredictOptions()


class Perceptron:
    """An immutable single-layer classifier, made by `model_core.train` or `model_core.load`.

    `X` is an array, lists, one row, records or a data frame, of raw values. Keyword options are
    those of the endpoint with the same name.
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
        return self.labels.take(scored.indices(parsed.threshold))

    def predict_proba(self, X: Any, **options: Any) -> Floats:
        """Calibrated probabilities, rows × `classes`."""
        return self._score_any(X, options)[0].probabilities()

    def decision_function(self, X: Any, **options: Any) -> Floats:
        """Two classes: a score a row, above 0 for the positive label. More: rows × `classes`."""
        return self._score_any(X, options)[0].decision()

    def evaluate(self, X: Any, y: Any = None, **options: Any) -> Metrics:
        """Metrics against `y`, or against the target column of `X`."""
        evaluation = self.measure(as_table(X, y), EvaluateOptions.parse(options))
        warn(evaluation.warnings)
        return evaluation.metrics

    def explain(self, X: Any, **options: Any) -> Explanation:
        """Each column's exact share of each row's score."""
        explanation = self.attribute(as_table(X), ExplainOptions.parse(options))
        warn(explanation.warnings)
        return explanation

    def drift(self, X: Any, **options: Any) -> Drift:
        """How far each column of `X` lies from the training rows. It needs no labels."""
        return self.measure_drift(as_table(X), ReadOptions.parse(options))

    def parameters(self) -> Parameters:
        """The weights and bias in the caller's units, and the map from score to probability."""
        return describe_layer(self.layer)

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

    def score(self, table: Table, options: ReadOptions, limits: Limits = _USUAL_LIMITS) -> Scored:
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
    ) -> Explanation:
        scored, matrix = self._score(table, options, limits)
        chosen = scored.indices(options.threshold)
        base, shares = column_shares(self.layer, matrix, chosen)
        base -= self.layer.shift(options.threshold)
        return Explanation.model_construct(
            predictions=[self.classes[index] for index in chosen.tolist()],
            base=base.tolist(),
            contributions=shares,
            ids=scored.ids,
            warnings=scored.warnings,
        )

    @np.errstate(all="ignore")
    def _score(self, table: Table, options: ReadOptions, limits: Limits) -> tuple[Scored, Matrix]:
        layer, encoding = self.layer, self.layer.encoding
        if len(table) * max(encoding.cells, layer.classes) > limits.max_cells:
            check_cells(len(table), encoding, layer.classes, limits)
        features, ids, notices = read_features(table, self.schema, options)
        matrix = encoding.encode(features)
        scores = layer.scores(matrix)
        check_scores(scores)
        notices += unseen_values(encoding, features)
        return Scored(layer, scores, ids, notices), matrix

    def _score_any(self, X: Any, options: dict[str, Any]) -> tuple[Scored, PredictOptions]:
        parsed = PredictOptions.parse(options) if options else _NO_OPTIONS
        scored = self.score(as_table(X), parsed)
        warn(scored.warnings, depth=2)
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


def warn(notices: list[Notice], depth: int = 1) -> None:
    """Raise an answer's warnings at the user's call, which is that many calls above the caller."""
    for notice in notices:
        warnings.warn(PerceptronWarning(notice), stacklevel=depth + 2)


def restore(state: dict[str, Any]) -> Perceptron:
    """Rebuild a model from its plain data. Model files name this function, so it cannot move."""
    return Perceptron(*from_state(state))
