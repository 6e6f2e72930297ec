"""JSON bodies."""

import json

import numpy as np
import pytest

from model_core.options import Limits, TrainOptions
from model_core.tables.formats import read_options
from tests.model_core.tables.helpers import (
    LIMITS,
    learn,
    read,
    refused,
)

MANY = np.random.default_rng(0).normal(size=(300, 2)).tolist()


@pytest.fixture(scope="module")
def model():
    return learn({"features": [{"width": 1, "age": 9}, {"width": 2, "age": 5}], "labels": [0, 1]})


@pytest.mark.parametrize(
    "features",
    [
        [1, 9],
        [[1, 9.0]],
        {"width": 1, "age": 9},
        {"age": 9, "width": 1},
        [{" AGE": "9", "width": 1, "more": {"a": [1]}}],
    ],
)
def test_one_row_in_any_form(model, features):
    assert model.score({"features": features}) == [[1, 9]]


@pytest.mark.parametrize("media_type", [None, "application/x-www-form-urlencoded", "text/plain"])
def test_json_is_known_by_its_bytes(model, media_type):
    assert model.score('\ufeff\n {"features": [1, 9]}', media_type=media_type) == [[1, 9]]


def test_many_rows_of_numbers(model):
    assert model.score({"features": MANY}) == model.score(MANY) == MANY
    assert model.score({"features": [*MANY, [None, 1]]})[-1] == [None, 1]
    learned = learn({"features": MANY, "labels": ["a[", "b"] * 150, "feature_names": ["p", "q"]})
    assert learned.content == (["p", "q"], MANY, repr(["a[", "b"] * 150))


@pytest.mark.parametrize("before", [[[1, 2]], MANY], ids=["few", "many"])
@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([[True, 2]], "invalid_value"),
        ([[1, "two"]], "invalid_value"),
        ([[1, [2]]], "invalid_value"),
        ([[[1, 2], []]], "invalid_value"),
        ([[1, "inf"]], "invalid_value"),
        ([[1], [1, 2, 3]], "invalid_rows"),
        ([[]], "invalid_rows"),
        ([7], "invalid_rows"),
        ([{"width": 1, "age": 2}], "invalid_rows"),
    ],
)
def test_the_first_bad_row_is_named(model, before, rows, code):
    with refused(code, f"Row {len(before) + 1}"):
        model.score({"features": before + rows})


def test_row_one_may_be_the_bad_one(model):
    with refused("column_mismatch", "Row 1 has 3 values"):
        model.score({"features": [[1, 2, 3], [1], [1, 2]]})


def test_true_among_numbers_is_refused_in_training():
    with refused("invalid_value", "Row 2", "`c1`"):
        learn({"features": [[1.5], [True], [3]], "labels": [0, 1, 0]})


@pytest.mark.parametrize("before", ["", json.dumps(MANY)[1:-1] + ","], ids=["few", "many"])
@pytest.mark.parametrize("cell", [b"NaN", b"Infinity", b"1e999", b'"\xff"', b"1,"])
def test_what_json_does_not_allow(before, cell):
    with refused("invalid_json", "line 1"):
        read(b'{"features": [%s[1, %s]]}' % (before.encode(), cell))


def test_a_flat_list_for_a_model_of_one_feature():
    with refused("column_mismatch", "[[4],[2]]"):
        learn({"features": [[1], [2]], "labels": [0, 1]}).score({"features": [4, 2]})


def test_a_key_that_some_records_lack(model):
    assert model.score([{"width": 1}, {"age": 2}, {"Age": 3}]) == [[1, None], [None, 2], [None, 3]]
    with refused("missing_column", "`age`"):
        model.score([{"width": 1}])


def test_long_ids_among_numbers_stay_whole(model):
    rows = [[2**60 + index, *row] for index, row in enumerate(MANY)]
    assert model.ids({"features": rows}, id_column="c1") == [row[0] for row in rows]


@pytest.mark.parametrize(
    "features",
    [[[1, 2]], MANY, {"a": 1}, [{"a": 1}, {"a": 2, "b": 3}], [{"a": "12:30"}]],
    ids=["few", "many", "a record", "records", "a colon in a cell"],
)
def test_options_merge(features):
    body = json.dumps({"features": features, "l2": 1, "tune": True, "ignore": ["a"]}).encode()
    given = {"l2": "1.0", "tune": "true", "ignore": "a", "seed": "3"}
    expected = TrainOptions(l2=1, tune=True, ignore=["a"], seed=3)
    assert read(body, TrainOptions, **given)[1] == expected
    assert read_options(body, TrainOptions, given, None, LIMITS) == expected
    with refused("invalid_option", "`l2`", "twice"):
        read(body, TrainOptions, l2="2")
    repeated = body[:-1] + b', "l2": 2}'
    with refused("invalid_option", "`l2`", "twice"):
        read(repeated, TrainOptions)
    with refused("invalid_option", "`l2`", "twice"):
        read_options(repeated, TrainOptions, {}, None, LIMITS)
    with refused("invalid_option", "`l2`"):
        read(body)


@pytest.mark.parametrize(("body", "given"), [(b'{"seed": 3}', {}), (b"", {"seed": "3"})])
def test_options_with_no_rows(body, given):
    assert read_options(body, TrainOptions, given, "application/json", LIMITS).seed == 3


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"labels": [1]}, "invalid_rows"),
        ({"features": "1,2"}, "invalid_rows"),
        ({"features": [], "labels": []}, "no_rows"),
        ({"features": [[1], [2]], "labels": [0]}, "invalid_labels"),
        ({"features": [[1], [2]]}, "missing_target"),
        ({"features": [[], []], "labels": [0, 1]}, "no_features"),
        ({"features": [[1], [2]], "labels": [0, [1]]}, "invalid_labels"),
        ({"features": [[1], [2]], "labels": [0, 1], "target": "c1"}, "invalid_option"),
        (
            {"features": [[1], [2]], "labels": [0, 1], "feature_names": ["a", "b"]},
            "column_mismatch",
        ),
        ({"features": [[1], [2]], "labels": [0, 1], "feature_names": "a"}, "invalid_option"),
    ],
)
def test_bodies_that_cannot_train(body, code):
    with refused(code):
        learn(body)


@pytest.mark.parametrize("depth", [17, 500, 100_000])
def test_nesting_is_limited(depth):
    with refused("too_deep", "`max_depth`"):
        read('{"features": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}")


def test_nesting_up_to_the_limit(model):
    records = [{"width": 1, "age": 2, "more": [[1]]}] * 20
    assert len(model.score({"features": records}, limits=Limits(max_depth=5))) == 20
    with refused("too_deep"):
        model.score({"features": records}, limits=Limits(max_depth=4))
