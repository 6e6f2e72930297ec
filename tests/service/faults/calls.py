"""The calls that these tests make, on rows that show which training an answer came from."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from service.records import ACTIVE
from tests.service.servers import wait_for

PROBES = [[0.5, -1.0, 2.0], [-1.5, 0.25, 0.0]]
ENDLESS = {"epochs": 100_000, "batch_size": 1, "count": 20_000}


def rows(tag, count=60):
    """Each tag has its own labels and its own best weights."""
    rng = np.random.default_rng(tag)
    features = rng.normal(size=(count, 3)).round(3)
    positive = features @ rng.normal(size=3) + rng.normal(size=count) / 2 > 0
    labels = np.where(positive, f"yes-{tag}", f"no-{tag}")
    return {"features": features.tolist(), "labels": labels.tolist()}


def try_train(client, tag, key=None, count=60, **options):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post("/train", json=rows(tag, count) | options, headers=headers)


def train(client, tag, **options):
    answer = try_train(client, tag, **options)
    assert answer.status_code in (201, 202), answer.text
    return answer.json()


def predict(client, **options):
    answer = client.post("/predict", json={"features": PROBES, "probabilities": True, **options})
    assert answer.status_code == 200, answer.text
    return answer.json()


def promote(client, version):
    answer = client.put("/models/default/aliases/live", json={"version": version})
    assert answer.status_code == 200, answer.text


def versions(client):
    """The default model's version numbers, rising."""
    found = []
    while True:
        answer = client.get("/models/default", params={"offset": len(found)})
        page = [] if answer.status_code == 404 else answer.json()["items"]
        if not page:
            return sorted(found)
        found += [version["version"] for version in page]


def job_of(client, job):
    return client.get(f"/jobs/{job['id']}").json()


def at_work(client, job):
    wait_for(lambda: (job_of(client, job)["progress"] or {}).get("fraction"))
    return job


def ended(client, job):
    wait_for(lambda: job_of(client, job)["status"] not in ACTIVE)
    return job_of(client, job)


@contextlib.contextmanager
def predicting(server, callers=2):
    """Collects the answers of callers that predict all the while. One failure fails the test."""
    answers, done = [], threading.Event()

    def call():
        while not done.is_set():
            # New connections, so that every worker gets some.
            with server.connect() as client:
                answers.extend(predict(client) for _ in range(20))

    with ThreadPoolExecutor(callers) as threads:
        calls = [threads.submit(call) for _ in range(callers)]
        try:
            yield answers
        finally:
            done.set()
    for finished in calls:
        finished.result()
    assert answers
