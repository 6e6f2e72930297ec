"""Settle what a training or cross-validation is about, before any rows are split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.dataset import Dataset, Source, for_model, for_training
from model_core.columns.labels import by_class, class_index
from model_core.columns.schema import Schema
from model_core.columns.weights import WeightTotals
from model_core.errors import InputError, TooLargeError
from model_core.options import Limits, Terms, TrainOptions
from model_core.perceptron import Perceptron
from model_core.spelling.words import listing
from model_core.tables.table import Table
from model_core.training.continuation import Base
from model_core.training.decision import RARE
from model_core.training.directions import read_directions
from model_core.training.learner import Task
from model_core.training.policy import DECIDING

_YES_AND_NO = ({"1", "0"}, {"1", "-1"}, {"true", "false"}, {"yes", "no"}, {"y", "n"})
# These give the weights their meaning, so a model that goes on learning must keep them.
_FIXED = ("loss", "multiclass", "standardize", "balance", "class_weights")
_DIRECTIONS = ("increasing", "decreasing")
_FOR_TWO_CLASSES = ("positive_label", "threshold", "min_recall", "min_precision", *_DIRECTIONS)


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    task: Task
    base: Base | None
    given: dict[str, Any]
    """The options as they were given, over any earlier model's."""
    masses: Floats
    """The weight of each class's rows."""


def prepare(
    rows: Table | Source,
    given: TrainOptions,
    limits: Limits,
    base: Perceptron | None,
    live: Schema | None,
) -> Plan:
    # Callers may pass a subclass with options of their own.
    values = {name: getattr(given, name) for name in given.model_fields_set}
    values = {k: v for k, v in values.items() if k in TrainOptions.model_fields and v is not None}
    options = TrainOptions.parse(_inherit(values, base) if base else values)
    start = None
    if base:
        dataset = for_model(rows, base.schema, base.classes, options)
        dataset, places = _sort_classes(dataset, len(base.classes), limits)
        # A further class ends a threshold, but not the earlier classes' costs.
        ended = set() if len(dataset.classes) == len(base.classes) else DECIDING - {"costs"}
        ended = DECIDING if values.keys() & DECIDING else ended
        earlier, kept = {k: v for k, v in base.contents.given.items() if k not in ended}, not ended
        earlier.pop("weight", None)  # A batch is weighted only if it names the column itself.
        options = options.model_copy(update={k: earlier[k] for k in DECIDING & earlier.keys()})
        values, threshold = earlier | values, base.report.options.threshold if kept else None
        profile = base.contents.profile.widen(places, len(dataset.classes))
        start = Base(base.layer, profile, places, threshold)
    else:
        dataset = for_training(rows, options, limits)

    if dataset.parts.held is None:
        _check_streamable(options)
    by_class(options.costs or {}, dataset.classes, "costs")  # Refuse a wrong label before the fit.
    held = dataset.parts.held
    weighted = options.weight is not None or (held is not None and held.weights is not None)
    counts = dataset.counts.astype(np.float64)
    masses, rows_per_unit = _weigh(dataset, base) if weighted else (counts, 1.0)
    directions = read_directions(options, dataset.schema)
    if base and directions != read_directions(earlier_options := base.report.options, base.schema):
        name = "decreasing" if options.increasing == earlier_options.increasing else "increasing"
        raise _must_stay(name, getattr(earlier_options, name))
    positive = _positive_class(dataset, masses, options, base.schema if base else live)
    if base and positive is not None and positive != base.layer.positive:
        raise _must_stay("positive_label", base.positive_label)
    l2 = 0.0 if options.loss == "perceptron" else options.l2
    settled = {
        "multiclass": options.multiclass or ("softmax" if options.loss == "logistic" else "ovr"),
        "positive_label": None if positive is None else dataset.classes[positive],
        "terms": base.report.options.terms if base else _allowed_terms(options),
        "l2": l2,
        "temper": l2 is None if options.temper is None else options.temper,
    }
    options = options.model_copy(update=settled)
    task = Task(dataset.classes, positive, options, limits, directions, weighted, rows_per_unit)
    schema = dataset.schema.model_copy(update={"classes": [*dataset.classes], "positive": positive})
    return Plan(replace(dataset, schema=schema), task, start, values, masses)


