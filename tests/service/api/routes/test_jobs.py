"""`wait=false`, cancelling and retries."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.service.api.checks import SMALL, ok, refused, spooled_files, train
from tests.service.servers import IRIS, running, wait_for


def job_once(http, path, *statuses):
    return wait_for(lambda: (job := ok(http.get(path)))["status"] in statuses and job)


@pytest.mark.parametrize("padding", [0, 2**20])
def test_a_job_ends_with_the_answer_of_a_waiting_call(server, http, name, iris_rows, padding):
    body = json.dumps(iris_rows | {"model": name, "wait": False}) + " " * padding
    accepted = http.post("/train", content=body)
    assert ok(accepted, 202)["kind"] == "train"
    job = job_once(http, accepted.headers["location"], "succeeded", "failed")
    waited = train(http, name, iris_rows)
    assert job["result"] | {"version": 2, "seconds": waited["seconds"]} == waited
    listed = ok(http.get(f"/jobs?model={name}&status=succeeded"))
    assert [item["version"] for item in listed["items"]] == [2, 1]
    wait_for(lambda: not spooled_files(server))


def test_a_request_can_wait_for_a_job_to_end(http, name, iris_rows):
    body = iris_rows | {"model": name, "wait": False}
    path = http.post("/train", json=body).headers["location"]
    assert ok(http.get(f"{path}?wait_seconds=30"))["status"] == "succeeded"
    refused(http.get(f"{path}?wait_seconds=31"), 422, "invalid_option")
    refused(http.get(f"{path}?wait_seconds=nan"), 422, "invalid_option")


def test_a_failed_job_says_why(http, name):
    body = SMALL | {"model": name, "wait": False, "labels": [1] * 4}
    job = job_once(http, http.post("/cross_validate", json=body).headers["location"], "failed")
    assert (job["error"]["status"], job["error"]["code"]) == (422, "one_class")


def test_a_cancelled_job_makes_no_version(server, http, name, iris_rows):
    rows = {key: iris_rows[key] * 400 for key in ("features", "labels")}
    body = rows | {"model": name, "wait": False, "epochs": 100_000}
    path = http.post("/train", json=body).headers["location"]
    job_once(http, path, "running")
    assert ok(http.get(f"{path}?wait_seconds=0.05"))["status"] == "running"
    assert spooled_files(server)
    assert ok(http.delete(path))["status"] == "cancelled"
    wait_for(lambda: not spooled_files(server))
    refused(http.get(f"/models/{name}"), 404)
    refused(http.get("/jobs/unknown"), 404, "job_not_found")


def test_a_retry_gives_the_same_version(http, name):
    def send(key, **options):
        data = {"model": name, "target": "species", **options}
        files = {"file": IRIS.read_bytes()}  # Each form has a boundary of its own.
        return http.post("/train", data=data, files=files, headers={"Idempotency-Key": name + key})

    assert ok(send("a"), 201) == ok(send("a"), 201)
    assert ok(send("a", wait=False), 202)["version"] == 1
    refused(send("a", seed=1), 422, "idempotency_key_reused")
    assert ok(send("b"), 201)["version"] == 2


def test_going_on_from_live_never_undoes_a_batch_that_came_in_between(tmp_path):
    with running(tmp_path, job_processes=1) as server:
        http, batch = server.client, SMALL | {"continue_from": "live", "wait": False}
        train(http, "default")
        endless = SMALL | {"model": "other", "wait": False, "epochs": 100_000}
        endless |= {key: SMALL[key] * 10_000 for key in SMALL}
        blocker, first, second, by_number = (
            http.post("/train", json=body).headers["location"]
            for body in (endless, batch, batch, batch | {"continue_from": 1})
        )
        ok(http.delete(blocker))
        assert job_once(http, first, "succeeded", "failed")["version"] == 2
        assert job_once(http, second, "succeeded", "failed")["error"]["code"] == "conflict"
        assert job_once(http, by_number, "succeeded", "failed")["version"] == 3
        assert train(http, "default", continue_from="live")["version"] == 4


def test_a_burst_of_small_files_waits_its_turn(http, iris_model):
    file = gzip.compress(IRIS.read_bytes())  # Whatever is packed is read in a child.
    with ThreadPoolExecutor(80) as callers:
        send = partial(http.post, f"/predict?model={iris_model}", content=file)
        answers = [callers.submit(send) for _ in range(80)]
    assert {len(ok(answer.result())["predictions"]) for answer in answers} == {150}


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_list_of_rows_that_is_not_json_fails_its_job_as_it_would_the_call(http, mark):
    body = mark + b'[{"a": NaN, "y": 0}, {"a": 1, "y": 1}]'
    waited = http.post("/train?target=y", content=body)
    job = http.post("/train?target=y&wait=false", content=body)
    error = job_once(http, job.headers["location"], "failed")["error"]
    assert waited.status_code == 422
    assert error["code"] == "invalid_json"
    assert error.items() <= waited.json().items()
