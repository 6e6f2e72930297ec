"""Costs, adjusting a trained model, and training like another."""

import numpy as np
import pytest

import model_core
from model_core import InputError, adjust, compare, cross_validate, train
from model_core.artifact import dumps, loads

pytestmark = pytest.mark.filterwarnings("ignore::model_core.PerceptronWarning")
COSTS = {"a": 5, "b": 1, "c": 2.5}


def sample(classes=2, rows=600, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    logits = np.array([X[:, 0] - 1, X[:, 1] * X[:, 2], X[:, 2]])[:classes]
    y = np.array([*"abc"])[(2 * logits + random.gumbel(size=logits.shape)).argmax(axis=0)]
    return X, y, dict(list(COSTS.items())[:classes])


def mean_cost(y, said, costs):
    return sum(costs.get(a, 1) for a, b in zip(y, said, strict=True) if a != b) / len(y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{"terms": "linear"}, {"terms": "crossed"}, {"loss": "hinge", "balance": "weights"}],
)
def test_the_prediction_is_the_class_of_least_expected_cost(classes, options):
    X, y, costs = sample(classes)
    model = loads(dumps(train(X, y, costs=costs, test_size=0, **options)))
    expected = model.predict_proba(X) @ (
        np.array([*costs.values()])[:, None] * (1 - np.eye(classes))
    )
    said, scores = model.predict(X), model.decision_function(X)
    assert (said == model.labels[expected.argmin(axis=1)]).all()
    if classes == 2:
        assert ((scores > 0) == (said == model.positive_label)).all()
    else:
        assert (said == model.labels[scores.argmax(axis=1)]).all()
    assert model.report.metrics.train.cost == pytest.approx(mean_cost(y, said, costs))


def test_other_costs_price_the_same_predictions():
    (X, y, costs), (Z, z, _) = sample(3), sample(3, seed=1)
    model, plain = train(X, y, costs=costs, terms="linear"), train(X, y, terms="linear")
    assert model.predict_proba(Z) == pytest.approx(plain.predict_proba(Z))
    assert plain.evaluate(Z, z).cost is None
    other = {"b": 7}
    assert model.evaluate(Z, z, costs=other).cost == pytest.approx(
        mean_cost(z, model.predict(Z), other)
    )
    for given, priced in (({}, costs), ({"costs": other}, other)):
        both = compare(plain, model, Z, z, **given)
        ours, theirs = (mean_cost(z, each.predict(Z), priced) for each in (plain, model))
        assert (both.metrics.cost, both.baseline_metrics.cost) == pytest.approx((ours, theirs))
        assert both.difference["cost"].value == pytest.approx(ours - theirs)


def test_cross_validation_gives_the_cost():
    X, y, costs = sample()
    found = cross_validate(X, y, costs=costs, terms="linear")
    (_, missed), (alarms, _) = found.pooled.confusion_matrix.matrix
    assert found.pooled.cost == pytest.approx((5 * missed + alarms) / len(y))
    assert found.mean["cost"] == pytest.approx(np.mean([fold.cost for fold in found.folds]))


@pytest.mark.parametrize(
    "options", [{"costs": {"z": 1}}, {"costs": {"a": -1}}, {"costs": {"a": 2}, "min_recall": 0.9}]
)
def test_wrong_costs_are_refused(options):
    with pytest.raises(InputError, match="costs"):
        train(*sample()[:2], **options)


def test_costs_last_through_further_batches_and_classes():
    X, y, costs = sample()
    model = train(X, y, costs=costs, terms="linear")
    assert train(*sample(seed=1)[:2], continue_from=model).threshold == model.threshold
    assert [*train(*sample(3)[:2], continue_from=model).layer.costs] == [5, 1, 1]
    assert train(X, y, continue_from=model, threshold=0.4).report.metrics.train.cost is None


@pytest.mark.parametrize("positive", ["a", "b"])
@pytest.mark.parametrize("change", [{"threshold": 0.337}, {"costs": {"a": 7, "b": 2}}])
def test_an_adjusted_model_has_the_figures_of_one_trained_that_way(positive, change):
    X, y, _ = sample(rows=3000)
    options = {"terms": "linear", "positive_label": positive}
    model = loads(dumps(train(X, y, min_recall=0.9, **options)))
    adjusted, trained = loads(dumps(adjust(model, **change))), train(X, y, **options, **change)
    assert adjusted.report.metrics == trained.report.metrics
    assert adjusted.report.options == trained.report.options
    assert adjusted.contents.given == trained.contents.given
    assert (adjusted.layer.weights == model.layer.weights).all()
    assert (adjusted.predict(X) == trained.predict(X)).all()


def test_a_threshold_between_the_counted_ones_says_how_far_its_figures_may_be_off():
    X, y, _ = sample(rows=20_000)
    adjusted = adjust(train(X, y, terms="linear", test_size=0), threshold=0.30045)
    (notice,) = (each for each in adjusted.report.warnings if each.code == "nearest_threshold")
    error = abs(adjusted.report.metrics.train.accuracy - np.mean(adjusted.predict(X) == y))
    assert round(error * len(y)) <= int(notice.message.split("Up to ")[1].split()[0])
    assert not adjust(adjusted, threshold=0.3).report.warnings


def test_with_more_classes_an_adjusted_model_gives_no_figures():
    X, y, costs = sample(3)
    model = train(X, y, terms="linear")
    adjusted = loads(dumps(adjust(model, costs=costs)))
    assert (adjusted.predict(X) == train(X, y, terms="linear", costs=costs).predict(X)).all()
    assert adjusted.report.metrics.train is adjusted.report.metrics.test is None
    assert [each.code for each in adjusted.report.warnings] == ["not_measured"]
    for wrong in ({"threshold": 0.3}, {}, {"threshold": 0.3, "costs": costs}):
        with pytest.raises(InputError):
            model_core.adjust(model, **wrong)


def test_under_like_a_column_takes_the_role_that_it_is_given_now():
    X, y, _ = sample()
    X = X.round()
    model = train(X, y, terms="linear", increasing=["c1"], categorical=["c2"], text=["c3"])
    now = train(X, y, like=model, categorical=["c1", "c3"], decreasing=["c2"]).report.options
    assert (now.increasing, now.text, now.categorical) == ([], [], ["c1", "c3"])


def test_like_takes_the_options_as_they_were_given():
    (X, y, costs), (Z, z, _) = sample(), sample(rows=900, seed=1)
    options = {"terms": "linear", "ignore": ["c3"], "increasing": ["c1"]}
    model = train(X, y, costs=costs, **options)
    assert (
        train(Z, z, like=model).report.options == train(Z, z, costs=costs, **options).report.options
    )
    changed = train(Z, z, like=model, min_recall=0.8, decreasing=["c1"]).report.options
    assert (changed.costs, changed.increasing, changed.ignore) == (None, [], ["c3"])
