"""Metrics for each segment of the columns in `by`, and a warning for those that are worse."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.dataset import Dataset
from model_core.columns.examples import Examples, Labelled
from model_core.columns.schema import Schema
from model_core.errors import Notice, TooLargeError
from model_core.measures.intervals import wilson
from model_core.measures.metrics import Tally, judge, ranked_classes, tally_verdicts, to_metrics
from model_core.measures.ranking import Exact
from model_core.measures.strata import Census, Strata
from model_core.model.layer import Layer
from model_core.options import EvaluateOptions, Limits
from model_core.parts import Parts
from model_core.reports import Metrics, Segment
from model_core.spelling.words import abridge, quote

T = TypeVar("T")
# Each cell of a confusion matrix becomes a Python object, and text in the answer.
_COST_OF_A_COUNT = 50
_FALSE_ALARMS = 0.01
_LEAST_GAP = 0.05
_MOST_NAMED = 5


class _Sums(dict[int, T]):
    """Those of parts add up, key by key."""

    def __add__(self, other: "_Sums[Any]") -> "_Sums[T]":
        return _Sums(self | {k: self[k] + v if k in self else v for k, v in other.items()})


def plan_segments(
    parts: Parts[Examples], schema: Schema, classes: int, limits: Limits
) -> list[Strata]:
    """By one pass over the rows."""
    censuses = parts.total(_censuses).values()
    plan = [Strata.of(census, schema.case_sensitive) for census in censuses]
    count = len(headings_of(plan))
    if count * classes**2 * _COST_OF_A_COUNT > limits.max_cells:
        raise TooLargeError(
            "too_many_cells",
            f"{count:,} segments of {classes:,} classes make too large an answer. Name fewer "
            "columns in `by`, or raise `max_cells`.",
        )
    return plan


def _censuses(examples: Examples) -> _Sums[Census]:
    return _Sums(enumerate(map(Census.of, examples.by)))


def headings_of(plan: Sequence[Strata]) -> list[dict[str, Any]]:
    return [heading for strata in plan for heading in strata.headings]


def segment_rows(plan: Sequence[Strata], examples: Examples) -> Iterator[tuple[int, Indices]]:
    """Each segment that has rows: its place in `headings_of`, and those rows."""
    first = 0
    for strata, column in zip(plan, examples.by, strict=True):
        places = strata.assign(column).astype(np.uint8)  # Bytes are sorted in linear time.
        runs = np.split(places.argsort(kind="stable"), np.cumsum(np.bincount(places)))
        yield from ((first + place, rows) for place, rows in enumerate(runs) if len(rows))
        first += len(strata.headings)


def measure_segments(
    layer: Layer, dataset: Dataset, options: EvaluateOptions, costs: Floats | None, limits: Limits
) -> list[Segment]:
    plan = plan_segments(dataset.parts, dataset.schema, len(dataset.classes), limits)
    exact = dataset.parts.held is not None
    tallies = dataset.parts.total(partial(_tallies, layer, plan, options.threshold, exact))
    headings = headings_of(plan)
    return [
        Segment(
            **headings[place],
            **positive_share(tally, layer),
            metrics=to_metrics(tally, dataset.classes, layer, costs=costs),
        )
        for place, tally in sorted(tallies.items())
    ]


def _tallies(
    layer: Layer, plan: list[Strata], threshold: float | None, exact: bool, examples: Examples
) -> _Sums[Tally]:
    verdicts, tallies = judge(layer, layer.encoding.block(examples), threshold), _Sums[Tally]()
    count = len(headings_of(plan))
    for place, rows in segment_rows(plan, examples):
        own = Labelled(**examples.carried(rows))
        tally = tallies[place] = tally_verdicts(own, verdicts.take(rows), len(examples.classes))
        if not exact and isinstance(tally.evidence, Exact):
            tally.evidence = tally.evidence.binned(ranked_classes(layer), count)
    return tallies


def positive_share(tally: Tally, layer: Layer) -> dict[str, Any]:
    """The fields of a `Segment` about how often the positive label is predicted."""
    if layer.positive is None:
        return {"predicted_positive": None, "predicted_positive_interval": None}
    calls = tally.confusion.sum(axis=0)
    share, rows = calls[layer.positive] / calls.sum(), calls.sum() * tally.worth
    ends = wilson(share * rows, rows).clip(0, 1).tolist()
    return {"predicted_positive": share, "predicted_positive_interval": ends}


def worse_segments(segments: Sequence[Segment], whole: Metrics) -> list[Notice]:
    """Those that are less accurate than the other rows, and clearly so in balanced accuracy.

    Accuracy alone would name each segment in which a rare class is commoner.
    """
    everyone = np.array(whole.confusion_matrix.matrix, np.float64)
    # Bonferroni's correction, so that many segments do not bring a warning by chance.
    z, found = NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(len(segments), 1)), []
    for segment in segments:
        own = np.array(segment.metrics.confusion_matrix.matrix, np.float64)
        rest = everyone - own
        shared = (own.sum(axis=1) > 0) & (rest.sum(axis=1) > 1e-9 * everyone.sum(axis=1))
        if not shared.any() or segment.metrics.accuracy >= whole.accuracy:
            continue
        ours, our_variance = _mean_recall(own, shared, segment.metrics.effective_rows / own.sum())
        theirs, their_variance = _mean_recall(rest, shared, whole.effective_rows / everyone.sum())
        if theirs - ours > max(z * np.sqrt(our_variance + their_variance), _LEAST_GAP):
            value = "missing" if segment.value is None else quote(segment.value)
            figures = f"{ours:.1%}, against {theirs:.1%} on the other rows"
            found.append((ours - theirs, f"{quote(segment.column)} is {value} ({figures})"))
    named = abridge((text for _, text in sorted(found)), _MOST_NAMED)
    message = f"Balanced accuracy is clearly worse where {named}."
    return [Notice(code="worse_segment", message=message)] if found else []


def _mean_recall(confusion: Floats, classes: Any, worth: float) -> tuple[float, float]:
    """Over these classes, with its variance as Agresti and Coull give it."""
    hits, rows = confusion.diagonal()[classes] * worth, confusion.sum(axis=1)[classes] * worth
    shrunk = (hits + 2) / (rows + 4)
    return float(np.mean(hits / rows)), float(np.mean(shrunk * (1 - shrunk) / rows)) / len(rows)
