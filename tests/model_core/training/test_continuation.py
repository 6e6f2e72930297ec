import numpy as np
import pandas as pd
import pytest

import model_core
from model_core.errors import InputError
from tests.model_core.samples import codes, noisy_rows, shared_frame

LOSSES = ["logistic", "hinge", "perceptron"]


@pytest.mark.parametrize("loss", LOSSES)
def test_a_letter_model_keeps_what_it_knew(loss):
    frame = shared_frame("letter-recognition.data", header=None)
    y, X = frame.pop(0).to_numpy(), frame.to_numpy(float)
    base = model_core.train(X[:12_000], y[:12_000], terms="linear", loss=loss, test_size=0)
    before = base.evaluate(X[16_000:], y[16_000:]).accuracy
    for rows in (np.arange(12_000, 12_200), 12_000 + np.flatnonzero(y[12_000:16_000] == "G")):
        model = model_core.train(X[rows], y[rows], continue_from=base)
        assert model.parameters() != base.parameters()
        assert model.evaluate(X[16_000:], y[16_000:]).accuracy > before - 0.02


@pytest.mark.parametrize("loss", LOSSES)
def test_many_more_rows_improve_a_model_of_few(loss):
    X, y = noisy_rows(9000, 20, 3, signal=2.0)
    base = model_core.train(X[:60], y[:60], loss=loss)
    model = model_core.train(X[60:6000], y[60:6000], continue_from=base)
    afresh = model_core.train(X[:6000], y[:6000], loss=loss)
    earlier, later, best = (m.evaluate(X[6000:], y[6000:]).accuracy for m in (base, model, afresh))
    assert earlier + 0.05 < later > best - 0.015


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("known", [["b", "d"], ["a", "c", "d"]])
@pytest.mark.parametrize("alone", [True, False])
def test_a_new_class_is_learned_and_the_old_ones_kept(loss, known, alone):
    random = np.random.default_rng(0)
    y = random.choice(list("abcd"), 4000)
    X = random.normal(size=(4000, 4)) + 4 * (y[:, None] == np.array(list("abcd")))
    new = "a" if len(known) == 2 else "b"
    first = np.flatnonzero(np.isin(y[:2000], known))
    batch = 2000 + np.flatnonzero(np.isin(y[2000:2400], [new] if alone else [*known, new]))
    last = 3000 + np.flatnonzero(np.isin(y[3000:], [*known, new]))
    base = model_core.train(X[first], y[first], loss=loss)
    before = base.parameters()
    model = model_core.train(X[batch], y[batch], continue_from=base)
    assert model.classes == sorted([*known, new])
    assert min(scores.recall for scores in model.evaluate(X[last], y[last]).per_class) > 0.9
    assert base.parameters() == before


def test_a_small_batch_keeps_the_threshold():
    X, y = noisy_rows(5000, lean=3.0)
    base = model_core.train(X, y, loss="hinge")
    model = model_core.train(X[y == 0][:30], y[y == 0][:30], continue_from=base)
    assert model.threshold == pytest.approx(base.threshold, abs=0.02)
    assert model.report.options.loss == "hinge"


@pytest.mark.parametrize(
    "options",
    [{"loss": "hinge"}, {"tune": True}, {"balance": "weights"}, {"positive_label": 0}],
    ids=str,
)
def test_what_gives_the_weights_their_meaning_cannot_change(options):
    X, y = noisy_rows()
    with pytest.raises(InputError, match=next(iter(options))):
        model_core.train(X, y, continue_from=model_core.train(X, y), **options)


@pytest.mark.parametrize("batch", [200, 8000])
def test_the_choice_of_threshold_carries_on(batch):
    X, y = noisy_rows(30_000, lean=3.0)
    base = model_core.train(X[:3000], y[:3000], min_recall=0.95)
    model = model_core.train(X[3000:][:batch], y[3000:][:batch], continue_from=base)
    assert model.report.options.min_recall == 0.95
    assert model.evaluate(X[12_000:], y[12_000:]).recall > 0.94


def test_rows_that_the_base_has_seen_give_no_test_figures():
    X, y = noisy_rows(900, 200, signal=0.0)
    base = model_core.train(X[:300], y[:300])
    grown = model_core.train(X, y, continue_from=base).report
    assert grown.metrics.test is None
    assert "training_rows" in codes(grown)
    assert "training_rows" in codes(model_core.cross_validate(X, y, continue_from=base))
    assert model_core.train(X[300:], y[300:], continue_from=base).report.metrics.test


