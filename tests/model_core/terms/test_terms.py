"""The interface that every kind of term meets."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import model_core
from model_core import artifact
from model_core.arrays import column_ranges, has_finite_squares
from model_core.terms.kinds import KINDS
from model_core.terms.term import DenseTerm


def test_the_kind_in_the_docs_needs_no_other_change(monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "development.md").read_text()
    names = {"np": np, "Literal": Literal, "DenseTerm": DenseTerm}
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], names)
    monkeypatch.setitem(KINDS, "size", names["Sizes"])

    X = np.random.default_rng(0).normal(size=(600, 2))
    y = np.abs(X[:, 0]) > 1
    model = model_core.train(X[:400], y[:400], l2=1e-4, balance="oversample", noise=0.01)
    model = artifact.loads(artifact.dumps(model))
    model = model_core.train(X[400:], y[400:], continue_from=model)
    assert model.report.metrics.test.accuracy > 0.9
    assert [term.name for term in model.parameters().terms][2:] == ["size of c1", "size of c2"]
    explained = model.explain(X)
    totals = np.add(explained.base, [sum(row.values()) for row in explained.contributions])
    np.testing.assert_allclose(totals, model.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 3), (7, 1), (1003, 5), (4099, 26), (70, 400), (100, 0)])
def test_column_ranges_pass_over_missing_values(shape):
    random = np.random.default_rng(shape)
    numbers = random.normal(size=shape)
    numbers[1:][random.random(numbers[1:].shape) < 0.2] = np.nan
    numbers[-1] *= 100
    expected = np.nanmin(numbers, axis=0), np.nanmax(numbers, axis=0)
    assert np.array_equal(column_ranges(numbers), expected)


@pytest.mark.parametrize("size", [1, 10_000, 10_001, 20_000, 34_567])
@pytest.mark.parametrize("odd", [np.nan, -np.inf, 1e200])
def test_one_odd_number_is_found_wherever_it_lies(size, odd):
    assert has_finite_squares(np.ones(size))
    for place in (0, size // 2, size - 1):
        assert not has_finite_squares(np.where(np.arange(size) == place, odd, 1.0))
