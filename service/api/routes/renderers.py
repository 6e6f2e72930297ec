"""Scores to the bytes of an answer. Each runs in the server for a light body, else in a child."""

import json

from model_core.arrays import Indices
from model_core.model.scoring import Scored
from service import answers
from service.answers import Json, to_json
from service.api.http.replies import Reply, predicted
from service.csv_answer import predictions_csv
from service.records import Loaded
from service.schemas import PredictRequest, ScoreRequest

# Proxies refuse an answer whose headers pass 4 KiB.
MAX_WARNINGS_HEADER = 3000
CSV = b"text/csv; charset=utf-8"


def predictions(loaded: Loaded, scored: Scored, options: PredictRequest) -> Reply:
    answer, indices = answers.predict(loaded, scored, options)
    return predicted(loaded, indices, to_json(answer))


def prediction_table(loaded: Loaded, scored: Scored, options: PredictRequest) -> Reply:
    answer, indices = answers.predict(loaded, scored, options)
    return rows_alone(predictions_csv(answer, loaded.model, options), CSV, loaded, answer, indices)


def rows_alone(
    body: bytes, media_type: bytes, loaded: Loaded, answer: Json, indices: Indices
) -> Reply:
    """Predictions whose body has no place for the version and the warnings."""
    headers = [
        (b"perceptron-version", b"%d" % loaded.version),
        (b"perceptron-warnings", _warnings_header(answer["warnings"])),
    ]
    return predicted(loaded, indices, body, media_type, headers)


def scores(loaded: Loaded, scored: Scored, options: ScoreRequest) -> Reply:
    answer = answers.decide(loaded, scored)
    return Reply(
        to_json(answer), model=loaded.name, version=loaded.version, rows=len(answer["scores"])
    )


def _warnings_header(warnings: list[Json]) -> bytes:
    """The warnings as JSON in printable ASCII. If too long: each code once, its message cut."""
    text = json.dumps(warnings)
    if len(text) > MAX_WARNINGS_HEADER:
        messages = {warning["code"]: warning["message"] for warning in reversed(warnings)}
        # An escaped character takes up to 12 bytes.
        length = (MAX_WARNINGS_HEADER // len(messages) - 60) // 12
        text = json.dumps([{"code": c, "message": f"{m[:length]}..."} for c, m in messages.items()])
    return text.replace("\x7f", "\\u007f").encode()
