"""Input past a limit is refused before it is inflated."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from model_core.options import Limits
from model_core.tables.objects import as_table
from tests.model_core.tables.helpers import (
    as_arff,
    as_arrow,
    as_csv,
    as_npy,
    as_ods,
    as_parquet,
    as_xls,
    as_xlsx,
    as_zip,
    learn,
    ods_of,
    read,
    refused,
    with_member,
)

SMALL = Limits(max_bytes=2**20)
VIEW = (30_000).to_bytes(4, "little") + b"xxxx" + bytes(8)
ZEROS = {"a": np.zeros(500_000)}


def sheet_of(rows):
    xml = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    return with_member(as_xlsx([["a"]]), "xl/worksheets/sheet1.xml", xml)


def repeated(rows, columns, text="x"):
    return ods_of(
        f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell '
        f'office:value-type="string" table:number-columns-repeated="{columns}">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row>"
    )


BOMBS = {
    "zip": lambda: as_zip({"t.csv": b"0,0\n" * 10**6}),
    "ods of one long text": lambda: repeated(10, 10, "x" * 30_000),
    "ods of spaces": lambda: repeated(1, 1, '<text:s text:c="2000000"/>'),
    "gzip": lambda: gzip.compress(b"0,0\n" * 10**6),
    "xlsx": lambda: sheet_of(" " * 2**21),
    "xlsx of one long text": lambda: with_member(
        sheet_of('<row><c t="s"><v>0</v></c></row>' * 100),
        "xl/sharedStrings.xml",
        f"<sst><si><t>{'x' * 30_000}</t></si></sst>",
    ),
    "parquet": lambda: as_parquet(ZEROS),
    "parquet of text": lambda: as_parquet({"a": ["x" * 2**21]}, compression="zstd"),
    "parquet of lists": lambda: as_parquet({"a": [ZEROS["a"]]}),
    "arrow of views": lambda: as_arrow(
        {
            "a": pa.Array.from_buffers(
                pa.string_view(), 100, [None, pa.py_buffer(VIEW * 100), pa.py_buffer(b"x" * 30_000)]
            )
        }
    ),
    "arrow in lz4": lambda: as_arrow(ZEROS, compression="lz4"),
    "arrow in zstd": lambda: as_arrow(ZEROS, pa.ipc.new_file, "zstd", batch=10_000),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_bytes_count_after_decompression(kind):
    body = BOMBS[kind]()
    assert len(body) < SMALL.max_bytes / 10
    with refused("too_many_bytes", "`max_bytes`"):
        read(body, limits=SMALL)


@pytest.mark.parametrize(
    "far",
    [
        '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>',
        "<row><c s='0' r='xfd1048576'><v>1</v></c></row>",
        '<row r="1048576">' + "<c><v>1</v></c>" * 2000 + "</row>",
    ],
    ids=["placed", "oddly written", "unplaced"],
)
def test_a_sheet_with_two_cells_far_apart(far):
    with refused("too_many_cells", "stray cell"):
        read(sheet_of('<row r="1"><c r="A1"><v>1</v></c></row>' + far))


@pytest.mark.parametrize("far", ["Z999", "ZZ9", "AAA1", "A9999"])
def test_a_sheet_is_refused_just_past_the_limit(far):
    row, letters = far.lstrip("AZ"), far.rstrip("0123456789")
    cells = int(row) * {"A": 1, "Z": 26, "ZZ": 702, "AAA": 703}[letters]
    first = '<row r="1"><c r="A1"><v>1</v></c></row>'
    sheet = sheet_of(f'{first}<row r="{row}"><c r="{far}"><v>1</v></c></row>')
    read(sheet, limits=Limits(max_cells=cells))
    with refused("too_many_cells", "stray cell"):
        read(sheet, limits=Limits(max_cells=cells - 1))


def test_small_workbooks_that_span_many_cells():
    merges = '<mergeCell ref="A1:A100"/>' * 400
    cells = "<row><c><v>1</v></c></row>" * 100
    xml = f"<worksheet><sheetData>{cells}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"
    for book in (
        repeated(10**6, 1000),
        as_xls([["a"], *[[]] * 200, [None] * 255 + [1]]),
        with_member(as_xlsx([["a"]]), "xl/worksheets/sheet1.xml", xml),
    ):
        with refused("too_many_cells"):
            read(book, limits=SMALL)


def test_the_empty_rows_that_end_an_ods_sheet_are_harmless():
    rows = (
        '<table:table-row><table:table-cell office:value-type="float" office:value="1"/>'
        '</table:table-row><table:table-row table:number-rows-repeated="1048575">'
        '<table:table-cell table:number-columns-repeated="16384"/></table:table-row>'
    )
    assert len(read(ods_of(rows), limits=SMALL)[0]) == 1


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_zip_member_that_understates_its_size(method):
    size = 2**24 + 1
    body = as_zip({"t.csv": bytes(size)}, method).replace(size.to_bytes(4, "little"), b"\t\0\0\0")
    tracemalloc.start()
    with refused("invalid_file"):
        read(body, limits=SMALL)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size / 2


def test_a_far_cell_with_only_a_style_is_harmless():
    rows = '<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576" s="0"/></row>'
    assert len(read(sheet_of(rows))[0]) == 1


def test_lengths_that_take_no_bytes():
    with refused("too_many_cells"):
        read(as_arrow({"a": pa.Array.from_buffers(pa.null(), 2**30, [None])}))
    with refused("invalid_file"):
        read(as_npy(np.zeros((2, 2))).replace(b"(2, 2), }      ", b"(9999999, 99)} "))


@pytest.mark.parametrize(
    ("limits", "code"),
    [(Limits(max_columns=2), "too_many_columns"), (Limits(max_cells=11), "too_many_cells")],
)
def test_columns_and_cells_in_every_format(limits, code):
    rows = np.arange(12).reshape(4, 3)
    columns = dict(zip("abc", rows.T, strict=True))
    for body in (
        as_csv(rows),
        as_xlsx(rows.tolist()),
        as_xls(rows.tolist()),
        as_ods(rows.tolist()),
        as_arff([list(columns), *rows]),
        as_npy(rows),
        as_parquet(columns),
        as_arrow(columns),
        rows.tolist(),
    ):
        assert len(read(body, limits=Limits(max_columns=3, max_cells=12))[0]) == 4
        with refused(code):
            read(body, limits=limits)
    with refused(code):
        learn(as_table(rows, [0, 1, 0, 1]), limits)


def test_records_that_share_no_key():
    with refused("too_many_columns"):
        read([{str(key): 1} for key in range(50_000)])


def test_ten_thousand_columns():
    X = np.random.default_rng(0).normal(size=(12, 10_000)).round(4)
    text = as_csv(
        [
            [*(f"x{n}" for n in range(10_000)), "y"],
            *([*row, n % 2] for n, row in enumerate(X.tolist())),
        ]
    )
    assert np.array_equal(learn(text, target="y").examples.features.numbers, X)
