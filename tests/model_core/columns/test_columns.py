"""What each column is taken for, and how later rows find it."""

import numpy as np
import pandas as pd
import pytest

from model_core.columns.fingerprint import row_hashes
from model_core.columns.schema import Schema
from model_core.options import TrainOptions
from model_core.tables.objects import as_table
from tests.model_core.tables.helpers import (
    as_csv,
    learn,
    refused,
)


def beside(cells, name="it"):
    """A file of `cells`, a plain numeric column `x`, and labels `y`."""
    rows = ((cell, index % 7 / 2, "ab"[index % 2]) for index, cell in enumerate(cells))
    return as_csv([[name, "x", "y"], *rows])


def test_a_fraction_after_many_integers():
    cells = [1] * 5000 + [2.5]
    assert [row[0] for row in learn(beside(cells), target="y").rows] == cells


def test_one_word_among_numbers():
    cells = [index * 1.5 for index in range(500)]
    with refused("invalid_value", "Row 301", "`it`", "`12kg`"):
        learn(beside([*cells[:300], "12kg", *cells[300:]]), target="y")
    assert learn(beside([1, 2, 3] * 6 + ["many"] * 2), target="y").kinds["it"] == "category"


@pytest.mark.parametrize("mark", [" ", "", "NA", " ?", "n/a", "NaN", "#DIV/0!"])
@pytest.mark.parametrize("rows", [3, 60])
def test_missing_numbers(mark, rows):
    learned = learn(beside([mark, *(index * 1.5 for index in range(rows))]), target="y")
    assert [row[0] for row in learned.rows[:3]] == [None, 0, 1.5]
    assert learned.schema.columns[0].missing == 1


def test_missing_values_replace_the_list_and_stay_with_the_model():
    learned = learn("n,c,y\n-999,NA,a\n2,-,b\n3,None,a\n", target="y", missing_values=["-999", "-"])
    assert learned.rows == [[None, "NA"], [2, None], [3, "None"]]
    assert learned.score({"features": [-999, "NA"]}) == [[None, "NA"]]
    with refused("invalid_value", "`NA`"):
        learn(beside([*np.arange(60) / 2, "NA"]), target="y", missing_values="-")


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999"])
@pytest.mark.parametrize("rows", [2, 60])
def test_infinity_is_refused(cell, rows):
    with refused("invalid_value", f"Row {rows + 1}", "`it`", "finite"):
        learn(beside([*np.arange(rows) / 2, cell]), target="y")


def test_huge_numbers_are_not_infinity():
    assert learn(as_table(np.array([[1e308], [-1e308]]), [0, 1])).rows == [[1e308], [-1e308]]
    with refused("invalid_value", "Row 2", "`c1`"):
        learn(as_table(np.array([[np.nan], [np.inf]]), [0, 1]))


IDENTIFIERS = {
    "codes": [f"{n * 7919 % 10007}-AB" for n in range(40)],
    "addresses": [f"ann.{n}@example.com" for n in range(39)] + ["ann.0@example.com"],
    "counter": list(range(1, 41)),
    "shuffled counter": [n * 7 % 40 for n in range(40)],
}


@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_identifiers_are_left_out(kind):
    cells = IDENTIFIERS[kind]
    learned = learn(beside(cells), target="y")
    assert (learned.kinds["it"], learned.schema.feature_names) == ("identifier", ["it", "x"])
    assert [(n.code, "`it`" in n.message) for n in learned.notices] == [("column_left_out", True)]
    assert learned.score({"features": ["anything", 2]}) == [[2]]
    labels = [n % 2 for n in range(40)]
    for kept in (
        learn(beside(cells), target="y", keep="it"),
        learn(beside(cells[:19]), target="y"),
        learn(beside(cells), target="y", ignore="x"),
        learn({"features": [[cell, n % 3] for n, cell in enumerate(cells)], "labels": labels}),
    ):
        assert cells[1] in kept.rows[1]
        assert not kept.notices


@pytest.mark.parametrize("name", ["CLIENTNUM", "LoanNum", "claim_no"])
def test_a_numbered_name(name):
    numbers = np.random.default_rng(0).choice(10**8, 40, replace=False)
    assert learn(beside(numbers + 7 * 10**8, name), target="y").kinds[name] == "identifier"
    assert learn(beside(numbers % 16, name), target="y").kinds[name] == "number"


