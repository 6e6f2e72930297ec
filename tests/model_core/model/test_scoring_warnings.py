import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import model_core
from model_core import PerceptronWarning
from tests.model_core.samples import shared_frame

DRAWS = {
    "normal": lambda random, size: random.normal(50, 10, size),
    "lognormal": lambda random, size: random.lognormal(0, 1.5, size),
    "counts": lambda random, size: random.poisson(0.3, size),
    "mostly zero": lambda random, size: random.exponential(size=size) * (random.random(size) < 0.1),
}


def raised(call, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(*arguments)
    return [each.message.code for each in caught]


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"price": random.uniform(20, 120, 500), "town": ["Oslo", "Rome"] * 250})
    return X, model_core.train(X, X.price + random.normal(0, 20, 500) > 70)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function", "explain"])
@pytest.mark.parametrize("rows", [1, 500])
def test_the_library_raises_the_warnings_of_the_service(shop, method, rows):
    X, call = shop[0][:rows], getattr(shop[1], method)
    assert raised(call, X) == []
    assert raised(call, X.assign(town="Lima")) == ["unseen_category"]
    assert raised(call, X.assign(price=np.nan)) == ["unseen_missing"]
    with pytest.warns(PerceptronWarning, match="`price`.*Check their units") as caught:
        call(X.assign(price=X.price * 100))
    assert caught[0].message.code == "out_of_range" and caught[0].filename == __file__
    assert pickle.loads(pickle.dumps(caught[0].message)).code == "out_of_range"


def test_one_wild_cell_among_many_rows_is_out_of_range(shop):
    X, model = shop
    assert raised(model.predict, X.assign(price=X.price.mask(X.index == 7, 1e6))) == [
        "out_of_range"
    ]
    assert raised(model.evaluate, X.assign(price=-9999.0), X.price > 70) == ["out_of_range"]


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("rows", [100, 2000])
def test_fresh_rows_are_not_out_of_range(draw, rows):
    for seed in range(5):
        random = np.random.default_rng(seed)
        X, fresh = (DRAWS[draw](random, (size, 5)) for size in (rows, 20_000))
        model = model_core.train(X, random.integers(0, 2, rows), l2=0.1, test_size=0)
        assert raised(model.predict, fresh) == []


def test_telco_in_cents():
    frame = shared_frame("Telco-Customer-Churn.csv")
    model, fresh = model_core.train(frame[:5000], target="Churn", l2=1e-3), frame[5000:]
    assert raised(model.predict, fresh) == []
    cents = fresh.assign(MonthlyCharges=fresh.MonthlyCharges * 100)
    assert raised(model.predict, cents) == ["out_of_range"]
