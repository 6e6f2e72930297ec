"""Another threshold or other costs for a trained model, and the figures that are then true."""

from model_core.arrays import Floats
from model_core.columns.labels import by_class
from model_core.errors import Notice
from model_core.measures.intervals import intervals
from model_core.measures.metrics import decision_figures
from model_core.model.contents import Contents
from model_core.model.layer import Layer
from model_core.model.score_counts import confusion_at
from model_core.options import AdjustOptions
from model_core.perceptron import Perceptron
from model_core.reports import Metrics, SplitMetrics
from model_core.training.diagnosis import below_baseline, overfit
from model_core.training.policy import DECIDING

# These were about the earlier way of deciding.
_OUTDATED = {"threshold_not_met", "no_better_than_baseline", "overfit", "policy_dropped"}
_OUTDATED |= {"not_measured", "nearest_threshold"}
_NOT_MEASURED = Notice(
    code="not_measured",
    message="This version has no figures. They follow from counts of scores, which only two-class "
    "models from release 0.2 on keep. Evaluate it on labelled rows.",
)


def adjust_model(model: Perceptron, options: AdjustOptions) -> Perceptron:
    if options.threshold is None:
        layer = model.layer.at_least_cost(by_class(options.costs or {}, model.classes, "costs"))
    else:
        layer = model.layer.at_threshold(options.threshold)
    chosen = {name: value for name, value in options if name in DECIDING and value}
    unset = dict.fromkeys(DECIDING) | {"threshold": "auto"}
    metrics, notices = _measure(model, layer)
    changes = {
        "threshold": layer.threshold,
        "options": model.report.options.model_copy(update=unset | chosen),
        "metrics": metrics,
        "warnings": [each for each in model.report.warnings if each.code not in _OUTDATED]
        + notices,
    }
    given = {name: value for name, value in model.contents.given.items() if name not in DECIDING}
    contents = Contents(**dict(model.contents) | {"layer": layer, "given": given | chosen})
    return Perceptron(contents, model.report.model_copy(update=changes))


def _measure(model: Perceptron, layer: Layer) -> tuple[SplitMetrics, list[Notice]]:
    counts, earlier = model.contents.score_counts, model.report.metrics
    if counts is None or earlier.train is None:
        return SplitMetrics(train=None, test=None), [_NOT_MEASURED]
    train, doubtful = _remeasure(earlier.train, counts.train, layer)
    test, notices = None, []
    if earlier.test and counts.test is not None:
        test, also_doubtful = _remeasure(earlier.test, counts.test, layer)
        asked = model.report.options.model_copy(update={"l2": model.contents.given.get("l2")})
        notices = below_baseline(test) + overfit(train, test, layer, asked)
        doubtful += also_doubtful
    if doubtful:
        message = (
            "The figures are those of the nearest threshold at which rows were counted, under "
            f"0.0005 away. Up to {doubtful:,.6g} of the rows may fall on the other side of this "
            "one. A threshold of three decimals has exact figures."
        )
        notices.append(Notice(code="nearest_threshold", message=message))
    return SplitMetrics(train=train, test=test), notices


def _remeasure(earlier: Metrics, counts: Floats, layer: Layer) -> tuple[Metrics, float]:
    """The figures of ranking and of probabilities stay. Also gives the rows in doubt."""
    assert layer.threshold is not None and layer.positive is not None
    confusion, doubtful = confusion_at(counts, layer.threshold, layer.positive)
    labels = earlier.confusion_matrix.labels
    figures = dict(earlier) | decision_figures(confusion, labels, layer.positive, layer.costs)
    effective = confusion * (earlier.effective_rows / confusion.sum())
    figures["intervals"] = intervals(effective, layer.positive)
    return Metrics.model_validate(figures), doubtful
