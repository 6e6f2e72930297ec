"""Drift against hand sums, and how often it raises a false alarm."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import precision_recall_fscore_support

import model_core
from model_core.artifact import dumps, loads

pytestmark = pytest.mark.filterwarnings("ignore::model_core.PerceptronWarning")


def table(rows, seed, start="2026-01-01"):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "strong": random.normal(size=rows),
            "idle": random.lognormal(0, 2, rows),
            "gappy": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "flag": (random.random(rows) < 0.97).astype(int),
            "count": random.poisson(1.5, rows),
            "plan": random.choice(["basic", "plus", "pro", "old"], rows, p=[0.6, 0.3, 0.09, 0.01]),
            "town": np.char.add("town ", random.integers(60, size=rows).astype(str)),
        }
    )
    if start:
        frame["day"] = pd.Timestamp(start) + pd.to_timedelta(random.integers(90, size=rows), "D")
    logit = 2 * frame.strong + (frame.plan == "pro") - 1
    return frame, np.where(random.logistic(size=rows) < logit, "yes", "no")


@pytest.fixture(scope="module")
def model():
    return model_core.train(*table(1500, 0), terms="linear", positive_label="yes")


def by_name(drift):
    return {column.name: column for column in drift.columns}


def test_figures_equal_hand_sums(model):
    train, rows = table(1500, 0)[0], table(2000, 1)[0]
    rows["strong"] += 1
    rows["idle"] *= 30
    rows.loc[:199, "plan"] = "new"
    drift = loads(dumps(model)).drift(rows)
    columns, shares = by_name(drift), pd.DataFrame(model.explain(rows).contributions).mean()

    assert [c.name for c in drift.columns if c.drifted] == [c.name for c in drift.columns[:3]]
    assert drift.columns[0].name == "strong"
    assert {c.name for c in drift.columns[:3]} == {"strong", "idle", "plan"}
    assert drift.drifted and drift.scores.drifted and drift.rows == 2000
    for name, column in columns.items():
        assert column.score_shift == pytest.approx(shares[name], abs=1e-12)
        assert column.missing == pytest.approx(rows[name].isna().mean())
        assert column.training_missing == pytest.approx(train[name].isna().mean())
    assert columns["plan"].unseen == pytest.approx(0.1)
    inside = rows.idle.between(train.idle.min(), train.idle.max())
    assert columns["idle"].unseen == pytest.approx(1 - inside.mean())

    histogram = columns["gappy"].distribution
    ranges = [name[1:-1].split(", ") for name in histogram.bins if name[-1] == "]"]
    assert len(ranges) == 10
    for low, high in ranges:
        at = histogram.bins.index(f"({low}, {high}]")
        for side, frame in ((histogram.training, train), (histogram.live, rows)):
            within = frame.gappy.between(float(low), float(high), "right")
            assert side[at] == pytest.approx(within.mean())
    p, q = (frame.flag.value_counts(normalize=True) for frame in (train, rows))
    assert columns["flag"].psi == pytest.approx(((q - p) * np.log(q / p)).sum())


@pytest.mark.parametrize("classes", [2, 3])
def test_expected_metrics_count_each_row_by_its_probabilities(classes):
    random = np.random.default_rng(classes)
    X = random.normal(size=(900, 3))
    y = (X[:, :classes] + random.gumbel(size=(900, classes))).argmax(axis=1)
    model, rows = model_core.train(X, y, terms="linear"), random.normal([0, 2, 0], size=(400, 3))
    probabilities, predicted = model.predict_proba(rows), model.predict(rows)
    scores = precision_recall_fscore_support(
        np.tile(range(classes), 400),
        predicted.repeat(classes),
        sample_weight=probabilities.ravel(),
        average="binary" if classes == 2 else "macro",
        pos_label=model.positive_label if classes == 2 else 1,
    )
    drift = model.drift(rows)
    expected = drift.expected
    assert (expected.precision, expected.recall, expected.f1) == pytest.approx(scores[:3])
    assert expected.accuracy == pytest.approx(probabilities[range(400), predicted].mean())
    assert (drift.columns[0].name, drift.columns[0].drifted) == ("c2", True)
    assert drift.columns[0].shifted_class == 1 or classes == 2


@pytest.mark.parametrize(("trained", "sent"), [(60, 60), (60, 20_000), (300, 5000), (3000, 60)])
def test_unchanged_rows_seldom_raise_an_alarm(trained, sent):
    rows = table(sent * 60 if sent < 1000 else sent, 999, None)[0]
    alarms = 0
    for seed in range(60):
        model = model_core.train(*table(trained, seed, None), terms="linear")
        alarms += model.drift(rows[seed * sent :][:sent] if sent < 1000 else rows).drifted
    assert alarms <= 3


def test_a_small_change_in_many_rows_is_no_drift_and_a_large_one_in_few_is(model):
    many, few = table(50_000, 2)[0], table(60, 3)[0]
    assert not model.drift(many.assign(strong=many.strong + 0.1)).drifted
    assert by_name(model.drift(few.assign(strong=few.strong + 1.5)))["strong"].drifted
    assert by_name(model.drift(many.assign(flag=many.index % 2)))["flag"].drifted
    assert by_name(model.drift(many.assign(count=None)))["count"].drifted


def test_scores_that_training_overfits_raise_no_alarm():
    random = np.random.default_rng(0)
    X, rows = random.normal(size=(300, 200)), random.normal(size=(3000, 200))
    for test_size in (0.2, 0):
        model = model_core.train(X, X[:, 0] > 0, l2=1e-4, test_size=test_size, terms="linear")
        assert not model.drift(rows).drifted


def test_later_dates_are_no_drift_but_missing_ones_are():
    rows = table(2000, 4)[0]
    labels = np.random.default_rng(0).normal(45, 10, 2000) < rows.day.dt.day_of_year
    model, later = model_core.train(rows, labels, terms="linear"), table(2000, 5, "2029-05-01")[0]
    assert not model.drift(later).drifted
    assert by_name(model.drift(later.assign(day=later.day.where(later.strong > 0))))["day"].drifted


def test_the_summary_holds_no_cell_and_no_rare_category():
    rows, labels = table(200, 6, None)
    rows.loc[:1, "plan"], rows.loc[5, "idle"] = "secret", 987654.321
    model = model_core.train(rows, labels, terms="linear")
    assert "secret" not in model.drift(rows).model_dump_json()
    edges = model.contents.distributions.binning.edges
    assert not np.isin(rows[["strong", "idle", "gappy"]], edges).any()


def test_going_on_mixes_the_new_rows_into_the_summary(model):
    batch, labels = table(500, 7)
    later = model_core.train(batch.assign(gappy=None), labels, continue_from=model)
    before = by_name(model.drift(batch))["gappy"].training_missing
    after = by_name(later.drift(batch))["gappy"].training_missing
    assert after == pytest.approx(0.75 * before + 0.25)


def test_a_sparse_model_says_that_only_its_scores_are_summarized():
    X = scipy.sparse.random(400, 30, 0.2, "csr", rng=0)
    drift = model_core.train(X, X[:, :5].sum(axis=1).A1 > 0.4).drift(X * 10)
    assert [notice.code for notice in drift.warnings] == ["no_summary"]
    assert drift.columns == [] and drift.scores.drifted


def test_a_model_with_no_summary_says_so(model):
    old = model_core.Perceptron(
        model.contents.model_copy(update={"distributions": None}), model.report
    )
    rows = table(100, 8)[0]
    drift = old.drift(rows)
    assert (drift.columns, drift.scores, drift.warnings[0].code) == ([], None, "no_summary")
    assert drift.expected == model.drift(rows).expected


def test_text_is_summarized_by_its_length():
    random, words = np.random.default_rng(0), ["good", "bad", "late", "parcel", "the", "was"]

    def notes(length):
        return {
            "note": [" ".join(random.choice(words, n)) for n in 4 + random.poisson(length, 900)]
        }

    rows = notes(6)
    model = model_core.train(rows, ["good" in note for note in rows["note"]])
    assert not model.drift(notes(6)).drifted
    (column,) = model.drift(notes(12)).columns
    assert (column.kind, column.drifted) == ("text", True) and column.score_shift != 0
