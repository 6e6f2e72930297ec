"""Describes the calls that read their own bodies, from the same models that validate them."""

import inspect
import json
from typing import Any

from pydantic import BaseModel, create_model

from model_core.tables.json_rows import LabelledRows, Rows
from service.api.http.routing import INFER_VERSION, Route
from service.openapi import examples
from service.schemas import AdjustRequest, AliasRequest, ImportRequest, JobAnswer, TrainRequest

Json = dict[str, Any]

TEXT = {"type": "string"}
BINARY = {"type": "string", "format": "binary"}
FILE_TYPES = "CSV, TSV, xlsx, xls, ods, ARFF, Parquet, Arrow or npy, plain or in gzip or zip"


def ref(model: type[BaseModel]) -> Json:
    return {"$ref": f"#/components/schemas/{model.__name__}"}


def json_body(route: Route) -> Json:
    """The schema of a JSON request, from the models that validate its rows and its options."""
    fields = route.request.model_fields
    rows = LabelledRows if "target" in fields else Rows
    about = f"Rows, and the options of `{route.path}`."
    body = create_model(body_name(route), __base__=(route.request, rows), __doc__=about)
    schema = body.model_json_schema() | {"properties": _properties(body)}
    if "source" in fields:
        del schema["required"]
    if route.path == "/feedback":
        ids = {"type": "array", "items": {"type": ["string", "number"]}}
        schema["properties"]["ids"] = ids | {
            "description": "With `labels`, in place of `features`."
        }
        del schema["required"]
    return schema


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
        name: _properties(route.request)[name] | {"examples": [value]}
        for name, value in examples.FORM.items()
        if name in route.request.model_fields and route.path != "/feedback"  # It needs ids.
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


def invocation_operation(route: Route) -> Json:
    meaning = "Options of `/predict`, written as a query string."
    parameters = [_header("X-Amzn-SageMaker-Custom-Attributes", meaning, TEXT)]
    as_text = {"text/csv": {"schema": TEXT}, "application/jsonlines": {"schema": TEXT}}
    as_json = {"schema": ref(route.request), "examples": _examples(examples.INVOCATION)}
    body = {"required": True, "content": {"application/json": as_json, **as_text}}
    answer = _answer(route.response)
    answer["content"] |= as_text
    return _operation(route, "Platforms", "invoke", parameters, body, {"200": answer})


def add_bodies(paths: Json) -> None:
    """Of the calls that FastAPI routes, but whose bodies it does not read."""
    importing = paths["/models/{name}/versions"]["post"]
    importing["parameters"] += _query(ImportRequest)
    importing["requestBody"] = {"required": True, "content": _file_content({})}
    adjusting = paths["/models/{name}/versions/{version}/adjust"]["post"]
    adjusting["parameters"] += _query(AdjustRequest)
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


def _properties(model: type[BaseModel]) -> dict[str, Json]:
    """Each field's schema, with its default in words.

    Forms send a `default` as if it had been chosen, and generators make its key a required one.
    """
    options = {}
    for name, schema in model.model_json_schema()["properties"].items():
        del schema["title"]
        if (default := schema.pop("default", None)) not in (None, []):
            shown = default if isinstance(default, str) else json.dumps(default)
            schema["description"] += f" Default: `{shown}`."
        # Not `oneOf`, which an empty list would fail by fitting several forms.
        either = schema.pop("anyOf", None) or schema.pop("oneOf", [])
        kinds = [kind for kind in either if kind != {"type": "null"}]
        options[name] = schema | (
            kinds[0] if len(kinds) == 1 else {"anyOf": kinds} if kinds else {}
        )
    return options


def _query(model: type[BaseModel]) -> list[Json]:
    return [
        {"name": name, "in": "query", "description": schema.pop("description")}
        | {"schema": TEXT if schema.get("type") == "object" else schema}
        for name, schema in _properties(model).items()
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
