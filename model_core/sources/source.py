"""Shards as a dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from model_core.arrays import Indices
from model_core.columns.auxiliary import often_repeat
from model_core.columns.dataset import Dataset, for_model, for_training
from model_core.columns.examples import Examples, class_counts
from model_core.columns.inference import read_training
from model_core.columns.schema import Schema, read_examples
from model_core.errors import InputError, Notice, TooLargeError
from model_core.options import Label, LabelledOptions, Limits, TrainOptions
from model_core.sources.shards import Shard
from model_core.sources.stream import Reader
from model_core.sources.survey import surveys
from model_core.tables.table import Table


@dataclass(frozen=True)
class _Parsed:
    examples: Examples
    unlabelled: int
    respelled: list[Notice]


@dataclass(frozen=True)
class _Census:
    labels: Counter[Label]
    unlabelled: int
    missing: Indices
    """The cells with no value in each of `Schema.used`."""
    respelled: list[Notice]
    """The first part's warning of labels that were matched in another spelling."""

    def __add__(self, other: "_Census") -> "_Census":
        labels, unlabelled = self.labels + other.labels, self.unlabelled + other.unlabelled
        respelled = self.respelled or other.respelled
        return _Census(labels, unlabelled, self.missing + other.missing, respelled)


@dataclass(frozen=True)
class FileSource:
    shards: Sequence[Shard]
    reader: Reader
    limits: Limits

    def for_training(self, options: TrainOptions, limits: Limits) -> Dataset:
        for table in surveys(self.shards, self.reader, options, limits):
            schema, examples, notices = self._judge(table, options, limits)
            if not often_repeat(examples.features):  # Ids would be hashed on every pass.
                schema = schema.model_copy(update={"identifying": []})
            dataset, census = self._read(schema, examples.classes, options)
            if len(dataset.classes) == len(examples.classes):
                break
        missing = dict(zip(schema.used, census.missing.tolist(), strict=True))
        missing[schema.target or ""] = census.unlabelled
        columns = [c.model_copy(update={"missing": missing.get(c.name, 0)}) for c in schema.columns]
        # The survey's own count of rows without labels is not the source's.
        notices = [notice for notice in notices if notice.code != "missing_labels"]
        schema = schema.model_copy(update={"columns": columns})
        return replace(dataset, schema=schema, notices=notices + dataset.notices)

    def for_model(
        self, schema: Schema, classes: Sequence[Label], options: LabelledOptions
    ) -> Dataset:
        return self._read(schema, classes, options)[0]

    def _judge(
        self, survey: Table, options: TrainOptions, limits: Limits
    ) -> tuple[Schema, Examples, list[Notice]]:
        try:
            return read_training(survey, options, limits)
        except InputError as error:
            if error.code == "invalid_value":  # Its row is the survey's: look for the file's own.
                for shard in self.shards:
                    list(shard.read(partial(_check_cells, options, limits)))
            raise

    def _read(
        self, schema: Schema, known: Sequence[Label], options: LabelledOptions
    ) -> tuple[Dataset, _Census]:
        parsed = self.reader(self.shards, partial(_parse, schema, known, options))
        census = parsed.total(partial(_count, self.limits))
        if not census.labels:
            raise InputError("no_rows", "No row of the `source` has a label. Check `target`.")
        added = sorted(census.labels.keys() - set(known), key=lambda x: (type(x) is str, x))
        classes = [*known, *added]
        parts = parsed.map(partial(_in_common, classes))
        counts = np.array([census.labels[label] for label in classes])
        message = f"Rows that have no label are left out: {census.unlabelled:,}."
        notices = [Notice(code="missing_labels", message=message)] if census.unlabelled else []
        return Dataset(schema, classes, counts, parts, notices + census.respelled), census


@dataclass(frozen=True)
class SmallSource:
    """Files that make one table in memory. After a fault they are read apart, to name its file."""

    table: Table
    files: FileSource

    def for_training(self, options: TrainOptions, limits: Limits) -> Dataset:
        try:
            return for_training(self.table, options, limits)
        except InputError:
            if self.table.labels is None:
                self.files.for_training(options, limits)
            raise

    def for_model(
        self, schema: Schema, classes: Sequence[Label], options: LabelledOptions
    ) -> Dataset:
        try:
            return for_model(self.table, schema, classes, options)
        except InputError:
            self.files.for_model(schema, classes, options)
            raise


def _check_cells(options: TrainOptions, limits: Limits, table: Table) -> None:
    try:
        read_training(table, options, limits)
    except InputError as error:
        if error.code == "invalid_value":
            raise


def _parse(
    schema: Schema, known: Sequence[Label], options: LabelledOptions, table: Table
) -> _Parsed:
    examples, notices = read_examples(table, schema, known, options)
    dropped = any(notice.code == "missing_labels" for notice in notices)
    respelled = [notice for notice in notices if notice.code == "labels_respelled"]
    return _Parsed(examples, (len(table) - len(examples)) * dropped, respelled)


def _count(limits: Limits, parsed: _Parsed) -> _Census:
    examples = parsed.examples
    if len(examples.classes) > 2 * limits.max_classes:
        detail = f"The rows have more classes than `max_classes`, {limits.max_classes:,}."
        raise TooLargeError("too_many_classes", detail)
    labels = Counter(dict(zip(examples.classes, class_counts(examples).tolist(), strict=True)))
    return _Census(+labels, parsed.unlabelled, examples.features.missing(), parsed.respelled)


def _in_common(classes: Sequence[Label], parsed: _Parsed) -> Examples:
    """Number a part's labels as every other part does."""
    examples = parsed.examples
    if list(examples.classes) == list(classes):
        return examples
    if not set(examples.classes) <= set(classes):
        raise InputError("invalid_source", "The files changed while they were read. Try again.")
    return examples.relabel(classes)
