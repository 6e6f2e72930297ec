"""A model remembers how each column was written."""

import pickle
from datetime import time

import numpy as np
import pytest

import model_core
from model_core.columns.column import Notation
from model_core.tables.objects import as_table
from tests.model_core.tables.helpers import as_csv, learn, refused


def trained(cells, delimiter=",", **options):
    rows = [["v", "y"], *((cell, "ab"[index % 2]) for index, cell in enumerate(cells))]
    return learn(as_csv(rows, delimiter=delimiter), target="y", **options)


def scored(learned, *cells):
    """The cells as they are read, which must be alike in a file and in JSON."""
    rows = learned.score([{"v": cell} for cell in cells])
    for delimiter in ",;":
        file = as_csv([["v", "note"], *([cell, "x"] for cell in cells)], delimiter=delimiter)
        assert learned.score(file) == rows
    return [value for (value,) in rows]


def test_the_training_mark_settles_an_ambiguous_number():
    comma = trained(["12,50", "1.250,50"], ";")
    assert scored(comma, "2.400", 2400) == [2400, 2400]
    assert scored(comma, "1,200", 950) == [1.2, 950]
    assert scored(comma, *(f"{n}.000" for n in range(1, 40))) == [n * 1000 for n in range(1, 40)]
    assert scored(comma, "2.400", "2.5") == [2.4, 2.5]
    assert comma.score("v\n2.400\n", decimal=".") == comma.score([{"v": 2.4}]) == [[2.4]]
    for point in (trained(["$12.50", "$1,250.50"]), trained([12.5, 80.25])):
        assert scored(point, "$1,200") == [1200]
        assert scored(point, "2.400") == [2.4]
    with refused("ambiguous_value", "`decimal`"):
        trained([1, 2]).score([{"v": "1,200"}])


def test_percentages_take_the_reading_in_the_training_range():
    plain, percent = trained([10, 20, 80]), trained(["10%", "20%", "80%", 0])
    assert scored(plain, "80%", 80, "12.3%", "95%", "0%") == [80, 80, 12.3, 95, 0]
    assert scored(percent, "10%", 10, 12.3, "95%") == [0.1, 0.1, 0.123, 0.95]
    assert scored(trained(["10%", "80%"]), 0.5, 50) == [0.5, 0.5]
    assert percent.score(as_table(np.array([[50.0]]))) == [[0.5]]
    assert scored(trained([0.1, 0.8]), "50%") == [0.5]
    for learned, cell, forms in (
        (plain, "95%", ["`95`", "`0.95`"]),
        (trained([0, 100]), "50%", ["`50`", "`0.5`"]),
        (percent, 0.5, ["`0.5%`", "`50%`"]),
    ):
        with refused("ambiguous_value", "Row 2", "`v`", *forms):
            learned.score([{"v": 0}, {"v": cell}])


def test_percentages_beside_plain_numbers_do_not_train():
    with refused("ambiguous_value", "`10`", "`20%`"):
        trained([10, "20%", 70, "80%"])
    assert trained([-9, "20%", "80%"], missing_values="-9").rows == [[None], [0.2], [0.8]]


def test_true_and_false_match_a_column_of_two_values():
    assert scored(trained([0, 1]), True, "No", 1) == [1, 0, 1]
    assert scored(trained(["No", "Yes", "Unknown"]), True, 0, "Unknown") == ["Yes", "No", "Unknown"]
    assert scored(trained(["N", "Y"]), True, "no") == ["Y", "N"]
    assert scored(trained(["N", "T", "A"]), True) == ["true"]
    with refused("invalid_value", "`true`"):
        trained([0, 5]).score([{"v": True}])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["40 kg", "70.5 kg", "", "0"], [40, 70.5, None, 0]),
        (["1,5km", "12km"], [1.5, 12]),
        (["1 day", "2 days"], [1, 2]),
        (["-3 °C", "21 °C"], [-3, 21]),
        (['="40"', '="70.5"'], [40, 70.5]),
        (["00:01:30", "26:00:00", "1 days 00:00:01.5", "14:30"], [90, 93600, 86401.5, 52200]),
        (["45:10", "19:05", "1:02:03"], [2710, 1145, 3723]),
        (["12:15 AM", "3:45 pm"], [900, 56700]),
    ],
)
def test_numbers_with_a_unit(cells, numbers):
    learned = trained(cells)
    assert [value for (value,) in learned.rows] == scored(learned, *cells) == numbers


def test_later_cells_have_the_same_unit_or_none():
    learned = trained([f"{n} kg" for n in range(40, 140)])
    assert scored(learned, "72KG", 72) == [72, 72]
    with refused("invalid_value", "`150 lb`", "`kg`"):
        learned.score([{"v": "150 lb"}])
    assert trained(["00:01:30", "00:02:00"]).score(as_table({"v": [time(0, 3)]})) == [[180]]


@pytest.mark.parametrize(
    "cells",
    [
        ["70 kg", "150 lb"],
        ["900", "5k", "7k"],
        ["4G", "5G"],
        ["2 years", "3 years"] * 20 + ["10+ years"],
        ["007", "012", "120"],
        [f"{n:03}" for n in range(40)],
        ["1", "1,3", "2", "2,3", "1,2", "3"],
        ["1", "1,3", "2", "3,1,2", "3"],
    ],
)
def test_codes_are_categories(cells):
    assert [value for (value,) in trained(cells * 3).rows] == cells * 3


def test_codes_that_lost_their_zeros():
    assert scored(trained(["007", "120"]), 7, "007", 120) == ["007", "007", "120"]
    assert scored(trained(["01", "1"]), 1, "01") == ["1", "01"]


def test_what_only_resembles_codes():
    assert trained(["007", "012"], keep="v").rows == [[7], [12]]
    assert trained(['="007"', '="012"']).rows == [["007"], ["012"]]
    assert trained(["1", "1,3", "3"], decimal=",").rows == [[1], [1.3], [3]]
    assert trained(["1", "1,5", "2", "2,5", "5"]).kinds["v"] == "number"


def test_notations_are_saved():
    rows = {"rate": ["10%", "20%", "70%", "80%"] * 5, "sum": ["1,5", "2,5", "1.250,5", "3"] * 5}
    model = pickle.loads(pickle.dumps(model_core.train(rows, [0, 0, 1, 1] * 5)))
    scores = model.decision_function([{"rate": 70, "sum": "2.400"}, {"rate": "70%", "sum": 2400}])
    assert scores[0] == scores[1]


def test_a_model_with_no_notations_reads_as_it_did():
    learned = trained(["10%", "80,5%"])
    columns = [c.model_copy(update={"notation": Notation()}) for c in learned.schema.columns]
    older = learned._replace(schema=learned.schema.model_copy(update={"columns": columns}))
    assert older.score([{"v": 10}, {"v": "10%"}, {"v": "2.400"}]) == [[10], [0.1], [2.4]]


@pytest.mark.parametrize(("marked", "leaks"), [("abcd", True), ("bcd", True), ("a", False)])
def test_labels_that_leak_as_one_column_a_class(marked, leaks):
    random = np.random.default_rng(0)
    labels = random.choice(list("abcd"), 200)
    rows = {f"is_{label}": (labels == label) * 1 for label in marked}
    for label in set("abcd") - set(marked) if not leaks else ():
        rows[f"near_{label}"] = (labels == label) + random.normal(0, 0.05, 200)
    warnings = model_core.train(rows, labels).report.warnings
    named = [
        all(f"`is_{c}`" in w.message for c in marked) for w in warnings if w.code == "leaky_column"
    ]
    assert named == [True] * leaks
