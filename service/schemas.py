"""Each call's options and answer. The client shares them, so they need no FastAPI or NumPy."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt

from model_core.errors import BadRow, Notice
from model_core.model.effects_report import Effects
from model_core.options import (
    AdjustOptions,
    CrossValidateOptions,
    EvaluateOptions,
    ExplainOptions,
    Label,
    Options,
    PredictOptions,
    ScoreOptions,
    TrainOptions,
)
from model_core.reports import (
    Answer,
    Comparison,
    CrossValidation,
    Evaluation,
    Explanation,
    Metrics,
    ProbabilityMap,
    Report,
    SplitMetrics,
    Term,
)
from service.audit import MAX_NOTE, Event
from service.errors import Code
from service.names import DEFAULT_MODEL, LIVE, NAME_PATTERN, check_name
from service.records import Job, ModelInfo, Page, Promote, PromoteTrained, Promotion, VersionInfo


def _as_number(reference: Any) -> Any:
    is_number = isinstance(reference, str) and reference.isascii() and reference.isdigit()
    return int(reference) if is_number and len(reference) < 20 else reference


Name = Annotated[
    str, AfterValidator(check_name), Field(json_schema_extra={"pattern": NAME_PATTERN})
]
Version = Annotated[StrictInt | str, BeforeValidator(_as_number)]


class OfModel(Options):
    """Names a model."""

    model: Name = DEFAULT_MODEL
    """The model's name."""


class OfVersion(OfModel):
    """Names a version of a model."""

    version: Version = LIVE
    """A version number, or an alias."""


class FromSource(Options):
    """Rows by reference."""

    source: str | None = Field(None, min_length=1, max_length=4096)
    """In place of rows: a path or glob of Parquet or CSV files below `PERCEPTRON_DATA_ROOT`."""


class Noted(Options):
    """Says why a change is made."""

    note: str | None = Field(None, max_length=MAX_NOTE)
    """Your own words, which are kept in the model's history."""


class TrainRequest(Noted, FromSource, TrainOptions, OfModel):
    """The options of `/train`."""

    continue_from: Version | None = None
    """A version or alias to go on learning from, with its encoding and near its weights."""
    like: Version | None = None
    """A version or alias whose options, as they were given, stand under those given now."""
    promote: PromoteTrained = "auto"
    """Make it `live`. `auto` does, unless `live` beats the baseline and this version does not.
    `if_better` does only if it beats `live` on held-out rows that trained neither."""
    wait: bool = True
    """`false` answers at once, with a job to follow."""


class CrossValidateRequest(CrossValidateOptions, TrainRequest):
    """The options of `/cross_validate`."""


class Counted(OfVersion):
    """Of a call whose rows the monitor counts."""

    count_traffic: bool = True
    """False keeps these rows out of the monitor's traffic and drift, as made-up rows should be."""


class PredictRequest(PredictOptions, Counted):
    """The options of `/predict`."""

    record: bool = False
    """Store each row's id, time, version, prediction and probability, to await its label."""


class ScoreRequest(ScoreOptions, Counted):
    """The options of `/decision_function`."""


class ExplainRequest(ExplainOptions, OfVersion):
    """The options of `/explain`."""


class EvaluateRequest(FromSource, EvaluateOptions, OfVersion):
    """The options of `/evaluate`."""


class CompareRequest(EvaluateOptions, OfVersion):
    """The options of `/compare`."""

    baseline: Version = LIVE
    """The version or alias that `version` is measured against."""


class ImportRequest(Noted):
    """The options of importing a model file."""

    promote: Promote = "auto"
    """Make it `live`. `auto` does, unless `live` beats the baseline and this version does not."""


class AdjustRequest(ImportRequest, AdjustOptions):
    """The options of adjusting a version."""


class AliasRequest(Noted):
    """Where an alias is to point."""

    version: Version
    """A version number, or another alias."""


class VersionAnswer(Answer):
    """Names the version that answered."""

    model: str
    version: int


class AdjustAnswer(Report, VersionAnswer):
    """A new version, and what is known of its figures."""

    promoted: bool | None = None
    """Whether it became `live`. Null only in a job that release 0.1 ran."""
    promotion: Promotion | None = None


class TrainingMetrics(SplitMetrics):
    """Metrics of the model that was fitted without the test rows."""

    train: Metrics


class TrainAnswer(AdjustAnswer):
    """A new version, and what its training measured."""

    metrics: TrainingMetrics


class RowsAnswer(VersionAnswer):
    """What goes with an answer for each row."""

    ids: list[Label | float | None] | None = None
    """The values of the id column, as sent."""
    errors: list[BadRow] | None = None
    """With `on_error=skip`: the rows that were skipped."""
    warnings: list[Notice]


class PredictAnswer(RowsAnswer):
    """A label for each row, in the rows' order."""

    predictions: list[Label | None]
    """Null for a skipped row, as its probabilities are."""
    classes: list[Label] | None = None
    """With `probabilities=true`: the order of each row's probabilities."""
    probabilities: list[list[float] | None] | None = None
    """With `probabilities=true`: rows × classes, calibrated to the true class rates."""


class DecisionAnswer(RowsAnswer):
    """The perceptron's scores."""

    classes: list[Label]
    positive_label: Label | None
    scores: list[float | None] | list[list[float] | None]
    """Two classes: one a row, above zero for the positive label. More: rows × classes."""


class EvaluateAnswer(Evaluation, VersionAnswer):
    """A version's metrics on labelled rows."""


class CompareAnswer(Comparison, VersionAnswer):
    """Two versions on the same rows."""

    baseline: int
    """The version that it was compared with."""


class ExplainAnswer(Explanation, VersionAnswer):
    """Each row's score, as a base plus one share for each input column."""


LISTED_TERMS = 2000


class VersionDetails(Report, VersionAnswer):
    """The training's answer, the model by column, and its parameters in the caller's units."""

    effects: Effects
    term_count: int
    terms: list[Term] | None
    """Null, like the next three, past 2,000 terms or 50,000 weights, unless `weights=true`."""
    weights: list[list[float]] | None
    """Units × terms: `weights` · terms + `bias` is the score."""
    bias: list[float] | None
    probability_map: ProbabilityMap | None
    stored: VersionInfo
    """Its aliases, age and file."""


class ModelPage(Page[ModelInfo]):
    """A part of the list of models."""


class EventPage(Page[Event]):
    """A part of a model's history."""


class JobPage(Page[Job]):
    """A part of the list of jobs."""


class ModelVersions(ModelInfo):
    """A model, and a part of the list of its versions."""

    items: list[VersionInfo]
    """Newest first."""
    total: int
    """The length of the whole list."""


class JobAnswer(Job):
    """A training or a cross-validation."""

    result: TrainAnswer | CrossValidation | None  # type: ignore[assignment]
    """The call's answer, once it has succeeded. Lists of jobs leave it out."""


class Liveness(Answer):
    """The process answers."""

    live: bool


class Readiness(Liveness):
    """The service can take requests."""

    ready: bool


class Problem(Answer):
    """An error, as RFC 9457 lays it out. A failed call changes nothing."""

    title: str
    """The name of the HTTP status."""
    status: int
    code: Code
    """The stable name of the error."""
    detail: str
    """The cause, the place and the way out."""
    request_id: str
    """Finds this request in the server's log."""
    errors: list[BadRow] | None = None
    """The first bad rows, where rows to be scored are refused for them."""
    error: str | None = None
    """Under `/v2` only: `detail` again, where the inference protocol's clients look for it."""
