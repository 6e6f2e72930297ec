"""A table whose rows' weights come beside it, as scikit-learn passes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from model_core.arrays import Floats
from model_core.columns.dataset import Dataset, for_model, for_training
from model_core.columns.schema import Schema
from model_core.errors import InputError
from model_core.options import Label, LabelledOptions, Limits, TrainOptions
from model_core.tables.table import Table


@dataclass(frozen=True)
class WeightedTable:
    """A `Source`. Every weight is above 0."""

    table: Table
    weights: Floats

    def for_training(self, options: TrainOptions, limits: Limits) -> Dataset:
        return self._weighted(for_training(self.table, options, limits))

    def for_model(
        self, schema: Schema, classes: Sequence[Label], options: LabelledOptions
    ) -> Dataset:
        return self._weighted(for_model(self.table, schema, classes, options))

    def _weighted(self, dataset: Dataset) -> Dataset:
        if dataset.counts.sum() != len(self.weights):
            detail = "With `sample_weight`, every row needs a label. Drop the rows that have none."
            raise InputError("invalid_labels", detail)
        return replace(dataset, parts=dataset.parts.map(lambda rows: rows.weighted(self.weights)))
