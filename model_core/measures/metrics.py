"""Predictions → a tally that adds up over parts → `Metrics`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices, chunk_slices
from model_core.columns.examples import Labelled
from model_core.measures.counts import Counts, confusion_matrix, plain_counts
from model_core.measures.curves import draw_curves
from model_core.measures.intervals import clusters_of, intervals, variance_of_sum
from model_core.measures.ranking import Binned, Exact
from model_core.model.layer import Layer
from model_core.model.score_counts import bin_ends
from model_core.model.scoring import check_scores
from model_core.options import Label
from model_core.parts import Parts
from model_core.reports import ConfusionMatrix, Curves, Metrics
from model_core.terms.matrix import Block
from model_core.threads import in_parallel

_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(slots=True)
class Verdicts:
    """What a model said of each row."""

    predicted: Indices
    probabilities: Floats
    """Ranked classes × rows."""
    log_losses: Floats

    def take(self, rows: Indices) -> "Verdicts":
        return Verdicts(self.predicted[rows], self.probabilities[:, rows], self.log_losses[rows])


@dataclass(slots=True)
class Tally:
    """Each row counts for its weight, except in `rows`."""

    rows: int
    confusion: NDArray[Any]
    log_loss: float
    """Summed over the rows."""
    evidence: Exact | Binned
    cluster_variance: float = 0.0
    """The variance of the number of errors, judged cluster by cluster; 0 with none."""
    squares: Floats | None = None
    """`confusion` under the squares of the weights, if rows have weights."""
    by_score: Floats | None = None
    """A histogram for `ScoreCounts`, where that was asked for."""

    def __add__(self, other: "Tally") -> "Tally":
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        sums: list[Any] = [None if ours is None else ours + theirs for ours, theirs in pairs]
        return Tally(*sums)

    @property
    def worth(self) -> float:
        """The effective number of rows for each unit of weight."""
        mass, right = float(self.confusion.sum()), float(self.confusion.trace())
        kish = 1 if self.squares is None else mass / float(self.squares.sum())
        variance = self.cluster_variance
        return min(right * (1 - right / mass) / variance, kish) if variance else kish


def ranked_classes(layer: Layer) -> list[int]:
    return list(range(layer.classes)) if layer.positive is None else [layer.positive]


def judge(layer: Layer, block: Block, threshold: float | None = None) -> Verdicts:
    count, units = len(block), len(layer.bias)
    verdicts = Verdicts(np.empty(count, np.intp), np.empty((units, count)), np.empty(count))

    def fill(rows: slice) -> None:
        with np.errstate(all="ignore"):
            scores = layer.scores(block.matrix.take(rows))
            check_scores(scores, rows.start)
            shares = layer.probabilities(scores)
        verdicts.predicted[rows] = layer.choose(scores, threshold)
        verdicts.probabilities[:, rows] = shares if units > 1 else shares[layer.positive]
        size = shares.shape[1]
        # A label that the model lacks reads a stray cell; its log loss is never reported.
        own = shares.take(block.labels[rows] * size + np.arange(size), mode="clip")
        np.log(own.clip(_EPSILON, 1 - _EPSILON, out=own), out=own)
        np.negative(own, out=verdicts.log_losses[rows])

    in_parallel(fill, chunk_slices(count, block.matrix.row_cost(units)))
    return verdicts


def tally_verdicts(block: Labelled, verdicts: Verdicts, classes: int) -> Tally:
    labels, weights, losses = block.labels, block.weights, verdicts.log_losses
    count = partial(confusion_matrix, labels, verdicts.predicted, classes)
    log_loss = float(losses.sum() if weights is None else losses @ weights)
    evidence = Exact(labels, verdicts.probabilities, weights)
    tally = Tally(len(block), count(weights), log_loss, evidence)
    if weights is not None:
        tally.squares = count(weights**2)
    if len(block) and (clusters := clusters_of(block.groups, block.order)) is not None:
        wrong = (labels != verdicts.predicted).astype(np.float64)
        tally.cluster_variance = variance_of_sum(wrong, weights, clusters)
    return tally


def tally_blocks(
    layer: Layer,
    blocks: Parts[Block],
    classes: int,
    threshold: float | None = None,
    by_score: bool = False,
) -> Tally:
    exact = blocks.held is not None
    return blocks.total(partial(_tally, layer, classes, threshold, exact, by_score))


def _tally(
    layer: Layer, classes: int, threshold: float | None, exact: bool, by_score: bool, block: Block
) -> Tally:
    tally = tally_verdicts(block, judge(layer, block, threshold), classes)
    assert isinstance(tally.evidence, Exact)
    if by_score and layer.positive is not None:
        tally.by_score = tally.evidence.histogram(layer.positive, bin_ends())
    if not exact:
        tally.evidence = tally.evidence.binned(ranked_classes(layer))
    return tally


def decision_figures(
    confusion: NDArray[Any], labels: Sequence[Label], positive: int | None, costs: Floats | None
) -> dict[str, Any]:
    """The fields of `Metrics` that follow from a confusion matrix alone."""
    counts = Counts.of(confusion)
    per_class = {name: values.tolist() for name, values in counts.per_class.items()}
    per_class |= {"label": labels, "support": plain_counts(counts.truths)}
    return {
        "cost": None,
        **counts.headline(positive, costs),
        "baseline_accuracy": counts.truths.max() / counts.truths.sum(),
        "per_class": [
            dict(zip(per_class, row, strict=True)) for row in zip(*per_class.values(), strict=True)
        ],
        "macro": counts.averages(counts.in_play),
        "weighted": counts.averages(counts.truths),
        "confusion_matrix": ConfusionMatrix(labels=list(labels), matrix=plain_counts(confusion)),
    }


def to_metrics(
    tally: Tally,
    labels: Sequence[Label],
    layer: Layer,
    curves: bool = False,
    costs: Floats | None = None,
) -> Metrics:
    """`labels` are the layer's classes, then any others. `costs` default to the layer's."""
    closed, evidence = len(labels) == layer.classes, tally.evidence
    positive = layer.positive if closed else None
    rows, mass, worth = tally.rows, float(tally.confusion.sum()), tally.worth
    if costs is None and layer.costs is not None:
        costs = np.append(layer.costs, np.ones(len(labels) - layer.classes))

    def rank(ranked: tuple[int, int]) -> tuple[float, float, Curves | None] | None:
        ranking = evidence.ranking(*ranked)
        if not ranking.defined:
            return None
        label, drawn = labels[ranked[1]], None
        if curves:
            others, bins = evidence.ranking(*ranked, flipped=True), evidence.reliability(*ranked)
            drawn = draw_curves(label, ranking, others, bins, layer.threshold)
        return ranking.roc_auc(), ranking.average_precision(), drawn

    ranked = list(enumerate(ranked_classes(layer)))
    found = [r for r in in_parallel(rank, ranked, rows > 10_000) if r]
    figures = decision_figures(tally.confusion, labels, positive, costs) | {
        "rows": rows,
        "effective_rows": max(round(mass * worth), 1),
        "roc_auc": sum(auc for auc, _, _ in found) / len(found) if found else None,
        "average_precision": sum(ap for _, ap, _ in found) / len(found) if found else None,
        "log_loss": tally.log_loss / mass if closed else None,
        "intervals": intervals(tally.confusion * float(worth), positive, tally.squares),
        "curves": [drawn for _, _, drawn in found] if curves else None,
    }
    return Metrics.model_validate(figures)
