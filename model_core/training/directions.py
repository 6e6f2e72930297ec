"""Columns in which the positive label's probability must be monotone.

Such a column reaches the score only through its own term, its segments and its clipped copy.
Each of those rises with it, so it is enough that their weights have one sign.
"""

from collections.abc import Mapping

import numpy as np

from model_core.arrays import Floats
from model_core.columns.names import Names
from model_core.columns.schema import Schema
from model_core.errors import InputError
from model_core.options import TrainOptions
from model_core.spelling.words import quote
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.segments import Clipped

Directions = Mapping[str, int]
"""Column → 1 if it is increasing, or -1."""


def read_directions(options: TrainOptions, schema: Schema) -> Directions:
    """By the schema's own spelling of each name."""
    directions: dict[str, int] = {}
    if not (options.increasing or options.decreasing):
        return directions
    names = Names([column.name for column in schema.columns])
    for option, sign in (("increasing", 1), ("decreasing", -1)):
        for name in getattr(options, option):
            column = schema.columns[names.require(name, f"`{option}` names")]
            if column.name not in schema.numeric and column.kind != "constant":
                raise InputError(
                    "invalid_option",
                    f"`{option}` names {quote(name)}, which is not a numeric feature: its kind is "
                    f"`{column.kind}` and its use is `{column.use}`. Drop it, or if it does hold "
                    "amounts, name it in `keep`.",
                )
            if directions.setdefault(column.name, sign) != sign:
                detail = f"{quote(name)} is both `increasing` and `decreasing`. Choose one."
                raise InputError("invalid_option", detail)
    return directions


def term_signs(encoding: Encoding, directions: Directions) -> Floats:
    """The sign that each term's weight must have, or 0."""
    signs, columns = np.zeros(encoding.width), encoding.numbers.columns
    signs[: len(columns)] = [directions.get(column, 0) for column in columns]
    for term, span in encoding.of_kind(Clipped):
        signs[span] = signs[term.places]
    return signs
