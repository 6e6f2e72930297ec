"""Whatever the bytes, the readers give rows or one of the library's own errors.

What is well formed must be read, and read as it was written.
"""

import csv
import gzip
import io
import json
import os
import random
import zipfile
from contextlib import suppress

import numpy as np
import orjson
import pyarrow as pa
import pytest

from model_core.errors import PerceptronError
from model_core.options import Limits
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
    labels_of,
    learn,
    read,
    with_member,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*created on Python 2")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "250"))
SMALL = Limits(max_bytes=2**22, max_cells=100_000)
COLUMNS = {
    "x": [1.5, None, 3.0] * 8,
    "c": ["p", "q", None] * 8,
    "d": ["2024-01-02"] * 24,
    "y": [0, 1] * 12,
}
GRID = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
SEEDS = {
    "csv": as_csv(GRID).encode(),
    "json": json.dumps({"features": GRID[1:], "feature_names": GRID[0]}).encode(),
    "json numbers": json.dumps(
        {"features": [[n / 7, n % 3, 0] for n in range(60)], "labels": [0, 1] * 30}
    ).encode(),
    "gzip": gzip.compress(as_csv(GRID).encode()),
    "xlsx": as_xlsx(GRID),
    "xls": as_xls(GRID),
    "ods": as_ods(GRID),
    "arff": as_arff(GRID),
    "zip": as_zip({"t.csv": as_csv(GRID)}),
    "parquet": as_parquet(COLUMNS),
    "arrow": as_arrow(COLUMNS),
    "arrow in lz4": as_arrow(COLUMNS, pa.ipc.new_file, "lz4"),
    "npy": as_npy(np.arange(12.0).reshape(4, 3)),
    "npy with labels": as_npy(np.array([["1", "p"], ["2", "q"]])) + as_npy(np.array(["a", "b"])),
}
CELLS = [
    *(None, True, False, 0, 1, -1, 2.5, 1e308, 2**63, 2**64 + 1, 10**30, [], [1], {"a": 1}),
    *(
        "",
        " ",
        "NA",
        "x",
        "y",
        "c",
        "c1",
        "A",
        "a",
        "1",
        "01",
        "1,5",
        "1.234",
        "1,234",
        "inf",
        "nan",
        "1e999",
    ),
    *(
        "true",
        '"',
        'a"b',
        "a\nb",
        "\r",
        ",",
        ";",
        "\t",
        "\0",
        "é",
        "１",
        "²",
        "\ufeff",
        "9" * 5000,
        "()",
        "-",
        "%",
    ),
    *(
        "2024-01-02",
        "01/02/2024",
        "31/31/31",
        "0000-01-01",
        "25:61",
        "1:00 +99",
        "9999-12-31T23:59-12:00",
    ),
]
CHOICES = {
    "header": [True, False],
    "delimiter": [";", "space", "x", "\\", "^", "."],
    "decimal": [".", ","],
    "charset": ["utf-16", "cp1252", "hex", "nope", "\0", "unicode_escape"],
    "missing_values": ["", "1", ["x", "inf"]],
    "id_column": ["x", "c1", "c9", ""],
    "sheet": ["x"],
}
TRAINING = {
    name: ["x", "c", "d", "y", "c1"]
    for name in ("ignore", "keep", "categorical", "group", "order_by")
}


def some(rng, choices):
    return {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.08}


def try_everything(body, rng, model):
    """Whether anything accepted the body."""
    given, accepted = some(rng, CHOICES) | {"limits": SMALL}, False
    with suppress(PerceptronError):
        learned = learn(
            body, target=rng.choice(["y", "y", "c2", None]), **given, **some(rng, TRAINING)
        )
        assert len(learned.examples.features) == len(learned.labels)
        assert not np.isinf(learned.examples.features.numbers).any()
        orjson.dumps([learned.schema.model_dump(), learned.labels, learned.rows])
        model, accepted = rng.choice([model, learned]), True
    with suppress(PerceptronError):
        orjson.dumps([model.score(body, **given), model.ids(body, **given)])
        accepted = True
    with suppress(PerceptronError):
        orjson.dumps(labels_of(model.later(body, **given)))
    return accepted


