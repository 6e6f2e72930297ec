"""Two servers on one PostgreSQL. Each has its own temporary folder, as on two hosts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.faults.calls import (
    ENDLESS,
    at_work,
    ended,
    predict,
    predicting,
    promote,
    train,
    try_train,
    versions,
)
from tests.service.servers import Server, wait_for
from tests.service.stores import PASSWORD, Place


@pytest.fixture(scope="module")
def shared(postgres):
    return Place(None, postgres)


@pytest.fixture(scope="module")
def replicas(shared, tmp_path_factory):
    servers = [
        Server(tmp_path_factory.mktemp("replica"), store=shared.location, access_log=False)
        for _ in range(2)
    ]
    try:
        # Together, on an empty database.
        with ThreadPoolExecutor() as threads:
            list(threads.map(Server.start, servers))
        yield servers
    finally:
        for server in servers:
            server.client.close()
            server.stop()
    assert not any(PASSWORD in server.log.read_text() for server in servers)


def serves(replica, version):
    return wait_for(lambda: predict(replica.client)["version"] == version)


def test_what_one_replica_writes_the_other_serves(replicas):
    one, other = replicas
    first = train(one.client, 1)["version"]
    serves(other, first)
    second = train(one.client, 2)["version"]
    assert predict(other.client, version=second) == predict(one.client)
    serves(other, second)
    promote(other.client, first)
    serves(one, first)


def test_trainings_at_once_get_distinct_versions(replicas):
    with ThreadPoolExecutor(12) as threads:
        made = list(threads.map(lambda tag: train(replicas[tag % 2].client, tag), range(12)))
    assert len({answer["version"] for answer in made}) == 12
    for answer in made:
        for replica in replicas:
            assert (
                predict(replica.client, version=answer["version"])["classes"] == answer["classes"]
            )


def test_a_job_is_followed_and_cancelled_from_the_other_replica(replicas):
    one, other = replicas
    before = versions(one.client)
    job = at_work(other.client, train(one.client, 1, wait=False, **ENDLESS))
    other.client.delete(f"/jobs/{job['id']}")
    stopped = {"job": job["id"], "status": "cancelled"}.items()
    wait_for(lambda: any(stopped <= line.items() for line in one.log_lines()))
    assert versions(one.client) == before


def test_a_crash_of_the_database_loses_nothing_and_stops_no_scoring(replicas, shared):
    one, other = replicas
    version = train(one.client, 1)["version"]
    serves(one, version), serves(other, version)
    before = versions(one.client)
    with predicting(one, 1) as answers, predicting(other, 1), shared.away():
        refusal = try_train(other.client, 2)
        assert (refusal.status_code, refusal.json()["code"]) == (503, "store_unavailable")
        assert PASSWORD not in refusal.text
        assert one.client.get("/ready").status_code == 503
        wait_for(lambda: "Serving the loaded models only" in one.log.read_text())
        assert predict(one.client) == predict(other.client)
    assert {answer["version"] for answer in answers} == {version}
    assert versions(other.client) == before
    assert train(other.client, 2)["version"] == version + 1
    serves(one, version + 1)


def test_a_killed_replica_loses_nothing_and_its_job_fails(replicas):
    one, other = replicas
    trained = train(one.client, 7, key="before the kill")
    expected = predict(one.client)
    job = at_work(other.client, train(one.client, 8, wait=False, **ENDLESS))
    one.kill()
    serves(other, trained["version"])
    assert predict(other.client) == expected
    assert train(other.client, 7, key="before the kill") == trained
    # This waits out the lease.
    assert ended(other.client, job)["error"]["code"] == "job_lost"
    assert versions(other.client)[-1] == trained["version"]
    one.start()
    assert predict(one.client) == expected
