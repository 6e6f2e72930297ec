"""A model's terms as formulas, beside their weights. Both formats are written from this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from model_core.arrays import Floats
from model_core.columns.dates import EARLIEST, LATEST
from model_core.columns.schema import Schema
from model_core.errors import InputError
from model_core.model.contents import Contents
from model_core.model.layer import Layer
from model_core.options import Label
from model_core.spelling.missing import marks_of
from model_core.terms.formula import Formula, Formulas, where
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.term import DenseTerm


@dataclass(frozen=True)
class Plan:
    schema: Schema
    layer: Layer
    columns: list[Formula]
    """As the caller gives them, in the table's order."""
    dense: list[Formula]
    """Each less its origin. Their weights come first in the layer's."""
    choices: list[tuple[Formula, Floats]]
    """The term that is 1 in each one-hot group, and the group's weights as units × terms."""
    crosses: tuple[Formula, Floats] | None

    @classmethod
    def of(cls, contents: Contents) -> Self:
        layer, columns = contents.layer, _columns(contents.columns)
        inputs = _features(contents.columns, columns)
        dense: list[Formula] = []
        choices, crosses = [], None
        for term, span in layer.encoding.placed():
            weights = layer.folded.weights[:, span]
            if isinstance(term, Crosses):
                # The same roundings as `Encoding.inputs_of`, on which a value at a cut depends.
                shifted = zip(dense, layer.encoding.origin, strict=False)
                inputs.numbers = [x + origin if origin else x for x, origin in shifted]
                crosses = term.express(inputs)[0], weights
            elif isinstance(term, DenseTerm):
                values = term.express(inputs)
                inputs.numbers += values
                dense += [x - o if o else x for x, o in zip(values, term.origin, strict=True)]
            else:
                (group,) = term.express(inputs)
                inputs.choices.append(group)
                choices.append((group, weights))
        if not dense and not choices:
            detail = "This model gives every row the same answer. Train on other columns."
            raise InputError("not_exportable", detail)
        return cls(contents.columns, layer, list(columns.values()), dense, choices, crosses)

    @property
    def prefix(self) -> str:
        """For names of our own, so that none is a column's, in any letter case."""
        names = [column.name.lower() for column in self.schema.columns]
        prefix = "_perceptron_"
        while any(name.startswith(prefix) for name in names):
            prefix += "_"
        return prefix

    @property
    def labels(self) -> Sequence[Label]:
        """The classes in one type, which is text unless all are booleans or 64-bit integers."""
        classes = self.schema.classes
        if all(isinstance(label, bool) for label in classes):
            return list(map(bool, classes))
        if all(isinstance(label, int) and abs(label) < 2**63 for label in classes):
            return list(map(int, classes))
        return self.names

    @property
    def names(self) -> list[str]:
        return [str(c).lower() if isinstance(c, bool) else str(c) for c in self.schema.classes]


def _columns(schema: Schema) -> dict[str, Formula]:
    reads = dict.fromkeys(schema.numeric, "number") | dict.fromkeys(schema.dates, "date")
    reads |= {column.name: "boolean" for column in schema.columns if column.kind == "boolean"}
    used = set(schema.used)
    return {
        c.name: Formula(reads.get(c.name, "text"), c.name) for c in schema.columns if c.name in used
    }


def _features(schema: Schema, columns: dict[str, Formula]) -> Formulas:
    """With the numbers in `missing_values`, and dates such as 9999-12-31, as missing."""
    numeric, dates = ([columns[name] for name in own] for own in (schema.numeric, schema.dates))
    for mark in marks_of(schema.missing_values).numbers:
        numeric = [where(x == mark, np.nan, x) for x in numeric]
    dates = [where(x > EARLIEST, where(x < LATEST, x, np.nan), np.nan) for x in dates]
    return Formulas(schema, numeric, [columns[name] for name in schema.categorical], dates)
