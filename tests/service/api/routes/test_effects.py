"""A version's answer, when its terms are many."""

import numpy as np

from tests.service.api.checks import ok, train


def test_a_crossed_version_is_summed_up_and_lists_its_weights_on_request(http, name):
    X = np.random.default_rng(0).uniform(-1, 1, (1200, 3)).round(3)
    rows = {"features": X.tolist(), "labels": (X[:, 0] * X[:, 2] > 0).tolist()}
    train(http, name, rows, test_size=0)
    response = http.get(f"/models/{name}/versions/live")
    short, full = ok(response), ok(http.get(f"/models/{name}/versions/live?weights=true"))
    assert short["options"]["terms"] == "crossed" and len(response.content) < 20_000
    assert short["terms"] is short["weights"] is None
    assert len(full["terms"]) == len(full["weights"][0]) == short["term_count"] > 2000
    assert short["effects"]["pairs"][0]["columns"] == ["c1", "c3"]
    assert short["effects"]["columns"][-1]["column"] == "c2"
