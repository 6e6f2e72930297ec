"""Delimited text as people and programs save it."""

import csv
import re

import numpy as np
import pytest

from tests.model_core.tables.helpers import (
    IRIS,
    as_csv,
    learn,
    read,
    refused,
)

HEADER, BODY = IRIS.split("\n", 1)
GRID = list(csv.reader(IRIS.splitlines()))
GERMAN = IRIS.replace(",", ";").replace(".", ",")
SAVED = {
    "crlf": IRIS.replace("\n", "\r\n"),
    "cr": IRIS.replace("\n", "\r"),
    "mixed line ends": IRIS.replace("\n", "\r\n", 40),
    "no last line end": IRIS.strip(),
    "tabs": IRIS.replace(",", "\t"),
    "pipes": IRIS.replace(",", "|"),
    "semicolons": IRIS.replace(",", ";"),
    "spaces": IRIS.replace(",", " "),
    "lined up": "".join("".join(f"{cell:>14}" for cell in row) + "\n" for row in GRID),
    "decimal commas": GERMAN,
    "decimal commas in quotes": as_csv([[c.replace(".", ",") for c in row] for row in GRID]),
    "all in quotes": as_csv(GRID, quoting=csv.QUOTE_ALL),
    "single quotes": as_csv(GRID, quoting=csv.QUOTE_ALL, quotechar="'").replace(",", ", "),
    "spaces before quotes": as_csv(GRID, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "spaces around cells": IRIS.replace(",", " , "),
    "bom": "\ufeff" + IRIS,
    "utf-16": IRIS.replace(",", "\t").encode("utf-16"),
    "utf-16 with no bom": IRIS.encode("utf-16-le"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Irises, as measured in 1936\n\n" + IRIS,
    "title in a row of cells": "Irises,,,,\n,,,,\n" + IRIS,
    "export details": "Exported,2024-01-05\nRows,150\n# a note\n" + IRIS,
    "groups of columns": "Sepal,,Petal,,\n" + IRIS,
    "groups in every cell": "Sepal,Sepal,Petal,Petal,Label\n" + IRIS,
    "empty rows": IRIS.replace("setosa\n", "setosa\n\n   \n", 3) + ",,,,\n,,\n\n",
    "empty last column": IRIS.replace("\n", ",\n"),
    "empty first column": "," + IRIS.strip().replace("\n", "\n,"),
    "separator after the rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "separator after the header only": f"{HEADER},\n{BODY}",
    "end of file mark": IRIS + "\x1a",
}


@pytest.fixture(scope="module")
def iris():
    learned = learn(IRIS, target="species")
    assert learned.rows == [list(map(float, row[:4])) for row in GRID[1:]]
    return learned


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_reads_the_same(iris, way):
    assert learn(SAVED[way], target="species").content == iris.content
    assert iris.score(SAVED[way]) == iris.rows


@pytest.mark.parametrize("comma", [",", "\t", ", "])
def test_scoring_gives_one_answer_a_row(comma):
    text = 'a,b\n,\n1,"2"\n\n  \n"",\n9,9\n,\n\n,\n'.replace(",", comma)
    learned = learn("a,b,y\n1,2,no\n,,\n9,9,yes\n", target="y")
    assert learned.rows == [[1, 2], [9, 9]]
    assert not learned.notices
    assert learned.score(text) == [[None, None], [1, 2], [None, None], [9, 9]]


def test_single_quotes():
    learned = learn("'1.5','red, dark','no'\n'2.5','it''s','yes'\n", target="c3")
    assert (learned.rows, learned.labels) == ([[1.5, "red, dark"], [2.5, "it's"]], ["no", "yes"])
    apostrophes = learn("town,y\n'A',a\n's-Hertogenbosch,b\n'B',b\n", target="y")
    assert apostrophes.rows == [["'A'"], ["'s-Hertogenbosch"], ["'B'"]]


@pytest.mark.parametrize("before", [0, 9000])
@pytest.mark.parametrize("texts", [['"Hi', "you"], ['"Hi', 'you"'], ['"Hi', '"Yes" she said']])
def test_a_stray_quote_between_tabs_is_text(texts, before):
    text = "y\ttext\n" + "a\tplain text\n" * before + "a\t{}\nb\t{}\nb\tend\n".format(*texts)
    assert learn(text, target="y").rows[before:] == [[texts[0]], [texts[1]], ["end"]]


def test_quoted_cells_between_tabs():
    halved = "x\ttext\ty\n" + '1\t"two\nlines"\ta\n' * 3
    assert len(read(halved)[0]) == 3
    cells = ["two\nlines", "a\ttab", 'a "quote"']
    text = as_csv([["y", "text"], *zip("aba", cells, strict=True)], delimiter="\t")
    assert learn(text, target="y").rows == [[cell] for cell in cells]


def test_lines_above_the_table_are_reported():
    (notice,) = learn(SAVED["export details"], target="species").notices
    assert notice.code == "lines_skipped"
    assert "3 lines" in notice.message


@pytest.mark.parametrize(
    "text",
    [
        "5.1,3.5,1.4,0.2",
        "5.1,3.5,1.4,0.2,\n",
        "5,1;3,5;1,4;0,2\n",
        "5.1 3.5 1.4 0.2\n",
        "5.1\t3.5\t1.4\t0.2\tsetosa",
        "A title\n5.1,3.5,1.4,0.2\n",
        "5,1\t3,5\t1,4\t0,2",
        "PETAL_WIDTH, Petal_Length ,note,sepal_width,sepal_length\n0.2,1.4,x,3.5,5.1",
    ],
)
def test_one_row_follows_the_model(iris, text):
    assert iris.score(text) == [[5.1, 3.5, 1.4, 0.2]]


def test_rows_with_few_values_are_still_rows(iris):
    rows = iris.score("5.1,,,\nNA,NA,NA,NA\n" + re.sub(",[a-z]+", "", BODY))
    assert rows == [[5.1, None, None, None], [None] * 4, *iris.rows]


def test_the_model_settles_the_header_of_a_table_of_words():
    learned = learn("colour,size,y\nred,big,a\nblue,small,b\nred,small,a\n", target="y")
    assert learned.score("green,big\n") == [["green", "big"]]
    assert learned.score("Size,Colour\nbig,red\n") == [["red", "big"]]
    assert learned.score("red,big\nred,small\n") == [["red", "big"], ["red", "small"]]


def test_columns_that_are_named_by_numbers():
    learned = learn("2019,2020,y\n1,2,a\n3,4,b\n", target="y")
    assert learned.rows == learned.score("2019,2020\n1,2\n3,4\n") == [[1, 2], [3, 4]]
    assert learned.score("2020,2019\n2,1\n") == [[1, 2]]
    assert learned.score("2019,7\n") == [[2019, 7]]
    assert learn("0,1,2\n5,6,0\n7,8,1\n", target="2").rows == [[5, 6], [7, 8]]


def test_the_header_option_wins():
    assert read("1,2\n3,4\n", header=True)[0].names == ["1", "2"]
    assert learn("x,a\n1,b\n", header=False, target="c2").rows == [["x"], ["1"]]


def test_row_names_of_r():
    text = '"x","y"\n"1",5.5,"a"\n"2",6.5,"b"\n"3",7.5,"a"\n'
    assert learn(text, target="y", ignore="c1").rows == [[5.5], [6.5], [7.5]]


def test_semicolons_and_decimal_commas():
    assert learn("1,5;2,25;ja\n3,5;4,75;nein\n", target="c3").rows == [[1.5, 2.25], [3.5, 4.75]]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "12", "2.000"], [1234.5, 12, 2000]),
        (["1\u00a0234,5", "1'000", "0,5"], [1234.5, 1000, 0.5]),
        (["−2", "(30)", "4-"], [-2, -30, -4]),
        (["$1,200.50", "-$3", "4 €"], [1200.5, -3, 4]),
        (["12.3%", "１２％", "+.5 %"], [0.123, 0.12, 0.005]),
        (["0.123", "１２", "+.5e1"], [0.123, 12, 5]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    text = as_csv([["x", "y"], *zip(cells, "aba", strict=True)], delimiter=";")
    assert learn(text, target="y").rows == [[number] for number in numbers]


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_a_number_that_either_mark_reads(cell, point, comma):
    text = f"x;y\n{cell};a\n5;b\n"
    with pytest.raises(ValueError, match=f"`x` holds `{cell}`.*`decimal`"):
        learn(text, target="y")
    assert learn(text, target="y", decimal=".").rows[0] == [point]
    assert learn(text, target="y", decimal=",").rows[0] == [comma]
    assert learn(f"x;z;y\n{cell};0,5;a\n5;1;b\n", target="y").rows[0] == [comma, 0.5]
    assert learn(f"x;z;y\n{cell};0.5;a\n5;1;b\n", target="y").rows[0] == [point, 0.5]


def test_thousands_in_a_file_of_commas():
    assert learn('x,y\n"1,200",a\n950,b\n', target="y").rows == [[1200], [950]]


def test_a_decimal_comma_that_comes_late():
    text = "x;y\n" + "".join(f"{n * 7 % 500};{n % 2}\n" for n in range(5000)) + "2,5;1\n"
    assert learn(text, target="y").rows[-2:] == [[493], [2.5]]


@pytest.mark.parametrize(
    ("charset", "town"), [("cp1252", "Málaga"), ("cp1251", "Москва"), ("shift_jis", "東京")]
)
def test_a_declared_charset_wins(charset, town):
    body = f"town,y\n{town},a\nx,b\n".encode(charset)
    assert learn(body, target="y", charset=charset).rows[0] == [town]
    assert learn(body, target="y", media_type=f'text/csv; charset="{charset}"').rows[0] == [town]
    with refused("invalid_file", "`charset`"):
        read(body, media_type="text/csv; charset=utf-8")


@pytest.mark.parametrize("written", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_wins(written):
    body = "Århus,y\n1,a\n".encode(written)
    assert read(body, media_type="text/csv; charset=ISO-8859-1")[0].names == ["Århus", "y"]


@pytest.mark.parametrize(
    ("charset", "town"),
    [("cp1252", "Århus"), ("cp1250", "Łódź"), ("cp1251", "Москва"), ("cp932", "東京")],
)
def test_a_doubtful_guess_shows_the_word_as_read(charset, town):
    learned = learn(f"town,y\n{town},a\nOslo,b\n".encode(charset), target="y")
    (notice,) = learned.notices
    assert notice.code == "charset_guessed"
    assert f"`{learned.rows[0][0]}`" in notice.message
    assert "`charset`" in notice.message


def test_an_encoding_that_shows_only_at_the_end():
    text = "town,y\n" + "Oslo,a\n" * 200_000 + "Санкт-Петербург и Ленинградская область,b\n" * 5
    (towns,) = learn(text.encode("cp1251"), target="y").examples.features.categories
    assert np.bincount(towns.codes).tolist() == [200_000, 5]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,c\n1,2,x\n3,4\n5,6,y\n", ["Row 2 has 2 cells", "`3,4`"]),
        ("a,b,c\n1,2\n3,4,x\n5,6,y\n", ["Row 1 has 2 cells"]),
        ("a,b,c\n1,2,x\n3,4,y,z\n", ["Row 2 has 4 cells"]),
        ("1,2\n3,4,x\n5,6,y\n", ["Row 1 has 2 cells"]),
        ("a,b,c\n1,2\n3,4\n5,6\n", ["Row 1 has 2 cells"]),
    ],
)
def test_a_row_of_another_length_is_named(text, words):
    with refused("invalid_rows", *words):
        read(text)


