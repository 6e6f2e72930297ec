"""How much each row counts."""

from dataclasses import dataclass, replace

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.columns.cells import Cells
from model_core.columns.examples import Examples
from model_core.columns.names import Names
from model_core.errors import InputError
from model_core.spelling.words import quote

_LEAST, _MOST = 1e-30, 1e30
RULE = f"A weight is 0, or a number from {_LEAST:g} to {_MOST:g}."


def are_weights(values: Floats) -> Mask:
    return np.asarray((values == 0) | ((values >= _LEAST) & (values <= _MOST)))


def add_weights(examples: Examples, cells: Cells, names: Names, column: str | None) -> None:
    """Fill in the examples' weights, if a column is named. A row with no label needs none."""
    if column is None:
        return
    place = names.require(column, "`weight` names")
    weights = examples.weights = cells.finite_numbers(place)
    if (wrong := ~are_weights(weights) & (examples.labels >= 0)).any():
        row = int(wrong.argmax())
        what = "has no value" if np.isnan(weights[row]) else f"holds {weights[row]:g}"
        detail = f"Row {row + 1}, column {quote(names.names[place])} {what}. {RULE}"
        raise InputError("invalid_value", detail)


def class_masses(examples: Examples) -> Floats:
    """The weight of each class's rows."""
    masses = np.bincount(examples.labels, examples.weights, len(examples.classes))
    return masses.astype(np.float64)


def rescaled(factor: float, examples: Examples) -> Examples:
    return replace(examples, weights=examples.row_weights() * factor)


@dataclass(frozen=True)
class WeightTotals:
    masses: Floats
    squares: float
    are_whole: bool

    @classmethod
    def of(cls, examples: Examples) -> "WeightTotals":
        weights = examples.row_weights()
        return cls(class_masses(examples), float(weights @ weights), not (weights % 1).any())

    def __add__(self, other: "WeightTotals") -> "WeightTotals":
        are_whole = self.are_whole and other.are_whole
        return WeightTotals(self.masses + other.masses, self.squares + other.squares, are_whole)

    @property
    def rows_per_unit(self) -> float:
        """Whole weights are numbers of rows. Others are scaled to Kish's effective number."""
        return 1.0 if self.are_whole else float(self.masses.sum()) / self.squares
