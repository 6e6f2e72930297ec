"""The server as processes: workers, metrics, logs, starting and stopping."""

import errno
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.api.http import metrics
from tests.service.api.checks import SMALL, ok, refused, train
from tests.service.servers import ROOT, Server, running, wait_for


def samples(text):
    families = text_string_to_metric_families(text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    with running(tmp_path_factory.mktemp("two"), workers=2) as server:
        started = "Application startup complete."
        wait_for(lambda: [line["message"] for line in server.log_lines()].count(started) == 2)
        yield server


def on_both_workers(server, count, body):
    """Predictions on new connections. A request id starts with a mark of its worker."""

    def predict(_):
        return server.client.post("/predict", json=body, headers={"Connection": "close"})

    answers = []
    with ThreadPoolExecutor(8) as pool:

        def both_have_answered():
            answers.extend(pool.map(predict, range(count)))
            return len({answer.headers["x-request-id"].split("-")[0] for answer in answers}) == 2

        wait_for(both_have_answered)
    return [ok(answer) for answer in answers]


def test_every_worker_answers_by_the_latest_write(two, name):
    for version in (1, 2):
        train(two.client, name)
        answers = on_both_workers(two, 50, {"model": name, "features": [0, 0]})
        assert {answer["version"] for answer in answers} == {version}


def test_metrics_are_the_sum_over_workers(two, name):
    before = samples(two.client.get("/metrics").text)
    train(two.client, name)
    calls = len(on_both_workers(two, 20, {"model": name, "features": [[0, 0], [0, 1], [5, 5]]}))
    refused(two.client.get(f"/{name}"), 404)
    after = samples(two.client.get("/metrics").text)
    expected = {
        ("perceptron_requests_total", "/predict", "200"): calls,
        ("perceptron_requests_total", "(unmatched)", "404"): 1,
        ("perceptron_request_seconds_count", "/predict"): calls,
        ("perceptron_rows_total", name, "1"): 3 * calls,
        ("perceptron_predictions_total", "low", name, "1"): 2 * calls,
        ("perceptron_predictions_total", "high", name, "1"): calls,
        ("perceptron_jobs_total", "train", "succeeded"): 1,
    }
    assert {key: after[key] - before.get(key, 0) for key in expected} == expected
    assert after["perceptron_active_jobs", "running"] == 0


def test_metrics_outlive_a_cleaner_of_temporary_files(two, name):
    train(two.client, name)
    (folder,) = two.temp.glob("perceptron-metrics-*")
    calls = 0
    for clean in (shutil.rmtree, lambda folder: next(folder.glob("counter_*.db")).unlink()):
        calls += len(on_both_workers(two, 10, {"model": name, "features": [0, 0]}))
        before = samples(two.client.get("/metrics").text)["perceptron_metric_restores_total",]
        clean(folder)

        def restored(before=before):
            found = samples(two.client.get("/metrics").raise_for_status().text)
            restores = found.get(("perceptron_metric_restores_total",), 0)
            return restores >= max(2, before + 1) and found

        assert wait_for(restored)["perceptron_rows_total", name, "1"] == calls


def test_draining_workers_refuse_new_connections(tmp_path):
    with running(tmp_path, workers=2) as server:
        address = "127.0.0.1", server.settings["port"]

        def is_refused():
            with socket.socket() as probe:
                return probe.connect_ex(address) == errno.ECONNREFUSED

        with socket.create_connection(address, timeout=60) as unfinished:
            head = b"POST /predict HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\n"
            unfinished.sendall(head)
            assert unfinished.recv(100).startswith(b"HTTP/1.1 100")
            server.process.terminate()
            wait_for(is_refused)
            unfinished.sendall(b"[1]")
            assert unfinished.recv(100).startswith(b"HTTP/1.1 404")


def test_the_series_are_bounded_and_lose_no_rows():
    meters = metrics.Meters()
    for model in range(1000):
        meters.count_rows(f"m{model}", 1, 30, [(label, 1) for label in range(30)])
    found = samples(meters.render({}).decode())
    counts = [value for key, value in found.items() if key[0] == "perceptron_predictions_total"]
    assert len(counts) <= metrics.MAX_CLASS_SERIES + 2 * metrics.MAX_MODELS + 1
    assert np.sum(counts) == 30_000


def test_many_versions_crowd_out_no_label(monkeypatch):
    monkeypatch.setattr(metrics, "MAX_VERSION_SERIES", 4)
    meters = metrics.Meters()
    for version in range(1, 11):
        meters.count_rows("m", version, 1, [("yes", 1)])
    found = samples(meters.render({}).decode())
    counts = {key[1:]: n for key, n in found.items() if key[0] == "perceptron_predictions_total"}
    assert counts == {("yes", "m", "1"): 1, ("yes", "m", "2"): 1, ("yes", "m", "(other)"): 8}


@pytest.mark.parametrize("path", ["/predict", "/decision_function", "/explain"])
def test_a_scoring_line_names_the_version_that_answered(server, http, name, path):
    for _ in range(2):
        train(http, name)
    ok(http.post(path, json={"model": name, "features": [0, 0]}, headers={"X-Request-ID": name}))
    (line,) = wait_for(lambda: [x for x in server.log_lines() if x.get("request_id") == name])
    assert (line["model"], line["version"]) == (name, 2)


def test_a_request_is_found_in_the_log_by_its_id(server, http, name):
    answer = http.get(f"/models/{name}", headers={"X-Request-ID": name})
    assert answer.headers["x-request-id"] == name
    (line,) = wait_for(lambda: [x for x in server.log_lines() if x.get("request_id") == name])
    expected = {
        "method": "GET",
        "route": "/models/{name}",
        "status": 404,
        "code": "model_not_found",
    }
    assert expected.items() <= line.items()
    assert '"' not in http.get("/health", headers={"X-Request-ID": 'a"b'}).headers["x-request-id"]


def test_sigterm_lets_a_training_finish_and_ends_an_endless_one(tmp_path, iris_rows):
    server = Server(tmp_path, drain_seconds=5).start()
    endless = {key: iris_rows[key] * 100 for key in ("features", "labels")} | {"epochs": 100_000}
    try:
        with ThreadPoolExecutor() as pool:
            slow = pool.submit(server.client.post, "/train?model=slow", json=endless)
            wait_for(lambda: ok(server.client.get("/jobs"))["total"] == 1)
            ok(server.client.post("/train", json=SMALL | {"wait": False}), 202)
            assert server.stop() == 0
            refused(slow.result(), 503, "shutting_down")
        server.start()
        assert [model["name"] for model in ok(server.client.get("/models"))["items"]] == ["default"]
    finally:
        server.kill()


def test_a_server_that_only_scores_is_one_process(tmp_path):
    with running(tmp_path) as server:
        train(server.client, "default")
        server.stop()
        server.start()
        ok(server.client.post("/predict", json={"features": [0, 0]}))
        assert len(server.processes()) == 1
        assert train(server.client, "default")["version"] == 2


def test_workers_end_with_a_killed_supervisor(tmp_path):
    with running(tmp_path, workers=2) as server:
        workers = server.processes()[1:]
        server.process.send_signal(signal.SIGKILL)

        def has_ended(process):
            try:
                return process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        wait_for(lambda: all(map(has_ended, workers)))


def test_a_port_in_use_is_a_failed_start(server, tmp_path):
    second = Server(tmp_path, port=server.settings["port"])
    second._is_ready = lambda: True
    assert second.start().process.wait(60) != 0
    assert "address already in use" in second.log.read_text().lower()


def test_scoring_json_imports_nothing_heavy(server, iris_model):
    script = f"""
import sys
from starlette.testclient import TestClient
from service.app import create_app
from service.settings import Settings
client = TestClient(create_app(Settings(store={str(server.settings["store"])!r})))
client.post("/predict?model={iris_model}", json={{"features": [1, 2, 3, 4]}}).raise_for_status()
print(*{{"numba", "scipy", "pyarrow", "pandas", "alembic", "sklearn"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip() == b""


def test_the_schemas_need_neither_fastapi_nor_numpy():
    script = "import sys, service.schemas; print(*{'fastapi', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip() == b""
