"""Commands against a server."""

import signal

from model_core.model.export.options import ExportOptions
from model_core.reports import Answer, Progress, Report
from service.audit import Event
from service.cli.backend import Given, Listener, Rows, Scoring
from service.cli.streams import Json
from service.client import Client
from service.monitoring.schemas import DecisionPage, Monitor, MonitorRequest
from service.records import JobKind, ModelInfo, NewVersion, Page, Promote, Reference, VersionInfo


class Remote:
    def __init__(self, url: str, api_key: str | None) -> None:
        self._client = Client(url, api_key)

    def learn(self, kind: JobKind, rows: Rows, given: Given, progress: Listener) -> Json:
        # Between the upload's end and its answer there is a job whose id is not yet known. So
        # Ctrl-C takes effect at the next progress, when it can be cancelled; a second, at once.
        def defer(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)

        def tell(now: Progress) -> None:
            if signal.getsignal(signal.SIGINT) is not defer:
                raise KeyboardInterrupt
            progress(now)

        before = signal.signal(signal.SIGINT, defer)
        try:
            return _plain(getattr(self._client, kind)(rows, progress=tell, **given))
        finally:
            signal.signal(signal.SIGINT, before)

    def adjust(self, name: str, version: Reference, given: Given) -> Json:
        return _plain(self._client.models.adjust(name, version, **given))

    def score(self, kind: Scoring, rows: Rows, given: Given) -> Json:
        return _plain(getattr(self._client, kind)(rows, **given))

    def predict_csv(self, rows: Rows, given: Given) -> tuple[bytes, list[Json]]:
        answer = self._client.predict_csv(rows, **given)
        return answer.content, [warning.model_dump() for warning in answer.warnings]

    def models(self, limit: int, offset: int) -> Page[ModelInfo]:
        return self._client.models.list(limit, offset)

    def versions(self, name: str, limit: int, offset: int) -> Json:
        return _plain(self._client.models.get(name, limit, offset))

    def details(self, name: str, version: Reference, weights: bool | None) -> Json:
        return _plain(self._client.models.version(name, version, weights=weights))

    def report(self, name: str, version: Reference) -> Report:
        return self._client.models.version(name, version)

    def history(self, name: str, limit: int, offset: int) -> Page[Event]:
        return self._client.models.history(name, limit, offset)

    def monitor(self, name: str, options: MonitorRequest) -> Monitor:
        return self._client.models.monitor(name, **options.model_dump())

    def decisions(self, name: str, id: str) -> DecisionPage:
        return self._client.models.decisions(name, id)

    def promote(self, name: str, version: Reference, alias: str, note: str | None) -> VersionInfo:
        return self._client.models.promote(name, version, alias, note=note)

    def download(self, name: str, version: Reference) -> tuple[int, bytes]:
        number = self._number(name, version)
        return number, self._client.models.download(name, number)

    def export(self, name: str, version: Reference, options: ExportOptions) -> tuple[int, bytes]:
        number = self._number(name, version)
        return number, self._client.models.export(name, number, **options.model_dump())

    def upload(self, name: str, file: bytes, promote: Promote, note: str | None) -> NewVersion:
        return self._client.models.upload(name, file, promote=promote, note=note)

    def close(self) -> None:
        self._client.close()

    def _number(self, name: str, version: Reference) -> int:
        return self._client.models.version(name, version).version


def _plain(answer: Answer) -> Json:
    return answer.model_dump(mode="json", exclude_unset=True)
