"""The one definition of the options. The API, command line and estimator derive from it."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    model_validator,
)
from pydantic_core import from_json

from model_core.errors import InputError

Label = StrictBool | StrictInt | str
Terms = Literal["auto", "linear", "additive", "crossed"]
Loss = Literal["logistic", "hinge", "perceptron"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _none_if_empty(value: Any) -> Any:
    return None if isinstance(value, str) and not value else value


def _as_label(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_weights(value: Any) -> Any:
    value = from_json(value) if isinstance(value, str) else value
    if isinstance(value, Mapping):
        if len(value) > 10_000:
            raise ValueError("it names more labels than a target can have")
        return {str(label): weight for label, weight in value.items()}
    return value


Names = Annotated[list[str], Field(fail_fast=True), BeforeValidator(_as_list)]
OptionalName = Annotated[str | None, BeforeValidator(_none_if_empty)]
"""A query string has no null, so an empty name stands for it."""
Share = Annotated[float, Field(ge=0, le=1)]
ClassWeights = Annotated[
    dict[str, Annotated[float, Field(ge=1e-9, le=1e9)]], BeforeValidator(_as_weights)
]


class Options(BaseModel):
    """Flat options, of which an unknown one is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, raising an `InputError` that names the option at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("invalid_option", cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        faults = error.errors()
        if not faults[0]["loc"]:
            return faults[0]["msg"].removeprefix("Value error, ")
        name = str(faults[0]["loc"][0])
        if faults[0]["type"] == "extra_forbidden":
            close = get_close_matches(name[:100], cls.model_fields, n=1)
            known = ", ".join(cls.model_fields)
            hint = f"Did you mean `{close[0]}`?" if close else f"The options are: {known}."
            return f"`{name[:100]}` is not an option. {hint}"
        # A union reports one fault for each of its members.
        reasons = dict.fromkeys(f["msg"] for f in faults if f["loc"][:1] == (name,))
        return f"The option `{name}` is not valid: {'; or: '.join(reasons)}."


class Limits(Options):
    """The largest input that is taken."""

    max_bytes: int = Field(512 * 2**20, gt=0)
    """Bytes of a body or file, counted after decompression."""
    max_columns: int = Field(20_000, gt=0)
    """Columns of a table."""
    max_cells: int = Field(500_000_000, gt=0)
    """Cells held in memory at once: rows × encoded columns, or rows × classes."""
    max_classes: int = Field(1_000, gt=1)
    """Classes of a target."""
    max_depth: int = Field(16, gt=2)
    """Nesting of a JSON body."""


class ReadOptions(Options):
    """How a table is read."""

    header: bool | None = None
    """Whether the table's first row holds column names. Worked out when not given."""
    delimiter: str | None = Field(None, min_length=1, max_length=5)
    """The character between cells, or `tab` or `space`. Worked out when not given."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Worked out when not given."""
    day_first: bool | None = None
    """Whether `03/04/2026` is the 3rd of April. Worked out, or as in training, when not given."""
    charset: str | None = Field(None, max_length=40)
    """The text encoding, such as `cp1252`, where Content-Type does not declare it."""
    sheet: str | None = None
    """The name of the xlsx sheet to read. The first when not given."""
    missing_values: Names | None = None
    """The marks of a missing value. Replaces the usual list (`NA`, `?`, ...)."""
    id_column: OptionalName = None
    """A column that is never a feature. When scoring, its values come back in `ids`."""


class ScoreOptions(ReadOptions):
    """How rows are scored."""

    on_error: Literal["refuse", "skip"] = "refuse"
    """`skip` answers null for each bad row, lists those in `errors`, and scores the rest."""


class ExplainOptions(ScoreOptions):
    """Options of an explanation."""

    threshold: Share | None = None
    """Two classes only: the cut-off on the positive label's probability, for this call."""

    top: int | None = Field(None, ge=1, le=100)
    """Also give up to this many `reasons` a row: the columns that speak most for its class."""
    flips: bool = False
    """Also give each row's nearest changes of one number or category that change its class."""


class PredictOptions(ScoreOptions):
    """Options of a prediction."""

    probabilities: bool = False
    """Also give each class's calibrated probability."""
    threshold: Share | None = None
    """Two classes only: the cut-off on the positive label's probability, for this call."""


class LabelledOptions(ReadOptions):
    """How a table with labels is read."""

    target: str | None = None
    """The column that holds the labels. When evaluating, the model's own if not given."""
    weight: OptionalName = None
    """A column that says how much each row counts. It is never a feature."""


class EvaluateOptions(LabelledOptions):
    """Options of an evaluation."""

    by: Annotated[Names, Field(max_length=50)] = []
    """Columns, features or not, for whose values the metrics are also given, in `segments`."""
    threshold: Share | None = None
    """Two classes only: the cut-off on the positive label's probability, for this call."""
    costs: ClassWeights | None = None
    """A JSON object of label → the cost of missing a row of it, for `metrics.cost` in this call.
    The predictions stay as they are."""
    curves: bool = False
    """Also give the thinned ROC, precision-recall and calibration curves."""


class TrainOptions(LabelledOptions):
    """Options of a training."""

    terms: Terms = "auto"
    """`linear` is a hyperplane, `additive` also bends numeric columns, and `crossed` also adds
    crosses. `auto` takes the simplest that inner held-out rows do not show to be worse, and is
    `linear` with a classic recipe: hinge, perceptron, `sgd` or a given `l2`."""
    loss: Loss = "logistic"
    """`logistic`, `hinge`, or `perceptron` (Rosenblatt's rule: always by `sgd`, with no `l2`)."""
    solver: Literal["auto", "sgd"] = "auto"
    """`auto` takes the fastest way to the optimum; `sgd` runs epochs."""
    epochs: int | None = Field(None, ge=1, le=100_000)
    """Passes over the rows, with no early stop. Selects `sgd`."""
    batch_size: int | None = Field(None, ge=1, le=2**31)
    """Rows whose mean gradient makes one step. Selects `sgd`."""
    learning_rate: float | None = Field(None, gt=0)
    """The size of a step. Selects `sgd`."""
    decay: bool | None = None
    """Under `sgd`: let the rate fall evenly to 0. By default, unless `learning_rate` is given."""
    multiclass: Literal["softmax", "ovr"] | None = None
    """`softmax` (the default for logistic), or `ovr`: one unit per class against the rest."""
    l2: float | None = Field(None, ge=0, le=1e12)
    """The objective is mean loss + l2/2 · ‖w‖² on the standardised features. Chosen if absent."""
    temper: bool | None = None
    """Soften the logistic optimum's probabilities when rows are few. By default, with no `l2`."""
    standardize: bool = True
    """Centre and scale numeric columns inside the model. Callers always send raw values."""
    balance: Literal["none", "weights", "oversample"] = "none"
    """Even out the classes by weights, or by repeating the rarer classes' rows."""
    noise: float = Field(0, ge=0, le=1000)
    """Gaussian noise on the repeated rows' numeric columns, in standard deviations."""
    class_weights: ClassWeights | None = None
    """A JSON object of label → weight. Labels left out weigh 1."""
    positive_label: Annotated[Label, BeforeValidator(_as_label)] | None = None
    """Two classes only: the class that precision, recall and the threshold are about."""
    threshold: Literal["auto", "none", "f1"] | Annotated[float, Field(gt=0, lt=1)] = "auto"
    """`none` (the score as trained), a probability, or `f1`. `auto` gives a rare class its best
    F1, and with more than two classes and no balancing it predicts the most probable."""
    min_recall: Share | None = None
    """Pick the most precise threshold that keeps this recall."""
    min_precision: Share | None = None
    """Pick the threshold with the most recall that keeps this precision."""
    costs: ClassWeights | None = None
    """A JSON object of label → the cost of missing a row of it; 1 for labels left out. The model
    predicts the class of least expected cost."""
    increasing: Names = []
    """Two classes: numeric columns whose rise never makes the positive label less likely."""
    decreasing: Names = []
    """Two classes: numeric columns whose rise never makes it more likely."""
    tune: bool = False
    """Search for longer, within what `terms` allows: for `l2`, and for more and finer crosses."""
    test_size: float = Field(0.2, ge=0, lt=1)
    """The stratified share of rows held out for `metrics.test`; 0 for none."""
    group: OptionalName = None
    """A column whose equal values stay together in every split."""
    order_by: OptionalName = None
    """A column of numbers or dates by which every split tests on later rows."""
    refit: bool = True
    """After measuring, run the whole pipeline again on all the rows, and keep that model."""
    ignore: Names = []
    """Columns to leave out."""
    keep: Names = []
    """Columns to use though they look like identifiers."""
    categorical: Names = []
    """Columns to treat as categories though they hold numbers."""
    text: Names = []
    """Columns to read as free text, whatever they look like."""
    case_sensitive: bool | None = None
    """Whether spellings that differ only in letter case are different values."""
    curves: bool = False
    """Also give the thinned ROC, precision-recall and calibration curves."""
    seed: int = Field(0, ge=0, lt=2**63)
    """The same rows, options and seed give the same model."""

    @property
    def by_sgd(self) -> bool:
        """Whether these options ask for epochs of SGD."""
        steps = (self.epochs, self.batch_size, self.learning_rate)
        return self.solver == "sgd" or self.loss == "perceptron" or steps != (None, None, None)

    @property
    def balances(self) -> bool:
        """Whether the rows of some class count for more."""
        return self.balance != "none" or any(w != 1 for w in (self.class_weights or {}).values())

    @property
    def has_goal(self) -> bool:
        """Whether the threshold must keep a recall or a precision."""
        return (self.min_recall, self.min_precision) != (None, None)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.loss == "perceptron" and self.l2:
            raise ValueError("`loss=perceptron` takes no `l2`. Drop it, or use `loss=hinge`.")
        if self.multiclass == "softmax" and self.loss != "logistic":
            raise ValueError("`multiclass=softmax` needs `loss=logistic`. Use `multiclass=ovr`.")
        if self.noise and self.balance != "oversample":
            raise ValueError("`noise` is added to repeated rows, so it needs `balance=oversample`.")
        if self.threshold != "auto" and self.has_goal:
            raise ValueError("`min_recall` and `min_precision` pick the `threshold`: give one.")
        if self.costs and (self.threshold != "auto" or self.has_goal):
            raise ValueError(
                "`costs` pick the threshold: drop them, or `threshold`, `min_recall` and "
                "`min_precision`."
            )
        return self


class CrossValidateOptions(TrainOptions):
    """Options of a cross-validation."""

    folds: int = Field(5, ge=2, le=100)
    """The number of folds."""


class AdjustOptions(Options):
    """Another way for a trained model to decide."""

    threshold: float | None = Field(None, gt=0, lt=1)
    """Two classes only: the new cut-off on the positive label's probability."""
    costs: ClassWeights | None = None
    """A JSON object of label → the cost of missing a row of it; 1 for labels left out."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if (self.threshold is None) == (not self.costs):
            raise ValueError("Give either a `threshold` or `costs`.")
        return self