def mixed_rows(rows, classes, seed=0, lean=0.0):
    """Correlated numbers, and categories that repeat what the numbers say."""
    X, y = noisy_rows(rows, 6, classes, seed, lean)
    frame = pd.DataFrame(X @ (np.eye(6) + 0.5)).add_prefix("x")
    for place in range(3):
        frame[f"band{place}"] = pd.qcut(X[:, 0], place + 2).codes.astype(str)
    return frame.replace({"0": "a", "1": "b", "2": "c", "3": "d"}), y


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("options", [{"loss": "logistic"}, {"loss": "hinge"}], ids=str)
def test_batches_sorted_by_class_give_the_model_of_all_the_rows(options, classes, seed):
    X, y = mixed_rows(12_000, classes, seed)
    model = model_core.train(X[:1000], y[:1000], **options)
    for label in range(classes):
        rows = 1000 + np.flatnonzero(y[1000:4000] == label)
        model = model_core.train(X.iloc[rows], y[rows], continue_from=model)
        assert model.report.metrics.test is None and "no_test_rows" in codes(model.report)
    whole = model_core.train(X[:4000], y[:4000], **options)
    ours, best = (each.evaluate(X[4000:], y[4000:]) for each in (model, whole))
    assert ours.accuracy > best.accuracy - 0.02 and ours.log_loss < best.log_loss + 0.03


def test_rows_that_lack_a_class_cannot_cross_validate_a_model():
    X, y = noisy_rows(2000, classes=3)
    base, rows = model_core.train(X[:1000], y[:1000]), 1000 + np.flatnonzero(y[1000:])
    with pytest.raises(InputError, match="No row is of the class `0`"):
        model_core.cross_validate(X[rows], y[rows], continue_from=base)


@pytest.mark.parametrize("options", [{"loss": "logistic"}, {"loss": "hinge"}], ids=str)
def test_the_calibration_and_threshold_follow_many_small_batches(options):
    X, y = mixed_rows(20_000, 2, lean=4.0)
    model = model_core.train(X[:60], y[:60], **options)
    assert model.report.options.threshold == "none"
    for rows in np.array_split(np.arange(60, 4000), 30):
        model = model_core.train(X.iloc[rows], y[rows], continue_from=model, test_size=0)
    whole = model_core.train(X[:4000], y[:4000])
    ours, best = (each.evaluate(X[4000:], y[4000:]) for each in (model, whole))
    assert model.report.options.threshold == "f1"
    assert ours.f1 > best.f1 - 0.03 and ours.log_loss < 1.08 * best.log_loss


def ring_rows(rows, classes):
    """Classes by distance from the centre and by quadrant, which no line separates."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 4))
    score = X[:, 0] ** 2 + np.sign(X[:, 1] * X[:, 2]) + random.normal(0, 0.3, rows)
    return X, np.digitize(score, np.quantile(score, [0.75, 0.4][: classes - 1])[::-1])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{"terms": "additive"}, {"terms": "crossed"}, {"terms": "crossed", "balance": "weights"}],
    ids=str,
)
def test_a_searched_model_survives_sorted_batches_and_learns_from_mixed_ones(options, classes):
    X, y = ring_rows(9000, classes)
    base = sorted_ = mixed = model_core.train(X[:300], y[:300], test_size=0, **options)
    for label in range(classes):
        rows = 300 + np.flatnonzero(y[300:4000] == label)
        sorted_ = model_core.train(X[rows], y[rows], continue_from=sorted_)
        assert "small_class" in codes(sorted_.report)
    for rows in np.array_split(np.arange(300, 4000), 8):
        mixed = model_core.train(X[rows], y[rows], continue_from=mixed, test_size=0)
    before, kept, learned = (m.evaluate(X[4000:], y[4000:]) for m in (base, sorted_, mixed))
    assert kept.log_loss < before.log_loss + 0.01 and kept.accuracy > before.accuracy - 0.02
    assert learned.log_loss < before.log_loss - 0.005


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("terms", ["additive", "crossed"])
def test_a_batch_with_wrong_labels_harms_a_searched_model_by_its_share_only(terms, classes):
    X, y = ring_rows(5000, classes)
    X = np.hstack([X + np.random.default_rng(seed).normal(0, 0.1, X.shape) for seed in (1, 2, 3)])
    base = model_core.train(X[:1600], y[:1600], terms=terms, test_size=0)
    revised = model_core.train(X[1600:2000], y[1600:2000][::-1], continue_from=base, test_size=0)
    before, after = (model.evaluate(X[2000:], y[2000:]) for model in (base, revised))
    assert after.accuracy > before.accuracy - 0.04
    assert classes > 2 or revised.threshold > 0.79 * base.threshold


def test_a_crossed_model_takes_a_new_class_and_keeps_the_others():
    X, y = ring_rows(3000, 2)
    base = model_core.train(X[:1500], y[:1500], terms="crossed", test_size=0)
    new = X[1500:2100] + np.array([0, 0, 0, 6])
    model = model_core.train(new[:300], [2] * 300, continue_from=base)
    assert (model.predict(new[300:]) == 2).mean() > 0.95
    before, after = (each.evaluate(X[2100:], y[2100:]).accuracy for each in (base, model))
    assert after > before - 0.03
