"""A model of text, through each way in."""

import io

import pytest

from model_core.columns.texts import LONGEST_TEXT
from tests.model_core.messages import TOPICS, messages
from tests.service.api.checks import ok, refused, train

ROWS = messages(200).assign(spend=lambda rows: rows.index % 7)
LATER = [{"note": "Where is my parcel?", "spend": 1}, {"note": "I am locked out", "spend": 2}]


@pytest.fixture(scope="module")
def model(http):
    train(http, "tickets", ROWS.to_csv(index=False).encode(), target="y", terms="linear")
    return "tickets"


@pytest.mark.parametrize("write", ["to_parquet", "to_feather", "to_excel", "to_json"])
def test_every_format_gives_the_same_rows(http, name, model, write):
    options = {"to_excel": {"index": False}, "to_json": {"orient": "records", "lines": True}}
    getattr(ROWS, write)(file := io.BytesIO(), **options.get(write, {}))
    answer = train(http, name, file.getvalue(), target="y", terms="linear")
    assert answer["fingerprint"] == ok(http.get(f"/models/{model}/versions/1"))["fingerprint"]


def test_words_in_an_explanation_and_in_a_small_answer_about_the_version(http, model):
    answer = ok(http.post("/explain?top=1&flips=true", json={"model": model, "features": LATER}))
    assert answer["predictions"] == ["delivery", "login"]
    assert [words[0]["word"] for words in answer["words"]] == ["parcel", "locked"]
    assert answer["reasons"][0][0]["value"] == "Where is my parcel?"
    version = http.get(f"/models/{model}/versions/1")
    assert set(ok(version)["effects"]["columns"][0]["words"][2][:4]) == set(TOPICS["login"])
    assert len(version.content) < 20_000


def test_the_inference_protocol(http, model):
    inputs = {each["name"]: each for each in ok(http.get(f"/v2/models/{model}"))["inputs"]}
    assert inputs["note"]["datatype"] == "BYTES"
    tensors = [
        own | {"shape": [2], "data": [row[column] for row in LATER]}
        for column, own in inputs.items()
    ]
    answer = ok(http.post(f"/v2/models/{model}/infer", json={"inputs": tensors}))
    assert answer["outputs"][0]["data"] == ["delivery", "login"]


def test_a_long_cell_is_refused_or_skipped(http, model):
    body = {"model": model, "features": [{"note": "a " * LONGEST_TEXT, "spend": 1}, *LATER]}
    assert "Row 1, column `note`" in refused(http.post("/predict", json=body), 422, "text_too_long")
    answer = ok(http.post("/predict?on_error=skip", json=body))
    assert answer["predictions"] == [None, "delivery", "login"]
    rows = ROWS.to_csv(index=False) + "a " * 2 * LONGEST_TEXT + ",login,3\n"
    refused(http.post("/train?model=never&target=y", content=rows), 422, "text_too_long")


def test_the_column_is_needed(http, model):
    response = http.post("/predict", json={"model": model, "features": [{"spend": 1}]})
    assert "`note`" in refused(response, 422, "missing_column")
