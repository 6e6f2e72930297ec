"""The answers that the library gives, which the service sends as they are."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from model_core.errors import BadRow, Notice
from model_core.options import Label, TrainOptions

Interval = tuple[float, float]
Count = int | float
"""A number of rows; under `weight`, the sum of their weights."""
Value = Label | float | None
ColumnKind = Literal["number", "boolean", "category", "date", "identifier", "text", "constant"]
ColumnUse = Literal["feature", "left_out", "target", "ignored", "id", "group", "order", "weight"]


class Answer(BaseModel):
    """Immutable data whose numbers are all finite."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Scores(Answer):
    """Precision, recall and F1; 0/0 is 0."""

    precision: float
    recall: float
    f1: float


class ClassScores(Scores):
    """The scores of one class against the rest."""

    label: Label
    support: Count
    """Rows that truly are of this class."""


class ConfusionMatrix(Answer):
    """Counts of rows by true and predicted label."""

    labels: list[Label]
    matrix: list[list[Count]]
    """Row = truth, column = prediction."""


class Intervals(Answer):
    """95% intervals, each `[low, high]`."""

    accuracy: Interval
    precision: Interval
    recall: Interval
    f1: Interval


class Curves(Answer):
    """Thinned curves of one class against the rest.

    The first six lists share their places: each is what predicting `label` from that
    probability upwards gives. ROC is `recall` over `false_positive_rate`.
    """

    label: Label
    thresholds: list[float]
    """Cut-offs on the probability, falling."""
    precision: list[float]
    recall: list[float]
    false_positive_rate: list[float]
    true_positives: list[Count]
    false_positives: list[Count]
    mean_probability: list[float]
    """Calibration: the mean predicted probability in each bin."""
    observed_rate: list[float]
    """Calibration: the share of each bin's rows that are of this class."""
    bin_rows: list[Count]
    """Calibration: the rows in each bin."""


class Metrics(Answer):
    """How well predictions match labels, by scikit-learn's definitions. Undefined is null."""

    rows: int
    effective_rows: int
    """What the intervals rest on: fewer than `rows` under `weight`, or where the rows of a `group`,
    or neighbours under `order_by`, err together."""
    accuracy: float
    precision: float
    """Of the positive label with two classes, else the macro average; so are recall and F1."""
    recall: float
    f1: float
    balanced_accuracy: float
    mcc: float
    """Matthews correlation coefficient."""
    roc_auc: float | None
    """With more than two classes, the macro average of each class against the rest."""
    average_precision: float | None
    log_loss: float | None
    cost: float | None = None
    """With `costs`: the mean cost of the errors, per row."""
    baseline_accuracy: float
    """The accuracy of always answering the commonest class."""
    per_class: list[ClassScores]
    macro: Scores
    weighted: Scores
    confusion_matrix: ConfusionMatrix
    intervals: Intervals
    curves: list[Curves] | None = None
    """With `curves=true`: the positive label's, or with more than two classes each class's."""


class Epoch(Answer):
    """One epoch of SGD, or one iteration of the `auto` solver."""

    epoch: int
    loss: float
    """The objective on the training rows."""
    accuracy: float | None = None
    """Under `sgd`: of the untuned score on the held-out rows; so are the next three."""
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None


class ColumnReport(Answer):
    """How a column was read and used."""

    name: str
    kind: ColumnKind
    use: ColumnUse
    missing: int = 0
    """Cells with no value."""
    categories: list[str] | None = None
    """The categories that have a weight of their own, commonest first."""
    mean: float | None = None
    """Of a numeric feature, less any wild values; also what stands in for a missing value."""
    std: float | None = None


class RowCounts(Answer):
    """The rows on each side of the hold-out split."""

    train: int
    test: int


class SplitMetrics(Answer):
    """Metrics of the model that was fitted without the test rows."""

    train: Metrics | None
    """Null, like `test`, only in an adjusted version whose figures cannot be worked out."""
    test: Metrics | None


class Report(Answer):
    """What a training did and measured."""

    classes: list[Label]
    """Sorted."""
    positive_label: Label | None
    target: str | None
    feature_names: list[str]
    columns: list[ColumnReport]
    threshold: float | None
    """Two classes only: the cut-off on the positive label's probability."""
    options: TrainOptions
    """The options as resolved."""
    rows: RowCounts
    metrics: SplitMetrics
    converged: bool
    seconds: float
    history: list[Epoch]
    fingerprint: str
    """The number of rows and a digest of them, whatever their format or order."""
    warnings: list[Notice]


class Segment(Answer):
    """The rows that share a value, or a range of values, of one column of `by`."""

    column: str
    value: Value
    """Null for a missing value, `(other)` for rare values pooled, or a bin such as `[18, 25)`."""
    range: Interval | None = None
    """The ends of a bin of numbers. Only a column's last bin holds its upper end."""
    metrics: Metrics
    predicted_positive: float | None
    """Two classes only: the share of these rows that is given the positive label."""
    predicted_positive_interval: Interval | None
    """95%."""


