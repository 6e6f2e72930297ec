"""Describes the calls that read their own bodies, from the same models that validate them."""

import inspect
import json
from typing import Any

from pydantic import BaseModel

from service.api.http.routing import INFER_VERSION, Route
from service.openapi import examples
from service.schemas import AliasRequest, ImportRequest, JobAnswer, TrainRequest

Json = dict[str, Any]

TEXT = {"type": "string"}
BINARY = {"type": "string", "format": "binary"}
FILE_TYPES = "CSV, TSV, xlsx, Parquet, Arrow or npy, with or without gzip"
CELL = {"anyOf": [{"type": kind} for kind in ("number", "string", "boolean", "null")]}
VECTOR = {"type": "array", "items": CELL}
RECORD = {"type": "object", "additionalProperties": CELL}
FEATURES = {
    "description": "Rows as vectors or as records, or one row. `null` is a missing value.",
    "anyOf": [
        {"type": "array", "items": VECTOR},
        {"type": "array", "items": RECORD},
        VECTOR,
        RECORD,
    ],
}
FEATURE_NAMES = {"type": "array", "items": TEXT, "description": "The vectors' column names."}
LABELS = VECTOR | {"description": "One label a row, unless `target` names their column."}


def ref(model: type[BaseModel]) -> Json:
    return {"$ref": f"#/components/schemas/{model.__name__}"}


def json_body(route: Route) -> Json:
    """The schema of a JSON request: rows, and the options beside them."""
    fields = route.request.model_fields
    rows: Json = {"features": FEATURES, "feature_names": FEATURE_NAMES}
    if "target" in fields:
        rows["labels"] = LABELS
    return {
        "type": "object",
        "description": f"Rows, and the options of `{route.path}`.",
        "properties": rows | _options(route.request),
        **({} if "source" in fields else {"required": ["features"]}),
        "additionalProperties": False,
    }


def body_name(route: Route) -> str:
    return f"{route.answer.__name__.title().replace('_', '')}Body"


def row_operation(route: Route) -> Json:
    is_job = issubclass(route.request, TrainRequest)
    answer = _answer(route.response)
    responses = {"201" if route.path == "/train" else "200": answer}
    parameters = _query(route.request)
    if is_job:
        responses["202"] = _answer(JobAnswer) | {"description": "With `wait=false`: the job."}
        retry = "A retry with the same key and request gives the same job, and the same version."
        parameters.append(_header("Idempotency-Key", retry, TEXT | {"maxLength": 255}))
    if route.path == "/predict":
        answer["content"]["text/csv"] = {"schema": TEXT}
        answer["headers"] = {
            "Perceptron-Version": {"description": "With CSV: `version`.", "schema": TEXT},
            "Perceptron-Warnings": {"description": "With CSV: `warnings`.", "schema": TEXT},
        }
    fields = {
        name: _options(route.request)[name] | {"examples": [value]}
        for name, value in examples.FORM.items()
        if name in route.request.model_fields
    }
    body = {
        "description": f"JSON, or a file: {FILE_TYPES}. Any option may also be a form field. "
        "The examples run in order from `/train`; the form's suit `examples/iris.csv`.",
        "required": "source" not in route.request.model_fields,
        "content": {
            "application/json": {
                "schema": {"$ref": f"#/components/schemas/{body_name(route)}"},
                "examples": _examples(examples.BY_PATH[route.path]),
            },
            **_file_content(fields),
        },
    }
    return _operation(route, "Rows", route.answer.__name__, parameters, body, responses)


def inference_operation(route: Route) -> Json:
    path = {"name": ("The model's name.", examples.MODEL)}
    if route is INFER_VERSION:
        path["version"] = ("A version number, or an alias.", "1")
    parameters = [
        {"name": name, "in": "path", "required": True, "description": meaning}
        | {"schema": TEXT | {"examples": [example]}}
        for name, (meaning, example) in path.items()
    ]
    length = "Inference-Header-Content-Length"
    meaning = "With binary tensors: the bytes of the JSON that comes before them."
    parameters.append(_header(length, meaning, {"type": "integer", "minimum": 0}))
    binary = {"application/octet-stream": {"schema": BINARY}}
    as_json = {"schema": ref(route.request), "examples": _examples(examples.INFERENCE)}
    body = {"required": True, "content": {"application/json": as_json, **binary}}
    answer = _answer(route.response)
    answer["content"] |= binary
    answer["headers"] = {length: {"description": meaning, "schema": {"type": "integer"}}}
    name = "infer_version" if route is INFER_VERSION else "infer"
    return _operation(route, "Open Inference Protocol", name, parameters, body, {"200": answer})


def add_bodies(paths: Json) -> None:
    """Of the two calls that FastAPI routes, but whose bodies it does not read."""
    importing = paths["/models/{name}/versions"]["post"]
    importing["parameters"] += _query(ImportRequest)
    importing["requestBody"] = {"required": True, "content": _file_content({})}
    target = {"schema": ref(AliasRequest), "examples": _examples({"The first": {"version": 1}})}
    pointing = paths["/models/{name}/aliases/{alias}"]["put"]
    pointing["requestBody"] = {"required": True, "content": {"application/json": target}}


def _operation(
    route: Route, tag: str, name: str, parameters: list[Json], body: Json, responses: Json
) -> Json:
    return {
        "tags": [tag],
        "description": inspect.getdoc(route.answer),
        "operationId": name,
        "parameters": parameters,
        "requestBody": body,
        "responses": responses,
    }


def _options(model: type[BaseModel]) -> dict[str, Json]:
    """Each option's schema, with its default in words.

    Forms send a `default` as if it had been chosen, and generators make its key a required one.
    """
    options = {}
    for name, schema in model.model_json_schema()["properties"].items():
        del schema["title"]
        if (default := schema.pop("default", None)) not in (None, []):
            shown = default if isinstance(default, str) else json.dumps(default)
            schema["description"] += f" Default: `{shown}`."
        kinds = [kind for kind in schema.pop("anyOf", []) if kind != {"type": "null"}]
        options[name] = schema | (
            kinds[0] if len(kinds) == 1 else {"anyOf": kinds} if kinds else {}
        )
    return options


def _query(model: type[BaseModel]) -> list[Json]:
    return [
        {"name": name, "in": "query", "description": schema.pop("description")}
        | {"schema": TEXT if schema.get("type") == "object" else schema}
        for name, schema in _options(model).items()
    ]


def _header(name: str, meaning: str, schema: Json) -> Json:
    return {"name": name, "in": "header", "description": meaning, "schema": schema}


def _file_content(fields: Json) -> Json:
    form = {"type": "object", "properties": {"file": BINARY, **fields}, "required": ["file"]}
    return {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": BINARY}}


def _answer(model: type[BaseModel]) -> Json:
    content = {"application/json": {"schema": ref(model)}}
    return {"description": inspect.getdoc(model), "content": content}


def _examples(values: Json) -> Json:
    return {name: {"value": value} for name, value in values.items()}
