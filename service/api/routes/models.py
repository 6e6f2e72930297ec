"""Models, their versions and aliases."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic_core import from_json

from model_core.errors import InputError
from service.answers import to_json
from service.api.http.call import ThisCall
from service.api.routes.parameters import NO_STRAY_OPTIONS, Limit, ModelName, Offset, VersionOrAlias
from service.api.uploads.receiving import receive_upload
from service.audit import MAX_NOTE, Event
from service.jobs.runner import in_thread
from service.names import check_name
from service.records import ModelInfo, NewVersion, Page, VersionInfo
from service.schemas import (
    AdjustAnswer,
    AdjustRequest,
    AliasRequest,
    EventPage,
    ImportRequest,
    ModelPage,
    ModelVersions,
    VersionDetails,
)

Alias = Annotated[str, Path(description="`live` answers by default.", examples=["live"])]
Note = Annotated[str | None, Query(max_length=MAX_NOTE, description="Kept in the history.")]
Weights = Annotated[
    bool | None, Query(description="List every term and weight. By default, if they are few.")
]
MAX_ALIAS_BYTES, MAX_ADJUST_BYTES = 2**14, 2**17

router = APIRouter(tags=["Models"], dependencies=[NO_STRAY_OPTIONS])


@router.get("/models", response_model=ModelPage)
def list_models(call: ThisCall, limit: Limit = 100, offset: Offset = 0) -> Page[ModelInfo]:
    """List the models by name, with their aliases and live versions."""
    return call.catalog.list(limit, offset)


@router.get("/models/{name}")
def get_model(
    call: ThisCall, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> ModelVersions:
    """List a model's versions, newest first, with its aliases."""
    return call.catalog.get(name, limit, offset)


@router.delete("/models/{name}", status_code=204)
def delete_model(call: ThisCall, name: ModelName, note: Note = None) -> None:
    """Delete a model's versions, and end its jobs. Its history stays, and its numbers stay used."""
    call.service.store.models.delete(name, call.origin(note))


@router.get("/models/{name}/history", response_model=EventPage)
def get_history(
    call: ThisCall, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> Page[Event]:
    """List a model's trainings, imports, deletions and moves of an alias, newest first."""
    return call.catalog.history(name, limit, offset)


@router.post("/models/{name}/versions", status_code=201)
async def import_version(call: ThisCall, name: ModelName) -> NewVersion:
    """Store a model file as the next version. Opening it runs none of its code."""
    check_name(name)
    upload = await receive_upload(call, ImportRequest, encodings=())
    return await in_thread(partial(call.catalog.upload, name, upload.body, **upload.given))


@router.get("/models/{name}/versions/{version}", response_model=VersionDetails)
def get_version(
    call: ThisCall, name: ModelName, version: VersionOrAlias, weights: Weights = None
) -> Response:
    """Give a version's training answer, its columns' effects, and its weights."""
    answer = call.catalog.version(name, version, weights=weights)
    return Response(to_json(answer), media_type="application/json")


@router.post(
    "/models/{name}/versions/{version}/adjust", status_code=201, response_model=AdjustAnswer
)
async def adjust_version(call: ThisCall, name: ModelName, version: VersionOrAlias) -> Response:
    """Make the next version from this one's weights, with another `threshold` or other `costs`."""
    upload = await receive_upload(call, AdjustRequest, encodings=(), max_bytes=MAX_ADJUST_BYTES)
    body = upload.read_bytes().strip()
    sent = _json_object(body, '{"threshold": 0.3}') if body else {}
    if twice := upload.given.keys() & sent.keys():
        raise InputError("invalid_option", f"`{min(twice)}` is given twice. Drop one.")
    answer = await in_thread(partial(call.catalog.adjust, name, version, **upload.given, **sent))
    return Response(to_json(answer), 201, media_type="application/json")


@router.delete("/models/{name}/versions/{version}", status_code=204)
def delete_version(
    call: ThisCall, name: ModelName, version: VersionOrAlias, note: Note = None
) -> None:
    """Delete a version that has no alias."""
    call.service.store.models.delete_version(name, version, call.origin(note))


@router.put("/models/{name}/aliases/{alias}")
async def set_alias(call: ThisCall, name: ModelName, alias: Alias) -> VersionInfo:
    """Point an alias at a version. With `live`, that promotes it or rolls back to it."""
    # Read here and not by FastAPI, so that a plain `curl -d` works.
    upload = await receive_upload(call, AliasRequest, encodings=(), max_bytes=MAX_ALIAS_BYTES)
    if upload.given.keys() - {"note"}:
        raise InputError("invalid_option", 'The version goes in the body, as {"version": 2}.')
    options = AliasRequest.parse({**upload.given, **_json_object(upload.read_bytes())})
    return await run_in_threadpool(call.catalog.promote, name, options.version, alias, options.note)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(call: ThisCall, name: ModelName, alias: Alias, note: Note = None) -> None:
    """Remove any alias but `live`."""
    call.service.store.models.delete_alias(name, alias, call.origin(note))


def _json_object(body: bytes, example: str = '{"version": 2}') -> dict[str, Any]:
    try:
        value = from_json(body)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise InputError("invalid_json", f"The body must be a JSON object such as {example}.")
    return value
