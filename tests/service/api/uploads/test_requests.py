"""Bodies and options, as clients really send them."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.service.api.checks import SMALL, npy, ok, refused, spooled_files, train
from tests.service.servers import IRIS, wait_for

CURL = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def pair(http):
    train(http, "pair", SMALL | {"feature_names": ["width", "age"]})
    return "/decision_function?model=pair"


def test_the_order_of_a_records_keys_does_not_matter(http, pair):
    records = [{"width": 1, "age": 9}, {"age": 9, "width": 1}, [1, 9], [9, 1]]
    scores = [ok(http.post(pair, json={"features": row}))["scores"] for row in records]
    assert scores[0] == scores[1] == scores[2] != scores[3]


def test_ragged_rows_name_the_first_bad_one(http, pair):
    detail = refused(http.post(pair, json={"features": [[1, 2, 3], [1], [1, 2]]}), 422)
    assert "row 1" in detail.lower()


@pytest.mark.parametrize("cell", [b"NaN", b"Infinity", b"1e999", b'"\xff\xfe"', b'"\\ud800"'])
def test_json_that_is_not_valid_gets_a_valid_answer(http, pair, cell):
    body = b'{"features": [[1, %s]]}' % cell
    refused(http.post(pair, content=body, headers={"Content-Type": "application/json"}), 422)


def test_a_flat_list_is_one_row(http, pair, name):
    assert len(ok(http.post(pair, json={"features": [4, 2]}))["scores"]) == 1
    train(http, name, {"features": [[1], [2], [8], [9]], "labels": [0, 0, 1, 1]})
    detail = refused(http.post("/predict", json={"model": name, "features": [4, 2]}), 422)
    assert "[[4],[2]]" in detail.replace(" ", "")


@pytest.mark.parametrize("headers", [CURL, {}])
def test_json_needs_no_content_type(http, pair, headers):
    assert ok(http.post(pair, content=b'{"features": [5, 5]}', headers=headers))["version"] == 1


def test_a_csv_without_its_line_ends_suggests_data_binary(http, name):
    stripped = IRIS.read_bytes().replace(b"\n", b"")
    answer = http.post(f"/train?model={name}&target=species", content=stripped, headers=CURL)
    assert "--data-binary" in refused(answer, 422)


def saved(write, **options):
    file = io.BytesIO()
    write(file, index=False, **options)
    return file.getvalue()


def arrow(frame):
    table, file = pa.Table.from_pandas(frame), io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


FORMATS = {
    "vectors": lambda frame: json.dumps({"features": frame.to_numpy().tolist()}).encode(),
    "records": lambda frame: json.dumps({"features": frame.to_dict("records")}).encode(),
    "csv": lambda frame: saved(frame.to_csv),
    "tsv": lambda frame: saved(frame.to_csv, sep="\t"),
    "xlsx": lambda frame: saved(frame.to_excel),
    "parquet": lambda frame: saved(frame.to_parquet),
    "arrow": arrow,
    "npy": lambda frame: npy(frame.to_numpy()),
}
WRAPPINGS = {
    "raw": lambda body: {"content": body},
    "chunked": lambda body: {"content": iter([body[:7], body[7:]])},
    "form": lambda body: {"files": {"file": ("rows", body)}},
    "gzip": lambda body: {"content": gzip.compress(body), "headers": {"Content-Encoding": "gzip"}},
    "gzip in a form": lambda body: {"files": {"file": ("rows.gz", gzip.compress(body))}},
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_scores(http, iris_model, iris_rows, form, wrapping):
    frame = pd.DataFrame(iris_rows["features"], columns=iris_rows["feature_names"])
    path = f"/decision_function?model={iris_model}"
    answer = ok(http.post(path, **WRAPPINGS[wrapping](FORMATS[form](frame))))
    stored = ok(http.get(f"/models/{iris_model}/versions/live"))
    by_hand = frame.to_numpy() @ np.transpose(stored["weights"]) + stored["bias"]
    np.testing.assert_allclose(answer["scores"], by_hand, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("wrapping", ["raw", "form", "gzip"])
def test_a_large_body_carries_its_own_options(server, http, iris_model, iris_rows, wrapping):
    body = {"features": iris_rows["features"], "model": iris_model, "probabilities": True}
    small = ok(http.post("/predict", json=body))
    text = json.dumps(body | {"features": body["features"] * 400}).encode()
    large = ok(http.post("/predict", **WRAPPINGS[wrapping](text)))
    assert large["predictions"] == small["predictions"] * 400
    np.testing.assert_allclose(large["probabilities"], small["probabilities"] * 400, rtol=1e-9)
    wait_for(lambda: not spooled_files(server))


def test_options_are_the_same_in_the_body_the_query_and_a_form(http, name, iris_rows):
    options = {"model": name, "loss": "hinge", "ignore": ["sepal_width", "petal_width"], "l2": 0.1}
    weights = {"setosa": 2}
    texts = options | {"target": "species", "class_weights": json.dumps(weights)}
    answers = [
        http.post("/train", json=iris_rows | options | {"class_weights": weights}),
        http.post("/train", params=texts, content=IRIS.read_bytes()),
        http.post("/train", data=texts, files={"file": ("iris.csv", IRIS.read_bytes())}),
    ]
    assert [ok(answer, 201)["version"] for answer in answers] == [1, 2, 3]
    stored = [ok(http.get(answer.headers["location"])) for answer in answers]
    assert stored[0]["weights"] == stored[1]["weights"] == stored[2]["weights"]
    assert stored[2]["options"]["class_weights"] == weights
    assert stored[2]["feature_names"] == ["sepal_length", "petal_length"]


def test_an_option_may_repeat_with_the_same_value(http, pair):
    body = {"features": [1, 2], "version": 1, "model": "pair"}
    assert ok(http.post(f"{pair}&version=1&model=pair", json=body))["version"] == 1


@pytest.mark.parametrize(
    ("query", "sent", "named"),
    [
        ("&verison=1", {"json": {"features": [1, 2]}}, "verison"),
        ("", {"json": {"features": [1, 2], "colour": 1}}, "colour"),
        ("&version=1&version=2", {"json": {"features": [1, 2]}}, "version"),
        ("&version=1", {"json": {"features": [1, 2], "version": 2}}, "version"),
        ("&version=1", {"data": {"version": "2"}, "files": {"file": b"1,2\n"}}, "version"),
        ("&sheet=%ff", {"json": {"features": [1, 2]}}, "UTF-8"),
    ],
)
def test_a_bad_option_is_named(http, pair, query, sent, named):
    assert named in refused(http.post(pair + query, **sent), 422, "invalid_option")


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"files": {"data": ("a.csv", b"1,2\n")}}, "`data`"),
        ({"files": [("file", b"1,2\n"), ("file", b"3,4\n")]}, "two fields"),
        ({"content": b"1,2\n", "headers": {"Content-Type": "multipart/form-data"}}, "boundary"),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n1,2\n3,',
                "headers": {"Content-Type": "multipart/form-data; boundary=b"},
            },
            "stops before",
        ),
    ],
)
def test_a_bad_form_names_its_fault(http, pair, sent, cause):
    assert cause in refused(http.post(pair, **sent), 422, "invalid_file")


def test_a_forms_file_keeps_its_declared_charset(http, name):
    text = "x,kind\n1,Ž\n2,Ž\n8,š\n9,š\n".encode("iso-8859-2")
    files = {"file": ("rows.csv", text, "text/csv; charset=iso-8859-2")}
    answer = ok(http.post("/train", data={"model": name, "target": "kind"}, files=files), 201)
    assert set(answer["classes"]) == {"Ž", "š"}


def test_every_error_is_a_problem(http, pair):
    refused(http.get("/nowhere"), 404, "not_found")
    refused(http.post("/predict?model=absent", json={"features": [1]}), 404, "model_not_found")
    refused(http.post(f"{pair}&version=7", json={"features": [1, 2]}), 404, "version_not_found")
    refused(http.post("/predict?model=a/b", json={"features": [1]}), 422, "invalid_option")
    refused(http.get("/models?limit=0"), 422, "invalid_option")
    refused(http.post(pair, content=b"\x89PNG\r\n\x1a\n" + bytes(99)), 415, "unknown_format")
    refused(http.post(pair, content=b"1,2", headers={"Content-Encoding": "br"}), 415)
    refused(http.post(pair), 422)
    for method, path, allowed in [
        ("GET", "/train", {"POST"}),
        ("PUT", "/models/pair", {"GET", "HEAD", "DELETE"}),
    ]:
        answer = http.request(method, path)
        refused(answer, 405, "method_not_allowed")
        assert set(answer.headers["allow"].split(", ")) == allowed
