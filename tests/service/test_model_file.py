"""`perceptron serve --model-file`: one model, with no store and nothing written."""

import csv
import io
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
from fastapi.testclient import TestClient

import model_core
from model_core.errors import ModelFileError
from service.api.http.routing import ROUTERS, ROW_ROUTES
from service.app import create_app
from service.settings import Settings
from tests.service.servers import ROOT, running

NOT_IN_THE_SMALL_IMAGE = ["alembic", "llvmlite", "numba", "onnx", "psycopg", "rich", "scipy"]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, rows)).round(3)
    shop = rng.choice(["north", "south", "east"], rows)
    label = np.where(x * y + 0.3 * (shop == "east") > 0, "yes", "no")
    return {"x": x, "y": y, "shop": shop, "label": label}


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


@pytest.fixture(scope="module")
def model():
    model = model_core.train(table(1500, 0), target="label", terms="crossed")
    assert model.effects().pairs
    return model


@pytest.fixture(scope="module")
def file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "churn.joblib"
    model.save(path)
    return path


@pytest.fixture(scope="module")
def served(file, tmp_path_factory):
    """A server that can import only what the small image has."""
    absent = tmp_path_factory.mktemp("absent")
    for name in NOT_IN_THE_SMALL_IMAGE:
        (absent / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    env = {"PYTHONPATH": os.pathsep.join([str(absent), str(ROOT)])}
    with running(tmp_path_factory.mktemp("served"), model_file=file, env=env) as server:
        yield server
        assert sorted(path.name for path in server.folder.rglob("*")) == ["server.log", "temp"]
        assert not [line for line in server.log_lines() if line["level"] == "error"]


def answer_of(server, path, **request):
    answer = server.client.post(path, **request)
    assert answer.status_code == 200, answer.text
    return answer.json()


@pytest.mark.parametrize("rows", [3, 70_000])
def test_it_scores_as_the_library_does_and_spools_nothing(served, model, rows):
    columns, before = table(rows, 1), served.temp.stat().st_mtime_ns
    answer = answer_of(served, "/predict?probabilities=true", content=as_csv(columns))
    assert answer["predictions"] == model.predict(columns).tolist()
    np.testing.assert_allclose(answer["probabilities"], model.predict_proba(columns), atol=1e-12)
    assert served.temp.stat().st_mtime_ns == before


def test_it_explains_evaluates_and_measures_drift(served, model):
    columns = table(400, 2)
    explained = answer_of(served, "/explain?top=2&flips=true", content=as_csv(table(2, 2)))
    assert len(explained["base"]) == 2
    measured = answer_of(served, "/evaluate?by=shop", content=as_csv(columns))
    assert measured["metrics"]["accuracy"] == np.mean(model.predict(columns) == columns["label"])
    drift = answer_of(served, "/drift", content=as_csv(columns | {"x": columns["x"] + 3}))
    assert [shift["name"] for shift in drift["columns"] if shift["drifted"]] == ["x"]


def test_it_speaks_the_inference_protocol(served, model):
    assert served.client.get("/v2/models/default").json()["versions"] == ["1"]
    row = {"x": [1.5], "y": [-1.0], "shop": ["east"]}
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if name == "shop" else "FP64", "data": x}
        for name, x in row.items()
    ]
    answer = answer_of(served, "/v2/models/default/infer", json={"inputs": inputs})
    assert answer["outputs"][0]["data"] == model.predict(row).tolist()


def test_it_describes_its_model_and_counts_traffic_in_memory(served, file):
    get = served.client.get
    assert [item["name"] for item in get("/models").json()["items"]] == ["default"]
    assert get("/models/default/versions/live").json()["classes"] == ["no", "yes"]
    assert get("/models/default/versions/1/artifact").content == file.read_bytes()
    assert "SELECT" in get("/models/default/versions/1/export?format=sql").text

    def counted():
        return sum(
            each["traffic"]["rows"] for each in get("/models/default/monitor").json()["versions"]
        )

    before = counted()
    answer_of(served, "/predict", content=as_csv(table(7, 3)))
    assert counted() == before + 7
    assert "perceptron_store_up 1.0" in get("/metrics").text


def test_every_change_is_refused_with_the_reason(served):
    calls = [("POST", route.path) for route in ROW_ROUTES if route.need == "write"]
    calls += [("POST", "/compare"), ("POST", "/predict?record=true&id_column=id")]
    calls += [
        (method, route.path.format(name="default", version=1, alias="live", id="1"))
        for router in ROUTERS
        for route in router.routes
        for method in getattr(route, "methods", set()) - {"GET", "HEAD"}
        if route.path != "/ping"
    ]
    assert len(calls) > 10
    for method, path in calls:
        answer = served.client.request(method, path, content=b"id,x,y,shop\n1,2,3,east\n")
        assert (answer.status_code, answer.json()["code"]) == (409, "read_only"), path
        assert "--model-file" in answer.json()["detail"]
    assert served.client.post("/nowhere").status_code == 404


def test_a_named_model_also_answers_as_the_default(file):
    with TestClient(create_app(Settings(model_file=file.parent, model_name="churn"))) as client:
        row = {"features": [1, 1, "east"]}
        for query in ("", "?model=churn"):
            assert client.post(f"/predict{query}", json=row).json()["model"] == "churn"
        assert client.post("/predict?model=other", json=row).status_code == 404
        assert client.get("/v2/models/default").status_code == 200
        assert client.get("/ping").status_code == 200


@pytest.mark.parametrize(
    ("name", "workers", "reason"),
    [("absent", 1, "No such file"), ("README.md", 2, "model"), ("docs", 1, "0 .joblib files")],
)
def test_a_bad_file_stops_the_start_with_one_sentence(name, workers, reason):
    command = [sys.executable, "-m", "service.cli", "serve", "--model-file", name, "--port", "0"]
    command += ["--workers", str(workers)]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert ended.stderr.startswith("error: ") and ended.stderr.count("\n") == 1
    assert reason in ended.stderr


@pytest.fixture
def bucket(file):
    """The URL of a folder, in a stand-in for the JSON API of Cloud Storage."""
    content = file.read_bytes()
    listed = {"bucket": "b", "name": "run/churn.joblib", "size": str(len(content))}

    class Storage(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            if url.path.endswith("/b/b/o"):
                body = json.dumps({"items": [listed]}).encode()
            elif url.path.endswith("churn.joblib"):
                body = content if "alt=media" in url.query else json.dumps(listed).encode()
            else:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Storage) as storage:
        threading.Thread(target=storage.serve_forever, daemon=True).start()
        # Anonymous, so that no credentials are looked for.
        yield f"gs://anonymous@b/run?scheme=http&endpoint_override=127.0.0.1:{storage.server_port}"
        storage.shutdown()


def test_it_fetches_the_model_that_vertex_names(bucket, file, monkeypatch):
    monkeypatch.setenv("AIP_STORAGE_URI", bucket)
    with TestClient(create_app()) as client:
        assert client.get("/models/default/versions/1/artifact").content == file.read_bytes()
    with pytest.raises(ModelFileError, match="cannot be fetched"):
        create_app(Settings(model_file=bucket.replace("run?", "absent.joblib?")))
