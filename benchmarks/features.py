"""The table of features that the suite `interfaces` times, and how their answers are checked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from benchmarks.peers.jobs import BY, FOLDS, TARGET, TOP, Answer

Gist = Callable[[Answer], Any]
"""The numbers of an answer in which we and the peer must agree."""


@dataclass(frozen=True)
class Feature:
    name: str
    endpoint: str
    model: str
    """`linear` or `default` for the mixed table; `vectors` is linear, on its numbers alone."""
    sizes: tuple[int, int]
    """The rows of the small and of the large input."""
    job: str | None
    """The peer's function in `peers/jobs.py`."""
    gist: Gist
    tolerance: float = 0
    """Of the mean gap between the gists. Each side fits its own model, so some is expected."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def trains(self) -> bool:
        return self.endpoint in ("train", "cross_validate")

    @property
    def labelled(self) -> bool:
        return self.trains or self.endpoint in ("evaluate", "compare", "inspect")


def labels(answer: Answer) -> Any:
    return answer["predictions"]


def scores(answer: Answer) -> Any:
    return answer["scores"]


def shares(answer: Answer) -> Any:
    return [list(row.values()) for row in answer["contributions"]]


def reasons(answer: Answer) -> Any:
    return [sum(reason["share"] for reason in row) for row in answer["reasons"]]


def flips(answer: Answer) -> Any:
    return [len(row) for row in answer["flips"]]


def figures(answer: Answer) -> Any:
    return [answer["metrics"][name] for name in ("accuracy", "log_loss")]


def segments(answer: Answer) -> Any:
    return [figures(each) for each in sorted(answer["segments"], key=lambda each: each["value"])]


def held_out(answer: Answer) -> Any:
    return answer["metrics"]["test"]["roc_auc"]


def over_folds(answer: Answer) -> Any:
    return answer["mean"]["roc_auc"]


def differences(answer: Answer) -> Any:
    return [answer["agreement"], answer["difference"]["roc_auc"]["value"]]


def by_column(figure: str) -> Gist:
    return lambda answer: [c[figure] for c in sorted(answer["columns"], key=lambda c: c["name"])]


def corrected(answer: Answer) -> Any:
    return answer["added"] + answer["corrected"]


SCORED, EXPLAINED, SEARCHED = (1, 60_000), (1, 12_000), (1, 1500)
MEASURED, TRAINED, BOOSTED = (700, 60_000), (700, 60_000), (700, 12_000)
_LINEAR, _DEFAULT = {"target": TARGET, "terms": "linear"}, {"target": TARGET}
_FOLDS, _UNUSED = {"folds": FOLDS}, {"promote": False}

# fmt: off
FEATURES = [
    Feature("train, linear", "train", "linear", TRAINED, "train", held_out, 0.15,
            _LINEAR | _UNUSED),
    Feature("train, default", "train", "default", BOOSTED, "train", held_out, 0.15,
            _DEFAULT | _UNUSED),
    Feature("cross-validate, linear", "cross_validate", "linear", TRAINED, "cross_validate",
            over_folds, 0.03, _LINEAR | _FOLDS),
    Feature("cross-validate, default", "cross_validate", "default", BOOSTED, "cross_validate",
            over_folds, 0.08, _DEFAULT | _FOLDS),
    Feature("predict, vectors", "predict", "vectors", SCORED, "predict", labels, 0.01),
    Feature("predict, linear", "predict", "linear", SCORED, "predict", labels, 0.03),
    Feature("predict, default", "predict", "default", SCORED, "predict", labels, 0.2),
    Feature("decision_function", "decision_function", "linear", SCORED, "decision_function",
            scores, 0.15),
    Feature("evaluate", "evaluate", "linear", MEASURED, "evaluate", figures, 0.01),
    Feature("evaluate by", "evaluate", "linear", MEASURED, "evaluate_by", segments, 0.02,
            {"by": [BY]}),
    Feature("compare", "compare", "linear", MEASURED, "compare", differences, 0.03,
            {"baseline": 1}),
    Feature("explain, vectors", "explain", "vectors", EXPLAINED, "explain", shares, 0.01),
    Feature("explain, linear", "explain", "linear", EXPLAINED, "explain", shares, 0.03),
    Feature("explain, default", "explain", "default", SEARCHED, "explain", labels, 0.2),
    Feature("explain top", "explain", "linear", EXPLAINED, "explain_top", reasons, 0.15,
            {"top": TOP}),
    Feature("flips, linear", "explain", "linear", EXPLAINED, None, flips, 0, {"flips": True}),
    Feature("flips, default", "explain", "default", SEARCHED, None, flips, 0, {"flips": True}),
    Feature("inspect", "inspect", "linear", MEASURED, "inspect", by_column("missing")),
    Feature("drift", "drift", "linear", MEASURED, "drift", by_column("drifted"), 0.1),
    Feature("feedback", "feedback", "linear", EXPLAINED, None, corrected, 0, {"target": TARGET}),
    Feature("predict, recorded", "predict", "linear", EXPLAINED, None, labels, 0,
            {"record": True, "id_column": "id"}),
]
# fmt: on

ON_MODELS = ("adjust", "export SQL", "export ONNX", "describe", "import")
"""Features that take no rows, and have no peer. The linear model is small, the default large."""
