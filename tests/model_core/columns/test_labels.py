"""Labels and classes."""

import numpy as np
import pytest

import model_core
from model_core.columns.labels import find_label
from model_core.options import EvaluateOptions, Limits
from model_core.sources import open_source, shards
from model_core.tables.objects import as_table
from tests.model_core.tables.helpers import (
    as_csv,
    labels_of,
    learn,
    refused,
)


def in_file(labels):
    return as_csv([["x", "y"], *((index / 2, label) for index, label in enumerate(labels))])


def in_json(labels):
    return {"features": [[index / 2] for index in range(len(labels))], "labels": labels}


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["01", "1", "001"], ["001", "01", "1"]),
        (["None", "Mild", "Severe"], ["Mild", "None", "Severe"]),
        (["0.0", "1.0", "1"], [0, 1]),
        (["10", "-1", "+2"], [-1, 2, 10]),
        (["1.000000000000000000e+00", "0.000000000000000000e+00"], [0, 1]),
        (["TRUE", "false", "True"], [False, True]),
        (["Yes", "yes", " yes", "No", "no", "no"], ["no", "yes"]),
        (["e\u0301te", "éte", "x"], ["x", "éte"]),
        (["1.5", "2.5", "other"], ["1.5", "2.5", "other"]),
        (["1e5", "2e5"], ["1e5", "2e5"]),
    ],
)
def test_classes_of_a_file(labels, classes):
    assert repr(learn(in_file(labels), target="y").examples.classes) == repr(classes)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([0.0, 1.0], [0, 1]),
        ([1, 1.0, "1", 0], [0, 1]),
        (["0", "1"], ["0", "1"]),
        ([True, False], [False, True]),
        ([1, "a"], ["1", "a"]),
        (["1.5", "2.5"], ["1.5", "2.5"]),
        ([-(10**9), 7], [-(10**9), 7]),
    ],
)
def test_labels_keep_their_type(labels, classes):
    assert repr(learn(in_json(labels)).examples.classes) == repr(classes)


@pytest.mark.parametrize("dtype", ["i1", "i8", "f4", "O"])
def test_arrays_of_labels(dtype):
    labels = [100, -100, 3, 3]
    assert repr(learn(as_table(np.eye(4), np.array(labels, dtype))).labels) == repr(labels)


def test_a_measurement_is_no_target():
    with refused("invalid_labels", "measurement"):
        learn(in_json([0.3, 1.7, 2.2, 0.9]))
    with refused("invalid_labels", "measurement", "`y`"):
        learn(in_file([0.3, 1.7, 2.2, 0.9]), target="y")
    with refused("invalid_labels", "measurement"):
        learn(in_file(range(1000, 1100)), target="y")
    assert learn(in_file([0.5, 1.5]), target="y", categorical="y").labels == ["0.5", "1.5"]


def bodies(labels, noise=1.0):
    """Rows whose first column follows `labels`, beside one of noise."""
    random = np.random.default_rng(99)
    size = (labels - labels.mean()) / labels.std()
    return np.c_[size + random.normal(0, noise, len(labels)), random.normal(size=len(labels))]


@pytest.mark.parametrize("seed", range(5))
def test_whole_numbers_that_measure_are_no_target(seed):
    random = np.random.default_rng(seed)
    grams = random.normal(160, 20, 400).astype(int) * 25
    columns = dict(zip("ab", bodies(grams, 0.6).T, strict=True)) | {"y": grams}
    with refused("invalid_labels", "measurement", "`y`", "`categorical`"):
        learn(as_table(columns), target="y")
    assert learn(as_table(columns), target="y", categorical="y").labels == grams.tolist()
    assert learn(as_table(bodies(grams), grams.astype(str))).labels[0] == str(grams[0])


def test_a_measurement_shows_in_dates_and_text():
    random = np.random.default_rng(0)
    months = random.integers(1, 60, 1500)
    joined = np.datetime64("2026-01-01") - 30 * months + random.integers(-200, 200, 1500)
    notes = [
        f"a {'loyal' if random.random() < count / 60 else 'new'} customer who made call {row}"
        for row, count in enumerate(months)
    ]
    for cells in (joined.astype(str).tolist(), notes):
        with refused("invalid_labels", "measurement"):
            learn(as_table({"x": cells, "y": months}), target="y")
        codes = random.permutation(60)[months]
        assert learn(as_table({"x": cells, "y": codes}), target="y").labels == codes.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_whole_numbers_that_are_classes(seed):
    random = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 78)
    codes = random.choice(77, 3000, p=random.permutation(shares / shares.sum()))
    arbitrary = random.normal(size=(77, 6))[codes] + random.normal(size=(3000, 6))
    ratings = random.integers(3, 9, 500)
    for rows, labels in (
        (arbitrary, codes),
        (bodies(ratings), ratings),
        (bodies(codes, 0.01), codes),
    ):
        assert learn(as_table(rows[:, :1], labels)).labels == labels.tolist()


