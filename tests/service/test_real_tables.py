"""Public tables through a real server: as they were published, and in every other format."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest

from tests.model_core.tables.helpers import as_arrow, as_npy, as_parquet, as_xlsx
from tests.model_core.tables.test_real_files import TABLES, frame_of
from tests.service.servers import shared_data


def post(http, path, body, **options):
    sent = {"files": body} if isinstance(body, dict) else {"content": body}
    answer = http.post(path, params=options, **sent)
    assert answer.is_success, answer.text
    return answer.json()


def scores(http, name, body):
    return np.array(post(http, "/decision_function", body, model=name)["scores"])


@pytest.mark.parametrize("file", TABLES)
def test_a_table_trains_as_it_stands_and_scores_its_own_rows(http, name, file):
    body, target = shared_data(file).read_bytes(), TABLES[file][0]
    frame, named = frame_of(file)
    trained = post(http, "/train", body, model=name, target=target)
    assert trained["classes"] == sorted(set(frame[target]))
    assert sum(trained["rows"].values()) == len(frame)

    predictions = post(http, "/predict", body, model=name)["predictions"]
    unlabelled = frame.drop(columns=target).to_csv(index=False, header=named)
    assert post(http, "/predict", unlabelled, model=name)["predictions"] == predictions
    metrics = post(http, "/evaluate", body, model=name)["metrics"]
    assert metrics["accuracy"] == pytest.approx(np.mean(frame[target] == predictions))
    assert metrics["roc_auc"] > 0.7


def test_the_two_pulsar_files_give_one_model(http, name):
    found = []
    for file in ("pulsar_stars.csv", "HTRU_2.csv"):
        body = shared_data(file).read_bytes()
        post(http, "/train", body, model=name, target=TABLES[file][0])
        version = http.get(f"/models/{name}/versions/live").json()
        found.append([version[key] for key in ("weights", "bias", "threshold", "metrics")])
    assert found[0] == found[1]


def test_the_model_of_adult_data_predicts_adult_test(http, name):
    post(http, "/train", shared_data("adult.data").read_bytes(), model=name, target="c15")
    test = shared_data("adult.test")
    predictions = post(http, "/predict", test.read_bytes(), model=name)["predictions"]
    truth = pd.read_csv(test, header=None, skiprows=1)[14].str.strip(" .")
    assert np.mean(truth == predictions) > 0.83
    evaluation = post(http, "/evaluate", test.read_bytes(), model=name)
    assert evaluation["metrics"]["accuracy"] == pytest.approx(np.mean(truth == predictions))
    assert "labels_respelled" in [warning["code"] for warning in evaluation["warnings"]]


def test_csv_spectrum(http):
    paths = sorted(shared_data("csv-spectrum").glob("csvs/*.csv"))
    assert len(paths) == 11
    for path in paths:
        seen = post(http, "/inspect", path.read_bytes())
        names = [column["name"] for column in seen["columns"]]
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text())
        assert len(seen["sample"]) == len(expected)
        for row, record in zip(seen["sample"], expected, strict=True):
            assert names == list(record)
            for cell, text in zip(row, record.values(), strict=True):
                assert cell == (type(cell)(text) if text else None), path.name


@pytest.mark.parametrize(("header", "target"), [("", "c3"), ("colour,size,y\n", "y")])
def test_the_first_of_some_rows_of_words_is_not_lost(http, name, header, target):
    post(http, "/train", header + "red,big,a\nblue,small,b\n" * 10, model=name, target=target)
    answer = post(http, "/predict", "red,big\nblue,small\n", model=name)
    assert answer["predictions"] == ["a", "b"]


def in_every_format(frame):
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    names, text = list(frame.columns), frame.to_csv(index=False).encode()
    records = [{k: v for k, v in zip(names, row, strict=True) if v is not None} for row in rows]
    feather = io.BytesIO()
    frame.to_feather(feather)
    fields = frame.to_records(index=False, column_dtypes=dict.fromkeys(words_of(frame), "U20"))
    return {
        "csv": text,
        "gzip": gzip.compress(text),
        "multipart": {"file": ("rows.csv", text)},
        "tsv in utf-16": frame.to_csv(index=False, sep="\t").encode("utf-16"),
        "decimal commas": frame.to_csv(index=False, sep=";", decimal=","),
        "vectors": json.dumps({"features": rows, "feature_names": names}),
        "records": json.dumps({"features": records}),
        "xlsx": as_xlsx([names, *rows]),
        "parquet": as_parquet(frame),
        "arrow stream": as_arrow(frame),
        "arrow file": feather.getvalue(),
        "npy": as_npy(fields),
    }


def words_of(frame):
    return frame.select_dtypes(exclude="number").columns


@pytest.mark.parametrize("file", ["iris.csv", "penguins.csv", "bank.csv"])
def test_the_same_rows_give_the_same_scores_in_every_format(http, name, file):
    bodies = in_every_format(frame_of(file)[0].head(400))
    target = TABLES[file][0]
    post(http, "/train", bodies["csv"], model=name, target=target)
    expected = scores(http, name, bodies["csv"])
    for form, body in bodies.items():
        assert scores(http, name, body) == pytest.approx(expected, abs=1e-9), form
        post(http, "/train", body, model=f"{name}-again", target=target)
        again = scores(http, f"{name}-again", bodies["csv"])
        assert again == pytest.approx(expected, abs=1e-6), form
