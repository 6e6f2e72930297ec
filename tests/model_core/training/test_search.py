"""The search for terms: what it finds, what it declines, and what keeps working beside it."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

import model_core
from model_core import threads
from model_core.errors import InputError
from model_core.options import Limits, ReadOptions, TrainOptions
from model_core.sklearn import PerceptronClassifier
from model_core.training.search import choice
from model_core.training.train import train_model
from tests.model_core.samples import noisy_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def checkered(rows=1500, seed=0, classes=2, lean=0.0):
    """Neither of the first two columns says anything by itself."""
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (rows, 4))
    rule = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    y = (np.where(rule, 3, -3) - lean + random.logistic(size=rows) > 0).astype(int)
    return X, y * (1 + (X[:, 2] > 0) * (classes - 2))


def accuracy(model, X, y):
    return (model.predict(X) == y).mean()


def test_auto_picks_the_simplest_terms_that_fit():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 4))
    bent = 3 * np.abs(X[:, 0]) + X[:, 1] + random.logistic(size=len(X)) > 2.4
    tables = {"linear": noisy_rows(3000), "additive": (X, bent), "crossed": checkered()}
    for terms, table in tables.items():
        assert model_core.train(*table, test_size=0).report.options.terms == terms


@pytest.mark.parametrize("seed", range(6))
def test_noise_gives_a_linear_model_at_chance(seed):
    random, rows = np.random.default_rng(seed), (200, 1500)[seed % 2]
    table = {f"x{place}": random.normal(size=rows) for place in range(8)}
    table["code"] = random.integers(60, size=rows)
    table["town"] = np.char.add("t", random.integers(rows // 8, size=rows).astype(str))
    report = model_core.train(table, random.integers(2 + seed // 4, size=rows), seed=seed).report
    assert report.options.terms == "linear"
    assert abs(report.metrics.test.roc_auc - 0.5) < 4.5 / np.sqrt(rows)


@pytest.mark.parametrize(
    "recipe", [{"loss": "hinge"}, {"loss": "perceptron"}, {"epochs": 2}, {"l2": 0.01}], ids=str
)
def test_a_classic_recipe_is_linear_unless_crosses_are_asked_for(recipe):
    X, y = checkered(600)
    assert model_core.train(X, y, test_size=0, **recipe).report.options.terms == "linear"
    model = model_core.train(X, y, terms="crossed", refit=False, **recipe)
    new = model.evaluate(*checkered(seed=1))
    assert new.accuracy > 0.87 and new.log_loss < 0.4


@pytest.mark.parametrize(
    "options",
    [
        {"positive_label": 0},
        {"balance": "weights"},
        {"balance": "weights", "positive_label": 0},
        {"balance": "oversample", "noise": 0.05},
        {"class_weights": {1: 5}},
        {"tune": True},
    ],
    ids=str,
)
def test_probabilities_stay_true_and_the_options_give_the_same_model(options):
    (X, y), (new, labels) = checkered(lean=3), checkered(5000, seed=1, lean=3)
    model = model_core.train(X, y, test_size=0, **options)
    shares = model.predict_proba(new)[:, 1]
    assert model.report.options.terms == "crossed" and roc_auc_score(labels, shares) > 0.8
    assert shares.mean() == pytest.approx(labels.mean(), abs=0.03)
    if "balance" in options:
        assert model.predict(new)[labels == 1].mean() > 0.85
    again = model_core.train(X, y, **model.report.options.model_dump(exclude_none=True))
    np.testing.assert_array_equal(again.predict_proba(new)[:, 1], shares)


@pytest.mark.parametrize("multiclass", ["softmax", "ovr"])
def test_crosses_serve_several_classes(multiclass):
    model = model_core.train(*checkered(900, classes=3), test_size=0, multiclass=multiclass)
    assert accuracy(model, *checkered(seed=1, classes=3)) > 0.9


def test_a_recall_goal_holds_on_new_rows():
    model = model_core.train(*checkered(lean=3), test_size=0, min_recall=0.8)
    assert 0.77 < model.evaluate(*checkered(8000, seed=1, lean=3)).recall < 0.92


def test_the_seed_fixes_the_model_on_any_number_of_cores(monkeypatch):
    X, y = checkered(classes=3)
    scores = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "CORES", cores)
        scores.append(model_core.train(X, y, test_size=0).decision_function(X))
    np.testing.assert_array_equal(*scores)


def test_whole_numbers_that_are_codes_count_as_categories():
    random = np.random.default_rng(0)
    codes, effects = random.integers(150, size=6000), random.normal(0, 2, 150)
    X = np.column_stack([117_000 + 7 * codes, random.integers(90, size=6000)])
    y = effects[codes] + random.logistic(size=6000) > 0
    model = model_core.train(X[:4000], y[:4000], test_size=0)
    best = roc_auc_score(y[4000:], effects[codes[4000:]])
    assert model.evaluate(X[4000:], y[4000:]).roc_auc > best - 0.03
    coded = [term.source.name for term in model.layer.encoding.terms if term.kind == "code"]
    assert coded == ["c1"]


def test_pairs_of_categories_are_found_beside_a_wide_useless_one():
    random = np.random.default_rng(0)
    first, second, useless = (random.integers(size, size=6000) for size in (12, 12, 900))
    y = random.choice([-3, 3], (12, 12))[first, second] + random.logistic(size=6000) > 0
    named = {"a": first, "b": second, "c": useless}
    table = {name: np.char.add(name, values.astype(str)) for name, values in named.items()}
    assert model_core.train(table, y, refit=False).report.metrics.test.accuracy > 0.92


def test_a_ratio_of_two_columns_is_found():
    X = np.random.default_rng(0).lognormal(size=(3000, 5))
    y = np.abs(X[:, 0] / X[:, 1] - 1) < 0.2
    model = model_core.train(X[:1500], y[:1500], test_size=0)
    assert accuracy(model, X[1500:], y[1500:]) > 0.985
    assert model.effects().pairs[0].columns == ["c1", "c2"]


def test_crosses_are_not_chosen_for_remembering_a_group():
    random = np.random.default_rng(0)
    person = np.arange(60).repeat(20)
    table = {f"x{place}": random.normal(size=60)[person] for place in range(3)}
    y = random.integers(2, size=60)[person]
    assert model_core.train(table, y, test_size=0).report.options.terms == "crossed"
    grouped = model_core.train(table | {"person": person}, y, test_size=0, group="person")
    assert grouped.report.options.terms == "linear"


def slow_waves(rows, memory, seed):
    """Six independent AR(1) series, and a table of all but the first."""
    noise = np.random.default_rng(seed).standard_normal((6, rows + 1000))
    waves = lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[:, 1000:]
    return waves, {f"x{place}": waves[place] for place in range(1, 6)} | {"t": np.arange(rows)}


def test_under_order_by_a_lucky_stretch_of_time_does_not_earn_crosses():
    def chosen(table, y):
        return model_core.train(table, y, test_size=0, order_by="t").report.options.terms

    noise = [slow_waves(600, 0.995, seed) for seed in range(14)]
    assert [chosen(table, waves[0] > 0) for waves, table in noise].count("crossed") <= 1
    waves, table = slow_waves(3000, 0.98, 0)
    assert chosen(table, waves[0] + 1.5 * waves[1] * waves[2] > 0) == "crossed"


def test_under_order_by_a_few_distinct_times_are_enough_to_search_on():
    X, y = checkered(3000)
    table = {"a": X[:, 0], "b": X[:, 1], "year": np.arange(3000) // 1000}
    model = model_core.train(table, y, test_size=0, order_by="year")
    assert model.report.options.terms == "crossed"


def test_under_order_by_the_latest_rows_are_learned_from_too():
    X, y = checkered(3000)
    X[:-250, 3], y[-250:] = 0, X[-250:, 3] > 0.5  # Only they show what the last column does.
    table = {"a": X[:, 0], "b": X[:, 1], "late": X[:, 3], "time": np.arange(3000)}
    model = model_core.train(table, y, test_size=0, order_by="time", terms="crossed")
    assert accuracy(model, {name: column[-250:] for name, column in table.items()}, y[-250:]) > 0.8


def test_rows_beyond_the_sample_improve_the_weights(monkeypatch):
    monkeypatch.setattr(choice, "_MOST_ROWS", 600)
    (X, y), new = checkered(20_000), checkered(5000, seed=1)
    refined = model_core.train(X, y, test_size=0, terms="crossed").evaluate(*new).log_loss
    monkeypatch.setattr(choice, "refine", lambda model, *_: model)
    sampled = model_core.train(X, y, test_size=0, terms="crossed").evaluate(*new).log_loss
    assert refined < 0.98 * sampled


def test_rows_get_crosses_streamed_and_on_dask(tmp_path, monkeypatch):
    from distributed import LocalCluster

    from model_core.sources import open_source, shards

    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    monkeypatch.setattr(choice, "_MOST_ROWS", 1000)
    for part in range(3):
        rows, path = np.column_stack(checkered(800, seed=part)), tmp_path / f"{part}.csv"
        np.savetxt(path, rows, "%.4g", ",", header="a,b,c,d,y", comments="")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    reading = {"root": str(tmp_path), "options": ReadOptions(), "limits": Limits()}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **settings) as dask:
        for scheduler in (None, dask.scheduler_address):
            with open_source("*.csv", scheduler=scheduler, **reading) as rows:
                report = train_model(rows, TrainOptions(target="y", refit=False)).report
            assert report.options.terms == "crossed" and report.metrics.test.accuracy > 0.9


def test_four_rows_of_exclusive_or_are_learned_when_crosses_are_asked_for():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert model_core.train(X, y, terms="crossed").predict(X).tolist() == y


def test_progress_rises_through_the_search_and_can_cancel_it():
    fractions = []
    model = model_core.train(*checkered(), progress=lambda told: fractions.append(told.fraction))
    assert fractions == sorted(fractions) and len(set(fractions)) > 20
    assert model.report.history[-1].loss < model.report.history[0].loss

    def cancel(told):
        if told.fraction > 0.25:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model_core.train(*checkered(), progress=cancel)


def test_crosses_stay_within_the_limit_on_cells():
    model = model_core.train(*checkered(), limits=Limits(max_cells=15_000))
    assert model.report.options.terms == "crossed" and model.layer.encoding.width <= 7500


def test_a_crossed_model_goes_on_learning_with_the_same_terms():
    base = model_core.train(*checkered(600), test_size=0)
    model = model_core.train(*checkered(600, seed=1), continue_from=base, test_size=0)
    assert model.report.options.terms == "crossed" and accuracy(model, *checkered(seed=2)) > 0.9
    with pytest.raises(InputError, match="`terms` must stay 'crossed'"):
        model_core.train(*checkered(), continue_from=base, terms="linear")


def test_the_estimator_is_linear_unless_told_otherwise():
    X, y = checkered(600)
    assert PerceptronClassifier().fit(X, y).coef_.shape == (1, 4)
    fitted = PerceptronClassifier(terms="auto").fit(X, y)
    assert fitted.score(*checkered(seed=1)) > 0.9
    assert fitted.coef_.shape == (1, len(fitted.terms_)) == fitted.model_.layer.weights.shape
