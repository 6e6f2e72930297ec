"""Segments, against scikit-learn on the rows that pandas picks."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import model_core
from model_core.options import EvaluateOptions, Limits
from model_core.sources import open_source, shards
from model_core.tables.objects import as_table
from tests.model_core.samples import codes

BY = ["x", "region", "children", "joined"]


def customers(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    region = random.choice(["north", "North", "south", None], rows, p=[0.4, 0.1, 0.4, 0.1])
    region[:6] = ["a", "a", "b", "c", "d", "d"]
    joined = pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, rows), "D")
    columns = {"x": x, "region": region, "children": random.integers(0, 3, rows), "joined": joined}
    return pd.DataFrame(columns | {"y": (x + random.normal(0, 0.7, rows) > 0.6).astype(int)})


@pytest.fixture(scope="module")
def model():
    return model_core.train(customers(500, 0)[["x", "y"]], target="y", terms="linear")


def rows_of(segment, rows):
    cells, value = rows[segment.column], segment.value
    if segment.column in ("x", "joined"):
        low, high = segment.range or value[1:-1].split(", ")
        return rows[cells.between(low, high, "both" if value[-1] == "]" else "left")]
    if segment.column == "region":
        cells = cells.str.lower().replace(dict.fromkeys("abcd", "(other)"))
    return rows[cells.isna() if value is None else cells == value]


@pytest.mark.filterwarnings("ignore::model_core.PerceptronWarning")
def test_each_segment_has_the_metrics_of_its_rows(model):
    rows = customers(1500, 1)
    answer = model.evaluate(rows, by=BY, costs={1: 5})
    assert "worse_segment" not in codes(model.measure(as_table(rows), EvaluateOptions(by=BY[1:])))
    by_column = {name: [s for s in answer.segments if s.column == name] for name in BY}
    assert [s.value for s in by_column["region"]] == ["north", "south", "(other)", None]
    assert [s.value for s in by_column["children"]] == [0, 1, 2]
    assert [s.metrics.rows for s in by_column["x"]] == pytest.approx([300] * 5, abs=5)
    assert {sum(s.metrics.rows for s in own) for own in by_column.values()} == {1500}
    for segment in answer.segments:
        own, found = rows_of(segment, rows), segment.metrics
        labels, shares = model.predict(own), model.predict_proba(own)[:, 1]
        assert found.rows == len(own)
        assert found.f1 == pytest.approx(metrics.f1_score(own.y, labels, zero_division=0))
        assert found.log_loss == pytest.approx(metrics.log_loss(own.y, shares, labels=[0, 1]))
        assert found.cost == pytest.approx(np.mean((labels != own.y) * (1 + 4 * own.y)))
        if own.y.nunique() == 2:
            assert found.roc_auc == pytest.approx(metrics.roc_auc_score(own.y, shares))
        assert segment.predicted_positive == pytest.approx(labels.mean())
        interval = binomtest(int(labels.sum()), len(own)).proportion_ci(method="wilson")
        assert segment.predicted_positive_interval == pytest.approx(tuple(interval))


def test_a_clearly_worse_segment_is_named(model):
    rows = customers(1500, 2)
    south = rows.region == "south"
    rows.loc[south, "y"] = np.random.default_rng(0).permutation(rows.y[south])
    with pytest.warns(model_core.PerceptronWarning, match="where `region` is `south` [^`]*$"):
        model.evaluate(rows, by=["region", "children"])


def test_streamed_rows_give_the_same_segments(model, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    rows, options = customers(1500, 3), EvaluateOptions(by=BY)
    for place in range(3):
        rows.sort_values("x")[500 * place :][:500].to_parquet(tmp_path / f"{place}.pq", index=False)
    with open_source("*.pq", root=str(tmp_path), options=options, limits=Limits()) as source:
        streamed = model.measure(source, options)
    assert "binned_metrics" in codes(streamed)
    held = model.measure(as_table(rows), options)
    for ours, theirs in zip(streamed.segments, held.segments, strict=True):
        assert ours.value == theirs.value
        assert ours.metrics.confusion_matrix == theirs.metrics.confusion_matrix
        assert ours.metrics.roc_auc == pytest.approx(theirs.metrics.roc_auc, abs=2e-3)


def test_a_compared_segment_is_the_comparison_of_its_rows(model):
    rows = customers(600, 4)
    baseline = model_core.train(customers(60, 5)[["x", "children", "y"]], target="y")
    for segment in model_core.compare(model, baseline, rows, by=BY).segments:
        own = rows_of(segment, rows)
        alone = model_core.compare(model, baseline, own)
        assert segment.baseline_metrics.confusion_matrix == alone.baseline_metrics.confusion_matrix
        assert segment.baseline_predicted_positive == pytest.approx(baseline.predict(own).mean())
        for name, difference in alone.difference.items():
            assert segment.difference[name].interval == pytest.approx(difference.interval)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([0] * 180 + list(range(1, 21)), {"[0, 1)": 180, "[1, 20]": 20}),
        (list(range(20)) + [20] * 180, {"[0, 20)": 20, "[20, 20]": 180}),
        (["007", "010"] * 100, {"007": 100, "010": 100}),
        ([True] * 199 + [False], {True: 199, False: 1}),
        ([None] * 200, {None: 200}),
        ([f"id{n}" for n in range(200)], {"(other)": 200}),
    ],
)
def test_awkward_columns(model, cells, expected):
    answer = model.measure(as_table(customers(200, 6).assign(c=cells)), EvaluateOptions(by=["c"]))
    assert {segment.value: segment.metrics.rows for segment in answer.segments} == expected


def test_by_needs_its_column_and_labels(model):
    with pytest.raises(model_core.InputError, match="`by` names"):
        model.evaluate(customers(50, 7), by="regions")
    with pytest.raises(model_core.InputError, match="no labels"):
        model_core.compare(model, model, customers(50, 7).drop(columns="y"), by="region")
