"""Tables as spreadsheets, databases, R, pandas and survey tools write them."""

import io

import numpy as np
import pandas as pd
import pytest

from model_core.columns.schema import read_training
from model_core.options import Limits, TrainOptions
from model_core.spelling.words import Matcher
from model_core.tables.objects import as_table
from model_core.tables.pieces import cut
from tests.model_core.tables.helpers import as_csv, as_xlsx, learn, read, refused, rows_of

GRID = [
    ["town", "x", "y"],
    *([["Oslo", "Rome"][n % 3 > 0], n * 7 % 11 + 0.5, n % 2] for n in range(60)),
]
TEXT = as_csv(GRID)
FRAME = pd.DataFrame(GRID[1:], columns=GRID[0])
CLEAN = learn(TEXT, target="y")


def beside(cells, name="it"):
    return FRAME.assign(**{name: cells}).to_csv(index=False)


@pytest.mark.parametrize(
    "below",
    [
        "Total,327,30\n",
        "\nGrand Total,,30\r\n\r\n",
        "(60 rows)\n",
        "\n(60 rows affected)\n\nCompletion time: 2024-01-05T10:00:00",
        'TOTAL,327,30\n,,\n"Source: Statistics Norway, 2024",,\nNote: rounded\n',
    ],
)
def test_lines_below_the_table_are_passed_over(below):
    learned = learn(TEXT + below, target="y")
    assert learned.content == CLEAN.content
    assert ["below the table" in notice.message for notice in learned.notices] == [True]
    assert CLEAN.score(TEXT + below) == CLEAN.rows
    file = io.BytesIO((TEXT + below).encode())
    pieces = cut(file, TrainOptions(target="y"), Limits(), 200)
    assert sum(len(table) for piece in pieces for table in piece.tables(file)) == 60


def test_a_totals_row_in_a_workbook():
    assert learn(as_xlsx([*GRID, ["Total", 327, 30]]), target="y").content == CLEAN.content


def test_rows_that_only_resemble_a_footer_stay():
    assert learn(TEXT + "Total,9.5,1\n", target="y").rows[-1] == [9.5, "Total"]
    twice = TEXT.replace("Oslo", "Total", 1) + "Total,327,1\n"
    assert learn(twice, target="y").rows[-1] == [327, "Total"]
    assert learn(TEXT + '"a\nNote: b",1,1\n', target="y").rows[-1] == [1, "a\nNote: b"]
    with refused("invalid_rows", "Row 61"):
        learn(TEXT + "Oslo\n", target="y")


def under_header(text, lines):
    return text.replace("\n", f"\n{lines}\n", 1)


