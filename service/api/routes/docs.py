"""The OpenAPI document and its interactive page, which needs no internet."""

from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from service.api.routes.docs_forms import for_trying

FILES = {"swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"}

router = APIRouter(include_in_schema=False)


def _document(request: Request) -> dict[str, Any]:
    return {**request.app.openapi(), "servers": [{"url": request.scope.get("root_path") or "/"}]}


@router.get("/openapi.json")
def get_document(request: Request) -> JSONResponse:
    return JSONResponse(_document(request))


@router.get("/docs/forms.json")
def get_forms(request: Request) -> JSONResponse:
    return JSONResponse(for_trying(_document(request)))


@router.get("/docs")
async def get_page(request: Request) -> HTMLResponse:
    # Relative addresses hold under any prefix.
    return get_swagger_ui_html(
        title=request.app.title,
        openapi_url="docs/forms.json",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="docs/favicon.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )


@router.get("/docs/{file}")
def get_file(file: str) -> FileResponse:
    if file not in FILES:
        raise HTTPException(404)
    return FileResponse(str(files("fastapi_offline") / "static" / file))