def test_booleans_among_numbers():
    for rows, options in (
        (in_json([1, "1", True, 0]), {}),
        (in_file([1, "TRUE", 0]), {"target": "y"}),
    ):
        with refused("invalid_labels", "both numbers", "boolean"):
            learn(rows, **options)


def test_later_labels_that_all_end_in_a_full_stop():
    model = model_core.train(np.arange(40)[:, None] / 2, ["<=50K"] * 20 + [">50K"] * 20)
    dotted = model.measure(as_table([[0], [19]], ["<=50K.", ">50K."]), EvaluateOptions())
    assert dotted.metrics.accuracy == 1
    assert "labels_respelled" in [warning.code for warning in dotted.warnings]
    learned = learn(in_file(["low", "high"]), target="y")
    assert learned.later(in_file(["low.", "other."])).classes == ["high", "low", "low.", "other."]


def test_a_streamed_file_whose_labels_end_in_a_full_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    (tmp_path / "later.csv").write_text(in_file(["low.", "high."] * 5))
    schema, options = learn(in_file(["low", "high"]), target="y").schema, EvaluateOptions()
    with open_source(
        "*.csv", root=str(tmp_path), options=options, limits=Limits(), scheduler=None
    ) as source:
        dataset = source.for_model(schema, schema.classes, options)
    assert dataset.counts.tolist() == [5, 5]
    assert [notice.code for notice in dataset.notices] == ["labels_respelled"]


def test_one_class_is_named():
    with refused("one_class", "`spam`"):
        learn(in_json(["spam", "Spam", "spam", None]))


def test_the_limit_on_classes():
    assert len(learn(in_json(list(range(1000)) * 2)).examples.classes) == 1000
    with refused("too_many_classes", "`max_classes`"):
        learn(in_json(["a", "b", "c"]), Limits(max_classes=2))


def test_rows_with_no_label_are_left_out():
    learned = learn(in_file(["a", "", "b", " "]), target="y")
    assert learned.rows == [[0], [1]]
    assert [(n.code, n.message[:6]) for n in learned.notices] == [("missing_labels", "2 rows")]
    assert learn(as_table(np.eye(3), np.array([0, np.nan, 1]))).labels == [0, 1]


def test_a_mark_among_the_labels():
    text = in_file(["NA", "EU", "APAC"])
    with refused("ambiguous_value", "`missing_values`", "row 1"):
        learn(text, target="y")
    learned = learn(text, target="y", missing_values="")
    assert learned.labels == labels_of(learned.later(text)) == ["NA", "EU", "APAC"]
    assert learn(text, target="y", missing_values="NA").labels == ["EU", "APAC"]
    assert learn(text + "NA,EU\n", target="y").labels == ["EU", "APAC", "EU"]


def test_short_codes_that_differ_in_case():
    text = in_file(["Aa", "AA", "AA", "b"])
    with refused("ambiguous_value", "`case_sensitive`", "`AA`", "`Aa`"):
        learn(text, target="y")
    assert learn(text, target="y", case_sensitive=False).examples.classes == ["AA", "b"]
    learned = learn(text, target="y", case_sensitive=True)
    assert learned.later(in_file(["aa", "Aa"])).classes == ["AA", "Aa", "b", "aa"]


def test_later_labels_match_in_any_spelling():
    numbers = learn(in_json([0, 1]))
    assert repr(labels_of(numbers.later(in_json(["1", "0", 1.0, True])))) == "[1, 0, 1, 1]"
    assert numbers.later(in_json(["10", 1, 2])).classes == [0, 1, 2, 10]
    words = learn(in_json(["no", "yes"]))
    later = words.later(in_json([" YES", "zebra", "Maybe", "maybe", "maybe"]))
    assert (later.classes, later.labels.tolist()) == (
        ["no", "yes", "maybe", "zebra"],
        [1, 3, 2, 2, 2],
    )


def test_evaluating_needs_labels():
    learned = learn(in_file("ab"), target="y")
    for rows in ("x\n1\n", {"features": [[1]]}):
        with refused("missing_target", "`y`"):
            learned.later(rows)
    assert labels_of(learned.later("truth,x\nb,1\n", target="truth")) == ["b"]
    assert labels_of(learned.later("b,1\n", target="c1")) == ["b"]


@pytest.mark.parametrize(
    ("label", "classes", "place"),
    [
        ("1", [0, 1], 1),
        (1.0, [0, 1], 1),
        ("1.0", ["0", "1"], 1),
        (np.int64(0), [0, 1], 0),
        ("True", [False, True], 1),
        (1, [False, True], 1),
        (" YES ", ["no", "yes"], 1),
        ("3", [1, 2], None),
        (1, ["01", "1"], 1),
        ("01", [0, 1], None),
        ("a", ["A", "a"], 1),
        ("aa", ["AA", "Aa"], None),
    ],
)
def test_find_label(label, classes, place):
    assert find_label(label, classes) == place


def test_labels_that_differ_by_a_full_stop():
    text = in_file(["low", "high", "high."])
    with refused("ambiguous_value", "`high.`", "row 3"):
        learn(text, target="y")
    assert len(learn(text, target="y", case_sensitive=True).examples.classes) == 3