@pytest.fixture(scope="module")
def model():
    return learn(SEEDS["csv"], target="y")


def damaged(whole, rng):
    body = bytearray(whole)
    for _ in range(rng.choice([1, 1, 2, 8])):
        place, other = rng.randrange(len(body) + 1), rng.randrange(len(body) + 1)
        patch = rng.choice(
            [rng.randbytes(1), b"\xff", b"\0", b'"', b"\n", b"9", body[other : other + 8]]
        )
        body[place : place + rng.choice([len(patch)] * 8 + [0, 10**6])] = patch
    return bytes(body)


@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_files(model, kind):
    rng = random.Random(kind)
    assert len(read(SEEDS[kind])[0]) > 1
    for _ in range(ROUNDS):
        try_everything(damaged(SEEDS[kind], rng), rng, model)


@pytest.mark.parametrize(
    ("kind", "name"), [("xlsx", "xl/worksheets/sheet1.xml"), ("ods", "content.xml")]
)
def test_damaged_sheets_in_whole_workbooks(model, kind, name):
    rng = random.Random(0)
    sheet = zipfile.ZipFile(io.BytesIO(SEEDS[kind])).read(name)
    books = (with_member(SEEDS[kind], name, damaged(sheet, rng)) for _ in range(ROUNDS))
    assert 0 < sum(try_everything(book, rng, model) for book in books) < ROUNDS


WORDS = ["red", "New York", "a,b", "a;b", 'say "x"', "it's", "two\nlines", "Łódź", "#1", "Total"]
WRITERS = {
    "csv": lambda rows, rng: as_csv(
        rows,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    ).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])),
    "json": lambda rows, _: {"features": rows[1:], "feature_names": rows[0]},
    "xlsx": lambda rows, _: as_xlsx(rows),
    "xls": lambda rows, _: as_xls(rows),
    "ods": lambda rows, _: as_ods(rows),
    "arff": lambda rows, _: as_arff(rows),
}


@pytest.mark.parametrize("form", WRITERS)
def test_any_sound_table_is_read_as_it_was_written(form):
    rng = random.Random(form)
    for _ in range(ROUNDS if form == "csv" else ROUNDS // 10):
        numbers = [
            [rng.randint(-999, 999) + 0.25 for _ in range(9)] for _ in range(rng.randint(0, 3))
        ]
        words = [rng.sample(WORDS, 3) for _ in range(rng.randint(0 if numbers else 1, 2))]
        pools = numbers + words
        rows = [[pool[n] for pool in pools] for n in range(3)]
        rows += [[rng.choice([*pool, None]) for pool in pools] for _ in range(rng.randrange(15))]
        rng.shuffle(rows)
        labels = ["yes", "no", *rng.choices(["yes", "no"], k=len(rows) - 2)]
        names = [*"abcde"[: len(pools)], "y"]
        grid = [names, *([*row, label] for row, label in zip(rows, labels, strict=True))]
        body = WRITERS[form](grid, rng)
        learned = learn(body, target="y")
        assert (learned.rows, learned.labels) == (rows, labels), body
        assert learned.score(body) == rows, body


@pytest.mark.parametrize("form", ["csv", "vectors", "records"])
def test_tables_of_odd_cells(model, form):
    rng, accepted = random.Random(form), 0
    for _ in range(3 * ROUNDS):
        names = [
            rng.choice(CELLS) if rng.random() < 0.1 else name
            for name in "xcy" + "d" * rng.randrange(2)
        ]
        pools = [rng.sample(CELLS, rng.randint(1, 3)) for _ in names]
        rows = [[rng.choice(pool) for pool in pools] for _ in range(rng.choice([0, 1, 2, 5, 25]))]
        if form == "csv":
            body = as_csv([names] * rng.randrange(2) + rows, delimiter=rng.choice(",;\t"))
        elif form == "vectors":
            body = {"features": rows, "feature_names": rng.choice([names, None])}
        else:
            body = {"features": [dict(zip(map(str, names), row, strict=True)) for row in rows]}
        accepted += try_everything(body, rng, model)
    assert accepted > ROUNDS / 10
