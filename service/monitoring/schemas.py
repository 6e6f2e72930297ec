"""The options and answers of the monitoring calls. The client shares them."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from model_core.errors import Notice
from model_core.measures.drift_report import Drift
from model_core.options import Label, LabelledOptions, Options, ReadOptions
from model_core.reports import Answer, Change, Difference, Metrics
from service.records import Page
from service.schemas import OfModel, OfVersion, VersionAnswer

SHADOW = "shadow"
DEFAULT_DAYS = 90


class DriftRequest(ReadOptions, OfVersion):
    """The options of `/drift`."""


class DriftAnswer(Drift, VersionAnswer):
    """Rows with no labels, against a version's training rows."""


class FeedbackRequest(LabelledOptions, OfModel):
    """The options of `/feedback`."""

    id_column: str | None = None
    """The column of ids. When not given: the model's own, `id`, or the only other column."""
    target: str | None = None
    """The column of labels. When not given: the model's own target, or `label`."""


class FeedbackAnswer(Answer):
    """What became of each id. One that is sent twice counts once, with its last label."""

    model: str
    added: int
    """Ids that got their first label."""
    corrected: int
    """Ids whose label was replaced."""
    unchanged: int
    """Ids that had this label already."""
    unknown: int
    """Ids with no recorded decision. Their labels are not kept."""
    unknown_ids: list[str]
    """The first 10 of those."""
    warnings: list[Notice]


class MonitorRequest(Options):
    """The options of the monitor. Days are in UTC."""

    by: Literal["day", "week"] = "day"
    """The length of a period. A week starts on Monday."""
    since: date | None = None
    """The first day. When not given, the last 90 days up to `until` are covered."""
    until: date | None = None
    """The last day. Today when not given."""
    limit: int = Field(10, ge=1, le=1000)
    """The most versions to give."""
    offset: int = Field(0, ge=0, lt=2**31)
    """The versions to pass over."""


class ClassCount(Answer):
    """The rows that were predicted as one class."""

    label: Label
    rows: int


class Traffic(Answer):
    """Counts of rows."""

    rows: int
    """Scored by `/predict`, `/decision_function` and `/v2`."""
    predictions: list[ClassCount]
    """By `/predict` and `/v2`."""
    recorded: int
    """Stored as decisions, by `record=true`."""
    labelled: int
    """Decisions that have a label."""


class ShadowComparison(Answer):
    """A shadow version against the version that answered, on the same recorded rows."""

    version: int
    """The shadow."""
    rows: int
    agreement: float
    """The share of the rows that both gave the same label."""
    changes: list[Change]
    """The other rows, commonest change first."""
    labelled: int
    difference: dict[str, Difference]
    """The shadow's metrics less those of the version that answered, on the labelled rows."""


class Figures(Answer):
    """What is known of a version over some days. A label counts on the day of its decision."""

    traffic: Traffic
    drift: Drift | None
    """Of a sample of the traffic. Null if there was none."""
    metrics: Metrics | None
    """On the labelled decisions. Null if there are none."""
    shadows: list[ShadowComparison]
    """Each version that has shadowed this one, newest first."""


class Period(Figures):
    """One day or week."""

    start: date


class VersionMonitor(Figures):
    """One version, over all the days that were asked for."""

    version: int
    aliases: list[str]
    periods: list[Period]
    """Those with traffic, oldest first."""


class Monitor(Answer):
    """How a model's versions have done in use."""

    model: str
    by: Literal["day", "week"]
    since: date
    until: date
    versions: list[VersionMonitor]
    """Newest first."""
    total: int
    """The number of all its versions."""


class Verdict(Answer):
    """What one version said of a row."""

    version: int
    prediction: Label
    probability: float
    """Of the positive label; with more than two classes, of the prediction."""


class Decision(Verdict):
    """One recorded row."""

    id: str
    time: datetime
    label: Label | None
    shadow: Verdict | None


class DecisionPage(Page[Decision]):
    """A part of the decisions that were made for an id, newest first."""
