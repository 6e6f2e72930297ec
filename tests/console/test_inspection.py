"""`/inspect`, against pandas and against what training makes of the same rows."""

import io

import numpy as np
import pandas as pd
import pytest

from model_core.columns.inspection import InspectOptions, inspect_table
from model_core.options import Limits
from model_core.tables import delimited
from model_core.tables.formats import read_file
from model_core.tables.objects import as_table
from tests.service.servers import IRIS, shared_data


def inspect(http, body, **options):
    answer = http.post("/inspect", content=body, params=options)
    assert answer.status_code == 200, answer.text
    return answer.json()


def by_name(answer):
    return {column["name"]: column for column in answer["columns"]}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": range(200),
            "size": np.where(random.random(200) < 0.1, np.nan, random.normal(size=200).round(3)),
            "town": random.choice(["Oslo", "Bergen", None], 200),
            "member": random.random(200) < 0.3,
            "day": [f"2024-01-{day:02}" for day in random.integers(1, 29, 200)],
            "year": 2024,
            "grade": random.integers(1, 4, 200),
        }
    )


def test_counts_and_rows_are_those_of_pandas(http, frame):
    answer = inspect(http, frame.to_csv(index=False), sample=25)
    columns = by_name(answer)
    assert (answer["rows"], answer["named"], answer["labelled"]) == (200, True, False)
    assert {n: c["missing"] for n, c in columns.items()} == frame.isna().sum().to_dict()
    assert {n: c["distinct"] for n, c in columns.items()} == frame.nunique().to_dict()
    towns = [(each["value"], each["rows"]) for each in columns["town"]["commonest"]]
    assert towns == list(frame["town"].value_counts().items())
    places = [row[0] for row in answer["sample"]]
    assert places == sorted(set(places))
    assert len(places) == 25
    plain = frame.astype(object).where(frame.notna(), None)
    assert answer["sample"] == plain.iloc[places].to_numpy().tolist()


def test_it_agrees_with_training(http, frame, name):
    body = frame.to_csv(index=False)
    columns = by_name(inspect(http, body))
    for target, column in columns.items():
        answer = http.post("/train", content=body, params={"model": name, "target": target})
        assert column["can_be_target"] == (answer.status_code == 201), target
        if column["can_be_target"]:
            assert column["classes"] == answer.json()["classes"]
            kinds = {c["name"]: c["kind"] for c in answer.json()["columns"] if c["name"] != target}
            assert kinds == {n: c["kind"] for n, c in columns.items() if n != target}


def test_every_format_gives_the_same_answer(http, frame):
    expected = inspect(http, frame.to_csv(index=False))
    workbook = io.BytesIO()
    frame.to_excel(workbook, index=False)
    records = f'{{"features": {frame.to_json(orient="records")}}}'
    european = frame.to_csv(index=False, sep=";", decimal=",")
    for body in (frame.to_parquet(), workbook.getvalue(), records, european):
        assert inspect(http, body) == expected


def test_the_sample_is_seeded_and_bounded(http):
    body = IRIS.read_bytes()
    assert inspect(http, body, seed=1) == inspect(http, body, seed=1)
    assert inspect(http, body, seed=1)["sample"] != inspect(http, body, seed=2)["sample"]
    assert len(inspect(http, body, sample=2000)["sample"]) == 150
    assert inspect(http, body, sample=0)["sample"] == []
    assert http.post("/inspect?sample=2001", content=body).status_code == 422
    wide = as_table(np.random.default_rng(0).normal(size=(1500, 200)))
    assert len(inspect_table(wide, InspectOptions(sample=2000), Limits()).sample) == 1000


@pytest.mark.parametrize("cell", ["12kg", "inf"])
def test_a_faulty_column_does_not_hide_the_others(http, name, cell):
    rows = [f"{cell if row == 7 else row % 9 + 0.5},{'ab'[row % 2]}" for row in range(100)]
    body = "\n".join(["weight,kind", *rows])
    columns = by_name(inspect(http, body))
    refusal = http.post(f"/train?model={name}&target=kind", content=body).json()
    assert columns["weight"]["problem"] == refusal["detail"]
    assert (columns["kind"]["problem"], columns["kind"]["classes"]) == (None, ["a", "b"])


def test_bare_vectors_with_labels(http):
    answer = inspect(http, '{"features": [[1, null], [2, 3], [4, 5]], "labels": ["a", "b", "a"]}')
    assert (answer["named"], answer["labelled"]) == (False, True)
    assert list(by_name(answer)) == ["c1", "c2"]
    assert answer["sample"] == [[1, None], [2, 3], [4, 5]]


def test_a_list_in_a_cell_is_the_problem_that_training_has(http, name):
    body = '{"features": [[1, 2], [2, [3]]], "labels": ["a", "b"]}'
    refusal = http.post(f"/train?model={name}", content=body).json()
    assert [c["problem"] for c in inspect(http, body)["columns"]] == [None, refusal["detail"]]


@pytest.mark.parametrize("body", ["", '{"features": []}', "a,a\n1,2\n", '{"features": [[1], []]}'])
def test_bad_rows_are_refused(http, body):
    assert http.post("/inspect", content=body).status_code == 422


def test_a_real_table_in_korean(http):
    path = shared_data("korea_fatal_accidents_cp949.csv")
    columns = by_name(inspect(http, path.read_bytes()))
    expected = pd.read_csv(path, encoding="cp949").nunique().to_dict()
    assert {name: column["distinct"] for name, column in columns.items()} == expected


def test_a_wide_file_is_not_parsed_again_for_each_column(monkeypatch):
    numbers = np.random.default_rng(0).normal(size=(30, 500)).round(3)
    frame, options = pd.DataFrame(numbers).add_prefix("x"), InspectOptions()
    table = read_file(frame.to_csv(index=False).encode(), options, Limits())
    passes, parse = [], delimited._parse
    monkeypatch.setattr(delimited, "_parse", lambda *a: passes.append(1) or parse(*a))
    found = inspect_table(table, options, Limits())
    assert [column.distinct for column in found.columns] == frame.nunique().tolist()
    assert len(passes) <= 10
    for place in (499, 0, 250):
        codes, cells = table.column(place).distinct()
        assert [float(cells[code]) for code in codes] == numbers[:, place].tolist()
