"""`Accept: text/csv` on /predict."""

import csv
import io
import json

import pytest

from tests.service.api.checks import ok, train

CSV = {"Accept": "text/csv"}


def rows_of(response):
    assert response.headers["content-type"] == "text/csv; charset=utf-8", response.text
    return list(csv.reader(io.StringIO(response.text, newline="")))


def test_the_table_joins_back_by_id(http, iris_model):
    body = b"key,sepal_length,sepal_width,petal_length,petal_width\n007,5,3,1,.2\n-1,7,3,6,2\n"
    path = f"/predict?model={iris_model}&id_column=key&probabilities=true"
    expected = ok(http.post(path, content=body))
    response = http.post(path, content=body, headers=CSV)
    header, *rows = rows_of(response)
    assert header == ["key", "species", *(f"probability_{c}" for c in expected["classes"])]
    assert [row[:2] for row in rows] == [["007", "setosa"], ["-1", "virginica"]]
    assert [list(map(float, row[2:])) for row in rows] == expected["probabilities"]
    assert response.headers["perceptron-version"] == "1"
    assert json.loads(response.headers["perceptron-warnings"]) == []


def test_formulas_stay_text(http, name):
    labels = ["=1+1", "=1+1", '@a,"b"\nc', '@a,"b"\nc']
    records = [{"x": x, "+kind": label} for x, label in zip([0, 1, 8, 9], labels, strict=True)]
    train(http, name, {"features": records}, target="+kind")
    body = {"features": [{"x": 0, "=id": " -2+3"}, {"x": 9, "=id": "a;=1"}], "id_column": "=id"}
    response = http.post(f"/predict?model={name}", json=body, headers=CSV)
    assert rows_of(response) == [["'=id", "'+kind"], ["' -2+3", "'=1+1"], ["a;=1", '\'@a,"b"\nc']]
    assert '"a;=1"' in response.text


def test_warnings_fit_in_a_header(http, name):
    columns = [f"도시{i}" for i in range(60)]
    records = [dict.fromkeys(columns, town) for town in ["Oslo", "Rome"] * 3]
    train(http, name, {"features": records, "labels": [True, False] * 3})
    body = {"model": name, "features": dict.fromkeys(columns, "서울\r\nSet-Cookie: a=\x7f")}
    response = http.post("/predict", json=body, headers=CSV)
    assert rows_of(response) in ([["prediction"], ["true"]], [["prediction"], ["false"]])
    warnings = response.headers["perceptron-warnings"]
    assert len(warnings) < 4000
    assert {warning["code"] for warning in json.loads(warnings)} == {"unseen_category"}
    assert "set-cookie" not in response.headers


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("*/*", "application/json"),
        ("text/csv, */*", "text/csv"),
        ("application/json, text/csv", "application/json"),
        ("application/json;q=0.5, text/csv", "text/csv"),
        ("text/csv;q=0", "application/json"),
        ("text/*", "text/csv"),
        ("text/*, text/csv;q=0", "application/json"),
        ("text/csv;q=0.5, */*", "application/json"),
        ("application/*;q=0.9, text/csv;q=0.8", "application/json"),
        ("application/json;q=0, */*", "text/csv"),
        ("*/*, TEXT/CSV; charset=utf-8", "text/csv"),
        ("text/html, *; q=.2, */*; q=.2", "application/json"),
    ],
)
def test_the_preferred_type_wins(http, iris_model, accept, kind):
    body = {"model": iris_model, "features": [5, 3, 1, 0]}
    response = http.post("/predict", json=body, headers={"Accept": accept})
    assert response.headers["content-type"].startswith(kind)
