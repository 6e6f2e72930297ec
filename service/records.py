"""The plain data that goes into the store and comes out of it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar, get_args

from pydantic import Field

from model_core.options import Label, Loss
from model_core.reports import Answer, ClassScores, Metrics, Progress, Report, Trial
from service.errors import Code, ServiceError

if TYPE_CHECKING:
    from model_core.perceptron import Perceptron

JobKind = Literal["train", "cross_validate"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")
Promote = bool | Literal["auto"]
PromoteTrained = bool | Literal["auto", "if_better"]
Promoted = Literal["newest", "forced", "better"]
PromotionReason = Literal[
    Promoted, "not_asked", "no_better_than_baseline", "not_better", "not_compared"
]
Item = TypeVar("Item")


class Headline(Answer):
    """The main metrics of a version."""

    split: Literal["test", "train"]
    """The rows that they were measured on: `train` only when none were held out."""
    accuracy: float
    precision: float
    recall: float
    f1: float
    balanced_accuracy: float
    roc_auc: float | None
    cost: float | None = None
    rarest_class: ClassScores | None = None
    """The scores of the class with the fewest rows, which the figures above can hide."""

    @classmethod
    def of(cls, split: Literal["test", "train"], metrics: Metrics) -> Self:
        figures = {name: value for name, value in metrics if name in cls.model_fields}
        present = [scores for scores in metrics.per_class if scores.support]
        rarest = min(present, key=lambda scores: (scores.support, scores.f1))
        return cls(split=split, rarest_class=rarest, **figures)


class Summary(Answer):
    """What a list shows of a version, kept beside its file."""

    target: str | None
    classes: list[Label]
    positive_label: Label | None
    features: int
    """The number of input columns."""
    rows: int
    """The number of rows, for training and test together."""
    loss: Loss
    metrics: Headline | None
    """Null only in an adjusted version whose figures cannot be worked out."""
    beats_baseline: bool | None = None
    """Whether it beat always answering the commonest class. Null if no test rows can tell."""

    @classmethod
    def of(cls, report: Report) -> Self:
        test = report.metrics.test
        metrics = test or report.metrics.train
        can_tell = test and sum(scores.support > 0 for scores in test.per_class) > 1
        is_useless = any(notice.code == "no_better_than_baseline" for notice in report.warnings)
        return cls(
            target=report.target,
            classes=report.classes,
            positive_label=report.positive_label,
            features=len(report.feature_names),
            rows=report.rows.train + report.rows.test,
            loss=report.options.loss,
            metrics=Headline.of("test" if test else "train", metrics) if metrics else None,
            beats_baseline=not is_useless if can_tell or is_useless else None,
        )


@dataclass(frozen=True)
class ModelFile:
    """A model, ready to be stored."""

    artifact: bytes
    summary: Summary

    @classmethod
    def of(cls, model: "Perceptron") -> Self:
        from model_core.artifact import dumps

        return cls(dumps(model), Summary.of(model.report))

    def rated(self, beats_baseline: bool | None) -> Self:
        summary = self.summary.model_copy(update={"beats_baseline": beats_baseline})
        return replace(self, summary=summary)


class Promotion(Answer):
    """Why a new version did or did not become `live`."""

    reason: PromotionReason
    message: str
    baseline: int | None = None
    """With `promote=if_better`: the live version that it had to beat."""
    comparison: Trial | None = None
    """With `promote=if_better`, if the two could be compared."""

    @property
    def promoted(self) -> bool:
        return self.reason in get_args(Promoted)


@dataclass(frozen=True)
class Candidate:
    """A model to be stored, and the terms on which it becomes `live`."""

    file: ModelFile
    promote: PromoteTrained = "auto"
    follows: int | None = None
    """The live version that it went on from. Replacing a later one would undo that one's rows."""
    verdict: Promotion | None = None
    """With `if_better`: how it did against the version that was live when its training began."""
    known_rows: bytes | None = None
    """Its `KnownRows`, by which a later version finds rows that are new to it."""


@dataclass(frozen=True, slots=True)
class Loaded:
    """A model, and the version that it is."""

    name: str
    version: int
    model: "Perceptron"
    known_rows: bytes | None = None
    """Its `KnownRows`. They are fetched only for making another version from it."""


class VersionInfo(Summary):
    """One stored version."""

    model: str
    version: int
    aliases: list[str]
    created_at: datetime
    sha256: str
    """Of the model file."""
    size: int
    """Bytes of the model file."""


class NewVersion(VersionInfo):
    """A version that has just been stored."""

    promoted: bool
    """Whether it became `live`."""
    promotion: Promotion


class ModelInfo(Answer):
    """One model name."""

    name: str
    versions: int
    """The number of stored versions."""
    latest_version: int
    aliases: dict[str, int]
    live: VersionInfo | None
    """The version that answers by default, if one was promoted."""


# Looking for the docstrings of `Page[Item]`, which has no source, takes pydantic 30 ms a time.
class Page(Answer, Generic[Item], use_attribute_docstrings=False):
    """A part of a list."""

    items: list[Item]
    total: int = Field(description="The length of the whole list.")


class Failure(Answer):
    """Why a job did not succeed: the error that a waiting call is answered with."""

    status: int
    code: Code
    detail: str

    @classmethod
    def of(cls, error: ServiceError) -> Self:
        detail = error.detail.encode(errors="backslashreplace").decode()  # JSON is UTF-8.
        return cls(status=error.status, code=error.code, detail=detail)

    def exception(self) -> ServiceError:
        return ServiceError(self.code, self.detail, self.status)


class Job(Answer):
    """A training or a cross-validation."""

    id: str
    kind: JobKind
    model: str
    status: JobStatus
    progress: Progress | None
    result: dict[str, Any] | None
    """The call's answer, once it has succeeded. Lists of jobs leave it out."""
    error: Failure | None
    version: int | None
    """The version that a training made."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


@dataclass(frozen=True)
class Running:
    """A job that has started."""

    started_at: float
    progress: Progress


@dataclass(frozen=True)
class Outcome:
    """What a job's task returns."""

    result: dict[str, Any]
    candidate: Candidate | None = None

    def answer(self, model: str, version: int, promotion: Promotion) -> dict[str, Any]:
        """The result, once the candidate has been stored."""
        why = {"promoted": promotion.promoted, "promotion": promotion.model_dump(mode="json")}
        return {"model": model, "version": version, **why, **self.result}


@dataclass(frozen=True)
class Idempotency:
    """A caller's `Idempotency-Key`, and a digest of the request that it came with."""

    key: str
    request: str
