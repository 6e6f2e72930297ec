"""The container contracts of SageMaker, Vertex AI and Cloud Run, as their docs give them."""

import json

import numpy as np
import pytest
from fastapi.testclient import TestClient

import model_core
from service.app import create_app
from service.settings import Settings

RECORDS = [
    {"model": "van", "age": 9.5, "fuel": "diesel"},
    {"model": "coupe", "age": 0.5, "fuel": "petrol"},
]
VECTORS = [list(record.values()) for record in RECORDS]
VERTEX = "/v1/endpoints/12/deployedModels/34"
LINES = "application/jsonlines"


@pytest.fixture(scope="module")
def model():
    """Its column `model` is also the name of an option."""
    rng = np.random.default_rng(0)
    columns = {"model": rng.choice(["van", "coupe"], 300), "age": rng.uniform(0, 10, 300)}
    columns["fuel"] = rng.choice(["diesel", "petrol"], 300)
    return model_core.train(columns, np.where(columns["age"] > 5, "old", "new"), terms="linear")


@pytest.fixture(scope="module")
def file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.joblib"
    model.save(path)
    return path


@pytest.fixture(scope="module")
def client(file):
    with TestClient(create_app(Settings(model_file=file))) as client:
        yield client


def invoke(client, body, media_type, accept="*/*", **headers):
    headers |= {"Content-Type": media_type, "Accept": accept}
    answer = client.post("/invocations", content=body, headers=headers)
    assert answer.status_code == 200, answer.text
    return answer


def test_ping_is_empty_and_needs_a_model(client, tmp_path):
    assert (client.get("/ping").status_code, client.get("/ping").content) == (200, b"")
    assert client.post("/ping").status_code == 200
    assert TestClient(create_app(Settings(store=tmp_path))).get("/ping").status_code == 503


@pytest.mark.parametrize("instances", [RECORDS, VECTORS, [{"features": row} for row in VECTORS]])
def test_instances_get_predictions_and_nothing_else(client, instances):
    answer = client.post("/invocations", json={"instances": instances})
    assert answer.json() == {"predictions": ["old", "new"]}


def test_a_large_body_gets_the_same_answer(client):
    answer = client.post("/invocations", json={"instances": RECORDS * 12_000})
    assert answer.json() == {"predictions": ["old", "new"] * 12_000}


def test_parameters_are_options_and_each_instance_gets_its_own_object(client, model):
    instances = [RECORDS[0] | {"key": "a"}, RECORDS[1] | {"key": "b", "age": "unsure"}]
    parameters = {"probabilities": True, "id_column": "key", "on_error": "skip"}
    answer = client.post("/invocations", json={"instances": instances, "parameters": parameters})
    good, bad = answer.json()["predictions"]
    shares = dict(zip(model.classes, model.predict_proba(RECORDS[:1])[0], strict=True))
    assert good == {"prediction": "old", "id": "a", "probabilities": pytest.approx(shares)}
    assert (bad["prediction"], bad["id"], bad["error"]["column"]) == (None, "b", "age")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"instances": VECTORS, "threshold": 0.1}, "invalid_option"),
        ({"instances": VECTORS, "parameters": {"treshold": 0.1}}, "invalid_option"),
        ({"instances": VECTORS, "parameters": [1]}, "invalid_option"),
        ({"instances": [VECTORS[0], RECORDS[0]]}, "invalid_rows"),
        ({"instances": RECORDS[0]}, "invalid_rows"),
    ],
)
def test_a_bad_request_is_refused(client, body, code):
    answer = client.post("/invocations", json=body)
    assert (answer.status_code, answer.json()["code"]) == (422, code)


def test_the_body_of_predict_gets_its_answer(client):
    body = {"features": RECORDS, "probabilities": True}
    assert (
        client.post("/invocations", json=body).json() == client.post("/predict", json=body).json()
    )


@pytest.mark.parametrize("rows", [RECORDS, VECTORS, RECORDS[:1], [{"features": VECTORS[0]}]])
def test_json_lines_get_a_line_each(client, rows):
    answer = invoke(client, "\n".join(map(json.dumps, rows)), LINES, LINES)
    assert answer.headers["content-type"] == LINES
    lines = list(map(json.loads, answer.text.splitlines()))
    assert lines == [{"prediction": "old"}, {"prediction": "new"}][: len(rows)]


@pytest.mark.parametrize("header", ["", "model,age,fuel\n"])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [("van,9.5,diesel", "old\n"), ("van,9.5,diesel\ncoupe,0.5,petrol\n", "old\nnew\n")],
)
def test_csv_gets_a_line_for_each_row(client, header, rows, expected):
    assert invoke(client, header + rows, "text/csv", "text/csv").text == expected
    assert invoke(client, header + rows, "text/csv").json()["predictions"] == expected.split()


@pytest.mark.parametrize("first", ["bus,,hydrogen", "van,,diesel", "bus,3,hydrogen", ",,"])
def test_an_odd_first_row_of_csv_is_no_header(client, first):
    body = f"{first}\nvan,9.5,diesel\ncoupe,0.5,petrol\n"
    assert invoke(client, body, "text/csv", "text/csv").text.split()[1:] == ["old", "new"]


def test_custom_attributes_carry_options_and_warnings_come_in_a_header(client):
    attributes = {"X-Amzn-SageMaker-Custom-Attributes": "trace=7&probabilities=true"}
    answer = invoke(client, "bus,9.5,diesel", "text/csv", "text/csv", **attributes)
    label, *shares = answer.text.split(",")
    assert (label, sum(map(float, shares))) == ("old", pytest.approx(1))
    assert "bus" in answer.headers["perceptron-warnings"]


@pytest.mark.parametrize(
    ("health", "predict"), [(VERTEX, f"{VERTEX}:predict"), ("/health", "/predict"), ("/", "/")]
)
def test_vertex_names_the_routes(file, monkeypatch, health, predict):
    monkeypatch.setenv("AIP_HEALTH_ROUTE", health)
    monkeypatch.setenv("AIP_PREDICT_ROUTE", predict)
    client = TestClient(create_app(Settings(model_file=file, read_key="k")))
    assert client.get(health).status_code == client.get("/ping").status_code == 200
    for path in (predict, "/invocations"):
        assert client.post(path, json={"instances": VECTORS}).status_code == 401
        keyed = client.post(
            path, json={"instances": VECTORS}, headers={"Authorization": "Bearer k"}
        )
        assert keyed.json() == {"predictions": ["old", "new"]}


@pytest.mark.parametrize(("auth", "status"), [("on", 403), ("off", 200)])
def test_other_machines_are_served_only_once_the_operator_says_so(file, monkeypatch, auth, status):
    monkeypatch.setenv("AIP_PREDICT_ROUTE", f"{VERTEX}:predict")
    client = TestClient(create_app(Settings(model_file=file, auth=auth)), client=("10.0.0.7", 1))
    for path in ("/invocations", f"{VERTEX}:predict"):
        assert client.post(path, json={"instances": VECTORS}).status_code == status


def test_each_platform_sets_the_port_unless_the_operator_does(monkeypatch):
    names = ["PORT", "SAGEMAKER_BIND_TO_PORT", "AIP_HTTP_PORT", "PERCEPTRON_PORT"]
    for port, name in enumerate(names, 9001):
        monkeypatch.setenv(name, str(port))
        assert Settings().port == port
    monkeypatch.setenv("PERCEPTRON_PORT", "tcp://10.0.0.1:80")
    assert Settings().port == 9003
