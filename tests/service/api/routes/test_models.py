"""Versions, aliases and model files."""

import pickle

import numpy as np
import pytest

import model_core
from tests.service.api.checks import SMALL, ok, refused, train

SWAPPED = SMALL | {"labels": SMALL["labels"][::-1]}


def predicted(http, name, **options):
    answer = ok(http.post("/predict", json={"model": name, "features": [0, 0], **options}))
    return answer["version"], *answer["predictions"]


def test_promotion_and_rollback(http, name):
    train(http, name, SMALL)
    train(http, name, SWAPPED, promote=False)
    assert predicted(http, name) == (1, "low")
    assert predicted(http, name, version=2) == (2, "high")
    for alias, version in [("live", 2), ("stable", 1)]:
        ok(http.put(f"/models/{name}/aliases/{alias}", content=b'{"version": %d}' % version))
    assert predicted(http, name) == (2, "high")
    assert predicted(http, name, version="stable") == (1, "low")
    ok(http.put(f"/models/{name}/aliases/live", json={"version": "stable"}))
    assert predicted(http, name) == (1, "low")
    refused(http.put(f"/models/{name}/aliases/live", json={"version": 3}), 404)
    refused(http.put(f"/models/{name}/aliases/live", json={"version": True}), 422)
    refused(http.put(f"/models/{name}/aliases/live", content=b"2"), 422)


def test_lists_are_paged(http, name):
    for _ in range(3):
        train(http, name)
    model = ok(http.get(f"/models/{name}?limit=2&offset=1"))
    assert [item["version"] for item in model["items"]] == [2, 1]
    assert (model["total"], model["aliases"]) == (3, {"live": 3})
    listed = {item["name"]: item for item in ok(http.get("/models?limit=1000"))["items"]}
    assert listed[name]["live"]["metrics"]["accuracy"] == 1


def test_deleting_never_frees_a_number(http, name):
    train(http, name)
    train(http, name)
    ok(http.put(f"/models/{name}/aliases/old", json={"version": 1}))
    refused(http.delete(f"/models/{name}/versions/1"), 409, "conflict")
    refused(http.delete(f"/models/{name}/aliases/live"), 409, "conflict")
    for path in ("/aliases/old", "/versions/1", ""):
        assert http.delete(f"/models/{name}{path}").status_code == 204
    refused(http.post("/predict", json={"model": name, "features": [0, 0]}), 404)
    assert train(http, name)["version"] == 3


def test_a_failed_training_makes_no_version(http, name):
    body = SMALL | {"model": name, "labels": ["only"] * 4}
    assert "only" in refused(http.post("/train", json=body), 422, "one_class")
    refused(http.get(f"/models/{name}"), 404)


def test_a_file_scores_the_same_in_the_library_and_once_imported(
    http, name, iris_model, iris_rows, tmp_path
):
    exported = http.get(f"/models/{iris_model}/versions/live/artifact")
    assert exported.headers["content-disposition"] == 'attachment; filename="iris-1.joblib"'
    (tmp_path / "m.joblib").write_bytes(exported.content)
    scores = model_core.load(tmp_path / "m.joblib").decision_function(iris_rows["features"])

    path = f"/models/{name}/versions"
    assert ok(http.post(path, content=exported.content), 201)["aliases"] == ["live"]
    as_form = http.post(path, data={"promote": "false"}, files={"file": exported.content})
    assert ok(as_form, 201)["aliases"] == []
    for model, version in [(iris_model, 1), (name, 1), (name, 2)]:
        body = {"model": model, "version": version, "features": iris_rows["features"]}
        np.testing.assert_array_equal(
            ok(http.post("/decision_function", json=body))["scores"], scores
        )


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("fault", ["cut short", "runs code", "empty"])
def test_a_bad_file_is_an_error_for_that_file_alone(http, name, tmp_path, fault):
    train(http, name)
    whole = http.get(f"/models/{name}/versions/1/artifact").content
    files = {"cut short": whole[:-40], "runs code": pickle.dumps(Runs(tmp_path / "ran"))}
    answer = http.post(f"/models/{name}/versions", content=files.get(fault, b""))
    refused(answer, 422, "invalid_model_file")
    assert not (tmp_path / "ran").exists()
    assert predicted(http, name) == (1, "low")
    assert ok(http.get(f"/models/{name}"))["total"] == 1


def test_an_option_that_a_call_does_not_take_deletes_nothing(http, name):
    train(http, name)
    assert "`version`" in refused(http.delete(f"/models/{name}?version=1"), 422, "invalid_option")
    refused(http.request("DELETE", f"/models/{name}", json={"version": 1}), 422, "invalid_option")
    assert "limit" in refused(http.get("/models?limt=1"), 422, "invalid_option")
    assert "status" in refused(http.get("/jobs?state=failed"), 422, "invalid_option")
    assert ok(http.get(f"/models/{name}?limit=1"))["versions"] == 1
