"""The calls on stored models."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

import orjson

from model_core.model.export.options import ExportOptions
from model_core.spelling.words import spell
from service.audit import Event
from service.client.bodies import Body, file_body
from service.client.connection import Connection
from service.client.paths import path_of, query_of
from service.monitoring.schemas import DecisionPage, Monitor, MonitorRequest
from service.names import LIVE, Reference
from service.records import ModelInfo, NewVersion, Page, VersionInfo
from service.schemas import (
    AdjustAnswer,
    AdjustRequest,
    ImportRequest,
    ModelVersions,
    Noted,
    VersionDetails,
)


class Models:
    """`Client.models`. A `version` is a number or an alias. A `note` goes into the history."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self, limit: int = 100, offset: int = 0) -> Page[ModelInfo]:
        """The models by name, with their aliases and live versions."""
        return self._connection.get(Page[ModelInfo], "/models", limit=limit, offset=offset)

    def get(self, name: str, limit: int = 100, offset: int = 0) -> ModelVersions:
        """A model, with its versions in `items`, newest first."""
        path = path_of("models", name)
        return self._connection.get(ModelVersions, path, limit=limit, offset=offset)

    def version(
        self, name: str, version: Reference = LIVE, *, weights: bool | None = None
    ) -> VersionDetails:
        """A version's training answer and effects, and its weights if few or asked for."""
        path = path_of("models", name, "versions", version)
        return self._connection.get(VersionDetails, path, weights=weights)

    def history(self, name: str, limit: int = 100, offset: int = 0) -> Page[Event]:
        """A model's trainings, imports, deletions and moves of an alias, newest first."""
        path = path_of("models", name, "history")
        return self._connection.get(Page[Event], path, limit=limit, offset=offset)

    def monitor(self, name: str, **options: Any) -> Monitor:
        """Each version's traffic, drift and metrics. `options` are those of `MonitorRequest`."""
        query = query_of(MonitorRequest, **options)
        return self._connection.get(Monitor, path_of("models", name, "monitor"), **query)

    def decisions(self, name: str, id: object, limit: int = 100, offset: int = 0) -> DecisionPage:
        """The decisions that were recorded for an id, newest first."""
        path = path_of("models", name, "decisions")
        return self._connection.get(DecisionPage, path, id=spell(id), limit=limit, offset=offset)

    def promote(
        self, name: str, version: Reference, alias: str = LIVE, *, note: str | None = None
    ) -> VersionInfo:
        """Point `alias` at a version: a promotion, or a rollback."""
        path, query = path_of("models", name, "aliases", alias), query_of(Noted, note=note)
        body = Body([orjson.dumps({"version": str(version)})], "application/json")
        response = self._connection.send("PUT", path, query, body, repeatable=False)
        return self._connection.parse(VersionInfo, response)

    def adjust(self, name: str, version: Reference = LIVE, **options: Any) -> AdjustAnswer:
        """Make the next version from this one's weights, by another `threshold` or `costs`."""
        path = path_of("models", name, "versions", version, "adjust")
        query = query_of(AdjustRequest, **options)
        response = self._connection.send("POST", path, query, repeatable=False)
        return self._connection.parse(AdjustAnswer, response)

    def download(
        self, name: str, version: Reference = LIVE, to: str | PathLike[str] | None = None
    ) -> bytes:
        """A version's `.joblib` file, which is also written to the path `to` if one is given."""
        return self._file(path_of("models", name, "versions", version, "artifact"), {}, to)

    def export(
        self,
        name: str,
        version: Reference = LIVE,
        to: str | PathLike[str] | None = None,
        *,
        format: Literal["sql", "onnx"],
        **options: Any,
    ) -> bytes:
        """As `download`, but of ONNX, or of SQL in a `dialect` that reads a `table`."""
        path = path_of("models", name, "versions", version, "export")
        return self._file(path, query_of(ExportOptions, format=format, **options), to)

    def _file(self, path: str, query: dict[str, Any], to: str | PathLike[str] | None) -> bytes:
        response = self._connection.send("GET", path, query, repeatable=True)
        if "perceptron-version" not in response.headers:
            raise self._connection.unexpected(response)
        if to is not None:
            Path(to).write_bytes(response.content)
        return response.content

    def upload(
        self,
        name: str,
        file: str | PathLike[str] | bytes,
        *,
        promote: bool | Literal["auto"] | None = None,
        note: str | None = None,
    ) -> NewVersion:
        """Store a model file as the next version."""
        path = path_of("models", name, "versions")
        query = query_of(ImportRequest, promote=promote, note=note)
        response = self._connection.send("POST", path, query, file_body(file), repeatable=False)
        return self._connection.parse(NewVersion, response)

    def delete(self, name: str, *, note: str | None = None) -> None:
        """Delete a model with all its versions, and end its jobs."""
        self._delete(name, note=note)

    def delete_version(self, name: str, version: Reference, *, note: str | None = None) -> None:
        """Delete a version that has no alias."""
        self._delete(name, "versions", version, note=note)

    def delete_alias(self, name: str, alias: str, *, note: str | None = None) -> None:
        """Remove any alias but `live`."""
        self._delete(name, "aliases", alias, note=note)

    def _delete(self, *parts: object, note: str | None) -> None:
        path, query = path_of("models", *parts), query_of(Noted, note=note)
        response = self._connection.send("DELETE", path, query, repeatable=False)
        if response.status_code != 204:
            raise self._connection.unexpected(response)