def test_unique_integers_are_an_identifier_only_by_name():
    cells = [n * n * 31 + 5 for n in range(40)]
    assert learn(beside(cells, "area"), target="y").kinds["area"] == "number"
    assert learn(beside(cells, "CustomerId"), target="y").kinds["CustomerId"] == "identifier"


DATES = [
    "%Y-%m-%d",
    "%Y/%m/%d %H:%M",
    "%d.%m.%Y",
    "%m/%d/%y",
    "%d-%m-%Y %H:%M:%S",
    "%d %b %Y",
    "%B %d, %Y",
    "%d-%b-%y",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%d %H:%M:%S+05:30",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%m/%d/%Y %I:%M %p",
    "%Y年%m月%d日",
    "%Y%m%d",
    "%a %b %d %H:%M:%S %Y",
]


@pytest.mark.parametrize("spelling", DATES)
def test_dates_are_features_and_can_order(spelling):
    days = np.random.default_rng(0).permutation(40) * 17
    cells = (pd.Timestamp("2023-01-02 15:04") + pd.to_timedelta(days, "D")).strftime(spelling)
    learned = learn(beside(cells), target="y")
    assert (learned.kinds["it"], learned.schema.dates) == ("date", ["it"])
    order = learn(beside(cells), target="y", order_by="it").examples.order
    assert order.argsort().tolist() == days.argsort().tolist()


@pytest.mark.parametrize(
    "cells", [["may", "oct"], ["10-14", "15-19"], ["1.2.3", "1.2.4"], ["Mon", "Sat"]]
)
def test_what_is_no_date(cells):
    assert learn(beside(cells * 20), target="y").kinds["it"] == "category"


@pytest.mark.parametrize(
    ("cells", "code", "words"),
    [
        (["01/01/2024", "01/02/2024"], "ambiguous_value", ["Row 2", "`01/02/2024`"]),
        (["13/01/2024", "01/14/2024"], "invalid_value", ["Row 2"]),
        (["2024-01-01", "2024-02-30"], "invalid_value", ["Row 2"]),
        (["2024-01-01", ""], "invalid_value", ["Row 2", "`order_by`"]),
        (["1", "soon"], "invalid_value", ["Row 2"]),
    ],
)
def test_what_cannot_order(cells, code, words):
    with refused(code, "`it`", *words):
        learn(beside(cells), target="y", order_by="it")


def test_constants_are_left_out():
    for cells in ([0.7] * 40, ["Oslo", "OSLO"] * 20, [""] * 40):
        learned = learn(beside(cells), target="y")
        assert learned.kinds["it"] == "constant"
        assert learned.score({"features": [0.8, 1]}) == [[1]]
    assert learn(beside([0.7, ""] * 20), target="y").kinds["it"] == "number"
    with refused("no_features", "`it`"):
        learn(beside([0.7] * 4), target="y", ignore="x")


@pytest.mark.parametrize("message", ["please call me about bill {}", "这家店的外卖送得太慢了{}"])
@pytest.mark.parametrize("different", [400, 150])
def test_messages_never_become_categories(message, different):
    notes = [message.format(n % different) for n in range(400)]
    labels = [n % 2 for n in range(400)]
    assert learn(as_table({"note": notes}, labels)).schema.texts == ["note"]
    kept = learn({"features": [[note] for note in notes], "labels": labels}, keep="c1")
    assert kept.schema.texts == ["c1"]
    vectors = {"features": [[note, n % 3] for n, note in enumerate(notes)], "labels": labels}
    assert learn(vectors).schema.categorical == []


def test_a_matrix_column_that_varies_only_in_its_last_row():
    X = np.zeros((5000, 3))
    X[-1, 1] = 1
    assert learn(as_table(X, np.arange(5000) % 2)).schema.numeric == ["c2"]


def test_spellings_of_a_category_are_one():
    cells = ["Malmö", "malmö", " Malmo\u0308", "Ｏｓｌｏ", "Oslo", "Oslo"]
    assert [row[1] for row in learn(beside(cells), target="y").rows] == ["Malmö"] * 3 + ["Oslo"] * 3
    with refused("ambiguous_value", "`it`", "`case_sensitive`"):
        learn(beside(["A", "a"]), target="y")


