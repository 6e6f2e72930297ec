import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import model_core
from model_core.errors import InputError, TooLargeError
from model_core.options import Limits, PredictOptions, TrainOptions
from model_core.tables.objects import as_table
from model_core.training.train import train_model
from tests.model_core.samples import PLAIN, codes, noisy_rows, shared_frame

LOSSES = ["logistic", "hinge", "perceptron"]
CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("labels", [[0, 0, 0, 1], [0, 1, 1, 1]], ids=["and", "or"])
def test_logic_gates(loss, labels):
    model = model_core.train(CORNERS, labels, loss=loss)
    assert model.predict(CORNERS).tolist() == labels
    assert model.report.metrics.test is None
    assert codes(model.report) == {"no_test_rows"}


def test_xor_stops_and_says_why():
    report = model_core.train(CORNERS, [0, 1, 1, 0], loss="perceptron").report
    assert not report.converged
    assert any("no line separates" in warning.message for warning in report.warnings)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("start", "step"), [(100, 1), (1.7e12, 1000), (0, 1e-12), (1e15, 1), (0, 1e140)]
)
def test_any_scale_is_learned(loss, start, step):
    X = [[start + step * i] for i in range(4)]
    assert model_core.train(X, [0, 0, 1, 1], loss=loss).predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("options", [{}, {"epochs": 5, "standardize": False}])
def test_a_constant_column_never_moves_a_score(options):
    model = model_core.train([[i, 0.7] for i in range(6)], [0, 0, 0, 1, 1, 1], **options)
    assert model.decision_function([[2, 0.7]]) == model.decision_function([[2, 0.8]])


def test_huge_values_give_a_clear_error_and_never_nan():
    X, y = noisy_rows(50)
    model = model_core.train(X, y)
    for l2 in (None, 0):
        with pytest.raises(InputError, match="learning_rate"):
            model_core.train(X, y, learning_rate=1e300, l2=l2)
    X[7, 2] = 1e308
    with pytest.raises(InputError, match="c3"):
        model_core.train(X, y, test_size=0)
    for call in (model.predict_proba, lambda rows: model.evaluate(rows, y)):
        with pytest.raises(InputError, match="row 8"):
            call(X)


def test_far_scores_give_probabilities_under_ovr():
    X, y = noisy_rows(classes=3)
    model = model_core.train(X, y, multiclass="ovr")
    parameters = model.parameters()
    row = np.linalg.lstsq(parameters.weights, np.array([-900, -950, -1000]) - parameters.bias)[0]
    np.testing.assert_allclose(model.decision_function([row]), [[-900, -950, -1000]])
    assert model.predict_proba([row]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("pair", "counts", "positive"),
    [
        ((0, 1), (2, 8), 1),
        ((False, True), (2, 8), True),
        (("No", "Yes"), (2, 8), "Yes"),
        ((-1, 1), (2, 8), 1),
        (("fraud", "good"), (2, 8), "fraud"),
        (("ham", "spam"), (5, 5), "spam"),
        ((3, 7), (5, 5), 7),
    ],
)
def test_the_positive_label_is_chosen(pair, counts, positive):
    X, y = [[i] for i in range(10)], [pair[0]] * counts[0] + [pair[1]] * counts[1]
    model = model_core.train(X, y)
    assert repr(model.positive_label) == repr(positive)
    assert ((model.decision_function(X) > 0) == (model.predict(X) == positive)).all()
    assert model.evaluate(X, y).f1 > 0.6


def test_a_new_version_keeps_the_live_positive_label_and_names_changes():
    X = [[i] for i in range(10)]
    live = model_core.train({"x": list(range(10))}, list("aabbbbbbbb"))
    report = train_model(as_table(X, list("aaaaaaaabb")), TrainOptions(), live=live.schema).report
    assert report.positive_label == "a"
    assert any("new columns `c1`; no columns `x`" in w.message for w in report.warnings)


@pytest.mark.parametrize(
    "options",
    [
        {"positive_label": 1},
        {"threshold": 0.3},
        {"min_recall": 0.9},
        {"class_weights": {"3": 2}},
        {"noise": 0.1},
        {"epoch": 3},
        {"loss": "perceptron", "l2": 1},
        {"multiclass": "softmax", "loss": "hinge"},
    ],
    ids=str,
)
def test_options_that_cannot_apply_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        model_core.train(*noisy_rows(60, classes=3), **options)


def test_the_hold_out_is_stratified_and_the_refit_uses_every_row():
    X, y = noisy_rows(1000, lean=3.0)
    model = model_core.train(X, y)
    supports = [scores.support for scores in model.report.metrics.test.per_class]
    assert (model.report.rows.train, model.report.rows.test) == (800, 200)
    assert np.abs(supports - np.bincount(y) * 0.2).max() <= 1
    assert model.parameters() == model_core.train(X, y, test_size=0).parameters()


