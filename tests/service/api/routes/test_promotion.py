"""Which new versions become `live`."""

import hashlib
import sqlite3
from contextlib import closing

import numpy as np

from tests.service.api.checks import ok, refused, train


def rows(count, seed=0, signal=3.0, shift=0.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3))
    y = signal * X[:, 0] + shift + random.logistic(size=count) > 0
    return {"features": X.tolist(), "labels": y.astype(int).tolist()}


def live(http, name):
    return ok(http.get(f"/models/{name}"))["aliases"]["live"]


def test_a_useless_version_is_saved_but_must_be_forced(http, name):
    assert train(http, name, rows(400))["promoted"]
    useless = train(http, name, rows(400, signal=0))
    assert "no_better_than_baseline" in [warning["code"] for warning in useless["warnings"]]
    assert (useless["version"], useless["promoted"], live(http, name)) == (2, False, 1)
    assert useless["promotion"]["reason"] == "no_better_than_baseline"
    [job, _] = ok(http.get(f"/jobs?model={name}"))["items"]
    assert ok(http.get(f"/jobs/{job['id']}"))["result"] == useless
    file = http.get(f"/models/{name}/versions/2/artifact").content
    assert not ok(http.post(f"/models/{name}/versions", content=file), 201)["promoted"]
    assert train(http, name, rows(400, signal=0), promote=True)["promoted"]
    assert live(http, name) == 4


def test_a_batch_too_small_to_rate_a_model_by_is_not_lost(http, name):
    train(http, name, rows(600))
    assert train(http, name, rows(30, seed=1, signal=0), continue_from="live")["promoted"]
    assert not train(http, name, rows(2000, seed=2, signal=0), continue_from="live")["promoted"]


def test_known_rows_sent_again_with_wrong_labels_are_held_back(http, name):
    train(http, name, rows(800, shift=-3))
    again = rows(800, shift=-3)
    again["labels"].reverse()
    answer = train(http, name, again, continue_from="live")
    assert answer["metrics"]["test"] is None
    assert (answer["promotion"]["reason"], live(http, name)) == ("no_better_than_baseline", 1)
    assert train(http, name, rows(800, shift=-3), continue_from="live")["promoted"]


def test_a_list_shows_the_rarer_class_when_the_positive_one_is_common(http, name):
    answer = train(http, name, rows(600, signal=1, shift=3))
    listed = ok(http.get(f"/models/{name}"))["live"]
    assert listed["positive_label"] == 1
    assert listed["metrics"]["rarest_class"] == answer["metrics"]["test"]["per_class"][0]


def test_no_alias_moves_to_a_version_that_cannot_score(server, http, name):
    for _ in range(3):
        train(http, name)
    digest = hashlib.sha256(b"no model").hexdigest()
    with closing(sqlite3.connect(next(server.folder.rglob("store.db")))) as database, database:
        damage = "UPDATE perceptron_versions SET artifact = ? WHERE model = ? AND version < 3"
        database.execute(damage, (b"no model", name))
        match = "UPDATE perceptron_versions SET sha256 = ? WHERE model = ? AND version = 2"
        database.execute(match, (digest, name))
    for version, reason in [(1, "damaged"), (2, "cannot be opened")]:
        answer = http.put(f"/models/{name}/aliases/live", json={"version": version})
        assert reason in refused(answer, 409, "conflict")
    assert live(http, name) == 3
