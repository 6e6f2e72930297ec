"""A version as SQL or ONNX."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from model_core.model.export.options import ExportOptions
from service.api.http.call import ThisService
from service.api.routes.parameters import ModelName, VersionOrAlias

_MEDIA_TYPES = {"sql": "text/plain", "onnx": "application/octet-stream"}
_CONTENT = {
    _MEDIA_TYPES["sql"]: {"schema": {"type": "string"}},
    _MEDIA_TYPES["onnx"]: {"schema": {"type": "string", "format": "binary"}},
}

router = APIRouter(tags=["Models"])


@router.get(
    "/models/{name}/versions/{version}/export",
    response_class=Response,
    responses={200: {"content": _CONTENT}},
)
async def export_portable(
    service: ThisService,
    name: ModelName,
    version: VersionOrAlias,
    options: Annotated[ExportOptions, Query()],
) -> Response:
    """Give a version as one SQL SELECT or as an ONNX file, which run without this service."""
    loaded = await service.load(name, version)
    file = await service.runner.call(partial(loaded.model.export, **options.model_dump()))
    headers = {
        "Content-Disposition": f'attachment; filename="{name}-{loaded.version}.{options.format}"',
        "Perceptron-Version": str(loaded.version),
    }
    return Response(file, media_type=_MEDIA_TYPES[options.format], headers=headers)