@pytest.mark.parametrize("strays", [1, 2])
@pytest.mark.parametrize(("cell", "row"), [("virginica", 101), ("versicolor", 51), ("7.0", 51)])
def test_a_stray_quote_swallows_no_rows(cell, row, strays):
    with refused("invalid_rows", f"Row {row} opens a quote"):
        learn(IRIS.replace(cell, f'"{cell}', strays), target="species")


def test_two_columns_with_one_name():
    with refused("duplicate_column", "1 and 3", "`a`"):
        learn("a,b, a,y\n1,2,3,x\n4,5,6,z\n", target="y")


@pytest.mark.parametrize("copies", [1, 40])
def test_a_file_whose_line_ends_curl_stripped(iris, copies):
    stripped = (HEADER + BODY * copies).replace("\n", "")
    with pytest.raises(ValueError, match="--data-binary"):
        learn(stripped, target="species")
    with pytest.raises(ValueError, match="--data-binary"):
        iris.score(stripped)


@pytest.mark.parametrize("text", ["", "\n\n", HEADER + "\n"])
def test_no_rows(iris, text):
    with refused("no_rows"):
        learn(text, target="species")
    with refused("no_rows"):
        iris.score(text)


def test_the_delimiter_option():
    assert learn("x:y\n1:a\n2:b\n", target="y", delimiter=":").rows == [[1], [2]]
    with refused("invalid_option", "`delimiter`"):
        read("x,y\n", delimiter="::")


def test_export_details_as_wide_as_the_table():
    text = "Exported,2024-01-05\nRows,3\nx,y\n1,a\n2,b\n3,a\n"
    learned = learn(text, target="y")
    assert learned.rows == learned.score(text) == [[1], [2], [3]]
