"""The answer about drift. The client shares it, so it needs no NumPy."""

from typing import Literal

from model_core.errors import Notice
from model_core.options import Label
from model_core.reports import Answer, Scores

SummaryKind = Literal["number", "category", "date", "text"]


class Histogram(Answer):
    """The same bins on both sides. Those that are empty on both are left out."""

    bins: list[str]
    """Each bin's name: a range such as `(1.5, 3]`, a category, `(other)` or `(missing)`."""
    training: list[float]
    """The share of the training rows in each bin."""
    live: list[float]
    """The share of these rows in each bin."""


class Shift(Answer):
    """How a distribution has changed since training."""

    psi: float
    """Population stability index over the bins of `distribution`."""
    drifted: bool
    """Whether the change is both statistically significant and large: a `psi` of 0.1 or more."""
    distribution: Histogram | None = None
    """Null in the monitor's periods."""


class ColumnDrift(Shift):
    """One column against its training rows."""

    name: str
    kind: SummaryKind
    """A date is binned only as present or missing, and text by its length."""
    missing: float
    """The share of these rows that have no value."""
    training_missing: float
    unseen: float
    """The share of these rows with a new category, or a number outside the training range.
    0 for dates and text."""
    score_shift: float
    """How far it has moved the mean score: the mean of its shares in an explanation."""
    shifted_class: Label
    """The class whose score that is: the positive label, or else the one that moved furthest."""


class Expected(Scores):
    """The metrics that the calibrated probabilities imply. A change in the rule is not in them."""

    accuracy: float


class Drift(Answer):
    """Rows against a model's training rows."""

    rows: int
    """The rows that were counted. For live traffic, those of the sample."""
    drifted: bool
    """Whether any column has drifted, or the scores have."""
    columns: list[ColumnDrift]
    """Those that have drifted come first, each part by the size of `score_shift`."""
    scores: Shift | None
    """Of the positive label's probability, or else the largest. Null with no training summary."""
    expected: Expected
    warnings: list[Notice]
