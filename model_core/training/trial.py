"""Whether a new model beats the one in use, on rows that trained neither."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from model_core.arrays import Floats, Hashes, Indices, Mask
from model_core.columns.dataset import Source, for_model
from model_core.columns.examples import Examples
from model_core.columns.known_rows import KnownRows, row_keys
from model_core.errors import InputError
from model_core.measures.intervals import clusters_of, variance_of_sum
from model_core.measures.metrics import judge
from model_core.model.contents import Contents
from model_core.model.layer import Layer
from model_core.model.scoring import check_cells
from model_core.options import LabelledOptions, Limits, TrainOptions
from model_core.reports import Difference, Trial
from model_core.tables.table import Table
from model_core.training.splits import Split

FEWEST_ROWS = 20
# That of the least probability that the metrics count.
_LOSS_OF_UNKNOWN_CLASS = -np.log(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Incumbent:
    """How the model in use does on each labelled row of a training."""

    losses: Floats
    wrong: Mask
    fresh: Mask | None
    """The rows that did not train it, if they can be told from those that did."""

    @classmethod
    def of(
        cls,
        model: Contents,
        known: KnownRows | None,
        rows: Table | Source,
        options: TrainOptions,
        limits: Limits,
    ) -> "Incumbent":
        layer, schema = model.layer, model.columns
        if isinstance(rows, Table):
            check_cells(len(rows), layer.encoding, layer.classes, limits)
        reading = LabelledOptions(**options.model_dump(include=set(LabelledOptions.model_fields)))
        dataset = for_model(rows, schema, schema.classes, reading)
        if not dataset.counts[: layer.classes].any():
            raise InputError("unknown_labels", "None of the rows' labels is one of its classes.")
        parts = dataset.parts.total(
            lambda part: [(*_judge_rows(layer, part), row_keys(part.features))]
        )
        losses, wrong, keys = map(np.concatenate, zip(*parts, strict=True))
        return cls(losses, wrong, known.fresh(keys) if known and known.identifies_rows else None)

    def against(self, layer: Layer, split: Split[Examples]) -> Trial | None:
        """`layer` was fitted without the split's test rows. None if too few of them are fresh."""
        parts = split.marked.total(partial(_on_test_rows, layer))
        tested, losses, wrong, labels, weights, groups, order = map(
            np.concatenate, zip(*parts, strict=True)
        )
        if len(tested) != len(self.losses):
            raise InputError("column_mismatch", "It reads other rows from the table. Set `header`.")
        fresh = slice(None) if self.fresh is None else self.fresh[tested]
        ours, theirs, weights = losses[fresh], self.losses[tested][fresh], weights[fresh]
        if layer.costs is not None:  # Both pay the new model's prices.
            prices = layer.costs[labels[fresh]]
            ours, theirs = prices * wrong[fresh], prices * self.wrong[tested][fresh]
        if len(ours) < FEWEST_ROWS:
            return None
        clusters = clusters_of(*(keys[fresh] if len(keys) else None for keys in (groups, order)))
        if clusters is not None and not clusters.any():
            return None
        return Trial(
            metric="log_loss" if layer.costs is None else "cost",
            rows=len(ours),
            only_fresh_rows=self.fresh is not None,
            value=np.average(ours, weights=weights),
            baseline_value=np.average(theirs, weights=weights),
            difference=_mean_difference(ours - theirs, weights, clusters),
        )


def _judge_rows(layer: Layer, examples: Examples) -> tuple[Floats, Mask]:
    """Each row's log loss, and whether its prediction is wrong."""
    verdicts, labels = judge(layer, layer.encoding.block(examples)), examples.labels
    losses = np.where(labels < layer.classes, verdicts.log_losses, _LOSS_OF_UNKNOWN_CLASS)
    return losses, verdicts.predicted != labels


def _on_test_rows(
    layer: Layer, marked: tuple[Examples, Mask, Mask]
) -> list[tuple[Mask, Floats, Mask, Indices, Floats, Hashes, Floats]]:
    examples, _, tested = marked
    test = examples.take(np.flatnonzero(tested))
    groups = np.empty(0, np.uint64) if test.groups is None else test.groups
    order = np.empty(0) if test.order is None else test.order
    return [(tested, *_judge_rows(layer, test), test.labels, test.row_weights(), groups, order)]


def _mean_difference(differences: Floats, weights: Floats, clusters: Indices | None) -> Difference:
    """Student's interval, with a cluster-robust standard error where rows come in clusters."""
    from scipy.special import stdtrit

    mean = np.average(differences, weights=weights)
    error = np.sqrt(variance_of_sum(differences, weights, clusters)) / weights.sum()
    margin = stdtrit(len(differences) - 1 if clusters is None else clusters.max(), 0.975) * error
    return Difference(value=mean, interval=(mean - margin, mean + margin))
