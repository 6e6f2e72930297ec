"""The parts of `promote=if_better` that need no service."""

import numpy as np
import pytest
from scipy import stats

from model_core.columns import known_rows
from model_core.columns.examples import Features
from model_core.columns.known_rows import KnownRows, row_keys
from model_core.training.trial import _mean_difference

KEYS = row_keys(Features(np.random.default_rng(0).normal(size=(30_000, 2))))
OLD, NEW = KEYS[:20_000], KEYS[20_000:]


def test_known_rows_are_told_from_fresh_ones():
    known = KnownRows.from_bytes((KnownRows.of(OLD[:5000]) + KnownRows.of(OLD[5000:])).to_bytes())
    assert known.fresh(KEYS).tolist() == [False] * len(OLD) + [True] * len(NEW)
    assert known.identifies_rows and not KnownRows.of(np.tile(OLD[:8], 100)).identifies_rows


def test_a_sample_never_calls_a_known_row_fresh(monkeypatch):
    monkeypatch.setattr(known_rows, "MOST_KEPT", 2000)
    known = KnownRows.of(OLD[:5000]) + KnownRows.of(OLD[5000:])
    old, new = np.split(known.fresh(KEYS), [len(OLD)])
    assert (len(known.keys), old.any()) == (2000, False)
    assert new.mean() == pytest.approx(0.1, abs=0.02)
    assert known.fresh(NEW).all()


def test_the_interval_is_students_and_a_group_counts_once():
    differences = np.random.default_rng(1).normal(size=25)
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert _mean_difference(differences, np.ones(25), None).interval == pytest.approx(expected)
    grouped = _mean_difference(differences.repeat(4), np.ones(100), np.arange(25).repeat(4))
    assert grouped.interval == pytest.approx(expected)
