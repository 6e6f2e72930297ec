"""Whatever holds the rows, the server learns and answers as the library does."""

import datetime
import decimal
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import model_core
from service.client import ApiError
from service.client.rows import ARROW, rows_body
from tests.service.servers import IRIS

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(60, 3))
WORDS = np.where(NUMBERS[:, 0] + RANDOM.normal(size=60) > 0, "spam", "ham")
TOWNS = RANDOM.choice(["Oslo", "Zürich", "東京"], 60)
GAPS = np.where(RANDOM.random((60, 3)) < 0.1, np.nan, NUMBERS)
FRAME = pd.DataFrame({"x": GAPS[:, 0], "town": TOWNS, "old": NUMBERS[:, 1] > 0})
NPY, JSON = "application/x-npy", "application/json"

ROWS = {
    "matrix": (NUMBERS, NPY),
    "gaps": (GAPS, NPY),
    "float32 by column": (np.asfortranarray(NUMBERS, np.float32), NPY),
    "strided": (NUMBERS[:, ::-2], NPY),
    "with a counter": (np.c_[np.arange(60), (NUMBERS * 9).astype(int)], NPY),
    "sparse": (sparse.csr_array(NUMBERS), NPY),
    "unnamed frame": (pd.DataFrame(NUMBERS), NPY),
    "masked": (np.ma.masked_invalid(GAPS), JSON),
    "objects": (FRAME.to_numpy(), JSON),
    "lists": (GAPS.tolist(), JSON),
    "list of arrays": (list(NUMBERS.astype(np.float32)), JSON),
    "records": (FRAME.to_dict("records"), JSON),
    "decimals": ([[decimal.Decimal(f"{x:.2f}")] for x in NUMBERS[:, 0]], JSON),
    "columns": ({"x": GAPS[:, 0], "town": TOWNS}, ARROW),
    "pandas": (FRAME, ARROW),
    "numeric pandas": (pd.DataFrame(NUMBERS, columns=["a", "Label", "c"]), ARROW),
    "typed pandas": (FRAME.convert_dtypes().astype({"town": "category"}), ARROW),
    "dates": (FRAME.assign(day=pd.date_range("2024-01-01", periods=60)), ARROW),
    "mixed column": (FRAME.assign(code=[1, "b", None] * 20), JSON),
    "polars": (pl.from_pandas(FRAME), ARROW),
    "arrow": (pa.table(FRAME), ARROW),
    "structured": (FRAME[["x", "old"]].to_records(index=False), ARROW),
}


@pytest.mark.parametrize(("X", "media_type"), ROWS.values(), ids=ROWS)
def test_every_kind_of_rows_gives_the_library_s_model(client, name, X, media_type):
    library = model_core.train(X, WORDS)
    trained = client.train(X, WORDS, model=name)
    assert rows_body(X, WORDS).media_type == media_type
    assert trained.feature_names == library.report.feature_names
    assert [w.code for w in trained.warnings] == [w.code for w in library.report.warnings]
    answer = client.predict(X, model=name, probabilities=True)
    assert answer.predictions == library.predict(X).tolist()
    np.testing.assert_allclose(answer.probabilities, library.predict_proba(X), atol=1e-9)
    assert client.evaluate(X, WORDS, model=name).metrics.f1 == library.evaluate(X, WORDS).f1


@pytest.mark.parametrize("X", [NUMBERS, FRAME, NUMBERS.tolist()], ids=["npy", "arrow", "json"])
@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (WORDS == "spam", [False, True]),
        ((WORDS == "spam") * 1.0, [0, 1]),
        (pd.Series(np.where(WORDS == "spam", "01", "1"), name="x"), ["01", "1"]),
        (pd.Series([*WORDS[1:], None], dtype="category"), ["ham", "spam"]),
        ([*WORDS[1:].tolist(), float("nan")], ["ham", "spam"]),
        (pl.Series((WORDS == "spam") * 7), [0, 7]),
        (pd.DataFrame({"y": WORDS}), ["ham", "spam"]),
    ],
)
def test_labels_keep_their_type(client, name, X, y, classes):
    assert repr(client.train(X, y, model=name).classes) == repr(classes)


def test_one_row_in_any_form(client, iris_model):
    record = pd.read_csv(IRIS).iloc[0, :4]
    numbers = record.astype(float).tolist()
    dated = record.to_dict() | {"day": datetime.date(2024, 1, 1), "other": pd.NA}
    for row in (record, dated, numbers, tuple(numbers), np.array(numbers), pd.Series(numbers)):
        assert client.predict(row, model=iris_model).predictions == ["setosa"]


def test_feature_names_reach_the_server(client, name):
    for X in (NUMBERS, NUMBERS.tolist()):
        trained = client.train(X, WORDS, feature_names=["a", "b", "c"], model=name)
        assert trained.feature_names == ["a", "b", "c"]


def test_files_in_any_form(client, iris_model):
    expected = client.predict(pd.read_csv(IRIS), model=iris_model).predictions
    with IRIS.open("rb") as opened:
        for file in (IRIS, str(IRIS), IRIS.read_bytes(), opened, io.StringIO(IRIS.read_text())):
            assert client.predict(file, model=iris_model).predictions == expected


def test_large_bodies_go_in_pieces_and_arrive_whole(client, name, tmp_path):
    X = np.random.default_rng(1).normal(size=(100_000, 4))
    y, told = X[:, 0] > 0, []
    trained = client.train(X, y, model=name, progress=told.append)
    assert trained.fingerprint == model_core.train(X, y).report.fingerprint
    assert len([now for now in told if now.stage == "uploading"]) > 3
    np.save(tmp_path / "rows.npy", X)
    from_file = client.predict(tmp_path / "rows.npy", model=name)
    assert from_file.predictions == client.predict(X, model=name).predictions


@pytest.mark.parametrize("hold", [list, np.array, pd.DataFrame, lambda rows: list(np.array(rows))])
def test_infinity_is_never_taken_for_a_missing_value(client, iris_model, hold):
    with pytest.raises(ApiError, match="finit") as caught:
        client.predict(hold([[1.0, 2.0, 3.0, float("inf")]]), model=iris_model)
    assert (caught.value.status, caught.value.code) == (422, "invalid_value")


@pytest.mark.parametrize(
    ("X", "y", "options", "code"),
    [
        (NUMBERS, WORDS[1:], {}, "invalid_labels"),
        (IRIS, WORDS, {}, "invalid_option"),
        (FRAME, WORDS, {"target": "town"}, "invalid_option"),
        (object(), WORDS, {}, "invalid_rows"),
        (np.empty((0, 3)), [], {}, "no_rows"),
        (FRAME[:0], [], {}, "no_rows"),
        (FRAME[["x", "x"]], WORDS, {}, "duplicate_column"),
    ],
)
def test_bad_rows_are_named(client, name, X, y, options, code):
    with pytest.raises(ApiError) as caught:
        client.train(X, y, model=name, **options)
    assert caught.value.code == code


@pytest.mark.parametrize("rows", [1, 100])
def test_an_id_past_64_bits_comes_back_as_sent(client, iris_model, rows):
    ids = [10**20 + 1 + row for row in range(rows)]
    X = [[id, 5.1, np.float32(3.5), 1.4, 0.2] for id in ids]
    assert client.predict(X, model=iris_model, id_column="c1").ids == ids
    table = client.predict_csv(X, model=iris_model, id_column="c1").content
    assert [int(line.split(b",")[0]) for line in table.splitlines()[1:]] == ids
