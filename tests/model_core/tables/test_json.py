"""JSON bodies."""

import json
from unittest.mock import patch

import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from model_core.errors import PerceptronError
from model_core.options import Limits, TrainOptions
from model_core.tables import json_body
from model_core.tables.formats import read_options
from model_core.tables.json_matrix import read_matrix
from model_core.tables.json_rows import Rows
from model_core.tables.storage import Nested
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
        ([[1, 10**400]], "invalid_value"),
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
@pytest.mark.parametrize("cell", [b"NaN", b"Infinity", b'"\xff"', b"1,"])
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


def test_a_number_too_large_for_a_float(model):
    with refused("invalid_value", "Row 2", "`age`", "finite"):
        model.score('{"features": [[1, 2], [1, 1e999]]}')


FRAME = pd.DataFrame({"x": [1.5, 2, None, 9], "town": list("abab"), "y": list("ppqq")}, range(5, 9))


@pytest.mark.parametrize(
    "body",
    [
        FRAME.to_json(orient="records", lines=True),
        "\ufeff" + FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n"),
        FRAME.to_json(orient="split"),
        FRAME.to_json(orient="split", index=False, indent=2),
    ],
)
def test_what_pandas_writes(body):
    assert learn(body, target="y").content == learn(FRAME.to_csv(index=False), target="y").content
    assert read_options(body.encode(), TrainOptions, {"seed": 3}, None, LIMITS).seed == 3


def test_a_lone_line_is_a_row_unless_it_holds_an_option(model):
    assert model.score('{"width": 1, "age": 9}\n') == [[1, 9]]
    for body in ('{"width": 1, "age": 9, "id_column": "age"}\n', '{"feature": [1, 9]}\n'):
        with refused("invalid_rows", "no `features`"):
            model.score(body)


def test_lines_of_vectors_and_a_split_frame_with_no_names(model):
    assert model.score("[1, 9]\n[2, null]") == [[1, 9], [2, None]]
    assert model.score(pd.DataFrame([[1, 9]]).to_json(orient="split")) == [[1, 9]]


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ('{"a": 1}\n\n{"a": 2}\n{"a": }\n', "line 4 column 7"),
        ('{\n"features": [1]\n}\n}', "line 4 column 1"),
        ('{"a": 1} {"a": 2}', "line 1 column 10"),
    ],
)
def test_the_bad_line_is_named(body, place):
    with refused("invalid_json", place):
        read(body)


NUMBERS = st.floats(-1e15, 1e15) | st.integers(-(2**53), 2**53)
ODD_CELLS = st.sampled_from([None, True, "1", "[", [], [2], [1, 2], {}, 2**53 + 1, 2**70, 1e300])
OTHER_FIELDS = st.dictionaries(
    st.sampled_from(["labels", "feature_names", "ignore", "seed", "class_weights"]),
    st.sampled_from([1, "[", ["a", "b"], [0, 1, 0], [[1]], {"features": [[1]]}, None]),
    max_size=2,
)


@st.composite
def bodies(draw):
    """A matrix of numbers, in which at times one cell or row is changed."""
    width = draw(st.integers(1, 3))
    rows = draw(st.lists(st.lists(NUMBERS, min_size=width, max_size=width), min_size=1, max_size=3))
    is_plain = draw(st.booleans())
    if not is_plain:
        holder = draw(st.sampled_from([rows, *rows]))
        holder[draw(st.integers(0, len(holder) - 1))] = draw(ODD_CELLS)
    fields = draw(st.just({}) | OTHER_FIELDS)
    text = json.dumps({**fields, "features": rows}, indent=draw(st.sampled_from([None, 1])))
    return text.encode() + b" " * 1024, is_plain and not fields and np.abs(rows).max() < 2**53


def outcome(body):
    try:
        table, options = json_body.read_json(body, TrainOptions, {}, None, LIMITS)
    except PerceptronError as error:
        return error.code, error.detail
    if table.fault:
        return table.fault.error().detail
    columns = [table.column(place).distinct() for place in range(table.width)]
    labels = table.labels and table.labels.cells
    cells = [[column.cells[code] for code in column.codes] for column in columns]
    return cells, table.names, table.form, labels, options


@hypothesis.settings(max_examples=300, derandomize=True, deadline=None)
@hypothesis.given(bodies())
def test_the_matrix_shortcut_gives_pydantic_s_answers(case):
    body, is_plain = case
    assert read_matrix(body) or not is_plain
    with patch.object(json_body, "read_matrix", return_value=None):
        expected = outcome(body)
    assert outcome(body) == expected


@pytest.mark.parametrize("features", [[[1, 2]], MANY], ids=["few", "many"])
@pytest.mark.parametrize("key", ["labels", "seed"])
@pytest.mark.parametrize("depth", [16, 1000])
def test_nesting_is_limited_beside_the_rows(features, key, depth):
    nested = '{"a":' * depth + "1" + "}" * depth
    with refused("too_deep"):
        read(f'{{"features": {features}, "{key}": {nested}}}', TrainOptions, seed="1")


def test_a_key_of_the_split_form_is_no_option():
    with refused("invalid_option", "`index`"):
        read_options(b'{"index": [1]}', TrainOptions, {}, None, LIMITS)


@pytest.mark.parametrize("cell", [[2], [], {"a": 1}])
def test_pydantic_marks_a_cell_that_is_no_single_value(cell):
    single = [1.5, 2**70, "2", True, None]
    (plain, marked) = Rows.parse_rows({"features": [single, [*single, cell]]}).features
    assert list(map(type, plain)) == [float, int, str, bool, type(None)]
    assert marked[:-1] == plain == single
    assert type(marked[-1]) is Nested
    assert type(Rows.parse_rows({"features": {"x": cell, "y": 1}}).features["x"]) is Nested


def test_an_object_of_lists_is_columns(model):
    """The client sends a dict of columns in this form."""
    assert model.score({"features": {"width": [1, 2], "age": [9, 8]}}) == [[1, 9], [2, 8]]
    with refused("invalid_value", "Row 2, column `age`"):
        model.score({"features": {"width": [1, 2], "age": [9, [8]]}})


@pytest.mark.parametrize("rows", [1, 2])
def test_a_nested_cell_is_refused_only_where_it_is_used(model, rows):
    body = {"features": [[1, 9, [0]]] * rows, "feature_names": ["width", "age", "more"]}
    assert model.score(body) == [[1, 9]] * rows
    with refused("invalid_value", "Row 1, column `age`"):
        model.score(body | {"feature_names": ["width", "more", "age"]})
