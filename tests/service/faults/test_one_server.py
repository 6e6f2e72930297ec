"""What goes wrong under one server, and how it comes back with no restart."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.service.faults.calls import (
    ENDLESS,
    at_work,
    ended,
    predict,
    predicting,
    train,
    try_train,
    versions,
)
from tests.service.servers import running, wait_for
from tests.service.stores import Place, filled


def problem(answer):
    return answer.status_code, answer.json()["code"]


def children(server):
    return [child for child in server.processes() if "service.jobs.worker" in child.cmdline()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("fault", ["away", "locked"])
def test_loaded_models_serve_while_the_store_cannot_be_used(tmp_path, fault):
    with running(tmp_path) as server, ThreadPoolExecutor() as threads:
        train(server.client, 1)
        expected = predict(server.client)
        with getattr(Place(server.settings["store"]), fault)():
            refusals = [
                threads.submit(try_train, server.client, 2),
                threads.submit(server.client.get, "/models"),
                threads.submit(server.client.get, "/ready"),
            ]
            assert {problem(each.result()) for each in refusals} == {(503, "store_unavailable")}
            assert refusals[0].result().headers["Retry-After"]
            assert predict(server.client) == expected
            assert server.client.get("/health").status_code == 200
        assert train(server.client, 2)["version"] == predict(server.client)["version"] == 2


def test_a_full_disk(tmp_path, small_disk):
    with running(tmp_path, store=small_disk / "store") as server:
        train(server.client, 1)
        with filled(small_disk):
            assert problem(try_train(server.client, 2)) == (507, "store_full")
            assert problem(try_train(server.client, 2, count=60_000)) == (507, "store_full")
            server.kill()
            server.start()
            assert predict(server.client)["version"] == 1
        assert train(server.client, 2)["version"] == 2
        wait_for(lambda: shutil.disk_usage(small_disk).used < 2**19)


def test_the_queue_the_time_limit_and_a_killed_child(tmp_path):
    with running(tmp_path, job_processes=1, job_queue=1) as server:
        client = server.client
        train(client, 1)
        with predicting(server, callers=1):
            doomed = at_work(client, train(client, 2, wait=False, **ENDLESS))
            queued = train(client, 3, wait=False)
            refusal = try_train(client, 4)
            assert problem(refusal) == (429, "busy") and refusal.headers["Retry-After"]
            max(children(server), key=lambda child: child.cpu_times().user).kill()
            assert "signal 9" in ended(client, doomed)["error"]["detail"]
        assert ended(client, queued)["version"] == 2

        server.stop()
        server.settings["job_seconds"] = 0.2
        server.start()
        assert problem(try_train(client, 5, **ENDLESS)) == (422, "timed_out")
        assert versions(client) == [1, 2]


def test_a_killed_server_takes_its_children_along_and_its_job_says_so(tmp_path):
    with running(tmp_path) as server:
        job = at_work(server.client, train(server.client, 1, wait=False, **ENDLESS))
        orphans = children(server)
        server.process.kill()
        wait_for(lambda: orphans and all(map(has_ended, orphans)))
        server.kill()
        server.start()
        assert ended(server.client, job)["error"]["code"] == "job_lost"
        assert versions(server.client) == []


def test_sigterm_lets_accepted_work_finish(tmp_path):
    with running(tmp_path, job_processes=1, drain_seconds=55) as server:
        jobs = [train(server.client, tag, wait=False) for tag in range(5)]
        processes = server.processes()
        assert server.stop() == 0
        assert all(map(has_ended, processes))
        server.start()
        assert [ended(server.client, job)["version"] for job in jobs] == [1, 2, 3, 4, 5]


def test_sigterm_fails_what_outlasts_the_drain(tmp_path):
    with running(tmp_path, drain_seconds=0.3) as server, ThreadPoolExecutor() as threads:
        waiting = threads.submit(try_train, server.client, 1, **ENDLESS)
        [job] = wait_for(lambda: server.client.get("/jobs").json()["items"])
        assert server.stop() == 0
        assert problem(waiting.result()) == (503, "shutting_down")
        server.start()
        assert ended(server.client, job)["error"]["code"] == "shutting_down"
        assert versions(server.client) == []
