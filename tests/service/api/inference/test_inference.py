"""The Open Inference Protocol, through NVIDIA's own client."""

import base64
import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service.api.checks import ok, refused, train

OUTPUTS = ["predict", "predict_proba", "decision_function"]
MODES = pytest.mark.parametrize("binary", [True, False], ids=["binary", "json"])


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        yield client


def infer(client, model, arrays, binary, **options):
    inputs = [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, binary_data=binary
        )
        for name, array in arrays.items()
    ]
    if not binary:
        options["outputs"] = [triton.InferRequestedOutput(o, binary_data=False) for o in OUTPUTS]
    return client.infer(model, inputs, **options)


def assert_same_as_predict(result, http, body):
    expected = ok(http.post("/predict", json=body | {"probabilities": True}))
    labels = [
        x.decode() if isinstance(x, bytes) else x for x in result.as_numpy("predict").tolist()
    ]
    assert json.dumps(labels) == json.dumps(expected["predictions"])
    np.testing.assert_allclose(result.as_numpy("predict_proba"), expected["probabilities"], 1e-9)
    scores = ok(http.post("/decision_function", json=body))["scores"]
    np.testing.assert_allclose(result.as_numpy("decision_function"), scores, 1e-9)


@MODES
@pytest.mark.parametrize("dtype", ["float64", "float32", "int32"])
def test_a_matrix(client, http, iris_model, iris_rows, binary, dtype):
    matrix = np.array(iris_rows["features"]).astype(dtype)
    result = infer(client, iris_model, {"input-0": matrix}, binary, request_id="7")
    assert_same_as_predict(result, http, {"model": iris_model, "features": matrix.tolist()})
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("7", "1")


@MODES
@pytest.mark.parametrize("labels", [[3, 7], [False, True], ["nej", "ja så"]])
def test_one_named_tensor_a_column(client, http, name, binary, labels):
    columns = {
        "town": np.array(["Oslo", "Århus", "Rome"] * 4, object),
        "age": np.arange(12.0),
        "member": np.array([True, False] * 6),
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    train(http, name, {"features": records, "labels": [labels[0]] * 6 + [labels[1]] * 6})
    sent = {key: columns[key] for key in reversed(columns)} | {"age": columns["age"][:, None]}
    result = infer(client, name, sent, binary, model_version="1")
    assert_same_as_predict(result, http, {"model": name, "features": records})

    metadata = client.get_model_metadata(name)
    inputs = {tensor["name"]: tensor["datatype"] for tensor in metadata["inputs"]}
    assert (inputs["town"], inputs["age"]) == ("BYTES", "FP64")
    for tensor in metadata["outputs"]:
        output = result.get_output(tensor["name"])
        assert (output["datatype"], output["shape"]) == (
            tensor["datatype"],
            [12, *tensor["shape"][1:]],
        )


@pytest.mark.parametrize("packing", [None, "gzip", "deflate"])
def test_large_and_compressed_requests(client, http, iris_model, iris_rows, packing):
    matrix = np.array(iris_rows["features"] * 250)
    result = infer(client, iris_model, {"x": matrix}, True, request_compression_algorithm=packing)
    assert_same_as_predict(result, http, {"model": iris_model, "features": matrix.tolist()})


def test_health_and_metadata(client, http, iris_model):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready(iris_model, "1")
    assert not client.is_model_ready("absent")
    assert ok(http.get("/v2/health/ready")) == {"live": True, "ready": True}
    assert ok(http.get(f"/v2/models/{iris_model}/ready")) == {"name": iris_model, "ready": True}
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    metadata = client.get_model_metadata(iris_model)
    assert metadata["versions"] == ["1"]
    assert metadata["inputs"] == [{"name": "features", "datatype": "FP64", "shape": [-1, 4]}]


def test_the_client_shows_the_servers_sentence(client):
    with pytest.raises(InferenceServerException, match=r"\[404\].*absent"):
        infer(client, "absent", {"x": np.ones((1, 4))}, True)


@pytest.mark.parametrize("rows", [1, 150])
def test_nan_in_a_json_tensor_is_a_missing_value(client, http, iris_model, iris_rows, rows):
    features = [[row[0], None, *row[2:]] for row in iris_rows["features"][:rows]]
    result = infer(client, iris_model, {"x": np.array(features, float)}, binary=False)
    assert_same_as_predict(result, http, {"model": iris_model, "features": features})


def test_base64_text_is_decoded(http, name):
    towns = ["Oslo", "Århus"]
    train(http, name, {"features": [{"town": town} for town in towns * 3], "labels": [0, 1] * 3})
    data = [base64.b64encode(town.encode()).decode() for town in towns]
    tensor = {"name": "town", "datatype": "BYTES", "shape": [2, 1], "data": data}
    tensor["parameters"] = {"content_type": "base64"}
    answer = ok(http.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}))
    assert answer["outputs"][0]["data"] == [0, 1]
    assert "parameters" not in answer


