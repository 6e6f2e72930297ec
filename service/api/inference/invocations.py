"""The bodies that SageMaker and Vertex AI send, as `/predict` reads them, and their answers."""

from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import from_json
from pydantic_core import to_json as any_to_json

from model_core.errors import InputError
from model_core.model.scoring import Scored
from model_core.options import Label
from service import answers
from service.answers import Json, to_json
from service.api.http.replies import Reply
from service.api.routes import renderers
from service.csv_answer import label_text, predictions_csv
from service.records import Loaded
from service.schemas import PredictRequest
from service.uploads import Upload

JSON_LINES = (
    "application/jsonlines", "application/jsonl", "application/x-jsonlines", "application/x-ndjson",
)  # fmt: skip


def is_json_lines(media_type: str | None) -> bool:
    return (media_type or "").partition(";")[0].strip().lower() in JSON_LINES


def translate(upload: Upload) -> tuple[bytes | None, bool]:
    """A platform's own JSON in `/predict`'s form, or else None; and whether it had `instances`."""
    body, document = upload.read_bytes(), None
    with suppress(ValueError):  # `/predict`'s reader reports what is not JSON.
        if is_json_lines(upload.media_type):
            rows = [from_json(line, allow_inf_nan=False) for line in body.splitlines() if line]
            return any_to_json(_unwrapped(rows)), False
        if b'"instances"' in body:
            document = from_json(body, allow_inf_nan=False)
    if not isinstance(document, dict) or not isinstance(document.get("instances"), list):
        return None, False
    fields = _parameters(document) | {"features": _unwrapped(document["instances"])}
    return any_to_json(fields), True


def _parameters(document: Json) -> Json:
    parameters = document.get("parameters") or {}
    if not isinstance(parameters, dict) or document.keys() - {"instances", "parameters"}:
        detail = 'Beside `instances`, options go in an object: "parameters": {"threshold": 0.3}.'
        raise InputError("invalid_option", detail)
    return parameters


def _unwrapped(instances: list[Any]) -> list[Any]:
    """Each instance is one row: a record, a vector, `{"features": vector}`, or a lone cell."""
    rows = []
    for row in instances:
        if isinstance(row, dict) and len(row) == 1 and isinstance(row.get("features"), list):
            row = row["features"]
        rows.append(row if isinstance(row, dict | list) else [row])
    return rows


def as_predictions(loaded: Loaded, scored: Scored, options: PredictRequest) -> Reply:
    """One item an instance: its label, or an object if there is more to say."""
    answer, indices = answers.predict(loaded, scored, options)
    has_more = answer.keys() & {"ids", "probabilities", "errors"}
    items = _records(answer, loaded.model.classes) if has_more else answer["predictions"]
    body = to_json({"predictions": items})
    return renderers.rows_alone(body, b"application/json", loaded, answer, indices)


def as_lines(loaded: Loaded, scored: Scored, options: PredictRequest) -> Reply:
    answer, indices = answers.predict(loaded, scored, options)
    body = b"".join(to_json(row) + b"\n" for row in _records(answer, loaded.model.classes))
    return renderers.rows_alone(body, JSON_LINES[0].encode(), loaded, answer, indices)


def as_csv(loaded: Loaded, scored: Scored, options: PredictRequest) -> Reply:
    """With no header, since a batch transform joins the answers to its input line by line."""
    answer, indices = answers.predict(loaded, scored, options)
    body = predictions_csv(answer, loaded.model, options, with_header=False, newline="\n")
    return renderers.rows_alone(body, renderers.CSV, loaded, answer, indices)


def _records(answer: Json, classes: list[Label]) -> list[Json]:
    labels = np.asarray(answer["predictions"], object)
    records: list[Json] = [{"prediction": label} for label in labels]
    for record, id in zip(records, answer.get("ids", ()), strict=False):
        record["id"] = id
    names = list(map(label_text, classes))
    for record, shares in zip(records, answer.get("probabilities", ()), strict=False):
        record["probabilities"] = None if shares is None else dict(zip(names, shares, strict=True))
    for error in answer.get("errors", ()):
        records[error["row"] - 1]["error"] = error
    return records
