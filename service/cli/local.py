"""Commands with no server: the server's own operations, run here on a store."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from model_core.reports import Progress, Report
from model_core.tables.body import Body
from service import answers, operations, schemas
from service.answers import Json
from service.audit import Origin
from service.calls import REQUESTS
from service.catalog import Catalog
from service.csv_answer import predictions_csv
from service.errors import ServiceError
from service.monitoring.recording import decisions_of
from service.monitoring.schemas import SHADOW
from service.names import Reference
from service.records import JobKind, Loaded
from service.settings import Settings
from service.store import Store
from service.store.decisions import give_way
from service.store.files import open_version
from service.uploads import Reader, Upload


class Local:
    def __init__(self, settings: Settings, *, creates: bool, needs_models: bool) -> None:
        self._limits = settings.limits
        # The user's own files need no fence, so `source` starts from here unless one is set.
        self._reader = Reader(self._limits, settings.data_root or ".", settings.dask_scheduler)
        self._store = Store(settings.store, create=creates)
        self.models = Catalog(self._store, self._limits, self._load)
        file = self._store.database.backend.file
        if needs_models and file and not file.exists():
            raise ServiceError(
                "model_not_found",
                f"There are no models in {self._store}. Train one first, or name another place "
                "with --store or --url.",
            )

    def learn(
        self, kind: JobKind, rows: Body, given: Json, progress: Callable[[Progress], None]
    ) -> Json:
        upload = Upload(rows, None, given, given.get("source"))
        options = cast(schemas.TrainRequest, upload.read_options(REQUESTS[kind], self._limits))
        deletions = self._store.history.deletions(options.model) if kind == "train" else 0
        start = self.models.start_of(options)
        outcome = operations.learn(self._reader, upload, options, start, progress)
        if outcome.candidate is None:
            return outcome.result
        origin = Origin(note=options.note)
        saved = self._store.models.add_trained(options.model, outcome.candidate, origin, deletions)
        return outcome.answer(options.model, *saved)

    def score(self, kind: str, rows: Body, given: Json) -> Json:
        upload = Upload(rows, None, given, given.get("source"))
        if kind == "feedback":
            return self.models.feedback(upload).model_dump(mode="json")
        if kind == "predict":
            return self._predict(upload)[0]
        options: Any
        with self._reader.read(upload, REQUESTS[kind]) as (table, options):
            references = [options.version, *([options.baseline] if kind == "compare" else [])]
            versions = [self._load(options.model, reference) for reference in references]
            return dict(getattr(operations, kind)(*versions, table, options, self._limits))

    def predict_csv(self, rows: Body, given: Json) -> tuple[bytes, list[Json]]:
        """The table, and the warnings."""
        answer, loaded, options = self._predict(Upload(rows, None, given))
        return predictions_csv(answer, loaded.model, options), answer["warnings"]

    def number(self, name: str, version: Reference) -> int:
        return self._store.models.find(name, version).version

    def report(self, name: str, version: Reference) -> Report:
        return self._load(name, version).model.report

    def close(self) -> None:
        self._store.close()

    def _predict(self, upload: Upload) -> tuple[Json, Loaded, schemas.PredictRequest]:
        table, options = upload.read(schemas.PredictRequest, self._limits)
        loaded, shadow = self._load(options.model, options.version), None
        scored = loaded.model.score(table, options, self._limits)
        if options.record:
            with suppress(ServiceError):
                shadow = self._load(loaded.name, SHADOW)
            scored, recordings = decisions_of(loaded, shadow, table, scored, options, self._limits)
            for recording in recordings:
                self._store.decisions.add([recording])
                give_way()
        return answers.predict(loaded, scored, options)[0], loaded, options

    def _load(self, name: str, reference: Reference) -> Loaded:
        version, artifact = self._store.models.artifact(name, reference)
        return Loaded(name, version, open_version(name, version, artifact))
