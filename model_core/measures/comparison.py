"""Whether one model is really better than another, on the same rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Examples
from model_core.columns.labels import by_class
from model_core.columns.schema import read_features
from model_core.errors import InputError, Notice
from model_core.measures.differences import (
    Calls,
    count_differences,
    paired_difference,
    ranking_influences,
)
from model_core.measures.evaluation import read_for_measuring
from model_core.measures.metrics import (
    Tally,
    Verdicts,
    judge,
    ranked_classes,
    tally_verdicts,
    to_metrics,
)
from model_core.measures.segments import (
    headings_of,
    plan_segments,
    positive_share,
    segment_rows,
    worse_segments,
)
from model_core.model.contents import Contents
from model_core.model.scoring import check_cells
from model_core.model.unseen_values import unseen_values
from model_core.options import EvaluateOptions, Limits
from model_core.parts import InMemory
from model_core.reports import Change, ComparedSegment, Comparison, Metrics
from model_core.tables.table import Table


@dataclass(frozen=True)
class _Side:
    """One model on the rows."""

    model: Contents
    examples: Examples
    verdicts: Verdicts
    places: Indices
    """Of its classes among those of both models."""

    @cached_property
    def tally(self) -> Tally:
        return tally_verdicts(self.examples, self.verdicts, len(self.places))

    @property
    def truth(self) -> Indices:
        return self.places[self.examples.labels]

    @property
    def calls(self) -> Calls:
        """With a third label, precision, recall and F1 are macro averages."""
        positive = int(self.places[self.model.layer.positive]) if len(self.places) == 2 else None
        return self.places[self.verdicts.predicted], positive

    def take(self, rows: Indices) -> "_Side":
        examples = self.examples.take(rows, copy=False)
        return _Side(self.model, examples, self.verdicts.take(rows), self.places)

    def metrics(self, costs: Floats | None, curves: bool) -> Metrics:
        costs = None if costs is None else costs[self.places]
        return to_metrics(self.tally, self.examples.classes, self.model.layer, curves, costs)

    def ranking_influences(self) -> Floats:
        ranked = zip(ranked_classes(self.model.layer), self.verdicts.probabilities, strict=True)
        memberships = ((self.examples.labels == label, shares) for label, shares in ranked)
        weights = self.examples.row_weights()
        each = [ranking_influences(p, m, weights) for m, p in memberships if 0 < m.mean() < 1]
        return np.asarray(sum(each) / len(each))


def compare(
    model: Contents,
    baseline: Contents,
    table: Table,
    options: EvaluateOptions,
    limits: Limits | None = None,
) -> Comparison:
    """Each difference is the model's figure less the baseline's. With no labels there are none."""
    limits, labels, notices = limits or Limits(), dict[str, int](), list[Notice]()

    def run(model: Contents) -> _Side:
        dataset, encoding = read_for_measuring(model, table, options, limits), model.layer.encoding
        examples = dataset.parts.held
        assert examples is not None
        verdicts = judge(model.layer, encoding.block(examples), options.threshold)
        notices.extend(dataset.notices + unseen_values(encoding, examples.features))
        places = [labels.setdefault(str(label), len(labels)) for label in examples.classes]
        return _Side(model, examples, verdicts, np.array(places))

    try:
        ours = run(model)
    except InputError as error:
        if error.code != "missing_target" or options.target or options.by:
            raise
        return _compare_decisions(model, baseline, table, options, limits)
    theirs = run(baseline)
    if not np.array_equal(ours.truth, theirs.truth):
        detail = "The two models read different labels from these rows. Name one `target`."
        raise InputError("invalid_labels", detail)
    positives = model.columns.positive_label, baseline.columns.positive_label
    if len(labels) == 2 and str(positives[0]) != str(positives[1]):
        raise InputError(
            "invalid_option",
            f"The positive labels differ {positives!r}, "
            "so their figures are not of the same thing. Train with the same `positive_label`.",
        )

    costs = _common_costs([model, baseline], labels, options)
    figures = _figures(ours, theirs, len(labels), costs, options.curves)
    if {*map(str, model.columns.classes)} != {*map(str, baseline.columns.classes)}:
        message = "The models have different classes, so only their accuracy compares fairly."
        notices.append(Notice(code="schema_changed", message=message))
    segments = _segments(ours, theirs, len(labels), costs, limits) if options.by else None
    notices += worse_segments(segments, figures["metrics"]) if segments else []
    return Comparison(
        **_agreement(model, ours.verdicts.predicted, baseline, theirs.verdicts.predicted),
        **figures,
        segments=segments,
        warnings=list(dict.fromkeys(notices)),
    )


def _figures(
    ours: _Side, theirs: _Side, classes: int, costs: Floats | None, curves: bool = False
) -> dict[str, Any]:
    """Each side's metrics, and their paired differences."""
    metrics, baseline_metrics = ours.metrics(costs, curves), theirs.metrics(costs, curves)
    weights = ours.examples.weights
    difference = count_differences(ours.truth, ours.calls, theirs.calls, classes, weights, costs)
    influences = {"log_loss": ours.verdicts.log_losses - theirs.verdicts.log_losses}
    if metrics.roc_auc is not None and baseline_metrics.roc_auc is not None:
        pulls = ours.ranking_influences() - theirs.ranking_influences()
        influences |= {"roc_auc": pulls[0], "average_precision": pulls[1]}
    for name, influence in influences.items():
        first, second = getattr(metrics, name), getattr(baseline_metrics, name)
        if first is not None and second is not None:
            difference[name] = paired_difference(first - second, influence, weights)
    return {"metrics": metrics, "baseline_metrics": baseline_metrics, "difference": difference}


