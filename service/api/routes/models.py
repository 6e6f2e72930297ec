"""Models, their versions and aliases."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic_core import from_json

from model_core.errors import InputError
from service import operations
from service.api import tasks
from service.api.http.call import ThisCall, ThisService
from service.api.routes.parameters import NO_STRAY_OPTIONS, Limit, ModelName, Offset, VersionOrAlias
from service.api.uploads.receiving import receive_upload
from service.audit import MAX_NOTE, Event
from service.records import (
    ModelInfo,
    NewVersion,
    Page,
    VersionInfo,
    check_alias,
    check_name,
)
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
from service.store.files import refusing_unreadable

Alias = Annotated[str, Path(description="`live` answers by default.", examples=["live"])]
Note = Annotated[str | None, Query(max_length=MAX_NOTE, description="Kept in the history.")]
Weights = Annotated[
    bool | None, Query(description="List every term and weight. By default, if they are few.")
]
MAX_ALIAS_BYTES, MAX_ADJUST_BYTES = 2**14, 2**17

router = APIRouter(tags=["Models"], dependencies=[NO_STRAY_OPTIONS])


@router.get("/models", response_model=ModelPage)
def list_models(service: ThisService, limit: Limit = 100, offset: Offset = 0) -> Page[ModelInfo]:
    """List the models by name, with their aliases and live versions."""
    return service.store.models.page(limit, offset)


@router.get("/models/{name}")
def get_model(
    service: ThisService, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> ModelVersions:
    """List a model's versions, newest first, with its aliases."""
    models = service.store.models
    return ModelVersions(**dict(models.get(name)), **dict(models.versions(name, limit, offset)))


@router.delete("/models/{name}", status_code=204)
def delete_model(call: ThisCall, name: ModelName, note: Note = None) -> None:
    """Delete a model's versions, and end its jobs. Its history stays, and its numbers stay used."""
    call.service.store.models.delete(name, call.origin(note))


@router.get("/models/{name}/history", response_model=EventPage)
def get_history(
    service: ThisService, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> Page[Event]:
    """List a model's trainings, imports, deletions and moves of an alias, newest first."""
    return service.store.history.page(name, limit, offset)


@router.post("/models/{name}/versions", status_code=201)
async def import_version(call: ThisCall, name: ModelName) -> NewVersion:
    """Store a model file as the next version. Opening it runs none of its code."""
    check_name(name)
    service, upload = call.service, await receive_upload(call, ImportRequest, encodings=())
    options = ImportRequest.parse(upload.given)
    file = await service.runner.call(tasks.check_model_file, upload, service.limits)
    add, origin = service.store.models.add, call.origin(options.note)
    return await run_in_threadpool(add, name, file, origin, promote=options.promote)


@router.get("/models/{name}/versions/{version}", response_model=VersionDetails)
def get_version(
    service: ThisService, name: ModelName, version: VersionOrAlias, weights: Weights = None
) -> Response:
    """Give a version's training answer, its columns' effects, and its weights."""
    stored = service.store.models.version(name, version)
    answer = operations.describe(service.registry.load(name, stored.version), weights)
    answer["stored"] = stored.model_dump(mode="json")
    return Response(operations.to_json(answer), media_type="application/json")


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
    options = AdjustRequest.parse({**upload.given, **sent})
    service, origin = call.service, call.origin(options.note)
    models, loaded = service.store.models, await service.load(name, version)
    deletions = await run_in_threadpool(service.store.history.deletions, name)
    earlier = await run_in_threadpool(models.as_earlier, loaded)
    outcome = await service.runner.call(tasks.adjust, earlier, version, options)
    assert outcome.candidate is not None
    add = models.add_trained
    saved = await run_in_threadpool(add, name, outcome.candidate, origin, deletions, "adjust")
    answer = operations.to_json(outcome.answer(name, *saved))
    return Response(answer, 201, media_type="application/json")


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
    check_alias(alias)
    service, origin = call.service, call.origin(options.note)
    # From the store: the cache may not yet have heard of another host's change.
    version = (await run_in_threadpool(service.store.models.find, name, options.version)).version
    with refusing_unreadable(alias):
        await service.load(name, version)
    return await run_in_threadpool(service.store.models.set_alias, name, alias, version, origin)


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
