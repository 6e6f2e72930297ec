"""Models, their versions, aliases and files."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Path, Response
from fastapi.concurrency import run_in_threadpool

from model_core.errors import InputError
from service import operations
from service.api import tasks
from service.api.http.call import ThisCall, ThisService
from service.api.routes.parameters import NO_STRAY_OPTIONS, Limit, ModelName, Offset, VersionOrAlias
from service.api.uploads.receiving import receive_upload
from service.records import ModelInfo, Page, VersionInfo, check_name
from service.schemas import AliasRequest, ImportRequest, ModelPage, ModelVersions, VersionDetails

Alias = Annotated[str, Path(description="`live` answers by default.", examples=["live"])]
BINARY = "application/octet-stream"
MAX_ALIAS_BYTES = 2**12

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
def delete_model(service: ThisService, name: ModelName) -> None:
    """Delete a model with all its versions. Their numbers are never used again for this name."""
    service.store.models.delete(name)


@router.post("/models/{name}/versions", status_code=201)
async def import_version(call: ThisCall, name: ModelName) -> VersionInfo:
    """Store a model file as the next version. Opening it runs none of its code."""
    check_name(name)
    service, upload = call.service, await receive_upload(call, ImportRequest, encodings=())
    options = ImportRequest.parse(upload.given)
    file = await service.runner.call(tasks.check_model_file, upload)
    return await run_in_threadpool(service.store.models.add, name, file, promote=options.promote)


@router.get("/models/{name}/versions/{version}", response_model=VersionDetails)
def get_version(service: ThisService, name: ModelName, version: VersionOrAlias) -> Response:
    """Give a version's training answer, and its weights in the caller's units."""
    stored = service.store.models.version(name, version)
    answer = operations.describe(service.registry.load(name, stored.version))
    answer["stored"] = stored.model_dump(mode="json")
    return Response(operations.to_json(answer), media_type="application/json")


@router.delete("/models/{name}/versions/{version}", status_code=204)
def delete_version(service: ThisService, name: ModelName, version: VersionOrAlias) -> None:
    """Delete a version that has no alias."""
    service.store.models.delete_version(name, version)


@router.get(
    "/models/{name}/versions/{version}/artifact",
    response_class=Response,
    responses={200: {"content": {BINARY: {"schema": {"type": "string", "format": "binary"}}}}},
)
def export_version(service: ThisService, name: ModelName, version: VersionOrAlias) -> Response:
    """Give a version's `.joblib` file, which `model_core.load` opens."""
    number, artifact = service.store.models.artifact(name, version)
    headers = {
        "Content-Disposition": f'attachment; filename="{name}-{number}.joblib"',
        "Perceptron-Version": str(number),
    }
    return Response(artifact, media_type=BINARY, headers=headers)


@router.put("/models/{name}/aliases/{alias}")
async def set_alias(call: ThisCall, name: ModelName, alias: Alias) -> VersionInfo:
    """Point an alias at a version. With `live`, that promotes it or rolls back to it."""
    # Read here and not by FastAPI, so that a plain `curl -d` works.
    upload = await receive_upload(call, AliasRequest, encodings=(), max_bytes=MAX_ALIAS_BYTES)
    if upload.given:
        raise InputError("invalid_option", 'The version goes in the body, as {"version": 2}.')
    target = AliasRequest.parse(_json_object(upload.read_bytes())).version
    return await run_in_threadpool(call.service.store.models.set_alias, name, alias, target)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(service: ThisService, name: ModelName, alias: Alias) -> None:
    """Remove any alias but `live`."""
    service.store.models.delete_alias(name, alias)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError:
        value = None
    if not isinstance(value, dict):
        raise InputError("invalid_json", 'The body must be a JSON object such as {"version": 2}.')
    return value
