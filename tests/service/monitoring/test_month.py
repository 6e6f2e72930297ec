"""A month against two replicas. Every figure is held to a sum over the test's own ledger."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from model_core.artifact import loads
from service.client import Client
from tests.service.servers import Server, wait_for
from tests.service.stores import Place

FIRST = date(2031, 3, 5)
SHIFT, KILL, SHADOW, RETRAIN, DELAY = 15, 17, 19, 24, 3
CLOCK = """
import pathlib, time
real, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: real() + float(offset.read_text())
"""
TRAINING = {"target": "churn", "id_column": "id", "terms": "linear", "positive_label": "yes"}

pytestmark = pytest.mark.filterwarnings("ignore::model_core.PerceptronWarning")


def customers(tag, count, shifted=False):
    random = np.random.default_rng(list(tag.encode()))
    usage, age = random.normal(size=(2, count)).round(4)
    plan = random.choice(["basic", "plus"], count)
    logit = 2 * usage + (plan == "plus") + (3 * age if shifted else 0)
    frame = {"id": [f"{tag}-{row}" for row in range(count)], "usage": usage + 1.5 * shifted}
    churn = np.where(random.logistic(size=count) < logit, "yes", "no")
    return pd.DataFrame(frame | {"age": age, "plan": plan, "churn": churn})


class Month:
    def __init__(self, servers, clock):
        self.servers, self.clock = servers, clock
        self.clients = [Client(server.url, trust_env=False) for server in servers]
        self.rows, self.labels, self.live, self.shadow = [], {}, 1, None

    def begin(self, day):
        noon = datetime.fromisoformat(f"{FIRST + timedelta(day)}T12:00").replace(tzinfo=UTC)
        (self.clock / "next").write_text(str(noon.timestamp() - time.time()))
        (self.clock / "next").replace(self.clock / "offset")

    def play(self, day):
        self.begin(day)
        one, other = self.clients
        if day == SHADOW:
            worse = customers("noise", 600).assign(usage=lambda rows: rows.usage[::-1].to_numpy())
            assert not one.train(worse, promote="if_better", **TRAINING).promoted
            one.models.promote("default", 2, "shadow")
            self.shadow = 2
            time.sleep(1)  # The other replica looks for changes five times a second.
        if day == RETRAIN:
            fresh = customers("fresh", 1500, True)
            assert other.train(fresh, promote="if_better", **TRAINING).promoted
            self.live = 3
            wait_for(lambda: one.explain(fresh[:1]).version == 3)
        for place, client in enumerate(self.clients):
            rows = customers(f"d{day}r{place}", 60, day >= SHIFT)
            self.score(client, rows[:49], day, True)
            self.score(client, rows[49:50], day, True)
            self.score(client, rows[50:], day, False)
            self.servers[place].client.get("/metrics").raise_for_status()  # Saves the counts.
        if day == KILL:
            self.servers[0].kill()
            self.servers[0].start()
        if day >= DELAY:
            self.label(day - DELAY)

    def score(self, client, rows, day, record):
        answer = client.predict(rows.drop(columns="churn").to_dict("records"), record=record)
        assert answer.version == self.live
        facts = {"day": day, "version": self.live, "recorded": record, "shadow": self.shadow}
        self.rows.append(rows.assign(**facts, prediction=answer.predictions))

    def label(self, day):
        rows = pd.concat(self.rows).query("day == @day").sample(frac=0.8, random_state=day)
        known, (one, other) = rows[rows.recorded], self.clients[:: 1 if day % 2 else -1]
        wrong = known[:5].assign(churn=known.churn[:5].map({"yes": "no", "no": "yes"}))
        assert one.feedback(wrong.id.tolist(), wrong.churn.tolist()).added == 5
        file = rows[["churn", "id"]].to_csv(index=False).encode()
        first, again = other.feedback(file), one.feedback(file)
        assert (first.added, first.corrected, first.unchanged) == (len(known) - 5, 5, 0)
        assert (again.added, again.corrected, again.unchanged) == (0, 0, len(known))
        assert first.unknown == again.unknown == len(rows) - len(known)
        self.labels |= dict(zip(known.id, known.churn, strict=True))


@pytest.fixture(scope="module")
def month(postgres, tmp_path_factory):
    clock, store = tmp_path_factory.mktemp("clock"), Place(None, postgres).location
    (clock / "sitecustomize.py").write_text(CLOCK)
    (clock / "offset").write_text("0")
    env = {"PYTHONPATH": os.pathsep.join([str(clock), os.environ.get("PYTHONPATH", "")])}
    servers = [Server(tmp_path_factory.mktemp("replica"), store=store, env=env) for _ in range(2)]
    try:
        with ThreadPoolExecutor() as threads:
            list(threads.map(Server.start, servers))
        month = Month(servers, clock)
        month.clients[0].train(customers("first", 1500), **TRAINING)
        for day in range(30):
            month.play(day)
        month.ledger = pd.concat(month.rows, ignore_index=True)
        month.ledger["label"] = month.ledger.id.map(month.labels)
        download = month.clients[0].models.download
        month.models = {version: loads(download("default", version)) for version in (1, 2, 3)}
        yield month
    finally:
        for server in servers:
            server.kill()


def check_figures(figures, rows, models):
    model, labelled = models[rows.version.iloc[0]], rows.dropna(subset="label")
    assert (figures.traffic.rows, figures.traffic.recorded) == (len(rows), rows.recorded.sum())
    assert figures.traffic.labelled == len(labelled)
    predictions = {each.label: each.rows for each in figures.traffic.predictions if each.rows}
    assert predictions == rows.prediction.value_counts().to_dict()
    check_drift(figures.drift, rows, model)
    if labelled.empty:
        assert figures.metrics is None
    else:
        expected = scores(labelled, model)
        for name, value in expected.items():
            tolerance = 2e-3 if name == "roc_auc" else 1e-9  # It is taken from bins.
            assert getattr(figures.metrics, name) == pytest.approx(value, abs=tolerance)
        confusion = metrics.confusion_matrix(labelled.label, labelled.prediction)
        assert figures.metrics.confusion_matrix.matrix == confusion.tolist()
    shadowed = rows[rows.recorded & (rows.shadow == 2)]
    assert len(figures.shadows) == (not shadowed.empty)
    for shadow in figures.shadows:
        check_shadow(shadow, shadowed, model, models[2])


def check_drift(drift, rows, model):
    probabilities = model.predict_proba(rows)
    right = np.where(rows.prediction == "yes", probabilities[:, 1], probabilities[:, 0])
    assert drift.rows == len(rows)
    assert drift.expected.accuracy == pytest.approx(right.mean())
    shares, whole = pd.DataFrame(model.explain(rows).contributions).mean(), model.drift(rows)
    assert [c.psi for c in drift.columns] == pytest.approx([c.psi for c in whole.columns])
    assert {c.name: c.score_shift for c in drift.columns} == pytest.approx(shares.to_dict())


def scores(rows, model):
    truth, predicted = rows.label == "yes", model.predict(rows) == "yes"
    probability = model.predict_proba(rows)[:, 1]
    return {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "precision": metrics.precision_score(truth, predicted, zero_division=0),
        "recall": metrics.recall_score(truth, predicted),
        "f1": metrics.f1_score(truth, predicted),
        "log_loss": metrics.log_loss(truth, probability),
        "roc_auc": metrics.roc_auc_score(truth, probability),
    }


def check_shadow(shadow, rows, live, other):
    labelled = rows.dropna(subset="label")
    assert (shadow.version, shadow.rows, shadow.labelled) == (2, len(rows), len(labelled))
    assert shadow.agreement == pytest.approx((other.predict(rows) == rows.prediction).mean())
    if labelled.empty:
        assert shadow.difference == {}
        return
    ours, theirs = scores(labelled, live), scores(labelled, other)
    for name in ("accuracy", "precision", "recall", "f1", "log_loss"):
        assert shadow.difference[name].value == pytest.approx(theirs[name] - ours[name], abs=1e-9)
    own = np.arange(len(labelled)), (labelled.label == "yes").to_numpy(int)
    gaps = pd.Series(np.log(live.predict_proba(labelled) / other.predict_proba(labelled))[own])
    interval = gaps.mean() + np.array([-1.959964, 1.959964]) * gaps.sem()
    assert shadow.difference["log_loss"].interval == pytest.approx(interval, abs=1e-6)


@pytest.mark.parametrize("by", ["day", "week"])
def test_every_figure_equals_an_independent_sum(month, by):
    monitor = month.clients[by == "day"].models.monitor("default", by=by)
    assert [each.version for each in monitor.versions] == [3, 2, 1]
    assert (monitor.versions[1].traffic.rows, monitor.versions[1].periods) == (0, [])
    for version in monitor.versions[::2]:
        rows = month.ledger[month.ledger.version == version.version]
        check_figures(version, rows, month.models)
        days = [FIRST + timedelta(day) for day in rows.day]
        starts = np.array([day - timedelta(day.weekday() * (by == "week")) for day in days])
        assert [period.start for period in version.periods] == sorted(set(starts))
        for period in version.periods:
            check_figures(period, rows[starts == period.start], month.models)


def test_the_shift_shows_from_its_first_day_until_the_retraining(month):
    retrained, _, first = month.clients[0].models.monitor("default").versions
    drifted = [[c.name for c in day.drift.columns if c.drifted] for day in first.periods]
    assert drifted == [[]] * SHIFT + [["usage"]] * (RETRAIN - SHIFT)
    assert not retrained.drift.drifted
    before = month.clients[0].models.monitor("default", until=FIRST + timedelta(SHIFT - 1))
    assert not before.versions[-1].drift.drifted


def test_a_decision_made_just_before_the_kill_is_found(month):
    row = month.ledger[month.ledger.id == f"d{KILL}r0-49"]
    (found,) = month.clients[1].models.decisions("default", row.id.item()).items
    assert (found.version, found.prediction) == (1, row.prediction.item())
    assert (found.time.date(), found.label) == (FIRST + timedelta(KILL), month.labels.get(found.id))
    assert found.probability == pytest.approx(month.models[1].predict_proba(row)[0, 1])
