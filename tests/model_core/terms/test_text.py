"""Columns of text, from a table to a model file."""

import io
import subprocess
import sys
import uuid

import joblib
import numpy as np
import pandas as pd
import pytest

import model_core
from model_core.columns.texts import LONGEST_TEXT
from model_core.errors import InputError
from model_core.options import Limits, TrainOptions
from model_core.sklearn import PerceptronClassifier
from model_core.sources import open_source, shards
from model_core.terms import ngrams
from model_core.terms.kinds.text import Text
from model_core.training.train import train_model
from tests.model_core.messages import FILLER, TOPICS, messages

pytestmark = pytest.mark.filterwarnings("ignore::model_core.errors.PerceptronWarning")


def train(rows, **options):
    return model_core.train(rows, **{"target": "y", "test_size": 0} | options)


def text_of(model):
    return model.layer.encoding.of_kind(Text)[0][0]


def saved(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    return file.getvalue()


@pytest.fixture(scope="module")
def model():
    return train(messages(300, stray=0.1))


def test_case_width_and_spacing_do_not_matter(model):
    spellings = ["my refund please", "  MY\tＲｅｆｕｎｄ \n please"]
    first, second = model.predict_proba([[text] for text in spellings])
    assert first.tolist() == second.tolist() and first[0] > 0.6


@pytest.mark.parametrize(
    "letters",
    ["абвгдежзиклмнопрстуфхцчшщэ", "的一是不了人我在有他这中大来上国个到说们为子和你地出"],
)
def test_other_scripts(letters):
    table = str.maketrans("abcdefghijklmnopqrstuvwxyz", letters, " " * ("一" in letters))
    rows = messages(400)
    rows["note"] = rows.note.str.translate(table)
    model = train(rows[:300])
    assert model.schema.texts == ["note"] and model.evaluate(rows[300:]).accuracy > 0.95
    words = model.explain(rows[300:301]).words[0]
    assert words and all(1 <= len(w.word) <= 8 and w.word in rows.note[300] for w in words)


def names(random):
    syllables = ["an", "ber", "co", "del", "mi", "ra", "son", "tu", "ville", "ski"]
    return ["".join(random.choice(syllables, random.integers(2, 6))).title() for _ in range(200)]


CELLS = {
    "one word": ("text", names),
    "two words": ("text", lambda r: list(map("{} {}".format, names(r), names(r)))),
    "phrases": ("category", lambda r: r.choice(messages(6).note, 200)),
    "numbered": ("identifier", lambda r: [f"Customer {n}" for n in r.permutation(200)]),
    "uuid": ("identifier", lambda r: [str(uuid.UUID(bytes=r.bytes(16))) for _ in range(200)]),
    "token": ("identifier", lambda r: ["".join(r.choice(list("aBcDeF"), 9)) for _ in range(200)]),
    "email": ("identifier", lambda r: [f"{name}@example.com" for name in names(r)]),
    "iban": ("identifier", lambda r: [f"DE44 5001 0517 {n} 32 31" for n in range(1000, 1200)]),
}


@pytest.mark.parametrize("case", CELLS)
def test_what_counts_as_text(case):
    random, (kind, make) = np.random.default_rng(0), CELLS[case]
    rows = pd.DataFrame({"it": make(random), "x": random.normal(size=200), "y": [0, 1] * 100})
    assert train(rows, terms="linear").report.columns[0].kind == kind
    assert train(rows, terms="linear", text="it").schema.texts == ["it"]
    assert train(rows, terms="linear", ignore="it").schema.used == ["x"]


def test_a_column_cannot_be_both_text_and_categorical():
    with pytest.raises(InputError, match="Both `text` and `categorical` name `note`"):
        train(messages(30), text="note", categorical="note")


def test_a_missing_text_can_tell_and_a_nested_one_is_left_out():
    rows = messages(200)
    rows.loc[rows.y == "login", "note"] = None
    model = train(rows)
    assert model.predict([[None], [""], ["NA"]]).tolist() == ["login"] * 3
    assert model.report.columns[0].missing == (rows.y == "login").sum()
    records = [{"tags": [n], "x": n % 7, "y": n % 2} for n in range(40)]
    assert train(records).schema.used == ["x"]


def test_a_cell_past_the_limit_is_refused(model):
    rows, longest = messages(50), "refund " * (LONGEST_TEXT // 7)
    assert model.predict([[longest]]).tolist() == ["billing"]
    rows.loc[2, "note"] = longest + "xx"
    for call in (train, model.predict):
        with pytest.raises(InputError, match=r"Row 3, column `note`.*1,000,000") as caught:
            call(rows)
        assert caught.value.code == "text_too_long"


def test_a_file_holds_no_message_and_no_word_of_one():
    rows, secret = messages(300), "zebulon quixote owes vandyke"
    rows.loc[:19, "note"], rows.loc[:19, "y"] = secret, "login"
    rows.loc[20, "note"] += " xylophone"
    model = train(rows)
    for word in [*secret.split(), "xylophone", *rows.note]:
        assert word.encode() not in saved(model)
    # Nor can a guess at one of those words, or at a pair, be checked against the hashes.
    spans = ngrams.spans_of([secret, "xylophone"])
    guesses = ngrams.hashes_in(spans.keys[: spans.words + spans.pairs])
    assert not np.isin(guesses, text_of(model).vocabulary.hashes).any()
    assert model.predict([[secret]]).tolist() == ["login"]


@pytest.mark.parametrize("message", ["please call zebulon {} today", "请今天给泽布伦打电话{}"])
def test_a_few_messages_in_a_column_of_categories_stay_out_of_the_file(message):
    notes = [*map(message.format, "abcdefgh"), "rare", *["ok", "no reply was sent"] * 60]
    model = train(pd.DataFrame({"note": notes, "y": np.arange(len(notes)) % 2}))
    assert model.report.columns[0].categories == ["no reply was sent", "ok", "rare"]
    assert message[:8].encode() not in saved(model)


def test_a_file_scores_the_same_with_numpy_alone(model, tmp_path):
    model.save(tmp_path / "model")
    code = (
        "import sys, model_core; model = model_core.load(sys.argv[1]);"
        "print(model.predict_proba([['lost parcel']]).tolist());"
        "assert not {'scipy', 'numba'} & sys.modules.keys()"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True)
    assert printed.strip() == str(model.predict_proba([["lost parcel"]]).tolist())


def test_a_file_takes_about_two_bytes_a_weight(monkeypatch):
    monkeypatch.setattr("model_core.terms.kinds.text._MOST_REMEMBERED", 10_000)
    rows = messages(900)
    rows["y"] = np.arange(900) % 30
    model = train(rows)
    weights = model.layer.weights
    assert np.array_equal(weights, weights.astype(np.float16))
    assert len(saved(model)) < 2.2 * weights.size + 100_000


def test_explanations_add_up_and_name_the_words(model):
    rows = messages(300, stray=0.1)
    explanation, scores = model.explain(rows), model.decision_function(rows)
    shares = np.array([row["note"] for row in explanation.contributions])
    np.testing.assert_allclose(explanation.base + shares, scores.max(axis=1), atol=1e-9)
    np.testing.assert_allclose(np.unique(explanation.base), np.sort(scores.mean(0)), atol=1e-4)
    rows = messages(30, seed=5)
    explanation, scores = model.explain(rows), model.decision_function(rows)
    for words, label, score in zip(explanation.words, rows.y, scores, strict=True):
        assert words[0].word in TOPICS[label] and words[0].column == "note"
        bias = model.layer.folded.bias[score.argmax()]
        # All but the runs that hold only a space.
        assert sum(word.weight for word in words) + bias == pytest.approx(score.max(), abs=0.1)
    (effect,) = model.effects().columns
    assert [set(words[:4]) for words in effect.words] == list(map(set, TOPICS.values()))
    assert model.parameters().terms == [] and model.parameters().weights == [[], [], []]


def test_noise_gets_a_firmer_penalty_and_the_resolved_options_repeat_the_model(model):
    assert text_of(train(messages(300, stray=1))).penalty > text_of(train(messages(300))).penalty
    rows = messages(300, stray=0.1)
    again = model_core.train(rows, **model.report.options.model_dump(exclude_none=True))
    np.testing.assert_allclose(again.predict_proba(rows), model.predict_proba(rows), atol=1e-6)


def test_the_resolved_options_repeat_a_model_of_weighted_rows():
    rows = messages(200, stray=0.2).assign(times=np.arange(200) % 5 + 1)
    model = train(rows, weight="times")
    again = model_core.train(rows, **model.report.options.model_dump(exclude_none=True))
    np.testing.assert_allclose(again.predict_proba(rows), model.predict_proba(rows), atol=1e-6)


def test_text_and_crosses_both_count():
    rows, random = messages(1600, topics=["billing", "login"], stray=0.5), np.random.default_rng(1)
    rows["a"] = random.normal(size=1600)
    agrees = (rows.y == "login") ^ (random.random(1600) < 0.25)
    rows["b"] = random.random(1600) * np.sign(rows.a) * np.where(agrees, 1, -1)
    both, *alone = (
        train(rows[:1000], ignore=ignore).evaluate(rows[1000:]).log_loss
        for ignore in ([], ["note"], ["a", "b"])
    )
    assert both < min(alone) - 0.03


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "hinge"},
        {"loss": "perceptron"},
        {"solver": "sgd"},
        {"multiclass": "ovr"},
        {"balance": "oversample"},
        {"standardize": False},
        {"terms": "crossed"},
        {"tune": True},
        {"l2": 0},
        {"order_by": "day"},
        {"group": "day"},
    ],
    ids=str,
)
def test_other_options(options):
    rows = messages(200).assign(day=np.arange(200) // 5)
    rows = rows if "day" in options.values() else rows.drop(columns="day")
    report = train(rows, test_size=0.25, **options).report
    assert report.metrics.test.accuracy > 0.9 and report.metrics.test.log_loss < 0.4


def test_repeated_messages_are_copies_and_a_flat_list_is_one_row():
    rows = messages(100)
    for table, copied in ((rows, False), (pd.concat([rows, rows]), True)):
        codes = [notice.code for notice in train(table, test_size=0.2).report.warnings]
        assert ("copied_rows" in codes) == copied
    with pytest.raises(InputError, match="A flat list is one row"):
        model_core.train(rows.note.tolist(), rows.y)


def test_the_estimator():
    rows = messages(100)
    estimator = PerceptronClassifier(text=["note"]).fit(rows[["note"]], rows.y)
    assert estimator.score(rows[["note"]], rows.y) == 1


def test_few_rows_and_no_shared_word():
    assert train(messages(6, seed=1)).evaluate(messages(6, seed=1)).accuracy == 1
    rows = {"note": ["aa", "aa", "aa", "aa"], "x": [1, 2, 3, 5], "y": [0, 0, 1, 1]}
    assert train(pd.DataFrame(rows), text="note").predict([["zz", 9]]).tolist() == [1]


def test_going_on_from_a_batch_that_lacks_classes(model):
    later, test = model, messages(300, seed=9)
    for seed in (1, 2, 3):
        later = train(messages(150, seed, topics=["login"]), continue_from=later)
    assert later.evaluate(test).accuracy > 0.95
    assert len(saved(later)) < 1.2 * len(saved(model))


def test_going_on_to_a_new_class():
    rows = messages(450)
    rows.loc[:9, "note"] = [f"{word} {' '.join(TOPICS['login'])}" for word in FILLER[:10]]
    first = train(rows[(rows.y != "login") | (rows.index < 10)].replace("login", "billing"))
    later = train(messages(150, 1, topics=["login"]), continue_from=first)
    assert later.evaluate(messages(300, seed=9)).accuracy > 0.9


def test_streamed_rows_give_the_same_terms_and_about_the_same_answers(tmp_path, monkeypatch):
    rows, options = messages(600, stray=0.3), TrainOptions(target="y", test_size=0)
    rows[:250].to_csv(tmp_path / "a.csv", index=False)
    rows[250:].to_csv(tmp_path / "b.csv", index=False)
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    where = {"root": str(tmp_path), "scheduler": None}
    with open_source("*.csv", options=options, limits=Limits(), **where) as source:
        streamed = train_model(source, options)
    whole = train(rows)
    assert streamed.report.fingerprint == whole.report.fingerprint
    assert np.array_equal(text_of(streamed).vocabulary.hashes, text_of(whole).vocabulary.hashes)
    assert np.abs(streamed.predict_proba(rows) - whole.predict_proba(rows)).mean() < 0.02


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_split_may_leave_a_streamed_file_with_no_rows(tmp_path, monkeypatch):
    rows = messages(300).assign(sent=pd.date_range("2026-01-01", periods=300))
    rows[:150].to_csv(tmp_path / "a.csv", index=False)
    rows[150:].to_csv(tmp_path / "b.csv", index=False)
    rows[:20].assign(y=None).to_csv(tmp_path / "unlabelled.csv", index=False)
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    options = TrainOptions(target="y", order_by="sent", terms="linear")
    where = {"root": str(tmp_path), "scheduler": None}
    with open_source("*.csv", options=options, limits=Limits(), **where) as source:
        assert train_model(source, options).report.metrics.test.accuracy > 0.9
