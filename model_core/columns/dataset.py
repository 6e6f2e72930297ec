"""Labelled rows ready for the pipeline, from a table in memory or from a streamed source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Examples, class_counts
from model_core.columns.inference import read_training
from model_core.columns.schema import Schema, read_examples
from model_core.errors import InputError, Notice
from model_core.options import Label, LabelledOptions, Limits, TrainOptions
from model_core.parts import InMemory, Parts
from model_core.tables.table import Table


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    classes: Sequence[Label]
    counts: Indices
    """The rows of each class."""
    parts: Parts[Examples]
    notices: list[Notice]


class Source(Protocol):
    """Rows that are read in parts."""

    def for_training(self, options: TrainOptions, limits: Limits) -> Dataset: ...

    def for_model(
        self, schema: Schema, classes: Sequence[Label], options: LabelledOptions
    ) -> Dataset: ...


def for_training(rows: Table | Source, options: TrainOptions, limits: Limits) -> Dataset:
    """Work out what the columns and classes are."""
    if not isinstance(rows, Table):
        return rows.for_training(options, limits)
    return _whole(*read_training(rows, options, limits))


def for_model(
    rows: Table | Source, schema: Schema, classes: Sequence[Label], options: LabelledOptions
) -> Dataset:
    """Read rows as a model's training rows were read. Labels that it lacks follow its classes."""
    if not isinstance(rows, Table):
        return rows.for_model(schema, classes, options)
    return _whole(schema, *read_examples(rows, schema, classes, options))


def _whole(schema: Schema, examples: Examples, notices: list[Notice]) -> Dataset:
    return Dataset(schema, examples.classes, class_counts(examples), InMemory(examples), notices)


@dataclass(frozen=True)
class WeightedTable:
    """A `Source` whose weights, all above 0, come beside the table, as in scikit-learn."""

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
