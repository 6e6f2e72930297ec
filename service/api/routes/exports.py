"""A version as a file: its own, SQL or ONNX."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from model_core.model.export.options import ExportOptions
from service.api.http.call import ThisCall, ThisService
from service.api.routes.parameters import NO_STRAY_OPTIONS, ModelName, VersionOrAlias
from service.jobs.runner import in_thread

_BINARY, _TEXT = "application/octet-stream", "text/plain"
_BINARY_CONTENT = {_BINARY: {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(tags=["Models"])


class ExportQuery(ExportOptions, defer_build=False):
    """Built at once: built later, it would write a stray warning into the log."""


@router.get(
    "/models/{name}/versions/{version}/artifact",
    dependencies=[NO_STRAY_OPTIONS],
    response_class=Response,
    responses={200: {"content": _BINARY_CONTENT}},
)
def export_version(service: ThisService, name: ModelName, version: VersionOrAlias) -> Response:
    """Give a version's `.joblib` file, which `model_core.load` opens."""
    number, artifact = service.store.models.artifact(name, version)
    return _attachment(artifact, name, number, "joblib")


@router.get(
    "/models/{name}/versions/{version}/export",
    response_class=Response,
    responses={200: {"content": {_TEXT: {"schema": {"type": "string"}}, **_BINARY_CONTENT}}},
)
async def export_portable(
    call: ThisCall,
    name: ModelName,
    version: VersionOrAlias,
    options: Annotated[ExportQuery, Query()],
) -> Response:
    """Give a version as one SQL SELECT or as an ONNX file, which run without this service."""
    number = (await call.service.load(name, version)).version
    file = await in_thread(partial(call.catalog.export, name, number, **dict(options)))
    return _attachment(file, name, number, options.format)


def _attachment(file: bytes, name: str, version: int, suffix: str) -> Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}-{version}.{suffix}"',
        "Perceptron-Version": str(version),
    }
    return Response(file, media_type=_TEXT if suffix == "sql" else _BINARY, headers=headers)