@pytest.mark.parametrize(
    "options",
    [{}, {"tune": True}, {"epochs": 3, "balance": "oversample", "noise": 0.3}, {"loss": "hinge"}],
    ids=str,
)
def test_nothing_is_learned_from_the_held_out_rows(options):
    X, y = noisy_rows(500, 3, lean=1.5)
    table = {
        "a": X[:, 0],
        "b": X[:, 1],
        "town": np.where(X[:, 2] > X[:, 2].mean(), "north", "south"),
        "t": np.arange(500),
    }
    options = {"order_by": "t", "refit": False, "positive_label": 1, **options}
    first = model_core.train(table, y, **options)
    table["a"][400:], table["b"][450:], table["town"][400:], y[400:] = (
        1e6,
        np.nan,
        "west",
        1 - y[400:],
    )
    assert model_core.train(table, y, **options).parameters() == first.parameters()


@pytest.mark.parametrize(
    "options", [{}, {"loss": "hinge"}, {"threshold": 0.123}, {"balance": "weights"}]
)
def test_a_threshold_is_a_cut_on_the_probability(options):
    X, y = noisy_rows(2000, lean=2.5)
    model = model_core.train(X, y, **options)
    shares, said = model.predict_proba(X)[:, 1], model.predict(X)
    assert (said == (shares > model.threshold)).all()
    assert (said == (model.decision_function(X) > 0)).all()
    assert (said == model.predict(X, threshold=model.threshold)).all()
    for threshold in (0, 0.7, 1):
        assert (model.predict(X, threshold=threshold) == (shares > threshold)).all()


@pytest.mark.parametrize(
    "options", [{}, {"loss": "hinge"}, {"loss": "perceptron"}, {"multiclass": "ovr"}]
)
def test_with_more_classes_the_most_probable_is_predicted(options):
    X, y = noisy_rows(1500, classes=4, lean=2.0)
    model = model_core.train(X, y, **options)
    assert (model.predict(X) == model.predict_proba(X).argmax(axis=1)).all()
    assert (model.predict(X) == model.decision_function(X).argmax(axis=1)).all()


@pytest.mark.parametrize(("goal", "least"), [("recall", 0.9), ("precision", 0.7)])
def test_a_goal_is_mostly_kept_on_new_rows(goal, least):
    X, y = noisy_rows(80_000, lean=3.0)
    parts = (slice(start, start + 2000) for start in range(0, 60_000, 2000))
    models = [model_core.train(X[p], y[p], test_size=0, **{f"min_{goal}": least}) for p in parts]
    reached = [getattr(model.evaluate(X[60_000:], y[60_000:]), goal) for model in models]
    assert np.mean(np.array(reached) >= least) >= 0.7
    assert np.median(reached) < least + 0.08


def test_tuned_thresholds_hold_on_new_rows():
    X, y = noisy_rows(40_000, lean=4.0)

    def on_new_rows(**options):
        return model_core.train(X[:20_000], y[:20_000], **options).evaluate(X[20_000:], y[20_000:])

    assert on_new_rows().f1 > on_new_rows(threshold="none").f1 + 0.02
    assert on_new_rows(min_recall=0.9).recall == pytest.approx(0.9, abs=0.03)
    assert on_new_rows(min_precision=0.7).precision == pytest.approx(0.7, abs=0.05)
    out_of_reach = model_core.train(X, y, min_precision=0.99, min_recall=0.9)
    assert "threshold_not_met" in codes(out_of_reach.report)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"balance": "weights"},
        {"balance": "oversample", "noise": 0.2},
        {"class_weights": {1: 9}},
        {"loss": "hinge"},
        {"loss": "perceptron"},
        {"multiclass": "ovr", "epochs": 3},
    ],
    ids=str,
)
def test_probabilities_are_calibrated_under_every_loss_and_balance(classes, options):
    X, y = noisy_rows(16_000, 6, classes, lean=2.5, signal=1.5)
    plain = model_core.train(X[:8000], y[:8000], **PLAIN).evaluate(X[8000:], y[8000:])
    model = model_core.train(X[:8000], y[:8000], **options, **PLAIN)
    np.testing.assert_allclose(
        model.predict_proba(X).mean(axis=0), np.bincount(y) / len(y), atol=0.01
    )
    assert model.evaluate(X[8000:], y[8000:]).log_loss < 1.1 * plain.log_loss


@pytest.mark.parametrize("shape", [{}, {"classes": 3}, {"lean": 3.0}], ids=str)
def test_few_rows_for_many_columns_do_not_make_a_model_too_sure(shape):
    X, y = noisy_rows(5300, 100, **shape)
    model = model_core.train(X[:300], y[:300])
    shares = model.predict_proba(X[300:])
    assert shares.max(axis=1).mean() == pytest.approx(
        (shares.argmax(axis=1) == y[300:]).mean(), abs=0.06
    )


def test_pulsars_are_calibrated_and_found():
    frame = shared_frame("pulsar_stars.csv")
    y = frame.pop("target_class").to_numpy()
    trained = {terms: model_core.train(frame, y, terms=terms) for terms in ("auto", "linear")}
    for options in ({"balance": "weights"}, {"balance": "oversample"}, {"loss": "hinge"}):
        model = model_core.train(frame, y, **options)
        assert model.predict_proba(frame)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
        plain = trained["linear" if "loss" in options else "auto"].report.metrics.test.log_loss
        assert model.report.metrics.test.log_loss < 1.1 * plain
    assert model_core.cross_validate(frame, y).mean["f1"] >= 0.88


