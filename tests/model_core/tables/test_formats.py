"""The same rows give the same features and labels in every format."""

import gzip
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from model_core.columns.schema import read_features
from model_core.options import ReadOptions
from model_core.tables.objects import as_table
from tests.model_core.tables.helpers import (
    ROOT,
    as_arff,
    as_arrow,
    as_csv,
    as_npy,
    as_ods,
    as_parquet,
    as_xls,
    as_xlsx,
    as_zip,
    labels_of,
    learn,
    read,
    refused,
    rows_of,
)

COLUMNS = {
    "size": [1.5, None, -3.25, 1e-7],
    "count": [3, 40, None, 3],
    "member": [True, False, None, True],
    "town": ["Oslo", "Århus, N", None, "Oslo"],
    "zip": [1234, 99, 1234, None],
    "day": [date(2024, 1, 31), date(2024, 2, 1), date(2023, 5, 5), date(2024, 1, 2)],
    "y": [1, 0, 0, 1],
}
EXPECTED = [
    [1.5, 3, 1, "Oslo", "1234"],
    [None, 40, 0, "Århus, N", "99"],
    [-3.25, None, None, None, "1234"],
    [1e-7, 3, 1, "Oslo", None],
]
GRID = [list(COLUMNS), *map(list, zip(*COLUMNS.values(), strict=True))]
RECORDS = [dict(zip(GRID[0], row, strict=True)) for row in GRID[1:]]
TEXT = [[str(cell) if isinstance(cell, date) else cell for cell in row] for row in GRID]
RARE_TYPES = COLUMNS | {
    "count": pa.array([Decimal("3.00"), Decimal(40), None, Decimal(3)], pa.decimal128(6, 2)),
    "town": pa.array(COLUMNS["town"]).dictionary_encode(),
    "zip": pa.array(COLUMNS["zip"], pa.uint16()).dictionary_encode(),
    "day": pa.array(
        [datetime(*d.timetuple()[:3]) for d in COLUMNS["day"]], pa.timestamp("ns", "UTC")
    ),
    "y": pa.array(COLUMNS["y"], pa.float32()),
}
FORMS = {
    "csv": lambda: as_csv(GRID),
    "tsv": lambda: as_csv(GRID, delimiter="\t"),
    "gzip": lambda: gzip.compress(as_csv(GRID).encode()),
    "csv by pandas": lambda: pd.DataFrame(COLUMNS).to_csv(index=False),
    "vectors": lambda: {"features": TEXT[1:], "feature_names": TEXT[0]},
    "records": lambda: {"features": [dict(zip(TEXT[0], row, strict=True)) for row in TEXT[1:]]},
    "xlsx": lambda: as_xlsx(GRID),
    "xls": lambda: as_xls(GRID),
    "ods": lambda: as_ods(GRID),
    "arff": lambda: as_arff(GRID),
    "zip": lambda: as_zip({"d/": "", "d/t.csv": as_csv(GRID), "__MACOSX/d/._t.csv": "\0"}),
    "xlsx in zip": lambda: as_zip({"t.xlsx": as_xlsx(GRID)}),
    "xlsx of text": lambda: as_xlsx([[None if c is None else str(c) for c in r] for r in GRID]),
    "parquet": lambda: as_parquet(COLUMNS, row_group_size=3),
    "parquet of rare types": lambda: as_parquet(RARE_TYPES),
    "parquet by pandas": lambda: pd.DataFrame(COLUMNS, index=[7, 3, 9, 1]).to_parquet(),
    "arrow stream": lambda: as_arrow(COLUMNS, batch=3),
    "arrow file": lambda: as_arrow(RARE_TYPES, pa.ipc.new_file, "zstd"),
    "dict": lambda: as_table(COLUMNS),
    "python records": lambda: as_table(RECORDS),
    "sparse records": lambda: as_table(
        [{k: v for k, v in r.items() if v is not None} for r in RECORDS]
    ),
    "object array": lambda: as_table(np.array(GRID[1:], object), feature_names=GRID[0]),
    "pandas": lambda: as_table(pd.DataFrame(COLUMNS)),
    "nullable pandas": lambda: as_table(
        pd.DataFrame(COLUMNS).convert_dtypes().astype({"town": "category", "day": "datetime64[ns]"})
    ),
    "polars": lambda: as_table(pl.DataFrame(COLUMNS)),
    "polars categories": lambda: as_table(pl.DataFrame(COLUMNS).cast({"town": pl.Categorical})),
    "arrow table": lambda: as_table(pa.table(COLUMNS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_trains_and_scores_alike(form):
    learned = learn(FORMS[form](), target="y", categorical="zip", order_by="day")
    assert learned.rows == EXPECTED
    assert repr(learned.labels) == "[1, 0, 0, 1]"
    assert learned.examples.order.tolist() == [1706659200, 1706745600, 1683244800, 1704153600]
    assert list(learned.kinds.values())[:6] == [
        "number",
        "number",
        "boolean",
        "category",
        "category",
        "date",
    ]
    clean = learn(as_csv(GRID), target="y", categorical="zip")
    assert clean.score(FORMS[form]()) == EXPECTED
    assert labels_of(clean.later(FORMS[form]())) == [1, 0, 0, 1]


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i8", "i1", "u2"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_of_any_numeric_type(dtype, order):
    array = np.array([[1, 20, 0], [3, 40, 1], [5, 7, 1]], dtype, order=order)
    for rows in (as_npy(array), as_table(array), as_table(pd.DataFrame(array))):
        learned = learn(rows, target="c3")
        assert learned.content == (["c1", "c2"], [[1, 20], [3, 40], [5, 7]], "[0, 1, 1]")


def test_arrow_numbers_of_mixed_types():
    columns = {"a": np.float16([1, 2]), "b": np.int64([2**40 + 1, 4]), "c": np.float32([0.5, 6])}
    for names in ("abc", "bc"):
        learned = learn(as_table(pa.table({name: columns[name] for name in names}), [0, 1]))
        assert [row[-2:] for row in learned.rows] == [[2**40 + 1, 0.5], [4, 6]]


def test_a_float64_matrix_is_not_copied():
    X = np.random.default_rng(0).normal(size=(50, 4))
    for matrix in (X, np.asfortranarray(X)):
        features = learn(as_table(matrix, np.arange(50) % 2)).examples.features
        assert features.numbers is matrix
        assert features.complete


def test_masked_cells_and_nan_are_missing():
    masked = np.ma.array([[1.0, 2], [3, 4], [5, np.nan]], mask=[[0, 0], [1, 0], [0, 0]])
    assert learn(as_table(masked, [0, 1, 1])).rows == [[1, 2], [None, 4], [5, None]]


def test_npy_with_fields_has_names():
    array = np.array([(1.5, "a"), (2.5, "b")], [("x", "f8"), ("y", "U1")])
    assert learn(as_npy(array), target="y").content == (["x"], [[1.5], [2.5]], "['a', 'b']")


def test_npy_with_labels_after_the_rows():
    X, y = np.arange(60.0).reshape(30, 2), np.array(["a", "b"] * 15)
    assert learn(as_npy(X) + as_npy(y)).content == (["c1", "c2"], X.tolist(), repr(y.tolist()))
    with refused("invalid_labels", "30 rows"):
        read(as_npy(X) + as_npy(y[:5]))
    with refused("invalid_file"):
        read(as_npy(X) + as_npy(y) + as_npy(y))


def test_npy_text_that_is_not_unicode():
    with refused("invalid_file", "Unicode"):
        read(as_npy(np.array([["a"]]))[:-1] + b"\x7f")


def test_npy_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    with refused("invalid_file", "pickled"):
        read(as_npy(np.array([[Trap()]], object)))
    assert not (tmp_path / "opened").exists()


def test_arff_as_weka_and_openml_write_it():
    text = (
        "\ufeff% it's a comment\r\n" + "% more\r\n" * 1000 + "@RELATION 'a b'\r\n\r\n"
        "@ATTRIBUTE 'petal width'\tREAL\r\n% @attribute old real\r\n"
        '@attribute "it" {a,b}\r\n@attribute y{no,yes}\r\n@DATA\r\n% first\r\n'
        "1.250, 'it\\'s, 5%', no % why\r\n\r\n"
        '?,"say \\"x\\"",yes\r\n%\r\n'
    )
    learned = learn(text, target="y")
    assert learned.schema.feature_names == ["petal width", "it"]
    assert learn(text + "2,O'Neil,no\n", target="y").rows == [
        [1.25, "it's, 5%"],
        [None, 'say "x"'],
        [2, "O'Neil"],
    ]
    assert learned.labels == ["no", "yes"]
    with refused("unknown_format", "Sparse ARFF"):
        read(text + "{0 1, 2 yes}\n")


def test_an_archive_of_several_files():
    with refused("unknown_format", "`a.csv`, `b.csv`"):
        read(as_zip({"a.csv": "1", "b.csv": "2"}))


@pytest.mark.parametrize(
    "text",
    ["+1 1:0.7 3:1\n-1 2:-1\n", "# made by hand\n1 qid:3 1:0.25 # a\n0 qid:3 1:1\n", "1 1:1"],
)
def test_libsvm_is_named(text):
    with refused("unknown_format", "libsvm"):
        read(text)


def test_times_of_day_are_not_libsvm():
    assert read("1\t12:30\n0\t9:15\n")[0].width == 2


def test_a_sheet_with_a_title_and_gaps():
    rows = [
        [],
        [None, "Report"],
        [],
        [None, "x", None, "y"],
        [None, 1, None, "a"],
        [],
        [None, "2,5", None, "b"],
    ]
    assert learn(as_xlsx(rows), target="y").content == (["x"], [[1], [2.5]], "['a', 'b']")


@pytest.mark.parametrize(
    "body",
    [
        b"%PDF-1.7 ...",
        b"<?xml version='1.0'?><a/>",
        bytes(range(256)) * 9,
    ],
)
def test_other_formats_are_unknown(body):
    with refused("unknown_format", "CSV"):
        read(body)


@pytest.mark.parametrize("form", ["gzip", "zip", "xlsx", "ods", "parquet", "arrow file"])
def test_a_file_that_is_cut_short(form):
    with refused("invalid_file", "cut short"):
        read(FORMS[form]()[:-20])


def test_libraries_are_imported_only_when_needed(tmp_path):
    for form in ("parquet of rare types", "arrow file", "xlsx", "gzip"):
        (tmp_path / form).write_bytes(FORMS[form]())
    script = """
import pathlib, sys
from model_core.options import Limits, TrainOptions
from model_core.tables.formats import read_rows
from model_core.columns.inference import read_training
def learn(body, **given):
    read_training(*read_rows(body, TrainOptions, given, None, Limits()), Limits())
learn(b'{"features": [[1, "a"], [2, "b"]], "labels": [0, 1]}')
assert not {"pyarrow", "chardet", "python_calamine", "dateutil"} & set(sys.modules)
for path in pathlib.Path(sys.argv[1]).iterdir():
    learn(path, target="y", order_by="day")
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=ROOT)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_in_any_encoding(encoding):
    body = as_parquet(COLUMNS, use_dictionary=False, column_encoding={"town": encoding})
    assert learn(body, target="y", categorical="zip").rows == EXPECTED


@pytest.mark.parametrize(
    ("array", "kind"),
    [
        (pa.array([b"p", b"\xff"]), "category"),
        (pa.array(["p", "q"], pa.string_view()), "category"),
        (pa.array([b"p" * 16, b"q" * 16], pa.uuid()), "category"),
        (pa.array([1, 2], pa.time32("s")), "number"),
        (pa.array([1, 2**62], pa.timestamp("s")), "date"),
        (pa.array([1, None], pa.duration("ms")), "number"),
        (pa.array([Decimal("1.5"), None], pa.decimal32(3, 1)), "number"),
        (pa.array([1, None], pa.float16()), "number"),
        (pa.array([[1], [2]]), "text"),
        (pa.array([{"a": 1}, None]), "text"),
        (pa.nulls(2), "constant"),
        (pa.DictionaryArray.from_arrays([2, 0], ["1.5", "unused", "2"]), "number"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_rare_arrow_types(array, kind):
    assert learn(as_arrow({"it": array, "x": [1, 2], "y": [0, 1]}), target="y").kinds["it"] == kind


@pytest.mark.parametrize("others", [{}, {"x": 0.5}])
def test_long_codes_keep_their_digits_in_a_small_frame(others):
    codes = pd.Categorical.from_codes([0, -1, 1], [2**60 + 1, 2**60 + 2])
    places, cells = as_table(pd.DataFrame({"code": codes, **others})).column(0).distinct()
    assert [cells[place] for place in places] == [2**60 + 1, None, 2**60 + 2]


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.Table.from_pandas])
def test_a_row_of_a_frame_reads_alone_as_among_many(convert):
    columns = {
        "x": [0.1, np.nan, 3.0],
        "count": pd.array([1, None, 2**40], "Int64"),
        "flag": [True, False, True],
        "town": ["Oslo", None, "Rome"],
        "code": pd.Categorical([7, None, 12]),
        "day": pd.to_datetime(["2024-01-31 10:00:00.5", None, "2024-03-01 00:00:00.0"]),
    }
    frame = pd.concat([pd.DataFrame(columns)] * 10, ignore_index=True)
    schema = learn(as_table(frame, [0, 1] * 15), categorical=["code"]).schema

    def first_rows(count):
        features = read_features(as_table(convert(frame[:count])), schema, ReadOptions())[0]
        return rows_of(features), np.nan_to_num(features.dates[0]).tolist()

    rows, days = first_rows(30)
    assert rows[0] == [0.1, 1, 1, "Oslo", "7"]
    for count in (1, 3):
        assert first_rows(count) == (rows[:count], days[:count])