def test_later_cells_are_read_as_the_models_kind():
    learned = learn("code,flag,y\n01,true,a\nx,false,b\n", target="y")
    many = "code,flag\n" + "".join(f"{n:02},{n % 2}\n" for n in range(60))
    assert learned.score(many) == [[n % 2, f"{n:02}"] for n in range(60)]
    with refused("invalid_value", "Row 1", "`flag`"):
        learned.score({"features": ["x", 5]})


def test_groups():
    groups = learn(beside(["k", "", "K ", "", "7"]), target="y", group="it").examples.groups
    assert groups[0] == groups[2]
    assert len(set(groups.tolist())) == 4
    records = [{"it": 7.0, "x": 1, "y": "a"}]
    later = learn(beside("pq"), target="y", group="it").later(records, TrainOptions, group="it")
    assert later.groups.tolist() == [groups[4]]


def test_ids_come_back_as_sent():
    learned = learn(beside("pq"), target="y", id_column="it")
    ids = ["007", "NA", "1.50", *(f"{n:04}" for n in range(60))]
    assert learned.ids(beside(ids)) == ids
    assert learned.ids(beside(ids[2:], "key"), id_column="KEY") == ids[2:]
    assert repr(learned.ids([{"it": i, "x": 1} for i in (1, "1", None)])) == "[1, '1', None]"
    assert learned.ids({"features": [1]}) is None
    with refused("missing_column", "`id_column`"):
        learned.ids("x\n1\n", id_column="it")


def test_columns_by_place():
    learned = learn("y,id,a,b\nu,1,2,3\nv,4,5,6\n", target="y", ignore="id")
    for rows in ("7,8\n", "0,7,8\n", "w,0,7,8\n", ",0,7,8\n", {"features": [7, 8]}):
        assert learned.score(rows) == [[7, 8]]
    with refused("column_mismatch", "takes 2", "`a`, `b`"):
        learned.score({"features": [0, 7, 8]})
    with refused("column_mismatch", "target's place"):
        learned.score("0,7,8,99\n")


def test_a_model_with_no_names_takes_a_named_file_by_place():
    learned = learn("1,2,0\n3,4,1\n", target="c3")
    assert learned.score("p,q\n5,6\n") == learned.score([{"c2": 6, "c1": 5}]) == [[5, 6]]
    with refused("missing_column"):
        learned.score([{"q": 6, "p": 5}])


def test_names_match_exactly_first():
    learned = learn("a,A,y\n1,2,u\n3,4,v\n", target="y")
    assert learned.score([{"A": 6, "a": 5}]) == [[5, 6]]
    with refused("missing_column", "`A`"):
        learned.score([{"a": 5}])


@pytest.mark.parametrize(
    "option", ["target", "ignore", "keep", "categorical", "id_column", "group", "order_by"]
)
def test_an_option_that_names_no_column(option):
    with refused("missing_column", f"`{option}`", "`nope`", "`it`, `x`, `y`"):
        learn(beside("pq"), **{"target": "y", option: "nope"})


def test_without_a_target_the_columns_are_listed():
    with refused("missing_target", "`it`, `x`, `y`"):
        learn(beside("pq"))


def test_a_schema_is_plain_data():
    learned = learn(beside("pq"), target="y")
    rows = learned.score("r,1\n")
    restored = Schema.model_validate_json(learned.schema.model_dump_json())
    assert restored == learned.schema
    assert learned._replace(schema=restored).score("r,1\n") == rows == [[1, "r"]]


def test_long_columns_of_codes():
    rows = np.arange(100_000)
    columns = {
        "code": [f"k{n}" for n in rows],
        "shop": [f"s{n % 5000}" for n in rows],
        "y": rows % 2,
    }
    for table in (
        as_table(columns),
        as_table(pd.DataFrame(columns)),
        pd.DataFrame(columns).to_csv(index=False),
    ):
        assert list(learn(table, target="y").kinds.values())[:2] == ["identifier", "category"]


def test_a_side_that_shares_its_numbers_hashes_its_own_rows():
    features = learn("x,y\n1.5,a\n2.5,b\n3.5,a\n", target="y").examples.features
    side = features.take(np.array([2, 1]), copy=False)
    assert row_hashes(side).tolist() == row_hashes(features)[[2, 1]].tolist()
