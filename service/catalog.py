"""The calls on a store's models, for the server and the command line alike."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from model_core.options import Limits
from model_core.tables.body import Body
from model_core.training.policy import inherited
from service import answers, operations, schemas
from service.audit import Event, Origin
from service.errors import ServiceError
from service.monitoring.feedback import model_named, read_feedback, save_feedback
from service.monitoring.report import monitor
from service.monitoring.schemas import DecisionPage, FeedbackAnswer, Monitor, MonitorRequest
from service.names import LIVE, Reference, check_alias
from service.records import Loaded, ModelInfo, NewVersion, Outcome, Page, VersionInfo
from service.store import Store
from service.store.files import refusing_unreadable
from service.uploads import Upload


@dataclass
class Catalog:
    """Its methods block. They take what those of `Client.models` do, and answer alike."""

    store: Store
    limits: Limits
    load: Callable[[str, Reference], Loaded]
    compute: Callable[..., Any] = operator.call
    """Calls a function that may be heavy: in the server, in a child process."""
    request_id: str | None = None

    def list(self, limit: int, offset: int) -> Page[ModelInfo]:
        return self.store.models.page(limit, offset)

    def get(self, name: str, limit: int, offset: int) -> schemas.ModelVersions:
        model, page = self.store.models.get(name), self.store.models.versions(name, limit, offset)
        return schemas.ModelVersions(**dict(model), **dict(page))

    def version(self, name: str, version: Reference, *, weights: bool | None) -> answers.Json:
        stored = self.store.models.version(name, version)
        answer = answers.describe(self.load(name, stored.version), weights)
        return answer | {"stored": stored.model_dump(mode="json")}

    def history(self, name: str, limit: int, offset: int) -> Page[Event]:
        return self.store.history.page(name, limit, offset)

    def monitor(self, name: str, **options: Any) -> Monitor:
        return monitor(self.store, self.load, name, MonitorRequest.parse(options))

    def decisions(self, name: str, id: str) -> DecisionPage:
        return self.store.decisions.page(name, id)

    def download(self, name: str, version: Reference) -> bytes:
        return self.store.models.artifact(name, version)[1]

    def export(self, name: str, version: Reference, **options: Any) -> bytes:
        file: bytes | str = self.compute(partial(self.load(name, version).model.export, **options))
        return file.encode() if isinstance(file, str) else file

    def promote(self, name: str, version: Reference, alias: str, note: str | None) -> VersionInfo:
        check_alias(alias)
        # From the store: a cache may not yet have heard of another host's change.
        number = self.store.models.find(name, version).version
        with refusing_unreadable(alias):
            self.load(name, number)
        return self.store.models.set_alias(name, alias, number, Origin(self.request_id, note))

    def upload(self, name: str, file: Body, /, **given: Any) -> NewVersion:
        options = schemas.ImportRequest.parse(given)
        checked = self.compute(operations.check_model_file, file, self.limits)
        origin = Origin(self.request_id, options.note)
        return self.store.models.add(name, checked, origin, promote=options.promote)

    def adjust(self, name: str, version: Reference, /, **given: Any) -> answers.Json:
        options, deletions = schemas.AdjustRequest.parse(given), self.store.history.deletions(name)
        earlier = self._earlier(name, version)
        outcome: Outcome = self.compute(operations.adjust, earlier, version, options)
        assert outcome.candidate is not None
        origin = Origin(self.request_id, options.note)
        saved = self.store.models.add_trained(name, outcome.candidate, origin, deletions, "adjust")
        return outcome.answer(name, *saved)

    def feedback(self, upload: Upload) -> FeedbackAnswer:
        compute = operator.call if upload.light_format() else self.compute
        model = self.store.models.get(compute(model_named, upload, self.limits))
        # Labels are read by the columns and classes of the live version, or else the latest.
        schema = self.load(model.name, model.aliases.get(LIVE, model.latest_version)).model.schema
        labels = compute(read_feedback, upload, schema, self.limits)
        return save_feedback(self.store, model.name, labels)

    def start_of(self, options: schemas.TrainRequest) -> operations.Start:
        name, base, live, kept = options.model, None, None, {}
        if options.continue_from is not None:
            base = self._earlier(name, options.continue_from)
        if options.like is not None:
            like = self.load(name, options.like).model.contents
            kept = inherited(like, options, continues=base is not None)
        try:
            live = self._earlier(name, LIVE)
        except ServiceError as error:
            # Training again is the way out of a live version that cannot be opened.
            is_absent = error.status == 404 or error.code == "unreadable_model"
            # A cross-validation saves nothing, so it needs no store.
            if not is_absent and not isinstance(options, schemas.CrossValidateRequest):
                raise
        return operations.Start(base, live, kept)

    def _earlier(self, name: str, version: Reference) -> Loaded:
        return self.store.models.with_known_rows(self.load(name, version))
