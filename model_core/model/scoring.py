"""A model's answer for some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices, has_finite_squares
from model_core.columns.examples import Features
from model_core.errors import BadRow, Notice, TooLargeError
from model_core.model.layer import Layer
from model_core.options import Limits
from model_core.tables.bad_rows import Fault
from model_core.terms.encoding import Encoding


def check_cells(rows: int, encoding: Encoding, classes: int, limits: Limits) -> None:
    terms = encoding.width
    cells = max(rows * encoding.cells, rows * classes, terms * classes)
    if cells > limits.max_cells:
        raise TooLargeError(
            "too_many_cells",
            f"{rows:,} rows, {terms:,} encoded columns and {classes:,} classes take {cells:,} "
            f"cells, and `max_cells` is {limits.max_cells:,}. Send fewer, or raise the limit.",
        )


def overflow(scores: Floats, first_row: int = 0) -> Fault | None:
    """The rows whose scores are so large that what follows from them would not be finite."""
    if has_finite_squares(scores.ravel()) or (sound := np.abs(scores) < 1e150).all():
        return None
    detail = "The numbers in row {} are too large to score. Check their units."
    rows = first_row + np.flatnonzero(~sound.all(axis=0))
    return Fault(rows, None, "invalid_value", lambda row: detail.format(row + 1))


def check_scores(scores: Floats, first_row: int = 0) -> None:
    if fault := overflow(scores, first_row):
        raise fault.error()


@dataclass(slots=True)
class Scored:
    """Scores, from which decisions, probabilities and predictions are made on demand.

    The arrays leave out the rows that were skipped. `ids` do not.
    """

    layer: Layer
    scores: Floats
    ids: list[Any] | None
    warnings: list[Notice]
    errors: list[BadRow] | None = None
    """The rows that were skipped, or None if none could be."""
    features: Features | None = None
    """Holds the scored rows, from `first` on."""
    first: int = 0

    def with_gaps(self, values: Any) -> Any:
        """`values` of the scored rows. If some were skipped: a list that has None for those."""
        if not self.errors:
            return values
        scored = iter(values if isinstance(values, list) else values.tolist())
        skipped = {error.row for error in self.errors}
        rows = range(1, self.scores.shape[1] + len(skipped) + 1)
        return [None if row in skipped else next(scored) for row in rows]

    def padded(self, array: NDArray[Any], filler: Any) -> NDArray[Any]:
        """`array` of the scored rows, with `filler` for any that were skipped."""
        if not self.errors:
            return array
        places = [error.row - 1 - before for before, error in enumerate(self.errors)]
        return np.insert(array.astype(object) if filler is None else array, places, filler, axis=0)

    def decision(self) -> Floats:
        """One score a row with two classes; else rows × classes."""
        return self.scores[0] if len(self.scores) == 1 else np.ascontiguousarray(self.scores.T)

    def probabilities(self) -> Floats:
        """Rows × classes."""
        return np.ascontiguousarray(self.layer.probabilities(self.scores).T)

    def indices(self, threshold: float | None = None) -> Indices:
        """Each row's predicted class, as its place in `classes`."""
        return self.layer.choose(self.scores, threshold)
