"""Recording, feedback and drift on one server, by every way in."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.service.servers import IRIS

ROWS = pd.read_csv(IRIS).assign(id=range(150))
FEATURES = ROWS.columns[:4].tolist()


def ok(response):
    assert response.status_code < 300, response.text
    return response.json()


def train(http, name, rows=ROWS, **options):
    options = {"model": name, "target": "species", "id_column": "id", "terms": "linear", **options}
    return ok(http.post("/train", params=options, content=rows.to_csv(index=False)))


def record(http, name, rows=ROWS, **options):
    options = {"model": name, "record": True, **options}
    return http.post("/predict", params=options, content=rows.to_csv(index=False))


def newest(http, name):
    return ok(http.get(f"/models/{name}/monitor"))["versions"][0]


def decisions(http, name, id):
    return ok(http.get(f"/models/{name}/decisions", params={"id": id}))["items"]


@pytest.fixture
def model(http, name):
    train(http, name)
    return name


def parquet(frame):
    frame.to_parquet(file := io.BytesIO())
    return file.getvalue()


def test_labels_come_in_any_form(http, model):
    predictions = ok(record(http, model))["predictions"]
    bodies = [
        "id,label\n0,setosa\n",
        "species;customer\nSETOSA;1\n",
        "2,setosa\n",
        json.dumps({"ids": [3.0], "labels": ["setosa"]}),
        json.dumps([{"id": "4", "label": "setosa"}]),
        json.dumps({"features": [[5]], "labels": ["setosa"]}),
        parquet(ROWS[6:7]),
    ]
    for body in bodies:
        assert ok(http.post(f"/feedback?model={model}", content=body))["added"] == 1, body
    answer = ok(http.post(f"/feedback?model={model}", content=ROWS.to_csv(index=False)))
    assert (answer["added"], answer["unchanged"]) == (143, 7)
    metrics = newest(http, model)["metrics"]
    assert metrics["accuracy"] == pytest.approx((ROWS.species == predictions).mean())
    assert metrics["log_loss"] is metrics["roc_auc"] is None


def test_odd_labels_and_ids_are_counted_and_can_be_corrected(http, model):
    ok(record(http, model, ROWS[:3]))
    body = {"model": model, "ids": [0, 1, "gone", "\0"], "labels": ["rose", None, *["setosa"] * 2]}
    answer = ok(http.post("/feedback", json=body))
    assert (answer["added"], answer["unknown"]) == (1, 2)
    assert [each["code"] for each in answer["warnings"]] == ["missing_labels", "unknown_labels"]
    assert decisions(http, model, 0)[0]["label"] == "rose"
    assert newest(http, model)["metrics"]["confusion_matrix"]["labels"][-1] == "(other)"
    body = {"model": model, "ids": [0], "labels": ["setosa"]}
    assert ok(http.post("/feedback", json=body))["corrected"] == 1
    assert newest(http, model)["metrics"]["confusion_matrix"]["matrix"][0] == [1, 0, 0]
    refusal = http.post(f"/feedback?model={model}", content="a,b,c\n1,2,3\n")
    assert refusal.status_code == 422 and "id_column" in refusal.json()["detail"]


def test_a_retried_request_counts_once_in_the_metrics(http, model):
    ok(record(http, model, ROWS[:1])), ok(record(http, model, ROWS[:1]))
    ok(http.post("/feedback", json={"model": model, "ids": [0], "labels": ["setosa"]}))
    assert [each["label"] for each in decisions(http, model, 0)] == ["setosa", None]
    assert newest(http, model)["metrics"]["rows"] == 1


def test_recording_needs_an_id_for_every_scored_row(http, model):
    assert "id_column" in record(http, model, ROWS[FEATURES]).json()["detail"]
    assert "row 2" in record(http, model, ROWS[:2].assign(id=["a", None])).json()["detail"]
    bad = ROWS[:3].assign(petal_width=[0.2, "wide", 0.2])
    assert ok(record(http, model, bad, on_error="skip"))["predictions"][1] is None
    assert [len(decisions(http, model, id)) for id in range(3)] == [1, 0, 1]
    traffic = newest(http, model)["traffic"]
    assert traffic["rows"] == traffic["recorded"] == 2


@pytest.mark.parametrize("write", [lambda rows: rows.to_csv(index=False), parquet])
def test_a_row_with_no_id_is_skipped_as_any_bad_row(http, model, write):
    widths, ids = ["0.2", "0.2", "wide", "1.8"], ["a", None, "c", "d"]
    body = write(ROWS.iloc[[0, 1, 2, 149]].assign(petal_width=widths, id=ids))
    answer = ok(http.post(f"/predict?model={model}&record=true&on_error=skip", content=body))
    assert answer["predictions"] == ["setosa", None, None, "virginica"]
    assert [error["row"] for error in answer["errors"]] == [2, 3]
    assert [each["message"][:10] for each in answer["warnings"]] == ["2 bad rows"]
    assert decisions(http, model, "d")[0]["prediction"] == "virginica"
    traffic = newest(http, model)["traffic"]
    assert traffic["rows"] == traffic["recorded"] == 2


def test_a_continued_model_still_names_its_id_column(http, name):
    rows = ROWS.rename(columns={"id": "plant"})
    train(http, name, rows, id_column="plant")
    body = rows.to_csv(index=False)
    ok(http.post(f"/train?model={name}&continue_from=live", content=body))
    table = http.post(f"/predict?model={name}", content=body, headers={"Accept": "text/csv"})
    assert table.text.startswith("plant,species")


def test_a_version_with_no_summary_has_no_gauge_of_drift(http, name):
    file = Path(__file__).parents[2] / "released" / "format-2" / "three.joblib"
    width = ok(http.post(f"/models/{name}/versions", content=file.read_bytes()))["features"]
    ok(http.post("/predict", json={"model": name, "features": [1] * width}))
    assert newest(http, name)["drift"]["warnings"][0]["code"] == "no_summary"
    assert f'perceptron_drift_psi{{model="{name}"' not in http.get("/metrics").text


def test_a_shadow_neither_changes_nor_fails_the_answer(http, model):
    before = ok(record(http, model))
    renamed = ROWS.replace({"setosa": "rose"})
    for version, rows in ((2, ROWS.assign(extra=ROWS.id % 7)), (3, renamed)):
        train(http, model, rows, promote=False)
        ok(http.put(f"/models/{model}/aliases/shadow", json={"version": version}))
        assert ok(record(http, model)) == before
    shadows = [each["shadow"] for each in decisions(http, model, 0)]
    assert (shadows[0]["version"], shadows[0]["prediction"]) == (3, "rose")
    assert shadows[1:] == [None, None]
    (shadow,) = ok(http.get(f"/models/{model}/monitor"))["versions"][-1]["shadows"]
    assert shadow["changes"][0] == {"baseline": "setosa", "prediction": "(other)", "rows": 50}


def test_every_way_of_scoring_is_counted(server, http, model):
    vectors = (ROWS[FEATURES] + np.array([0, 0, 3, 0])).to_numpy().tolist()

    def send(place):
        body = {"features": vectors[place]}
        tensor = {"name": "features", "datatype": "FP64", "shape": [1, 4], "data": vectors[place]}
        calls = [
            (f"/predict?model={model}", body),
            (f"/decision_function?model={model}", body),
            (f"/v2/models/{model}/infer", {"inputs": [tensor]}),
        ]
        path, body = calls[place % 3]
        ok(http.post(path, json=body))

    with ThreadPoolExecutor(8) as threads:  # Some are then scored in one batch.
        list(threads.map(send, range(100)))
    file = parquet(pd.DataFrame(vectors[100:], columns=FEATURES))  # Scored in a child process.
    ok(http.post(f"/predict?model={model}", content=file))
    live = newest(http, model)["drift"]
    whole = ok(http.post("/drift", json={"model": model, "features": vectors}))
    assert live["rows"] == whole["rows"] == 150
    for ours, theirs in zip(live["columns"], whole["columns"], strict=True):
        assert ours["distribution"] == theirs["distribution"]
        assert ours["score_shift"] == pytest.approx(theirs["score_shift"], abs=1e-9)
    assert [c["name"] for c in whole["columns"] if c["drifted"]] == ["petal_length"]
    gauge = f'perceptron_drift_psi{{model="{model}",version="1"}} '
    worst = http.get("/metrics").text.partition(gauge)[2].partition("\n")[0]
    assert float(worst) == pytest.approx(
        max(c["psi"] for c in (*whole["columns"], whole["scores"]))
    )


def test_concurrent_and_large_requests_are_all_recorded(http, model):
    large = ROWS.sample(12_000, replace=True, random_state=0).assign(id=range(100, 12_100))
    with ThreadPoolExecutor(8) as threads:
        parts = [large, *(ROWS[row : row + 1] for row in range(40))]
        list(threads.map(lambda rows: ok(record(http, model, rows)), parts))
    assert ok(http.post(f"/feedback?model={model}", content=parquet(large)))["added"] == 12_000
    figures = newest(http, model)
    assert figures["traffic"]["rows"] == figures["traffic"]["recorded"] == 12_040
    assert figures["drift"]["rows"] < 1100 and not figures["drift"]["drifted"]


def test_the_monitor_refuses_what_it_does_not_know(http, model):
    for query in ("by=year", "version=1", "since=2031-01-02&until=2031-01-01"):
        assert http.get(f"/models/{model}/monitor?{query}").json()["code"] == "invalid_option"
    for path in ("monitor", "decisions?id=1"):
        assert http.get(f"/models/nothing/{path}").json()["code"] == "model_not_found"
