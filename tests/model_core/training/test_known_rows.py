"""Rows are the same only if their ids and dates are too."""

import numpy as np
import pandas as pd
import pytest

import model_core
from model_core.options import EvaluateOptions
from model_core.tables.objects import as_table
from tests.model_core.samples import SHARED, codes, noisy_rows

TAGS = {
    "id": ({"order_id": lambda n: [f"A{i:05}" for i in n]}, {}),
    "id_column": ({"ref": lambda n: n}, {"id_column": "ref"}),
    "ignored date": ({"at": lambda n: n.astype("datetime64[D]")}, {"ignore": "at"}),
    "order": ({"step": lambda n: n}, {"order_by": "step"}),
}


def warnings_on(model, frame):
    return codes(model.measure(as_table(frame), EvaluateOptions()))


@pytest.mark.parametrize("tag", TAGS)
def test_rows_that_differ_in_an_id_or_date_are_different_rows(tag):
    (columns, options), (X, y) = TAGS[tag], noisy_rows(400, 3)
    plain = pd.DataFrame(X).add_prefix("x").assign(y=y)
    twice = pd.concat([plain, plain], ignore_index=True)
    rows = twice.assign(**{name: make(np.arange(800)) for name, make in columns.items()})
    options |= {"target": "y", "l2": 0.01}
    assert "copied_rows" in codes(model_core.train(twice, target="y", l2=0.01).report)
    assert "copied_rows" not in codes(model_core.train(rows, **options).report)

    model = model_core.train(rows[:400], **options)
    assert "training_rows" not in warnings_on(model, rows[400:])
    assert "training_rows" not in codes(model_core.train(rows[400:], continue_from=model).report)
    for seen in (rows[:400], rows[:300], plain[:300]):
        assert "training_rows" in warnings_on(model, seen)


@pytest.mark.parametrize("values", [8, 12, 20, 40])
def test_rows_that_repeat_by_chance_are_not_training_rows(values):
    random = np.random.default_rng(values)
    rows = pd.DataFrame(random.integers(0, values, (6000, 3))).add_prefix("x")
    rows["y"] = random.integers(0, 2, len(rows))
    model = model_core.train(rows[:4000], target="y", l2=0.01)
    assert "training_rows" not in warnings_on(model, rows[4000:])
    assert values < 20 or "training_rows" in warnings_on(model, rows[:2000])


def test_later_flights_did_not_train_the_model():
    if not (path := SHARED / "suite" / "dates" / "flights.parquet").exists():
        pytest.skip("flights is not beside the checkout")
    rows = pd.read_parquet(path).sort_values("scheduled")
    cut = len(rows) * 4 // 5
    model = model_core.train(rows[:cut], target="label", order_by="scheduled", l2=1e-4)
    assert "training_rows" not in warnings_on(model, rows[cut:])
