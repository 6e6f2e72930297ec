"""Commands against a server, with the methods of `Local`."""

import signal
from pathlib import Path

from model_core.reports import Answer, Progress, Report
from service.cli.streams import Json
from service.client import Client
from service.client.bodies import Listener
from service.names import Reference
from service.records import JobKind


class Remote:
    def __init__(self, url: str, api_key: str | None) -> None:
        self._client = Client(url, api_key)
        self.models = self._client.models

    def learn(self, kind: JobKind, rows: bytes | Path, given: Json, progress: Listener) -> Json:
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

    def score(self, kind: str, rows: bytes | Path, given: Json) -> Json:
        return _plain(getattr(self._client, kind)(rows, **given))

    def predict_csv(self, rows: bytes | Path, given: Json) -> tuple[bytes, list[Json]]:
        answer = self._client.predict_csv(rows, **given)
        return answer.content, [warning.model_dump() for warning in answer.warnings]

    def number(self, name: str, version: Reference) -> int:
        return self.models.version(name, version).version

    def report(self, name: str, version: Reference) -> Report:
        return self.models.version(name, version)

    def close(self) -> None:
        self._client.close()


def _plain(answer: Answer) -> Json:
    return answer.model_dump(mode="json", exclude_unset=True)
