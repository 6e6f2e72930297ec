"""The console's static files. The page itself uses only the public API."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "same-origin",
    # Checked on each load, so that a page never mixes the modules of two releases.
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)
_files = StaticFiles(directory=Path(__file__).parents[1] / "console")


@router.get("/")
async def get_console(request: Request) -> Response:
    return await get_console_file(request, "index.html")


@router.get("/console/{file:path}")
async def get_console_file(request: Request, file: str) -> Response:
    response = await _files.get_response(file, request.scope)
    response.headers.update(HEADERS)
    if file.endswith(".js"):  # Some systems' tables call it plain text, which no browser runs.
        response.headers["Content-Type"] = "text/javascript; charset=utf-8"
    return response
