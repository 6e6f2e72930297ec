"""Several worker processes on one folder, and the command line beside them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from service.store import Store
from service.store.transfer import backup, restore
from tests.service.faults.calls import (
    ENDLESS,
    at_work,
    job_of,
    predict,
    predicting,
    promote,
    train,
    try_train,
    versions,
)
from tests.service.servers import running, wait_for

NEW_CONNECTION = {"Connection": "close"}


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    with running(tmp_path_factory.mktemp("workers"), workers=2, access_log=False) as server:
        started = "Application startup complete."
        wait_for(lambda: [line["message"] for line in server.log_lines()].count(started) == 2)
        yield server


@pytest.fixture
def anywhere(two_workers):
    """A client whose calls each go to whichever worker is first."""
    with two_workers.connect() as client:
        client.headers.update(NEW_CONNECTION)
        client.delete("/models/default")
        yield client


def test_twenty_trainings_at_once_under_load_with_promotions_and_rollbacks(two_workers, anywhere):
    first = train(anywhere, 100)["version"]
    with predicting(two_workers) as answers, ThreadPoolExecutor(20) as threads:
        trained = [made["version"] for made in threads.map(lambda t: train(anywhere, t), range(20))]
        for version in [*trained, first, trained[0], first]:
            promote(anywhere, version)
            assert {predict(anywhere)["version"] for _ in range(5)} == {version}

    assert sorted(trained) == list(range(first + 1, first + 21))
    whole = {version: predict(anywhere, version=version) for version in [first, *trained]}
    assert [whole[version]["classes"][0] for version in trained] == [f"no-{t}" for t in range(20)]
    assert len({answer["version"] for answer in answers}) > 2
    assert all(answer == whole[answer["version"]] for answer in answers)


def test_retries_at_once_make_one_version(anywhere):
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda _: train(anywhere, 1, key="once"), range(8)))
    assert all(answer == answers[0] for answer in answers)
    assert versions(anywhere) == [answers[0]["version"]]
    assert try_train(anywhere, 2, key="once").json()["code"] == "idempotency_key_reused"


def test_every_worker_sees_a_job_and_its_cancelling(anywhere):
    job = at_work(anywhere, train(anywhere, 1, wait=False, **ENDLESS))
    assert {job_of(anywhere, job)["status"] for _ in range(10)} == {"running"}
    anywhere.delete(f"/jobs/{job['id']}")
    assert {job_of(anywhere, job)["status"] for _ in range(10)} == {"cancelled"}
    assert versions(anywhere) == []


def test_a_write_with_no_server_shows_at_once(two_workers, anywhere):
    made = [train(anywhere, tag)["version"] for tag in (1, 2)]
    with Store(two_workers.settings["store"]) as store:
        for version in made * 5:
            store.models.set_alias("default", "live", version)
            assert {predict(anywhere)["version"] for _ in range(4)} == {version}
        store.models.delete("default")
    assert anywhere.post("/predict", json={"features": [1, 2, 3]}).status_code == 404


def test_backing_up_and_restoring_beside_a_busy_server(two_workers, anywhere, tmp_path):
    first = train(anywhere, 0)["version"]
    with (
        Store(two_workers.settings["store"]) as store,
        predicting(two_workers, callers=1),
        ThreadPoolExecutor(2) as threads,
    ):
        trainings = [threads.submit(train, anywhere, tag) for tag in range(1, 13)]
        acknowledged = trainings[3].result()["version"]
        copied = backup(store, tmp_path / "backup.db")
        last = max(training.result()["version"] for training in trainings)
        before = {version: predict(anywhere, version=version) for version in versions(anywhere)}
        train(anywhere, 13)

        restore(tmp_path / "backup.db", store, replace=True)
        kept = versions(anywhere)
        assert kept == list(range(first, first + copied.versions)) and acknowledged in kept
        assert predict(anywhere) == before[kept[-1]]
        assert all(predict(anywhere, version=version) == before[version] for version in kept)
    assert train(anywhere, 14)["version"] == last + 2
