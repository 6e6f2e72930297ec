"""Decisions and daily sums through deletions, old age, backups and outages, in both databases."""

import time

import numpy as np
import pytest

import model_core
from model_core.columns.examples import Features
from service.monitoring.feedback import Feedback, save_feedback
from service.monitoring.report import monitor
from service.monitoring.schemas import MonitorRequest
from service.monitoring.traffic import Traffic
from service.records import Loaded, ModelFile
from service.store import Store, decisions, transfer
from service.store.decisions import Decided, Recording
from tests.service.stores import refused

X = np.random.default_rng(0).normal(size=(4000, 2))
MODEL = model_core.train(X, (X[:, 0] + X[::-1, 1] > 0).astype(int), terms="linear")
NOW = time.time()


@pytest.fixture
def filled(store, monkeypatch):
    for module in (decisions, transfer):
        monkeypatch.setattr(module, "BATCH", 4)
    traffic = Traffic(store, 90)
    for name, version in (("a", 1), ("a", 2), ("b", 1)):
        store.models.add(name, ModelFile.of(MODEL))
        rows = [Decided(str(id), id % 2, id / 10) for id in range(10)]
        store.decisions.add([Recording(name, version, NOW - 86_400 * version, rows)])
        traffic.add(Loaded(name, version, MODEL), 10, [(0, 10)], Features(X[:10]))
        label(store, name, {"1": 1, "2": 1, "4": 0})
    traffic.close()
    return store


def label(store, name, labels):
    return save_feedback(store, name, Feedback(labels, []))


def report(store, name):
    return monitor(store, lambda *key: Loaded(*key, MODEL), name, MonitorRequest())


def held(place):
    tables = ("decisions", "outcomes", "days")
    query = "SELECT DISTINCT model, version FROM perceptron_{} ORDER BY 1, 2"
    return [place.execute(query.format(table)) for table in tables]


def test_a_deletion_takes_its_own_decisions_and_no_others(filled, place):
    traffic, others = Traffic(filled, 90), report(filled, "b")
    traffic.add(Loaded("a", 1, MODEL), 1, [], Features(X[:1]))
    filled.models.delete_version("a", 1)
    traffic.close()
    assert held(place) == [[("a", 2), ("b", 1)]] * 3
    filled.models.delete("a")
    assert held(place) == [[("b", 1)]] * 3
    assert report(filled, "b") == others


def test_a_decision_that_arrives_after_its_version_was_deleted_is_hidden_then_purged(filled, place):
    filled.models.delete_version("a", 1)
    filled.decisions.add([Recording("a", 1, NOW, [Decided("late", 0, 0.1)])])
    assert filled.decisions.page("a", "late").total == 0
    assert label(filled, "a", {"late": 1}).unknown == 1
    Traffic(filled, 90).purge()
    assert held(place) == [[("a", 2), ("b", 1)]] * 3


def test_old_decisions_go_and_their_figures_stay(filled):
    before = report(filled, "a")
    Traffic(filled, 1.5).purge()
    for id in "09":
        assert [each.version for each in filled.decisions.page("a", id).items] == [1]
    assert report(filled, "a") == before


def test_a_backup_holds_decisions_and_sums_of_one_moment(filled, tmp_path, monkeypatch):
    insert, changes = transfer._insert, iter(range(1))

    def insert_beside_a_writer(*arguments):
        insert(*arguments)
        for _ in changes:
            label(filled, "a", {"0": 0, "1": 0})
            filled.decisions.add([Recording("a", 2, NOW, [Decided("new", 1, 0.9)])])

    monkeypatch.setattr(transfer, "_insert", insert_beside_a_writer)
    transfer.backup(filled, tmp_path / "backup")

    def everything(store):
        pages = [store.decisions.page("a", id) for id in ("0", "1", "9", "new")]
        return report(store, "a"), report(store, "b"), pages

    expected = everything(filled)
    label(filled, "a", {"9": 1})
    with Store(tmp_path / "other") as other:
        for target in (other, filled):
            transfer.restore(tmp_path / "backup", target, replace=True)
            assert everything(target) == expected
            target.decisions.add([Recording("a", 2, NOW, [Decided("next", 1, 0.9)])])


def test_counts_wait_out_an_outage(filled, place):
    traffic = Traffic(filled, 90)
    traffic.add(Loaded("b", 1, MODEL), 5, [], Features(X[:5]))
    with place.away(), refused("store_unavailable"):
        traffic.flush()
    traffic.add(Loaded("b", 1, MODEL), 2, [], Features(X[:2]))
    traffic.close()
    assert report(filled, "b").versions[0].traffic.rows == 17


def test_a_burst_is_sampled_within_bounds_and_weighted_fairly(filled):
    traffic, loaded = Traffic(filled, 90), Loaded("b", 1, MODEL)
    missing = Features(np.where([True, False], np.nan, X), complete=False)
    for row in range(40_000):
        traffic.add(loaded, 1, [], missing if row < 4000 else Features(X), row % 4000)
    traffic.close()
    figures = report(filled, "b").versions[0]
    assert figures.traffic.rows == 40_010 and figures.drift.rows < 6000
    assert figures.drift.columns[0].missing == pytest.approx(0.1, abs=0.015)
