"""Flips, against a search that scores every value of every column."""

import gc

import numpy as np
import pandas as pd
import pytest

import model_core


def applicants(rows, classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": random.lognormal(0, 0.5, rows),
            "age": random.integers(18, 70, rows),
            "debt": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "owner": random.random(rows) < 0.5,
            "job": random.choice(["fixed", "free", "part"], rows, p=[0.6, 0.3, 0.1]),
            "since": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )
    risk = (X.age - 44).abs() / 8 - X.income + 2 * X.debt.fillna(1) * (X.owner - 0.5)
    risk += (X.job == "part") * 2 + random.normal(0, 0.4, rows)
    return X, pd.qcut(risk, classes, labels=False)


def changed(X, row, column, values):
    return X.iloc[[row] * len(values)].assign(**{column: values})


@pytest.mark.parametrize(
    ("terms", "classes", "options"),
    [
        ("linear", 2, {"threshold": 0.45}),
        ("additive", 2, {}),
        ("additive", 3, {}),
        ("crossed", 2, {}),
        ("crossed", 3, {}),
    ],
)
def test_flips_are_the_nearest_changes_that_flip(terms, classes, options):
    X, y = applicants(1000, classes)
    model = model_core.train(X, y, terms=terms, test_size=0)
    assert (model.layer.encoding.crosses is not None) == (terms == "crossed")
    answer = model.explain(X[:30], flips=True, **options)
    grids = {c: np.linspace(X[c].min(), X[c].max(), 400) for c in ("income", "debt")}
    grids |= {"age": np.arange(18, 70), "owner": [False, True], "job": ["fixed", "free", "part"]}
    nearest = []
    for row, (label, flips) in enumerate(zip(answer.predictions, answer.flips, strict=True)):
        found = {flip.column: flip for flip in flips}
        for column, flip in found.items():
            assert model.predict(changed(X, row, column, [flip.to]), **options) == flip.prediction
            assert flip.prediction != label
            assert flip.from_ == X[column][row] or (flip.from_ is None and np.isnan(X[column][row]))
            assert X[column].min() <= flip.to <= X[column].max()
            assert type(flip.to) is {"age": int, "owner": bool}.get(column, type(flip.to))
        for column, grid in grids.items():
            values = np.array(grid)[
                model.predict(changed(X, row, column, grid), **options) != label
            ]
            if not len(values):
                continue
            if column not in found:
                nearest.append(False)
            elif column in ("owner", "job"):
                nearest.append(found[column].to == values[0])
            else:
                start = X[column].fillna(X[column].mean())[row]
                least = np.abs(values - start).min()
                nearest.append(abs(found[column].to - start) <= least * 1.002 + 1e-6)
    # Under crosses, a narrow flip may lie between the values that are tried.
    assert len(nearest) > 20 and np.mean(nearest) >= (0.95 if terms == "crossed" else 1)
    alone = model.explain(X[7:8], flips=True, **options).flips[0]
    assert [flip.to for flip in alone] == [flip.to for flip in answer.flips[7]]


def test_a_linear_flip_is_where_the_score_is_zero_and_the_nearest_comes_first():
    random = np.random.default_rng(1)
    X = random.normal(size=(600, 3)) * [1e-6, 1, 1e6] + [0, 0, 1e12]
    y = (X - X.mean(axis=0)) / X.std(axis=0) @ [1, 3, -2] + random.normal(size=600) > 0
    model = model_core.train(X, y, terms="linear", test_size=0)
    changes = -model.decision_function(X)[:, None] / model.parameters().weights[0]
    inside = (X.min(axis=0) < X + changes) & (X + changes < X.max(axis=0))
    for row, flips in enumerate(model.explain(X, flips=True).flips):
        places = [place for place in (1, 2, 0) if inside[row, place]]
        assert [flip.column for flip in flips] == [f"c{place + 1}" for place in places]
        for flip, place in zip(flips, places, strict=True):
            expected = pytest.approx(changes[row, place], rel=3e-3, abs=1e-6 * X[:, place].std())
            assert flip.to - flip.from_ == expected


def test_a_row_outside_the_range_is_brought_into_it_as_its_column_is_written():
    rows = [{"rate": f"{rate}.5%"} for rate in range(40)]
    model = model_core.train(rows, [rate > 19 for rate in range(40)], terms="linear", test_size=0)
    (flip,) = model.explain({"rate": "60%"}, flips=True).flips[0]
    assert flip.from_ == "60%" and 19 < float(flip.to.removesuffix("%")) < 21
    assert not model.predict({"rate": flip.to})[0]


@pytest.mark.parametrize("running", [False, True])
def test_the_garbage_collector_is_left_as_it_was(running):
    X, y = applicants(200)
    model = model_core.train(X, y, terms="linear", test_size=0)
    try:
        (gc.enable if running else gc.disable)()
        model.explain(X, top=2, flips=True)
        assert gc.isenabled() == running
    finally:
        gc.enable()


def test_a_model_with_no_ranges_changes_only_categories():
    X, y = applicants(500)
    model = model_core.train(X, y, terms="linear", test_size=0)
    vars(model.layer.encoding.numbers)["ranges"] = None
    with pytest.warns(model_core.PerceptronWarning, match="training ranges"):
        answer = model.explain(X, flips=True)
    assert {flip.column for flips in answer.flips for flip in flips} == {"job"}


def test_numbers_that_are_codes_flip_at_the_nearest_whole_number():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"office": random.integers(0, 40, 3000) * 3, "x": random.normal(size=3000)})
    y = 2 * random.normal(size=120)[X.office] + X.x + random.normal(0, 0.3, 3000) > 0
    model = model_core.train(X, y, terms="additive", test_size=0)
    assert "code" in [term.kind for term in model.layer.encoding.terms]
    answer, grid = model.explain(X[:30], flips=True), np.arange(X.office.max() + 1)
    for row, flips in enumerate(answer.flips):
        values = grid[model.predict(changed(X, row, "office", grid)) != answer.predictions[row]]
        found = [abs(flip.to - flip.from_) for flip in flips if flip.column == "office"]
        assert found == sorted(np.abs(values - X.office[row]))[:1]