def test_json_may_be_nested_and_hold_nulls(http, iris_model):
    rows = [[5.0, None, 1.4, 0.2], [7.0, 3.0, 6.0, 2.0]]
    tensor = {"name": "x", "datatype": "FP64", "shape": [2, 4], "data": rows}
    body = {"inputs": [tensor], "outputs": [{"name": "predict"}]}
    answer = ok(http.post(f"/v2/models/{iris_model}/infer", json=body))
    assert [output["data"] for output in answer["outputs"]] == [["setosa", "virginica"]]
    assert json.loads(answer["parameters"]["warnings"])[0]["code"] == "unseen_missing"


@pytest.mark.parametrize(
    ("tensor", "tail", "cause"),
    [
        ({"data": [1, 2, 3]}, b"", "3 elements"),
        ({"shape": [2, 4], "data": [[1, 2, 3], [4, 5, 6, 7, 8]]}, b"", "length 4"),
        ({"shape": [2**31 - 1, 2**31 - 1], "data": []}, b"", "0 elements"),
        ({"shape": [1, 2, 2], "data": [1, 2, 3, 4]}, b"", "shape"),
        ({"datatype": "FP8", "data": [1, 2, 3, 4]}, b"", "datatype"),
        ({}, b"", "`data`"),
        ({"data": [1, 2, 3, 4], "parameters": {"content_type": "base64"}}, b"", "Base64"),
        ({"data": ["MQ==!"] * 4, "parameters": {"content_type": "base64"}}, b"", "Base64"),
        ({"data": [10**400, 2, 3, 4]}, b"", ""),
        ({"data": [float("inf"), 2, 3, 4]}, b"", ""),
        ({"parameters": {"binary_data_size": 32}}, bytes(31), "31 bytes are left"),
        ({"parameters": {"binary_data_size": 31}}, bytes(31), "not whole"),
        ({"parameters": {"binary_data_size": 32}}, bytes(33), "no tensor"),
        ({"datatype": "BYTES", "parameters": {"binary_data_size": 5}}, b"\x09\0\0\0a", "not whole"),
    ],
)
def test_a_bad_tensor_names_its_fault(http, iris_model, tensor, tail, cause):
    head = json.dumps({"inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 4], **tensor}]})
    headers = {"Inference-Header-Content-Length": str(len(head))}
    answer = http.post(
        f"/v2/models/{iris_model}/infer", content=head.encode() + tail, headers=headers
    )
    assert cause in refused(answer, 422) == answer.json()["error"]


def test_an_option_in_the_query_is_not_passed_over(http, iris_model):
    tensor = {"name": "x", "shape": [1, 4], "datatype": "FP64", "data": [1, 2, 3, 4]}
    answer = http.post(f"/v2/models/{iris_model}/infer?version=2", json={"inputs": [tensor]})
    assert "`version`" in refused(answer, 422, "invalid_option")


def test_long_integer_codes_keep_their_digits_in_a_large_request(client, http, name):
    codes = np.array([2**60, 2**60 + 1] * 200)
    rows = [{"code": code} for code in codes.tolist()]
    train(http, name, {"features": rows, "labels": [0, 1] * 200}, categorical="code")
    result = infer(client, name, {"code": codes}, binary=False)
    assert result.as_numpy("predict").tolist() == [0, 1] * 200


@MODES
def test_dates_as_text_or_unix_times(client, http, name, binary):
    days = np.datetime64("2026-03-02T09:00:00") + np.arange(56) * np.timedelta64(1, "D")
    rows = [{"day": day} for day in days.astype(str).tolist()]
    train(http, name, {"features": rows, "labels": ([0] * 5 + [1] * 2) * 8})
    assert client.get_model_metadata(name)["inputs"][0]["datatype"] == "BYTES"
    for column in (days.astype(str).astype(object), days.astype(np.int64)):
        result = infer(client, name, {"day": column}, binary)
        assert_same_as_predict(result, http, {"model": name, "features": rows})


def test_a_lone_vector_is_read_in_its_columns_unit(http, name):
    train(
        http, name, {"features": [[f"{n}%"] for n in range(10, 90)], "labels": [0] * 40 + [1] * 40}
    )
    answers = [ok(http.post("/predict", json={"model": name, "features": [x]})) for x in (20, 80)]
    assert [answer["predictions"] for answer in answers] == [[0], [1]]