def _weigh(dataset: Dataset, base: Perceptron | None) -> tuple[Floats, float]:
    """The weight of each class's rows, and the rows that a weight of 1 counts for."""
    totals = dataset.parts.total(WeightTotals.of)
    if not (totals.masses.any() if base else totals.masses.all()):
        absent = [c for c, mass in zip(dataset.classes, totals.masses, strict=True) if not mass]
        detail = f"No row of the class {listing(absent)} has a weight above 0."
        raise InputError("too_few_rows", f"{detail} Remove those rows, or weigh them.")
    return totals.masses, base.contents.profile.rows_per_unit if base else totals.rows_per_unit


def _allowed_terms(options: TrainOptions) -> Terms:
    """Whoever asks for a classic recipe expects its hyperplane."""
    classic = options.loss != "logistic" or options.by_sgd or options.l2 is not None
    return "linear" if options.terms == "auto" and classic else options.terms


def _inherit(values: dict[str, object], base: Perceptron) -> dict[str, object]:
    earlier = base.report.options
    if values.get("tune"):
        detail = "`continue_from` keeps the earlier encoding, so it cannot `tune`. Drop one."
        raise InputError("invalid_option", detail)
    if values.get("terms", "auto") not in ("auto", earlier.terms):
        raise _must_stay("terms", earlier.terms)
    for name in _FIXED:
        if values.get(name, getattr(earlier, name)) != getattr(earlier, name):
            raise _must_stay(name, getattr(earlier, name))
    return {name: getattr(earlier, name) for name in (*_FIXED, "noise", *_DIRECTIONS)} | values


def _must_stay(name: str, value: object) -> InputError:
    detail = f"With `continue_from`, `{name}` must stay {value!r}. Drop it, or train afresh."
    return InputError("invalid_option", detail)


def _check_streamable(options: TrainOptions) -> None:
    needs = {"`sgd`": options.by_sgd, "`noise`": options.noise > 0}
    if refused := [name for name, asked in needs.items() if asked]:
        raise InputError(
            "invalid_option",
            f"{' and '.join(refused)} cannot work on rows streamed from a `source`. "
            "Use `solver=auto` without them, or send the rows in the request.",
        )


def _sort_classes(dataset: Dataset, earlier: int, limits: Limits) -> tuple[Dataset, Indices]:
    """Sort new classes in among the earlier ones, and say where those went."""
    classes = dataset.classes
    if len(classes) > limits.max_classes:
        detail = (
            f"The rows bring {len(classes):,} classes; `max_classes` is {limits.max_classes:,}."
        )
        raise TooLargeError("too_many_classes", detail)
    if odd := [label for label in classes if type(label) is not type(classes[0])]:
        detail = (
            f"The label {odd[0]!r} is not of the same type as the model's, like {classes[0]!r}."
        )
        raise InputError("invalid_labels", detail)
    order = sorted(range(len(classes)), key=classes.__getitem__)
    places, classes = np.argsort(order), [classes[index] for index in order]
    parts = dataset.parts.map(lambda examples: examples.relabel(classes))
    dataset = replace(dataset, classes=classes, counts=dataset.counts[order], parts=parts)
    return dataset, places[:earlier]


def _positive_class(
    dataset: Dataset, counts: Floats, options: TrainOptions, live: Schema | None
) -> int | None:
    classes = list(dataset.classes)
    if len(classes) > 2:
        for name in _FOR_TWO_CLASSES:
            unset = ("auto", "none") if name == "threshold" else (None, list[str]())
            if getattr(options, name) not in unset:
                detail = f"`{name}` is for two classes, and the rows have {len(classes)}. Drop it."
                raise InputError("invalid_option", detail)
        return None
    if options.positive_label is not None:
        return class_index(options.positive_label, classes, "positive_label")
    if live and live.classes == classes:
        return live.positive
    words = [str(label).casefold() for label in classes]
    if set(words) in _YES_AND_NO:
        return int(words[1] in ("1", "true", "yes", "y"))
    return 0 if counts[0] < RARE * counts.sum() else 1