EXPORTS = {
    "sqlcmd": under_header(TEXT, "----,-,-"),
    "psql": under_header(TEXT.replace(",", " | "), "------+---+---") + "(60 rows)\n",
    "markdown": under_header(
        "".join(f"| {line.replace(',', ' | ')} |\n" for line in TEXT.split()), "|:---|---:|---|"
    ),
    "qualtrics": under_header(
        TEXT, "Where?,How many?,Did you?\n" + ",".join(['"{""ImportId"":""QID1""}"'] * 3)
    ),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_lines_under_the_header(tool):
    assert learn(EXPORTS[tool], target="y").content == CLEAN.content
    assert CLEAN.score(EXPORTS[tool]) == CLEAN.rows


def test_a_long_run_of_comments():
    comments = "".join(f"# COLUMN {n}: town, x, y\n" for n in range(200)) + "#\n"
    learned = learn(comments + TEXT, target="y")
    assert learned.content == CLEAN.content
    assert "201 lines above" in learned.notices[0].message
    assert learn("# of town, x, y\n" + TEXT, target="y").content == CLEAN.content


def test_a_name_that_is_wrapped_in_its_cell():
    learned = learn('"Weight\r\n(kg)",y\n1,a\n2,b\n', target="y")
    assert learned.score({"features": {"Weight (kg)": 3}}) == [[3]]


def test_a_model_with_no_names_loses_no_row_of_new_words():
    learned = learn("red,big,a\nblue,small,b\n" * 5, target="c3")
    assert learned.score("green,huge\nred,big\n") == [["green", "huge"], ["red", "big"]]


def test_the_header_of_savetxt():
    out = io.StringIO()
    np.savetxt(out, FRAME[["x", "y"]], header="x y")
    assert learn(out.getvalue(), target="y").rows == [row[:1] for row in CLEAN.rows]


def test_files_put_end_to_end():
    with refused("invalid_rows", "Row 3 repeats the header"):
        learn("town,y\nOslo,y\nRome,n\n" * 2, target="y")
    assert learn("town,y\nOslo,y\nRome,n\n", target="y").labels == ["y", "n"]


@pytest.mark.parametrize("index", [np.arange(60) * 37 % 1009, np.arange(60) % 30])
def test_an_unnamed_index_is_left_out(index):
    frame = FRAME.set_axis(index)
    for body in (
        frame.to_csv(),
        frame.to_csv(index_label="Unnamed: 0"),
        as_xlsx([[None, *GRID[0]], *frame.itertuples()]),
    ):
        learned = learn(body, target="y")
        assert learned.rows == learned.score(TEXT) == CLEAN.rows
    assert learn(frame.to_csv(index_label="c1"), target="y").kinds["c1"] == "number"


@pytest.mark.parametrize("separator", " \t,")
def test_any_row_names_of_r(separator):
    frame = FRAME.set_axis([str(n * 37 % 1009) for n in range(60)])
    text = frame.to_csv(sep=separator, index_label=False, quoting=2)
    assert learn(text, target="y").rows == CLEAN.rows


@pytest.mark.parametrize("dash", ["-", "--", ".", "..", "—"])
def test_a_dash_is_missing_only_among_numbers(dash):
    cells = [dash if n % 4 == 0 else n * 1.25 for n in range(60)]
    learned = learn(beside(cells), target="y")
    assert [row[1] for row in learned.rows] == [None if c == dash else c for c in cells]
    assert learned.score({"features": ["Oslo", 1, dash]}) == [[1, None, "Oslo"]]
    signs = learn(beside([dash] * 59 + ["+"]), target="y")
    assert [row[2] for row in signs.rows[-2:]] == [dash, "+"]
    assert learn(f"x,y\n1,+\n{dash},{dash}\n2,+\n", target="y").labels == ["+", dash, "+"]


def test_numbers_that_are_read_as_text_get_a_warning():
    text = beside(["<0.5" if n % 5 == 2 else n * 1.25 for n in range(60)])
    (notice,) = learn(text, target="y").notices
    assert notice.code == "numbers_as_text"
    assert all(words in notice.message for words in ("`it`", "80%", "row 3", "`<0.5`"))
    assert not learn(text, target="y", categorical="it").notices
    assert not learn(beside(["0", "1", "2", "3+"] * 15), target="y").notices


def test_money():
    cells = [" $ 1,200.50 ", " $ -   ", " $ (30.00)", "($4)", "12 EUR", "R$ 5", "CHF 7", "-8 kr"]
    learned = learn(as_csv([["x", "y"], *zip(cells, "ab" * 4, strict=True)]), target="y")
    assert learned.rows == [[1200.5], [0], [-30], [-4], [12], [5], [7], [-8]]


SPARSE = [n * n * 31 + 5 for n in range(60)]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("userid", SPARSE, "identifier"),
        ("Account No.", SPARSE, "identifier"),
        ("id", [*SPARSE[:3], *SPARSE[:57]], "identifier"),
        ("store_id", SPARSE[:6] * 10, "number"),
        ("lipid", SPARSE, "number"),
        ("price_index", SPARSE, "number"),
        ("ZIP Code", ["02134", "10001", "94110"] * 20, "category"),
        ("zip", ["02134-1234", *["02134", "10001"] * 29, "94110"], "category"),
        ("InvoiceNo", ["C536379", *map(str, SPARSE[1:])], "identifier"),
        ("created_at", [1_700_000_000 + n for n in SPARSE], "date"),
        ("timestamp", [1_700_000_000_000 + n for n in SPARSE], "date"),
        ("revenue", [1_700_000_000 + n for n in SPARSE], "number"),
        ("it", [20240131235900 + n for n in range(60)], "date"),
    ],
)
def test_numbers_that_are_no_measurements(name, cells, kind):
    assert learn(beside(cells, name), target="y").kinds[name] == kind
    assert learn(as_table(FRAME.assign(**{name: cells})), target="y").kinds[name] == kind


def test_a_postcode_that_lost_its_zero_is_found():
    known = Matcher(["02134", "10001", "01"])
    assert [known.find(text) for text in ("2134", "02134", "1")] == [0, 0, None]


def test_no_count_in_a_wide_table_is_taken_for_a_counter():
    counts = np.random.default_rng(0).integers(100, 140, (20, 10_000))
    table = as_table(counts, [0, 1] * 10, [f"gene{n}" for n in range(10_000)])
    assert len(learn(table).schema.numeric) == 10_000


@pytest.mark.parametrize(
    "spelling",
    [
        "Mon Jan {} 2024 10:00:00 GMT+0100 (Central European Standard Time)",
        "2024/01/{} 10:00:00 AM GMT+1",
        "{}/Jan/2024:10:00:00 +0100",
        "{}-JAN-24 09.00.00.000000 AM",
        "{}. Jänner 2024 09:00",
        "{} de enero de 2024 09:00",
    ],
)
def test_more_spellings_of_a_date(spelling):
    text = beside([spelling.format(day) for day in range(10, 30)] * 3)
    assert learn(text, target="y").kinds["it"] == "date"
    order = learn(text, target="y", order_by="it").examples.order
    assert order[0] == pd.Timestamp("2024-01-10 09:00Z").timestamp()


def test_a_large_file_can_be_read_after_training_has_released_it(monkeypatch):
    monkeypatch.setattr("model_core.tables.delimited._LARGE", 0)
    table, options = read(FRAME.to_csv(sep=" ").replace("\n", " \n"), TrainOptions, target="y")
    first = read_training(table, options, Limits())[1]
    assert rows_of(first.features) == learn(table, target="y").rows == CLEAN.rows


def test_a_large_matrix_is_checked_to_its_last_cell():
    matrix = np.random.default_rng(0).random((2**19, 5))
    matrix[-1, -1] = np.inf
    with refused("invalid_value", f"Row {2**19}", "`c5`"):
        learn(as_table(matrix, np.arange(2**19) % 2))
