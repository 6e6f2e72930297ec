"""A model's answer for some rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.errors import InputError, Notice, TooLargeError
from model_core.model.layer import Layer
from model_core.options import Limits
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


def check_scores(scores: Floats, first_row: int = 0) -> None:
    """Refuse scores so large that what follows from them would not be finite."""
    flat = scores.ravel()
    if not math.isfinite(flat.dot(flat)) and not (sound := np.abs(scores) < 1e150).all():
        row = first_row + int(sound.all(axis=0).argmin()) + 1
        detail = f"The numbers in row {row} are too large to score. Check their units."
        raise InputError("invalid_value", detail)


@dataclass(slots=True)
class Scored:
    """Scores, from which decisions, probabilities and predictions are made on demand."""

    layer: Layer
    scores: Floats
    ids: list[Any] | None
    warnings: list[Notice]

    def decision(self) -> Floats:
        """One score a row with two classes; else rows × classes."""
        return self.scores[0] if len(self.scores) == 1 else np.ascontiguousarray(self.scores.T)

    def probabilities(self) -> Floats:
        """Rows × classes."""
        return np.ascontiguousarray(self.layer.probabilities(self.scores).T)

    def indices(self, threshold: float | None = None) -> Indices:
        """Each row's predicted class, as its place in `classes`."""
        return self.layer.choose(self.scores, threshold)