def bent_rows(rows=3000):
    random = np.random.default_rng(0)
    table = {"x": random.normal(5, 2, rows), "noise": random.normal(size=rows)}
    y = (np.abs(table["x"] - 5) + random.logistic(0, 0.2, rows) > 1.5).astype(int)
    table["noise"][::9], table["kind"] = np.nan, random.choice(["left", "right", None], rows)
    return table, y


def test_the_default_learns_a_bend_and_tuning_does_a_line_no_harm():
    assert model_core.train(*bent_rows(), terms="linear").report.metrics.test.accuracy < 0.7
    assert model_core.train(*bent_rows()).report.metrics.test.accuracy > 0.85
    plain, tuned = (model_core.train(*noisy_rows(3000), tune=tune) for tune in (False, True))
    assert tuned.report.metrics.test.log_loss < 1.02 * plain.report.metrics.test.log_loss


def test_the_published_weights_give_the_scores_and_probabilities():
    table, y = bent_rows()
    table["x"] += 1e5
    model = model_core.train(table, y, terms="additive", loss="hinge", threshold="f1")
    parameters, means = model.parameters(), {c.name: c.mean for c in model.report.columns}

    def values(term):
        column = table[term.column]
        missing = np.array([cell is None or cell != cell for cell in column])
        if term.kind in ("number", "segment"):
            return np.where(missing, means[term.column], column).clip(*term.segment or (None, None))
        return {"missing": missing, "category": column == term.category, "other": y * 0}[term.kind]

    scores = (
        parameters.weights[0] @ np.array([values(t) for t in parameters.terms]) + parameters.bias
    )
    np.testing.assert_allclose(scores, model.decision_function(table), atol=1e-7)
    logits = scores * parameters.probability_map.slope + parameters.probability_map.intercept
    np.testing.assert_allclose(
        1 / (1 + np.exp(-logits)), model.predict_proba(table)[:, 1], atol=1e-7
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_base_and_shares_add_up_to_the_score(classes):
    table, y = bent_rows(600)
    model = model_core.train(table, y + (classes - 2) * (table["x"] > 7), tune=True)
    answer, scores = model.explain(table), model.decision_function(table)
    totals = [
        base + sum(row.values())
        for base, row in zip(answer.base, answer.contributions, strict=True)
    ]
    np.testing.assert_allclose(totals, scores if classes == 2 else scores.max(axis=1), atol=1e-9)
    sizes = {name: np.mean([abs(row[name]) for row in answer.contributions]) for name in table}
    assert sizes["x"] > 5 * max(sizes["noise"], sizes["kind"])


def test_rare_categories_are_pooled_and_only_new_ones_warn():
    random = np.random.default_rng(0)
    towns = [f"town {int(n)}" for n in random.pareto(0.6, 20_000) % 3000]
    model = model_core.train(
        {"town": towns, "x": random.random(20_000)}, random.integers(0, 2, 20_000), keep="town"
    )
    assert len(set(towns)) > 400 and len(model.parameters().terms) < len(set(towns)) / 2

    def warnings_for(rows):
        return codes(model.score(as_table(rows), PredictOptions()))

    assert not warnings_for({"town": towns, "x": np.zeros(20_000)})
    assert warnings_for({"town": "Atlantis", "x": 1}) == {"unseen_category"}
    assert (
        warnings_for({"town": None, "x": 1})
        == warnings_for({"town": "TOWN 0", "x": None})
        == {"unseen_missing"}
    )


def test_a_thousand_categories_keep_their_signal():
    random = np.random.default_rng(0)
    zips, effects = random.integers(0, 1000, 40_000), random.normal(0, 1.5, 1000)
    y = effects[zips] + random.logistic(size=len(zips)) > 0
    report = model_core.train({"zip": [f"z{code}" for code in zips]}, y).report
    assert report.converged
    assert report.metrics.test.roc_auc > roc_auc_score(y, effects[zips]) - 0.025


def test_a_rare_class_gets_its_test_row():
    report = model_core.train([[i] for i in range(104)], [0] * 100 + [1] * 4).report
    assert [scores.support for scores in report.metrics.test.per_class] == [20, 1]


def test_encoded_cells_are_limited():
    X, y = noisy_rows(1000, 1)
    X[::7] = np.nan
    table = {"x": X[:, 0], "kind": [f"kind {i % 50}" for i in range(1000)]}
    with pytest.raises(TooLargeError, match="max_cells"):
        model_core.train(table, y, limits=Limits(max_cells=2999), test_size=0)


def test_progress_never_falls():
    seen = []
    model_core.train(*noisy_rows(), epochs=5, progress=seen.append)
    fractions = [progress.fraction for progress in seen]
    assert fractions == sorted(fractions) and fractions[-1] > 0.9
    assert [p.epoch for p in seen if p.stage == "training"] == [1, 2, 3, 4, 5]
