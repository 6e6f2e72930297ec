"""Keep a wild cell in further rows from undoing what a model has learned about its column."""

from dataclasses import replace
from functools import partial

import numpy as np

from model_core.arrays import Mask
from model_core.columns.examples import Examples
from model_core.errors import Notice
from model_core.parts import Parts
from model_core.spelling.words import listing
from model_core.terms.kinds.numbers import Numbers

# In standard deviations from the mean of the earlier rows.
_FAR, _BOUND = 20, 3


def bound_wild_cells(
    terms: Numbers, known: Mask, examples: Parts[Examples], rows: int
) -> tuple[Parts[Examples], list[Notice]]:
    """The rows, with each cell that lies far from all the earlier ones winsorised.

    Only the `known` classes have earlier rows to lie far from.
    """
    is_wild = partial(_wild, terms, known)
    far = examples.total(lambda part: np.count_nonzero(is_wild(part), axis=0))
    # When most of the rows are far, the column has moved, and that is to be learned.
    columns = (far > 0) & (far <= max(rows // 2, 1))
    if not columns.any():
        return examples, []
    names = listing((terms.columns[column] for column in np.flatnonzero(columns)), 8)
    message = (
        f"Values of {names} that lie far from the earlier rows' were learned as {_BOUND} standard "
        f"deviations from their mean: {far[columns].sum():,}. If they are right, train afresh."
    )

    def bound(part: Examples) -> Examples:
        features, reach = part.features.take(slice(None)), _BOUND * terms.std
        clipped = features.numbers.clip(terms.mean - reach, terms.mean + reach)
        features.numbers = np.where(is_wild(part) & columns, clipped, features.numbers)
        return replace(part, features=features)

    return examples.map(bound), [Notice(code="wild_values", message=message)]


def _wild(terms: Numbers, known: Mask, examples: Examples) -> Mask:
    numbers = examples.features.numbers_at()
    # With no range to go by, spare the 1 of a rare flag.
    low, high = (terms.ranges.low, terms.ranges.high) if terms.ranges else (0, 1)
    far: Mask = np.abs(numbers - terms.mean) > _FAR * terms.std
    return (
        far & ((numbers < low) | (numbers > high)) & (terms.std > 0) & known[examples.labels, None]
    )
