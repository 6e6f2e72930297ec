"""Bad rows, reasons and flips over HTTP and through the client."""

import csv

import pytest

from service.client import ApiError, Client

ROWS = [[5.1, 3.5, 1.4, 0.2], [6.0, "=wide", 4.5, 1.5], [6.9, 3.1, 5.8, 2.3], [1, 2]]


@pytest.mark.parametrize("copies", [1, 3000])  # In the server, and in a child process.
def test_bad_rows_in_each_answer(server, http, iris_model, copies):
    rows, query = ROWS * copies, {"model": iris_model, "on_error": "skip"}
    with Client(server.url) as client:
        with pytest.raises(ApiError) as refused:
            client.predict(rows, model=iris_model)
        answer = client.predict(rows, probabilities=True, **query)
        good = client.predict(ROWS[::2], probabilities=True, **query)
        scores = client.decision_function(rows, **query)
        table = client.predict_csv(rows, probabilities=True, **query)
    assert refused.value.status == 422 and refused.value.errors == answer.errors[:20]
    assert [error.row for error in answer.errors] == list(range(2, len(rows) + 1, 2))
    assert answer.predictions == ["setosa", None, "virginica", None] * copies and good.errors == []
    assert answer.probabilities[2] == pytest.approx(good.probabilities[1])
    assert answer.probabilities[1::2] == scores.scores[1::2] == [None] * 2 * copies
    _, *lines = csv.reader(table.content.decode().splitlines())
    assert [line[0] or None for line in lines] == answer.predictions
    assert lines[1] == [""] * 4 + [
        getattr(answer.errors[0], f) for f in ("column", "code", "detail")
    ]
    assert [warning.code for warning in table.warnings] == ["rows_skipped"]


def test_reasons_and_flips(server, http, iris_model):
    body = {"features": ROWS[:3], "model": iris_model, "on_error": "skip", "top": 1, "flips": True}
    answer = http.post("/explain", json=body).json()
    shares, (reason,), flip = (
        answer["contributions"][2],
        answer["reasons"][2],
        answer["flips"][2][0],
    )
    assert reason["share"] == shares[reason["column"]] == max(shares.values())
    assert answer["reasons"][1] is answer["flips"][1] is None
    record = dict(zip(shares, ROWS[2], strict=True))
    assert flip["from"] == record[flip["column"]]
    with Client(server.url) as client:
        changed = client.predict(record | {flip["column"]: flip["to"]}, model=iris_model)
        explained = client.explain(record, model=iris_model, flips=True)
    assert changed.predictions == [flip["prediction"]] != ["virginica"]
    assert explained.flips[0][0].model_dump() == flip
