"""The console's static files. The page itself uses only the public API."""

import re
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from service.api.http.call import ThisService

FOLDER = Path(__file__).parents[2] / "console"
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
_files = StaticFiles(directory=FOLDER)


@router.get("/")
def get_console(service: ThisService) -> Response:
    page = (FOLDER / "index.html").read_text("utf-8")
    # A proxy may show this page at its bare prefix, from where relative links would lead astray.
    if prefix := quote(service.settings.root_path):
        page = re.sub(r'\b(href|src)="(?!#)', rf'\1="{prefix}/', page)
    return HTMLResponse(page, headers=HEADERS)


@router.get("/console/{file:path}")
async def get_console_file(request: Request, file: str) -> Response:
    response = await _files.get_response(file, request.scope)
    response.headers.update(HEADERS)
    if file.endswith(".js"):  # Some systems' tables call it plain text, which no browser runs.
        response.headers["Content-Type"] = "text/javascript; charset=utf-8"
    return response