def _segments(
    ours: _Side, theirs: _Side, classes: int, costs: Floats | None, limits: Limits
) -> list[ComparedSegment]:
    examples = ours.examples
    plan = plan_segments(InMemory(examples), ours.model.columns, classes, limits)
    headings, segments = headings_of(plan), []
    for place, rows in segment_rows(plan, examples):
        new, old = ours.take(rows), theirs.take(rows)
        before = positive_share(old.tally, old.model.layer)["predicted_positive"]
        fields = positive_share(new.tally, new.model.layer) | _figures(new, old, classes, costs)
        segments.append(
            ComparedSegment(**headings[place], **fields, baseline_predicted_positive=before)
        )
    return segments


def _common_costs(
    models: list[Contents], labels: dict[str, int], options: EvaluateOptions
) -> Floats | None:
    """One price for both models' errors: the call's, or else that of the first that has one."""
    if options.costs:
        return by_class(options.costs, list(labels), "costs")
    for model in models:
        if model.layer.costs is not None:
            own = dict(zip(map(str, model.columns.classes), model.layer.costs, strict=True))
            return np.array([own.get(label, 1.0) for label in labels])
    return None


def _compare_decisions(
    model: Contents, baseline: Contents, table: Table, options: EvaluateOptions, limits: Limits
) -> Comparison:
    (ours, our_notices), (theirs, their_notices) = (
        _predict(each, table, options, limits) for each in (model, baseline)
    )
    if len(ours) != len(theirs):
        detail = "The two models read different rows from this table. Set `header`."
        raise InputError("column_mismatch", detail)
    notices = list(dict.fromkeys(our_notices + their_notices))
    return Comparison(**_agreement(model, ours, baseline, theirs), warnings=notices)


def _predict(
    model: Contents, table: Table, options: EvaluateOptions, limits: Limits
) -> tuple[Indices, list[Notice]]:
    layer = model.layer
    check_cells(len(table), layer.encoding, layer.classes, limits)
    features, _, notices = read_features(table, model.columns, options)
    examples = Examples(features, model.columns.classes, labels=np.zeros(len(features), np.intp))
    verdicts = judge(layer, layer.encoding.block(examples), options.threshold)
    return verdicts.predicted, notices + unseen_values(layer.encoding, features)


def _agreement(
    model: Contents, ours: Indices, baseline: Contents, theirs: Indices
) -> dict[str, Any]:
    """The fields of a `Comparison` that need no labels."""
    after, before = model.columns.classes, baseline.columns.classes
    pairs, counts = np.unique(theirs * len(after) + ours, return_counts=True)
    outcomes = (
        Change(baseline=before[pair // len(after)], prediction=after[pair % len(after)], rows=rows)
        for pair, rows in zip(pairs.tolist(), counts.tolist(), strict=True)
    )
    changes = [each for each in outcomes if str(each.baseline) != str(each.prediction)]
    changes.sort(key=lambda change: -change.rows)
    agreed = len(ours) - sum(change.rows for change in changes)
    return {"rows": len(ours), "agreement": agreed / len(ours), "changes": changes}
