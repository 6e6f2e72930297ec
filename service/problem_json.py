"""An error as the body of an answer, in the shape of RFC 9457."""

import json
from http import HTTPStatus

from service.errors import ServiceError

PROBLEM = "application/problem+json"


def media_type_at(path: str) -> str:
    """KServe's client shows an error only if its type is exactly `application/json`."""
    return "application/json" if _is_inference(path) else PROBLEM


def problem_json(error: ServiceError, path: str, request_id: str) -> bytes:
    body: dict[str, object] = {
        "title": HTTPStatus(error.status).phrase,
        "status": error.status,
        "code": error.code,
        "detail": error.detail.encode(errors="backslashreplace").decode(),
        "request_id": request_id,
    }
    if error.errors:
        body["errors"] = [bad.model_dump() for bad in error.errors]
    if _is_inference(path):
        body["error"] = body["detail"]
    return json.dumps(body, ensure_ascii=False).encode()


def _is_inference(path: str) -> bool:
    return f"{path}/".startswith("/v2/")