class SegmentedMetrics(Metrics):
    """What the library's `evaluate` gives with `by`."""

    segments: list[Segment]


class Evaluation(Answer):
    """Metrics on labelled rows."""

    metrics: Metrics
    segments: list[Segment] | None = None
    """With `by`."""
    warnings: list[Notice]


class CrossValidation(Answer):
    """Metrics of models that never saw the rows that they are measured on."""

    classes: list[Label]
    positive_label: Label | None
    folds: list[Metrics]
    mean: dict[str, float | None]
    """Each scalar metric's mean over the folds in which it is defined."""
    sem: dict[str, float | None]
    """The standard error of each mean."""
    pooled: Metrics
    """Of all the folds' predictions together."""
    seconds: float
    warnings: list[Notice]


class Difference(Answer):
    """A metric of the model less that of the baseline, paired by row."""

    value: float
    interval: Interval
    """95%. If it holds 0, these rows do not tell the two models apart."""


class Change(Answer):
    """Rows that two models label differently."""

    baseline: Label
    """What the baseline predicts for them."""
    prediction: Label
    rows: int


class Trial(Answer):
    """A new model against the one in use, on the held-out rows of its training."""

    metric: Literal["log_loss", "cost"]
    """`cost` if the new model has `costs`. Lower is better."""
    rows: int
    only_fresh_rows: bool
    """False if the rows that trained the baseline are not known, and so may be among these."""
    value: float
    baseline_value: float
    difference: Difference


class ComparedSegment(Segment):
    """Two models on the rows of one segment."""

    baseline_metrics: Metrics
    baseline_predicted_positive: float | None
    difference: dict[str, Difference]


class Comparison(Answer):
    """Two models on the same rows."""

    rows: int
    agreement: float
    """The share of the rows that both give the same label."""
    changes: list[Change]
    """The other rows, commonest change first."""
    metrics: Metrics | None = None
    """Null if the rows have no labels; so is `baseline_metrics`, and `difference` is empty."""
    baseline_metrics: Metrics | None = None
    difference: dict[str, Difference] = {}
    segments: list[ComparedSegment] | None = None
    """With `by`."""
    warnings: list[Notice]


class Reason(Answer):
    """A column that speaks for a row's predicted class."""

    column: str
    value: Value
    """The row's own, as the model read it."""
    share: float
    """As in `contributions`: with two classes, below 0 where it speaks for the negative label."""


class Flip(Answer):
    """The nearest change of one column that changes a row's prediction."""

    model_config = ConfigDict(serialize_by_alias=True)

    column: str
    from_: Value = Field(alias="from")
    to: Value
    prediction: Label
    """What the changed row is given."""


class Word(Answer):
    """A word of a text, with the share of the score that the n-grams on it give."""

    column: str
    word: str
    """In lower case. In a script with no spaces, a few characters."""
    weight: float


class Explanation(Answer):
    """Each row's score, as a base plus one share for each input column."""

    predictions: list[Label | None]
    """Null for a skipped row, as it is in each list of rows."""
    base: list[float | None]
    """For each row, the score of an average training row."""
    contributions: list[dict[str, float] | None]
    """For each row, column → share of the score (the predicted class's, with more than two)."""
    words: list[list[Word] | None] | None = None
    """With columns of text: for each row, the words that weighed most, strongest first."""
    reasons: list[list[Reason] | None] | None = None
    """With `top`: for each row, strongest first."""
    flips: list[list[Flip] | None] | None = None
    """With `flips=true`: for each row, one for each column that has one, nearest first."""
    ids: list[Value] | None = None
    errors: list[BadRow] | None = None
    """With `on_error=skip`: the rows that were skipped."""
    warnings: list[Notice]


class Term(Answer):
    """One input of the perceptron: what a weight multiplies."""

    name: str
    column: str
    kind: Literal["number", "segment", "missing", "category", "other", "cross", "date"]
    """The value; the value clipped to `segment`; or 1 if missing, `category`, any other category,
    or in the cell of a cross that `name` spells out; or the part of a `date` that `name` says,
    clipped to `segment`."""
    category: str | None = None
    segment: Interval | None = None
    std: float
    """The term's spread over the training rows: weight × std compares across terms."""


class ProbabilityMap(Answer):
    """Probabilities are link(slope · score + intercept), for scores from `weights` and `bias`."""

    link: Literal["sigmoid", "softmax"]
    slope: list[float]
    intercept: list[float]


class Parameters(Answer):
    """The model in the caller's units: `weights` · terms + `bias` is `decision_function`.

    The n-grams of a column of text are not listed, so its part of the score is left out.
    """

    terms: list[Term]
    weights: list[list[float]]
    """Units × terms: one unit with two classes, else one for each class."""
    bias: list[float]
    probability_map: ProbabilityMap


class Progress(Answer):
    """How far a long call has come."""

    stage: str
    fraction: float
    """From 0 to 1; never falls."""
    epoch: int | None = None
    loss: float | None = None
