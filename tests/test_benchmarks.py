"""The harness's judgements and tables. `python -m benchmarks --quick` runs the suites."""

import pytest

from benchmarks import publish, results
from benchmarks.rows import NotRun, Row, disagreement
from benchmarks.run import Run
from benchmarks.summaries import MAIN_ROWS, summary


@pytest.mark.parametrize(
    ("row", "verdict"),
    [
        (Row("a", "s", 1, {"slow": 9, "fast": 2}, times=2), "met"),
        (Row("a", "s", 1, {"slow": 9, "fast": 1.9}, times=2), "MISSED"),
        (Row("a", "requests/s", 10, {"slow": 1, "fast": 6}, times=2), "MISSED"),
        (Row("a", "s", 1, {"absent": "not installed"}, times=2), "not run"),
        (Row("a", "s", 1, {"peer": 9}, times=2, fault="the labels differ"), "FAILED"),
        (Row("a", "times", 12.1, at_most=12), "MISSED"),
        (Row("a", "s", 1), ""),
    ],
)
def test_a_row_is_judged_by_its_best_peer(row, verdict):
    assert row.verdict == verdict


def test_the_seconds_lost_are_those_past_half_of_the_peers():
    near, far = (Row("a", "s", ours, {"peer": 1.0}, times=2) for ours in (1.04, 1.06))
    assert near.seconds_lost == pytest.approx(0.54)
    assert (near.far_slower, far.far_slower) == (False, True)


def test_a_figure_that_is_not_a_number_disagrees():
    assert disagreement({"f1": float("nan")}, {"f1": 0.5}, 1)
    assert not disagreement({"f1": 0.51}, {"f1": 0.5}, 0.02)


def test_an_absent_table_is_not_run_and_an_error_fails():
    def raising(run, name, error):
        raise error

    run = Run()
    run.case("absent", raising, NotRun("no file"))
    run.case("broken", raising, KeyError("x"))
    assert [row.verdict for row in run.rows] == ["not run", "FAILED"]


def test_a_summary_leaves_out_only_minor_rows_that_are_met():
    rows = [
        Row("mean skill", "score", 0.6, at_least=0.5),
        Row("glass: skill", "score", 0.6, at_least=0.5),
        Row("raisin: skill", "score", 0.4, at_least=0.5),
        Row("bank: skill", "", note="no file"),
    ]
    assert summary("quality", rows).splitlines()[2:] == [
        "| mean skill | 0.6000 |  |  | ≥ 0.5000 |",
        "| raisin: skill | 0.4000 |  |  | ≥ 0.5000 **missed** |",
        "| bank: skill |  |  |  | **not run**: no file |",
    ]


def test_the_grid_has_both_sizes_in_a_cell_and_marks_misses():
    rows = [
        Row("predict / HTTP / 1 row", "s", 0.001, {"peer": 0.003}, times=2),
        Row("predict / HTTP / 60,000 rows", "s", 0.2, {"peer": 0.1}, times=2),
        Row("flips / library / 1 row", "s", 0.002),
    ]
    assert summary("interfaces", rows).splitlines()[:4] == [
        "| Feature | HTTP | library |",
        "| --- | --- | --- |",
        "| predict | 3.0 / **0.5†** |  |",
        "| flips |  | 2 ms |",
    ]


@pytest.mark.parametrize("suite", results.SUITES)
def test_the_page_has_a_place_for_each_suite(suite):
    assert suite in MAIN_ROWS
    assert "new table" in publish.fill(publish.PAGE.read_text(), suite, "new table")
