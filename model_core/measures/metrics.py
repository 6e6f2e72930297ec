"""Predictions → a tally that adds up over parts → `Metrics`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from model_core.arrays import Floats, Indices, chunk_slices
from model_core.measures.counts import Counts, confusion_matrix
from model_core.measures.curves import draw_curves
from model_core.measures.intervals import intervals
from model_core.measures.ranking import Binned, Exact
from model_core.model.layer import Layer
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


@dataclass(slots=True)
class Tally:
    confusion: Indices
    log_loss: float
    """Summed over the rows."""
    evidence: Exact | Binned
    clumping: float = 0.0
    """The variance of the number of errors, judged group by group; 0 with no groups."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.confusion + other.confusion,
            self.log_loss + other.log_loss,
            self.evidence + other.evidence,
            self.clumping + other.clumping,
        )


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


def tally_verdicts(block: Block, verdicts: Verdicts, classes: int) -> Tally:
    labels, clumping = block.labels, 0.0
    if block.groups is not None and len(block):
        wrong = labels != verdicts.predicted
        errors = np.bincount(np.unique(block.groups, return_inverse=True)[1], wrong - wrong.mean())
        clumping = float(errors @ errors) * len(errors) / max(len(errors) - 1, 1)
    confusion = confusion_matrix(labels, verdicts.predicted, classes)
    evidence = Exact(labels, verdicts.probabilities)
    return Tally(confusion, float(verdicts.log_losses.sum()), evidence, clumping)


def tally_blocks(
    layer: Layer, blocks: Parts[Block], classes: int, threshold: float | None = None
) -> Tally:
    return blocks.total(partial(_tally, layer, classes, threshold, blocks.held is not None))


def _tally(layer: Layer, classes: int, threshold: float | None, exact: bool, block: Block) -> Tally:
    tally = tally_verdicts(block, judge(layer, block, threshold), classes)
    if not exact and isinstance(tally.evidence, Exact):
        tally.evidence = tally.evidence.binned(ranked_classes(layer))
    return tally


def to_metrics(
    tally: Tally, labels: Sequence[Label], layer: Layer, curves: bool = False
) -> Metrics:
    """`labels` are the layer's classes, then any others that the rows hold."""
    counts, closed = Counts.of(tally.confusion), len(labels) == layer.classes
    positive = layer.positive if closed else None
    rows, evidence = int(counts.truths.sum()), tally.evidence

    right = float(counts.hits.sum())
    worth = min(right * (1 - right / rows) / tally.clumping, 1) if tally.clumping else 1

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
    found = [r for r in (in_parallel(rank, ranked) if rows > 10_000 else map(rank, ranked)) if r]
    per_class = {name: values.tolist() for name, values in counts.per_class.items()}
    per_class |= {"label": labels, "support": counts.truths.astype(int).tolist()}
    fields: dict[str, Any] = {
        **counts.headline(positive),
        "rows": rows,
        "effective_rows": max(round(rows * worth), 1),
        "roc_auc": sum(auc for auc, _, _ in found) / len(found) if found else None,
        "average_precision": sum(ap for _, ap, _ in found) / len(found) if found else None,
        "log_loss": tally.log_loss / rows if closed else None,
        "baseline_accuracy": counts.truths.max() / rows,
        "per_class": [
            dict(zip(per_class, row, strict=True)) for row in zip(*per_class.values(), strict=True)
        ],
        "macro": counts.averages(counts.in_play),
        "weighted": counts.averages(counts.truths),
        "confusion_matrix": ConfusionMatrix(labels=list(labels), matrix=tally.confusion.tolist()),
        "intervals": intervals(tally.confusion.astype(np.float64) * worth, positive),
        "curves": [drawn for _, _, drawn in found] if curves else None,
    }
    return Metrics.model_validate(fields)
