"""Train, predict and measure on real tables."""

import numpy as np
import pytest
from sklearn import metrics as reference

from tests.service.api.checks import ok, refused, train
from tests.service.servers import IRIS, shared_data

CLASSIC = {
    "epochs": 10,
    "batch_size": 10,
    "learning_rate": 0.001,
    "standardize": False,
    "l2": 0,
    "threshold": "none",
    "refit": False,
}


@pytest.fixture(scope="module")
def pulsars():
    return shared_data("pulsar_stars.csv").read_bytes()


@pytest.mark.parametrize("balance", ["none", "oversample"])
def test_the_classic_pulsar_recipe_reports_each_epoch(http, name, pulsars, balance):
    answer = train(http, name, pulsars, target="target_class", balance=balance, **CLASSIC)
    assert [entry["epoch"] for entry in answer["history"]] == list(range(1, 11))
    for entry in answer["history"]:
        assert all(0 <= entry[key] <= 1 for key in ("accuracy", "precision", "recall", "f1"))
    assert CLASSIC.items() <= answer["options"].items()
    # The test rows are untouched: they keep the true share of pulsars.
    test = answer["metrics"]["test"]
    assert test["per_class"][1]["support"] / test["rows"] == pytest.approx(1639 / 17898, abs=1e-3)
    assert answer["history"][-1]["f1"] == pytest.approx(test["f1"])


@pytest.mark.parametrize(
    ("balance", "metric", "least"),
    [("none", "f1", 0.87), ("oversample", "balanced_accuracy", 0.93)],
)
def test_pulsars_over_five_seeds(http, name, pulsars, balance, metric, least):
    answers = [
        train(http, name, pulsars, target="target_class", balance=balance, seed=seed)
        for seed in range(5)
    ]
    assert np.mean([answer["metrics"]["test"][metric] for answer in answers]) >= least


def test_iris_sepals_under_the_hinge_loss(http, name):
    petals = ["petal_length", "petal_width"]
    answer = train(http, name, IRIS.read_bytes(), target="species", loss="hinge", ignore=petals)
    assert answer["rows"] == {"train": 120, "test": 30}
    assert min(answer["metrics"][side]["accuracy"] for side in ("train", "test")) > 0.6

    row = {"model": name, "features": [4.7, 3.1]}
    assert ok(http.post("/predict", json=row))["predictions"] == ["setosa"]
    (scores,) = ok(http.post("/decision_function", json=row))["scores"]
    assert len(scores) == 3
    assert np.argmax(scores) == 0

    sent = {"params": {"model": name}, "content": IRIS.read_bytes()}
    evaluation = ok(http.post("/evaluate", **sent))
    predicted = ok(http.post("/predict", **sent))["predictions"]
    truth = [line.split(",")[4] for line in IRIS.read_text().splitlines()[1:]]
    measured = evaluation["metrics"]
    matrix = reference.confusion_matrix(truth, predicted)
    assert measured["confusion_matrix"]["matrix"] == matrix.tolist()
    f1 = reference.f1_score(truth, predicted, average=None)
    assert [entry["f1"] for entry in measured["per_class"]] == pytest.approx(f1)
    assert "training_rows" in [warning["code"] for warning in evaluation["warnings"]]


def test_cross_validation_saves_nothing(http, name, iris_rows):
    answer = ok(http.post("/cross_validate", json=iris_rows | {"model": name, "folds": 3}))
    accuracies = [fold["accuracy"] for fold in answer["folds"]]
    assert len(accuracies) == 3
    assert answer["mean"]["accuracy"] == pytest.approx(np.mean(accuracies))
    assert answer["pooled"]["rows"] == 150
    refused(http.get(f"/models/{name}"), 404, "model_not_found")


def test_a_candidate_is_compared_with_the_live_version(http, name, iris_rows):
    train(http, name, iris_rows, ignore=["petal_length", "petal_width"])
    train(http, name, iris_rows, promote=False)
    answer = ok(http.post("/compare", json=iris_rows | {"model": name, "version": 2}))
    assert (answer["version"], answer["baseline"]) == (2, 1)
    gain = answer["metrics"]["accuracy"] - answer["baseline_metrics"]["accuracy"]
    assert answer["difference"]["accuracy"]["value"] == pytest.approx(gain)
    assert answer["difference"]["accuracy"]["interval"][0] > 0


@pytest.mark.parametrize("copies", [1, 30])
def test_explanations_add_up_to_the_scores(http, iris_model, iris_rows, copies):
    body = {"model": iris_model, "features": iris_rows["features"] * copies}
    answer = ok(http.post("/explain", json=body))
    scores = ok(http.post("/decision_function", json=body))["scores"]
    shares = [sum(row.values()) for row in answer["contributions"]]
    assert np.add(answer["base"], shares) == pytest.approx(np.max(scores, axis=1))


def test_a_threshold_holds_for_one_call(http, name, iris_rows):
    labels = [label == "versicolor" for label in iris_rows["labels"]]
    train(http, name, iris_rows | {"labels": labels})
    body = {"model": name, "features": iris_rows["features"], "probabilities": True}
    answer = ok(http.post("/predict", json=body | {"threshold": 0.7}))
    assert answer["classes"] == [False, True]
    assert answer["predictions"] == [chance > 0.7 for _, chance in answer["probabilities"]]
    assert answer["predictions"] != ok(http.post("/predict", json=body))["predictions"]


def test_continuing_adds_a_class_and_leaves_the_base(http, name, iris_rows):
    first = {key: iris_rows[key][:100] for key in ("features", "labels")}
    later = {key: iris_rows[key][100:] for key in ("features", "labels")}
    train(http, name, first)
    answer = train(http, name, later, continue_from="live")
    assert answer["classes"] == ["setosa", "versicolor", "virginica"]
    assert "schema_changed" in [warning["code"] for warning in answer["warnings"]]
    assert ok(http.get(f"/models/{name}/versions/1"))["classes"] == ["setosa", "versicolor"]
    missing = http.post("/train", json=later | {"model": name, "continue_from": 9})
    refused(missing, 404, "version_not_found")
