"""Columns in which the probability must be monotone."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from model_core import InputError, train

pytestmark = pytest.mark.filterwarnings("ignore::model_core.PerceptronWarning")


def table(seed=0, turn=1, rows=1500):
    """The risk falls and rises with `arrears`, by `kind`, and jumps about with `level`."""
    random = np.random.default_rng(seed)
    arrears, age = random.normal(size=(2, rows))
    kind, level = random.choice([*"pq"], rows), random.integers(0, 12, rows)
    risk = turn * arrears + np.sin(4 * arrears) - 2 * arrears * (kind == "p") * (age > 0)
    risk += 2 * (level % 2) - turn * level / 6
    arrears[:3], arrears[3:90] = 1e5, np.nan
    y = np.where(risk + random.logistic(size=rows) > 0, "bad", "good")
    return pd.DataFrame({"arrears": arrears, "age": age, "kind": kind, "level": level, "y": y})


def rises(model, column, values):
    rows = table(seed=9)[80:140]
    grid = rows.loc[rows.index.repeat(len(values))].assign(**{column: np.tile(values, len(rows))})
    shares = model.predict_proba(grid)[:, model.classes.index(model.positive_label)]
    return np.diff(shares.reshape(len(rows), -1))


@pytest.mark.parametrize(
    "options",
    [
        {"terms": "additive", "positive_label": "good"},
        {"terms": "crossed", "positive_label": "bad"},
        {"terms": "crossed", "positive_label": "good", "loss": "hinge"},
        {"terms": "additive", "epochs": 3, "balance": "weights"},
    ],
)
def test_every_row_is_monotone_even_after_a_batch_that_says_otherwise(options):
    model = train(table(), target="y", increasing="arrears", decreasing="level", **options)
    later = train(table(seed=1, turn=-3), continue_from=model)
    for each in (model, later):
        assert rises(each, "arrears", np.r_[-1e6, np.linspace(-4, 4, 60), 1e3, 1e6]).min() > -1e-12
        assert rises(each, "level", np.arange(-2, 15, 0.5)).max() < 1e-12
    if model.positive_label == "bad":
        assert rises(model, "arrears", [-2, 2]).min() > 0


@pytest.mark.parametrize("seed", range(6))
def test_the_weights_are_the_optimum_within_their_bounds(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(400, 6)) @ (np.eye(6) + random.normal(size=(6, 6)))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X @ random.normal(size=6) + random.logistic(size=400) > 0
    directions = {"increasing": ["c1", "c2", "c3"], "decreasing": ["c4", "c5"]}
    model = train(X, y, l2=0.01, test_size=0, **directions)

    def objective(theta):
        margins = (2 * y - 1) * (X @ theta[:6] + theta[6])
        return np.logaddexp(0, -margins).mean() + 0.005 * theta[:6] @ theta[:6]

    bounds = [(0, None)] * 3 + [(None, 0)] * 2 + [(None, None)] * 2
    best = minimize(objective, np.zeros(7), bounds=bounds, tol=1e-14)
    assert model.parameters().weights[0] == pytest.approx(best.x[:6], abs=1e-4)


def test_a_lone_column_with_a_direction_needs_no_cross():
    model = train(table()[["arrears", "y"]], target="y", decreasing="arrears", terms="crossed")
    assert rises(model, "arrears", np.linspace(-4, 4, 30)).max() < 1e-12


def test_wrong_directions_are_refused():
    frame = table(rows=200)
    model = train(frame, target="y", increasing="age", terms="linear")
    for options, cause in (
        ({"increasing": "kind"}, "not a numeric feature"),
        ({"increasing": "agee"}, "lacks"),
        ({"increasing": "age", "decreasing": "AGE"}, "both"),
        ({"increasing": "age", "target": "level"}, "two classes"),
        ({"decreasing": "level", "continue_from": model}, "must stay"),
    ):
        with pytest.raises(InputError, match=cause):
            train(frame, **{"target": "y"} | options)
