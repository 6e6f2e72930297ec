"""Keep a wild cell in further rows from undoing what a model has learned about its column."""

from dataclasses import replace
from functools import partial

import numpy as np

from model_core.arrays import Floats, Indices, Mask
from model_core.columns.examples import Examples, Features
from model_core.columns.schema import Schema
from model_core.errors import Notice
from model_core.parts import Parts
from model_core.spelling.words import listing
from model_core.training.continuation import Base

# Standard deviations from the mean of the earlier rows.
_FAR = 20
# A column that moves the log-odds by less for one such deviation has little to lose.
_TELLING = 0.25


def replace_wild_cells(
    base: Base, schema: Schema, examples: Parts[Examples], rows: int
) -> tuple[Parts[Examples], list[Notice]]:
    """The rows, with the mean in each far cell that speaks strongly against its row's label."""
    far, against = examples.total(partial(_count, base))
    # When most of the rows are far, the column has moved, and that is news.
    columns = (against > 0) & (far <= max(rows // 2, 1))
    if not columns.any():
        return examples, []
    names = listing((schema.numeric[column] for column in np.flatnonzero(columns)), 8)
    message = (
        f"Values of {names} that lie far from the earlier rows' mean, and contradict their labels, "
        f"were learned as that mean: {against[columns].sum():,}. If they are right, train afresh."
    )
    replaced = examples.map(partial(_replace, base, columns))
    return replaced, [Notice(code="wild_values", message=message)]


def _harm(base: Base) -> tuple[Floats, Floats]:
    """Classes × columns: the log-odds that a class loses by a deviation up, and by one down."""
    layer, count = base.layer, base.layer.encoding.columns
    gains = layer.weights[:, :count] * layer.encoding.std[:count] * layer.calibration.slope[:, None]
    if layer.positive is not None:
        gains = (np.arange(2) == layer.positive)[:, None] * gains
    # Nothing is known against a new class.
    up, down = np.zeros((2, len(base.profile.counts), count))
    up[base.places], down[base.places] = gains.max(axis=0) - gains, gains - gains.min(axis=0)
    return up, down


def _wild(base: Base, examples: Examples) -> tuple[Mask, Mask]:
    """The cells that are far, and those of them that speak against their labels."""
    encoding, numbers = base.layer.encoding, examples.features.numbers_at()
    mean, reach = encoding.mean[: encoding.columns], _FAR * encoding.std[: encoding.columns]
    high, low = numbers > mean + reach, numbers < mean - reach
    up, down = ((harm > _TELLING)[examples.labels] for harm in _harm(base))
    return high | low, (high & up) | (low & down)


def _count(base: Base, examples: Examples) -> Indices:
    return np.array([np.count_nonzero(cells, axis=0) for cells in _wild(base, examples)])


def _replace(base: Base, columns: Mask, examples: Examples) -> Examples:
    features, mean = examples.features, base.layer.encoding.mean[: len(columns)]
    numbers = np.where(_wild(base, examples)[1] & columns, mean, features.numbers_at())
    return replace(examples, features=Features(numbers, features.categories, features.complete))
