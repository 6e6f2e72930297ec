import numpy as np
import pytest

import model_core
from tests.model_core.samples import codes, noisy_rows


def warnings_for(X, y, **options):
    return codes(model_core.train(X, y, **options).report)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", [{}, {"lean": 4.0}, {"classes": 4}, {"signal": 20.0}], ids=str)
def test_a_sound_training_has_no_warnings(seed, shape):
    assert not warnings_for(*noisy_rows(4000, 8, seed=seed, **shape))


def test_noise_is_no_better_than_the_baseline_and_wide_noise_overfits():
    assert warnings_for(*noisy_rows(6000, signal=0.0)) == {"no_better_than_baseline"}
    assert "overfit" in warnings_for(*noisy_rows(200, 150, signal=0.0))


def test_a_gap_that_held_out_rows_chose_is_no_overfit():
    X, y = noisy_rows(300, 150, signal=3.0)
    random = np.random.default_rng(0)
    words = random.integers(400, size=(300, 12)) + 25 * y[:, None]
    texts = {"note": [" ".join(f"w{word}" for word in row) for row in words]}
    chosen = [(X, {"tune": True}), (X, {"terms": "crossed"}), (texts, {"text": "note"})]
    for table, options in chosen:
        model = model_core.train(table, y, **options)
        assert model.report.metrics.train.accuracy > model.report.metrics.test.accuracy + 0.15
        assert "overfit" not in codes(model.report)
        assert "overfit" not in codes(model_core.adjust(model, threshold=0.5).report)
    assert "overfit" in warnings_for(texts, y, text="note", l2=1e-6)
    assert "overfit" in codes(model_core.adjust(model_core.train(X, y), threshold=0.5).report)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "leak",
    [
        lambda y: y * 10.0 + np.arange(len(y)) % 7 / 10,
        lambda y: np.array(["ant", "bee", "cat", "dog"])[y],
    ],
)
def test_a_column_that_gives_the_label_away_is_named(classes, leak):
    X, y = noisy_rows(800, 2, classes)
    table = {"a": X[:, 0], "outcome": leak(y), "b": X[:, 1]}
    for answer in (model_core.train(table, y).report, model_core.cross_validate(table, y)):
        (warning,) = answer.warnings
        assert warning.code == "leaky_column"
        assert "`outcome`." in warning.message and "`a`" not in warning.message


def test_copies_are_counted_unless_chance_explains_them():
    X, y = noisy_rows(2000)
    assert warnings_for(np.tile(X, (2, 1)), np.tile(y, 2)) == {"copied_rows"}
    X, y = noisy_rows(2000, 3, signal=2.0)
    assert not warnings_for(X.mean(axis=0) < X, y)


def test_too_few_epochs_do_not_converge():
    assert "not_converged" in warnings_for(*noisy_rows(), epochs=2, learning_rate=1e-3)


def test_sparse_flags_repeat_by_chance():
    random = np.random.default_rng(0)
    X = random.random((5000, 20)) < 0.05
    assert "copied_rows" not in warnings_for(X, X[:, :5].any(axis=1) ^ (random.random(5000) < 0.1))


def test_a_test_side_without_a_class_is_named():
    X, y = noisy_rows(1000, 1)
    assert "small_class" in warnings_for(
        {"x": X[:, 0], "t": y * 1e4 + np.arange(1000)}, y, order_by="t"
    )


def test_dates_whose_distance_gives_the_label_are_leaky():
    random = np.random.default_rng(0)
    late = random.random(400) < 0.3
    due = np.datetime64("2024-01-01") + random.integers(0, 700, 400)
    paid = due + np.where(late, 1, -1) * random.integers(5, 20, 400)
    rows = {"due": due, "paid": paid, "amount": random.random(400)}
    warnings = model_core.train(rows, late, terms="linear").report.warnings
    (message,) = (warning.message for warning in warnings if warning.code == "leaky_column")
    assert "`paid`" in message and "`amount`" not in message
