"""Commands with no server: the server's own operations, run here on a store."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from model_core.artifact import loads
from model_core.model.export.options import ExportOptions
from model_core.model.export.writing import export_model
from model_core.model.scoring import Scored
from model_core.reports import Report
from model_core.tables.formats import read_options, read_rows
from model_core.tables.table import Table
from model_core.training.policy import inherited, with_inherited
from service import operations, schemas
from service.audit import Event, Origin
from service.cli.admin import settings_of
from service.cli.backend import Given, Listener, Rows, Scoring
from service.cli.streams import Json
from service.csv_answer import predictions_csv
from service.errors import ServiceError
from service.monitoring.feedback import model_named, read_feedback, reading_version, save_feedback
from service.monitoring.recording import recordable, recordings_of
from service.monitoring.report import monitor
from service.monitoring.schemas import SHADOW, DecisionPage, DriftRequest, Monitor, MonitorRequest
from service.records import (
    LIVE,
    Earlier,
    JobKind,
    Loaded,
    ModelFile,
    ModelInfo,
    NewVersion,
    Outcome,
    Page,
    Promote,
    Reference,
    VersionInfo,
)
from service.store import Store
from service.store.decisions import give_way
from service.store.files import open_version, refusing_unreadable

_REQUESTS: dict[str, Any] = {
    "train": schemas.TrainRequest,
    "cross_validate": schemas.CrossValidateRequest,
    "predict": schemas.PredictRequest,
    "explain": schemas.ExplainRequest,
    "evaluate": schemas.EvaluateRequest,
    "drift": DriftRequest,
    "compare": schemas.CompareRequest,
}


class Local:
    def __init__(self, location: str | None, *, creates: bool, needs_models: bool) -> None:
        settings = settings_of(location)
        self._limits = settings.limits
        # The user's own files need no fence, so `source` starts from here unless one is set.
        self._sources = operations.SourceSettings(
            settings.data_root or ".", settings.dask_scheduler
        )
        self._store = Store(settings.store, create=creates)
        file = self._store.database.backend.file
        if needs_models and file and not file.exists():
            raise ServiceError(
                "model_not_found",
                f"There are no models in {self._store}. Train one first, or name another place "
                "with --store or --url.",
            )

    def learn(self, kind: JobKind, rows: Rows, given: Given, progress: Listener) -> Json:
        kept = self._inherited(kind, rows, given)
        with self._read(kind, rows, {**kept, **given}) as (table, options):
            if kept:
                own = options.model_dump(exclude_unset=True, exclude=set(kept))
                options = with_inherited(options.parse(own), kept, table)
            start = options.continue_from
            base = None if start is None else self._earlier(options.model, start)
            # Also fails now if the store is away, and not once the training is done.
            deletions = self._store.history.deletions(options.model) if kind == "train" else 0
            live = self._live(options.model)
            outcome: Outcome = getattr(operations, kind)(
                table, options, self._limits, progress, base, live
            )
        if outcome.candidate is None:
            return outcome.result
        origin = Origin(note=options.note)
        saved = self._store.models.add_trained(options.model, outcome.candidate, origin, deletions)
        return outcome.answer(options.model, *saved)

    def adjust(self, name: str, version: Reference, given: Given) -> Json:
        from service.adjusting import adjust_candidate  # Imports the solvers.

        options, deletions = schemas.AdjustRequest.parse(given), self._store.history.deletions(name)
        outcome = adjust_candidate(self._earlier(name, version), version, options)
        assert outcome.candidate is not None
        origin = Origin(note=options.note)
        saved = self._store.models.add_trained(name, outcome.candidate, origin, deletions, "adjust")
        return outcome.answer(name, *saved)

    def score(self, kind: Scoring, rows: Rows, given: Given) -> Json:
        if kind == "feedback":
            return self._feedback(rows, given)
        with self._read(kind, rows, given) as (table, options):
            loaded = self._load(options.model, options.version)
            if kind == "predict":
                scored = self._predict(loaded, table, options)
                return operations.predict(loaded, scored, options)[0]
            if kind == "compare":
                baseline = self._load(options.model, options.baseline)
                return operations.compare(loaded, baseline, table, options, self._limits)
            return dict(getattr(operations, kind)(loaded, table, options, self._limits))

    def predict_csv(self, rows: Rows, given: Given) -> tuple[bytes, list[Json]]:
        with self._read("predict", rows, given) as (table, options):
            loaded = self._load(options.model, options.version)
            scored = self._predict(loaded, table, options)
        answer = operations.predict(loaded, scored, options)[0]
        return predictions_csv(answer, loaded.model, options), answer["warnings"]

    def models(self, limit: int, offset: int) -> Page[ModelInfo]:
        return self._store.models.page(limit, offset)

    def versions(self, name: str, limit: int, offset: int) -> Json:
        models = self._store.models
        page = models.versions(name, limit, offset)
        return models.get(name).model_dump(mode="json") | page.model_dump(mode="json")

    def details(self, name: str, version: Reference, weights: bool | None) -> Json:
        stored = self._store.models.version(name, version)
        answer = operations.describe(self._load(name, stored.version), weights)
        return answer | {"stored": stored.model_dump(mode="json")}

    def report(self, name: str, version: Reference) -> Report:
        return self._load(name, version).model.report

    def history(self, name: str, limit: int, offset: int) -> Page[Event]:
        return self._store.history.page(name, limit, offset)

    def monitor(self, name: str, options: MonitorRequest) -> Monitor:
        return monitor(self._store, self._load, name, options)

    def decisions(self, name: str, id: str) -> DecisionPage:
        return self._store.decisions.page(name, id)

    def promote(self, name: str, version: Reference, alias: str, note: str | None) -> VersionInfo:
        number = self._store.models.find(name, version).version
        with refusing_unreadable(alias):
            self._load(name, number)
        return self._store.models.set_alias(name, alias, number, Origin(note=note))

    def download(self, name: str, version: Reference) -> tuple[int, bytes]:
        return self._store.models.artifact(name, version)

    def export(self, name: str, version: Reference, options: ExportOptions) -> tuple[int, bytes]:
        loaded = self._load(name, version)
        return loaded.version, export_model(loaded.model.contents, options)

    def upload(self, name: str, file: bytes, promote: Promote, note: str | None) -> NewVersion:
        origin = Origin(note=note)
        return self._store.models.add(name, ModelFile.of(loads(file)), origin, promote=promote)

    def close(self) -> None:
        self._store.close()

    @contextmanager
    def _read(self, kind: str, rows: Rows, given: Given) -> Iterator[tuple[Any, Any]]:
        """The rows, as a table or a source, and the options."""
        if "source" not in given:
            yield read_rows(rows, _REQUESTS[kind], given, None, self._limits)
            return
        options = _REQUESTS[kind].parse(given)
        with operations.source_rows(options.source, options, self._limits, self._sources) as source:
            yield source, options

    def _inherited(self, kind: JobKind, rows: Rows, given: Given) -> Given:
        """The options that `like` brings. A JSON file may hold that option itself."""
        options = read_options(rows, _REQUESTS[kind], given, None, self._limits)
        if options.like is None:
            return {}
        like = self._load(options.model, options.like).model
        return inherited(like.contents, options, continues=options.continue_from is not None)

    def _predict(self, loaded: Loaded, table: Table, options: schemas.PredictRequest) -> Scored:
        scored, shadow = loaded.model.score(table, options, self._limits), None
        if options.record:
            with suppress(ServiceError):
                shadow = self._load(loaded.name, SHADOW)
            scored = recordable(scored)
            for recording in recordings_of(loaded, shadow, table, scored, options, self._limits):
                self._store.decisions.add([recording])
                give_way()
        return scored

    def _feedback(self, rows: Rows, given: Given) -> Json:
        name = model_named(rows, None, given, self._limits)
        schema = self._load(name, reading_version(self._store, name)).model.schema
        feedback = read_feedback(rows, None, given, schema, self._limits)
        return save_feedback(self._store, name, feedback).model_dump(mode="json")

    def _load(self, name: str, reference: Reference) -> Loaded:
        version, artifact = self._store.models.artifact(name, reference)
        return Loaded(name, version, open_version(name, version, artifact))

    def _earlier(self, name: str, reference: Reference) -> Earlier:
        return self._store.models.as_earlier(self._load(name, reference))

    def _live(self, name: str) -> Earlier | None:
        """The version that a training replaces. One that cannot be opened is no obstacle."""
        with suppress(ServiceError):
            return self._earlier(name, LIVE)
        return None
