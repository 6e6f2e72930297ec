"""A model as one SELECT that adds a prediction and probabilities to a table's columns."""

import csv

import numpy as np

from model_core.arrays import Floats
from model_core.errors import InputError
from model_core.model.export.dialect import Dialect
from model_core.model.export.dialects import DIALECTS
from model_core.model.export.options import ExportOptions
from model_core.model.export.plan import Plan
from model_core.model.export.steps import write_steps
from model_core.options import Label
from model_core.terms.formula import Formula, take, where

# The weights of crosses are written as integers of this many bits, which halves the statement.
_WEIGHT_BITS = 34
# PostgreSQL raises an error where an exponential overflows or underflows.
_MOST_EXPONENT = 700


def to_sql(plan: Plan, options: ExportOptions) -> str:
    dialect, names = DIALECTS[options.dialect], _output_names(plan, options.prefix)
    if len(plan.columns) + len(names) > dialect.most_columns:
        raise InputError(
            "not_exportable",
            f"The answer would have {len(plan.columns) + len(names):,} columns, and {dialect.name} "
            f"allows {dialect.most_columns:,}. Use another `dialect`, or ONNX.",
        )

    def outputs(numbers: list[str]) -> dict[str, str]:
        labels = (
            f"WHEN {at} THEN {_label(dialect, label)}" for at, label in enumerate(plan.labels)
        )
        values = [f"CASE {numbers[0]} {' '.join(labels)} END", *numbers[1:]]
        return dict(zip(map(dialect.identifier, names), values, strict=True))

    steps, numbers = write_steps(dialect, _decide(plan, _scores(plan)), plan.prefix)
    return dialect.select(_table(dialect, options.table), steps, numbers, outputs) + "\n"


def _output_names(plan: Plan, prefix: str) -> list[str]:
    """With `model_` before them, if the training table had such a column in any letter case."""
    names = [f"{prefix}prediction", *(f"{prefix}probability_{name}" for name in plan.names)]
    taken = {column.name.lower() for column in plan.schema.columns}
    while any(name.lower() in taken for name in names):
        names = [f"model_{name}" for name in names]
    return names


def _label(dialect: Dialect, label: Label) -> str:
    return dialect.string(label) if isinstance(label, str) else str(label).upper()


def _table(dialect: Dialect, table: str) -> str:
    """Dots divide a name, but not inside double quotes."""
    try:
        (parts,) = csv.reader([table], delimiter=".", strict=True)
    except csv.Error:
        parts = []
    if not parts or not all(parts):
        detail = 'The option `table` is not valid: give a name such as `rows` or `sales."2026.q1"`.'
        raise InputError("invalid_option", detail)
    return ".".join(map(dialect.identifier, parts))


def _scores(plan: Plan) -> list[Formula]:
    scores = []
    for unit, bias in enumerate(plan.layer.folded.bias):
        weights = plan.layer.folded.weights[unit]
        parts = [term * weight for term, weight in zip(plan.dense, weights, strict=False)]
        parts += [take(table[unit], term) for term, table in plan.choices]
        if plan.crosses:
            parts.append(_crossed(plan.crosses[0], plan.crosses[1][unit]))
        scores.append(Formula("sum", *parts, bias))
    return scores


def _crossed(cells: Formula, weights: Floats) -> Formula:
    step = 2.0 ** (np.frexp(np.abs(weights).max())[1] - _WEIGHT_BITS)
    counts = np.round(weights / step).astype(np.int64)
    common = max(int(np.gcd.reduce(counts)), 1)  # Rounded weights need fewer digits.
    return Formula("multiply", Formula("total", counts // common, cells), step * common)


def _decide(plan: Plan, scores: list[Formula]) -> list[Formula]:
    """The predicted class, and then each one's probability."""
    _, _, slopes, intercepts = plan.layer.folded
    positive = plan.layer.positive
    logits = [s * slope + b for s, slope, b in zip(scores, slopes, intercepts, strict=True)]
    if positive is None:
        largest = Formula("maximum", *logits)
        odds = [_exp(logit - largest) for logit in logits]
        total = Formula("sum", *odds)
        chosen = Formula("place_of", Formula("maximum", *scores), *scores)
        return [chosen, *(own / total for own in odds)]
    share = 1 / (1 + _exp(0 - logits[0]))
    chosen = where(scores[0] > 0, positive, 1 - positive)
    return [chosen, 1 - share, share] if positive else [chosen, share, 1 - share]


def _exp(power: Formula) -> Formula:
    return Formula("exp", power.clip(-_MOST_EXPONENT, _MOST_EXPONENT))
