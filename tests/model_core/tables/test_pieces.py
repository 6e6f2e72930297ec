"""A file's pieces hold the same rows as the file."""

import gzip
import io
import pickle
import random

import pytest

from model_core.options import TrainOptions
from model_core.tables.pieces import cut
from tests.model_core.tables.helpers import (
    IRIS,
    LIMITS,
    as_parquet,
    labels_of,
    learn,
    refused,
    rows_of,
)

OPTIONS = TrainOptions(target="y")


def tables_of(body, size):
    pieces = pickle.loads(pickle.dumps(cut(io.BytesIO(body), OPTIONS, LIMITS, size)))
    return [table for piece in pieces for table in piece.tables(io.BytesIO(body))]


def assert_same_rows(body, size):
    whole, tables = learn(body, target="y"), tables_of(body, size)
    later = [whole.later(table) for table in tables]
    assert [row for examples in later for row in rows_of(examples.features)] == whole.rows
    assert [label for examples in later for label in labels_of(examples)] == whole.labels
    return tables


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [40, 333])
def test_text_is_cut_between_records(line_end, size):
    notes = ["plain", '5" disk', '"two\nlines"', '"a ""quote""\n7;b;c"', '"\n"', "", "Århus"]
    choose = random.Random(size).choice
    lines = ["\ufeffA title", "x;note;y", *(f"{n},5;{choose(notes)};{n % 3}" for n in range(300))]
    tables = assert_same_rows(line_end.join(lines).encode(), size)
    assert sum(map(len, tables)) == 300
    assert max(map(len, tables)) < 50
    assert [len(table.notices) for table in tables[:2]] == [1, 0]


def test_text_in_another_encoding():
    text = "x,town,y\n" + "1,Санкт-Петербург,a\n2,Нижний Новгород,b\n" * 200
    assert len(assert_same_rows(text.encode("cp1251"), 1000)) > 5


def test_a_doubtful_encoding_is_reported_once():
    tables = tables_of(("town,y\n" + "Oslo,a\n" * 300 + "Århus,b\n").encode("cp1252"), 500)
    assert [notice.code for table in tables for notice in table.notices] == ["charset_guessed"]


def test_a_byte_order_mark_holds_for_every_piece():
    file = io.BytesIO(("town,y\n" + "Århus,a\n" * 300).encode("utf-8-sig"))
    pieces = cut(file, TrainOptions(target="y", charset="latin-1"), LIMITS, 500)
    assert next(pieces[-1].tables(file)).column(0).distinct().cells == ["Århus"]


@pytest.mark.parametrize("group", [7, 1000])
def test_parquet_tables_are_bounded(group):
    columns = {"x": [n / 2 for n in range(1000)], "town": ["p", "q"] * 500, "y": [0, 1] * 500}
    tables = assert_same_rows(as_parquet(columns, row_group_size=group), 2400)
    assert 40 < max(map(len, tables)) <= 100


@pytest.mark.parametrize(
    "pack", [lambda text: gzip.compress(text.encode()), lambda text: text.encode("utf-16")]
)
def test_what_cannot_be_cut_is_one_piece(pack):
    assert len(assert_same_rows(pack(IRIS.replace("species", "y")), 100)) == 1


def test_an_error_says_where_its_piece_begins():
    text = IRIS.replace("species", "y")
    with refused("invalid_rows", "`1,2`", "byte"):
        tables_of(f"{text}1,2\n".encode(), 500)
    with refused("invalid_value", "`big`", "byte"):
        learn(text, target="y").later(tables_of(f"{text}1,2,3,big,setosa\n".encode(), 500)[-1])
