"""What a command may ask of a server, or of a store in this process."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

from model_core.model.export.options import ExportOptions
from model_core.reports import Progress, Report
from service.audit import Event
from service.cli.streams import Json
from service.monitoring.schemas import DecisionPage, Monitor, MonitorRequest
from service.records import JobKind, ModelInfo, NewVersion, Page, Promote, Reference, VersionInfo

Rows = bytes | Path
Given = Mapping[str, Any]
Listener = Callable[[Progress], None]
Scoring = Literal["predict", "explain", "evaluate", "compare", "drift", "feedback"]


class Backend(Protocol):
    """Both kinds give the HTTP API's answers."""

    def learn(self, kind: JobKind, rows: Rows, given: Given, progress: Listener) -> Json: ...

    def adjust(self, name: str, version: Reference, given: Given) -> Json: ...

    def score(self, kind: Scoring, rows: Rows, given: Given) -> Json: ...

    def predict_csv(self, rows: Rows, given: Given) -> tuple[bytes, list[Json]]:
        """The table, and the warnings."""

    def models(self, limit: int, offset: int) -> Page[ModelInfo]: ...

    def versions(self, name: str, limit: int, offset: int) -> Json: ...

    def details(self, name: str, version: Reference, weights: bool | None) -> Json: ...

    def report(self, name: str, version: Reference) -> Report:
        """What the version's training answered."""

    def history(self, name: str, limit: int, offset: int) -> Page[Event]: ...

    def monitor(self, name: str, options: MonitorRequest) -> Monitor: ...

    def decisions(self, name: str, id: str) -> DecisionPage: ...

    def promote(
        self, name: str, version: Reference, alias: str, note: str | None
    ) -> VersionInfo: ...

    def download(self, name: str, version: Reference) -> tuple[int, bytes]: ...

    def export(
        self, name: str, version: Reference, options: ExportOptions
    ) -> tuple[int, bytes]: ...

    def upload(self, name: str, file: bytes, promote: Promote, note: str | None) -> NewVersion: ...

    def close(self) -> None: ...
