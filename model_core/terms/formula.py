"""One row's value as a graph of operations, which an export writes in its own language.

NumPy's operators and ufuncs build the graph, so code that encodes arrays can also give its
formula, with the same floating-point steps.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from model_core.arrays import Floats
from model_core.columns.schema import Schema


class Formula(NDArrayOperatorsMixin):
    """An operation, named as its ufunc or its function here, on formulas and constants.

    Each is a double, but for conditions, the text of a column, and the cells of crosses. The
    operations `number`, `boolean`, `date` and `text` read the column that they name.
    """

    def __init__(self, operation: str, *arguments: Any) -> None:
        self.operation, self.arguments = operation, arguments

    def __hash__(self) -> int:
        return id(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.remainder:  # The engines' own differ on negative numbers and on doubles.
            number, divisor = inputs
            return number - np.floor(number / divisor) * divisor
        return Formula(ufunc.__name__, *inputs)

    @property
    def missing(self) -> "Formula":
        return Formula("isnan", self)

    def astype(self, _: type[np.float64]) -> "Formula":
        """A condition as 1 or 0."""
        return where(self, 1, 0)

    def clip(self, low: float, high: float) -> "Formula":
        return Formula("minimum", Formula("maximum", self, low), high)

    def fill(self, value: float) -> "Formula":
        """With `value` in place of a missing one."""
        return Formula("fill", self, value)


def where(condition: Formula, then: Formula | float, otherwise: Formula | float) -> Formula:
    return Formula("where", condition, then, otherwise)


def take(table: Floats, index: Formula) -> Formula:
    """`table[index]`, for an index that is always in range."""
    return Formula("take", table, index)


def match(key: Formula, places: Mapping[str, int] | Mapping[float, int], other: int) -> Formula:
    """`places.get(key, other)`."""
    return Formula("match", key, places, other)


def in_order(results: Iterable[Formula]) -> list[Formula]:
    """These formulas and all that they are made of, once each, and each after its arguments."""
    found: dict[Formula, None] = {}

    def visit(formula: Any) -> None:
        if isinstance(formula, Formula) and formula not in found:
            for argument in formula.arguments:
                visit(argument)
            found[formula] = None

    for result in results:
        visit(result)
    return list(found)


@dataclass
class Formulas:
    """What a term is expressed in, as `Inputs` is what it encodes from."""

    schema: Schema
    numeric: list[Formula]
    categorical: list[Formula]
    dates: list[Formula]
    """These three are the columns, as in `Features`."""
    numbers: list[Formula] = field(default_factory=list)
    choices: list[Formula] = field(default_factory=list)
    """These two are the earlier terms, as in `Inputs`."""
