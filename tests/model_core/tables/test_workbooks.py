"""Workbooks as spreadsheets and libraries save them."""

import io
from datetime import date

import openpyxl
import pytest
import xlsxwriter

from tests.model_core.tables.helpers import (
    as_ods,
    as_xls,
    as_xlsx,
    learn,
    ods_of,
    read,
    refused,
    saved,
)

WRITERS = pytest.mark.parametrize("write", [as_xlsx, as_xls, as_ods])
GRID = [["town", "x", "y"], ["Oslo", 1.5, "a"], ["Rome", 2.5, "b"], ["Oslo", 4, "b"]]
ROWS = [[1.5, "Oslo"], [2.5, "Rome"], [4, "Oslo"]]


@WRITERS
def test_sheets_are_chosen_by_name(write):
    book = write([["Notes"], ["See the next sheet"]], Data=GRID)
    assert learn(book, target="y", sheet="data").rows == ROWS
    with refused("missing_column", "`sheet`", "`Data`"):
        learn(book, target="y")
    with refused("invalid_option", "`Nope`", "`Data`"):
        read(book, sheet="Nope")


@WRITERS
def test_a_merged_range_holds_its_value(write):
    rows = [
        [],
        [None, "Report"],
        [None, "town", "from", "to", "day", "y"],
        [None, "Oslo", 1, None, date(2024, 1, 2), "a"],
        [None, None, None, None, date(2024, 1, 3), "b"],
        [None, "Rome", 3, 4, date(2024, 1, 4), "a"],
        [None, None, 5, None, date(2024, 1, 5), "b"],
        [None, "Source: a survey"],
    ]
    merges = [(1, 1, 1, 5), (3, 4, 1, 1), (3, 4, 2, 3), (7, 7, 1, 5)]
    learned = learn(write(rows, merges), target="y")
    assert learned.rows == [[1, 1, "Oslo"], [1, 1, "Oslo"], [3, 4, "Rome"], [5, None, None]]
    assert learned.kinds["day"] == "date"


@WRITERS
def test_an_empty_row_among_the_rows_is_scored(write):
    book = write([["Report"], [], GRID[0], [], *GRID[1:3], [], GRID[3], []])
    learned = learn(book, target="y")
    assert learned.rows == ROWS
    assert learned.score(book) == [[None, None], *ROWS[:2], [None, None], ROWS[2]]


@WRITERS
def test_lines_around_the_rows(write):
    rows = [GRID[0], [None, "km"], *GRID[1:] * 3, [], ["Leads report"], ["Do not distribute"]]
    learned = learn(write(rows), target="y")
    assert learned.rows == ROWS * 3
    assert [notice.code for notice in learned.notices] == ["lines_skipped"] * 2


def by_xlsxwriter(*results):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write_column(1, 1, "ab")
        for row, result in enumerate(results, 1):
            sheet.write_formula(row, 0, "=1+1", None, result)
    return out.getvalue()


def test_formulas_that_were_never_calculated():
    by_openpyxl = as_xlsx(GRID, Sums=[["x", "y"], ["=1+1", "a"], [2, "b"]])
    bare = ods_of('<table:table-row><table:table-cell table:formula="of:=1+1"/></table:table-row>')
    for book, sheet in [(by_openpyxl, "Sums"), (by_xlsxwriter(0, 0), None), (bare, None)]:
        with refused("invalid_file", "never calculated", "save it"):
            read(book, sheet=sheet)
    assert learn(by_openpyxl, target="y").rows == ROWS
    assert learn(by_xlsxwriter(0, 2), target="y").rows == [[0], [2]]


def test_a_hidden_sheet_is_not_the_first():
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx([["old"]], Data=GRID)))
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    assert learn(saved(book), target="y").rows == ROWS
