"""Short ways from bytes or objects to what a model would see, and from rows to files."""

import csv
import io
import json
import zipfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from model_core.columns.examples import Examples
from model_core.columns.schema import Schema, read_examples, read_features, read_training
from model_core.errors import PerceptronError
from model_core.options import LabelledOptions, Limits, ReadOptions, TrainOptions
from model_core.tables.formats import read_rows
from model_core.tables.table import Table

ROOT = Path(__file__).parents[3]
IRIS = (ROOT / "examples" / "iris.csv").read_text()
LIMITS = Limits()


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not here")
    return path


def read(rows, options_type=ReadOptions, limits=LIMITS, media_type=None, **given):
    """`rows` is a table, a path, bytes, text, or an object to send as JSON."""
    if isinstance(rows, Table):
        return rows, options_type.parse(given)
    rows = json.dumps(rows) if isinstance(rows, dict | list) else rows
    body = rows.encode() if isinstance(rows, str) else rows
    return read_rows(body, options_type, given, media_type, limits)


class Learned(NamedTuple):
    schema: Schema
    examples: Examples
    notices: list

    @property
    def rows(self):
        return rows_of(self.examples.features)

    @property
    def labels(self):
        return labels_of(self.examples)

    @property
    def kinds(self):
        return {column.name: column.kind for column in self.schema.columns}

    @property
    def content(self):
        return self.schema.feature_names, self.rows, repr(self.labels)

    def score(self, rows, **given):
        table, options = read(rows, **given)
        return rows_of(read_features(table, self.schema, options)[0])

    def ids(self, rows, **given):
        table, options = read(rows, **given)
        return read_features(table, self.schema, options)[1]

    def later(self, rows, options_type=LabelledOptions, **given):
        table, options = read(rows, options_type, **given)
        return read_examples(table, self.schema, self.examples.classes, options)[0]


def learn(rows, limits=LIMITS, **given):
    return Learned(*read_training(*read(rows, TrainOptions, limits, **given), limits))


def rows_of(features):
    """Each row's numbers, then its categories; None is missing."""
    assert features.numbers.dtype == np.float64
    assert not (features.complete and np.isnan(features.numbers).any())
    columns = [
        [None if np.isnan(x) else x for x in column] for column in features.numbers.T.tolist()
    ]
    for column in features.categories:
        columns.append([None if code < 0 else column.values[code] for code in column.codes])
    return [list(row) for row in zip(*columns, strict=True)]


def labels_of(examples):
    return [examples.classes[index] for index in examples.labels]


@contextmanager
def refused(code, *words):
    with pytest.raises(PerceptronError) as caught:
        yield
    assert caught.value.code == code, caught.value.detail
    for word in words:
        assert word in caught.value.detail


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def as_xlsx(rows, **other_sheets):
    book = openpyxl.Workbook()
    for sheet, cells in [
        (book.active, rows),
        *((book.create_sheet(n), r) for n, r in other_sheets.items()),
    ]:
        for row in cells:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def as_parquet(columns, **options):
    out = io.BytesIO()
    parquet.write_table(pa.table(columns), out, **options)
    return out.getvalue()


def as_arrow(columns, new=pa.ipc.new_stream, compression=None, batch=None):
    table, out = pa.table(columns), io.BytesIO()
    with new(out, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, batch)
    return out.getvalue()


def as_npy(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def with_member(workbook, name, content):
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as old,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for other in set(old.namelist()) - {name}:
            new.writestr(other, old.read(other))
        new.writestr(name, content)
    return out.getvalue()
