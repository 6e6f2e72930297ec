"""Joins what FastAPI knows of its routes with the calls that take rows, the errors and access."""

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from service.api.http.access import need_of
from service.api.http.routing import INFER, INFER_VERSION, INVOKE, ROW_ROUTES
from service.openapi import rows
from service.openapi.rows import Json
from service.problem_json import PROBLEM, media_type_at
from service.schemas import AliasRequest, Problem

DESCRIPTION = """\
From a table to a live classifier. Send rows to `/train`, then new rows to `/predict`.

Options are flat. They go in the JSON body, the query string or form fields, where a list repeats
its key. An error is a `Problem` with a stable `code`; a warning is a `Notice`.
"""
TAGS = {
    "Rows": "Train, score and measure.",
    "Models": "Versions, aliases and model files.",
    "Jobs": "Trainings and cross-validations under way, or ended.",
    "Monitoring": "Liveness, readiness and metrics.",
    "Open Inference Protocol": "KServe V2 over REST, with the binary tensor extension.",
    "Platforms": "The routes of SageMaker and Vertex AI.",
}
ERRORS = {
    401: "The key is missing or wrong.",
    403: "The key does not allow this; or no key is set, and the caller is not this machine.",
    404: "There is no such model, version, alias or job.",
    409: "The call conflicts with what is stored, its job was cancelled, or there is no store.",
    413: "The input is past a limit.",
    415: "The body is in no format that is read.",
    422: "The rows or the options are wrong.",
    429: "Too much work is waiting. Try again after `Retry-After` seconds.",
    503: "The store is away, or the server is stopping.",
    507: "The disk is full.",
}
KEY = {
    "type": "http",
    "scheme": "bearer",
    "description": "PERCEPTRON_API_KEY, or PERCEPTRON_READ_KEY for scoring and reading. "
    "With neither set, this machine needs no key.",
}


def build_document(app: FastAPI) -> Json:
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=DESCRIPTION,
        routes=app.routes,
        tags=[{"name": name, "description": meaning} for name, meaning in TAGS.items()],
        separate_input_output_schemas=False,
    )
    paths = {route.path: {"post": rows.row_operation(route)} for route in ROW_ROUTES}
    paths |= document["paths"]
    paths |= {r.path: {"post": rows.inference_operation(r)} for r in (INFER, INFER_VERSION)}
    paths[INVOKE.path] = {"post": rows.invocation_operation(INVOKE)}
    rows.add_bodies(paths)
    for path, operations in paths.items():
        for method, operation in operations.items():
            _complete(operation, method.upper(), path)
    document["paths"] = paths
    document["components"] = {
        "schemas": _schemas(document["components"]["schemas"]),
        "responses": {_error_name(status): _error(status) for status in ERRORS},
        "securitySchemes": {"key": KEY},
    }
    return document


def _schemas(known: Json) -> Json:
    models: list[type[BaseModel]] = [Problem, AliasRequest, INFER.request, INFER.response]
    models += [INVOKE.request, INVOKE.response]
    models += [route.response for route in ROW_ROUTES]
    _, found = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    bodies = {rows.body_name(route): rows.json_body(route) for route in ROW_ROUTES}
    schemas = known | found["$defs"] | bodies
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    for name, schema in schemas.items():
        for field in schema["properties"].values():
            # Generators take a key with a default for one that is always there.
            if field.get("default") is None or name == "InferenceParameters":
                field.pop("default", None)
    return dict(sorted(schemas.items()))


def _complete(operation: Json, method: str, path: str) -> None:
    first, *rest = operation["operationId"].split("_")
    operation["operationId"] = first + "".join(word.title() for word in rest)
    operation["summary"] = " ".join([first.title(), *rest])
    is_open = need_of(method, path) == "nothing"
    operation["security"] = [] if is_open else [{"key": []}, {}]
    statuses = {403, 503} if is_open else {401, 403, 503}
    if operation.get("parameters"):
        statuses |= {404, 422}
    if method != "GET":
        statuses |= {409, 507}
    if "requestBody" in operation:
        statuses |= {413, 415, 429}
    media_type = media_type_at(path)
    for status in sorted(statuses):
        shared = {"$ref": f"#/components/responses/{_error_name(status)}"}
        response = shared if media_type == PROBLEM else _error(status, media_type)
        operation["responses"][str(status)] = response


def _error_name(status: int) -> str:
    return f"Error{status}"


def _error(status: int, media_type: str = PROBLEM) -> Json:
    return {"description": ERRORS[status], "content": {media_type: {"schema": rows.ref(Problem)}}}
