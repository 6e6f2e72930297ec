"""Short ways from bytes or objects to what a model would see, and from rows to files."""

import csv
import io
import json
import zipfile
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import xlwt
from odf import opendocument
from odf import table as odf_table
from odf import text as odf_text
from pyarrow import parquet

from model_core.columns.examples import Examples
from model_core.columns.inference import read_training
from model_core.columns.schema import Schema, read_examples, read_features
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


def saved(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


def as_xlsx(rows, merges=(), **other_sheets):
    """A merge is a range's first and last row, and its first and last column, from 0."""
    book = openpyxl.Workbook()
    for name, cells in {"Sheet": rows, **other_sheets}.items():
        sheet = book.active if name == "Sheet" else book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    for top, bottom, left, right in merges:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return saved(book)


def as_xls(rows, merges=(), **other_sheets):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for name, cells in {"Sheet": rows, **other_sheets}.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for index, row in enumerate(cells):
            for place, cell in enumerate(row):
                sheet.write(index, place, cell, *[day] * isinstance(cell, date))
    for merge in merges:
        book.get_sheet(0).merge(*merge)
    return saved(book)


def as_ods(rows, merges=(), **other_sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    spans = {
        (top, left): {
            "numberrowsspanned": bottom - top + 1,
            "numbercolumnsspanned": right - left + 1,
        }
        for top, bottom, left, right in merges
    }
    for name, cells in {"Sheet": rows, **other_sheets}.items():
        book.spreadsheet.addElement(sheet := odf_table.Table(name=name))
        for index, row in enumerate(cells):
            sheet.addElement(line := odf_table.TableRow())
            for place, value in enumerate(row or [None]):
                cell = odf_table.TableCell(**_ods_value(value), **spans.get((index, place), {}))
                if value is not None:
                    cell.addElement(odf_text.P(text=str(value)))
                line.addElement(cell)
    return saved(book)


def _ods_value(value):
    if isinstance(value, bool):
        return {"valuetype": "boolean", "booleanvalue": str(value).lower()}
    if isinstance(value, date):
        return {"valuetype": "date", "datevalue": value.isoformat()}
    if isinstance(value, str):
        return {"valuetype": "string"}
    return {} if value is None else {"valuetype": "float", "value": value}


def ods_of(rows):
    xml = (
        f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    )
    return with_member(as_ods([["a"]]), "content.xml", xml)


def as_arff(rows):
    def written(cell):
        if isinstance(cell, str):
            return "'{}'".format(cell.replace("'", "\\'").replace("\n", "\\n"))
        return "?" if cell is None else str(cell)

    header = "".join(f"@attribute {written(name)} string\n" for name in rows[0])
    data = "".join(",".join(map(written, row)) + "\n" for row in rows[1:])
    return f"% A comment\n@relation rows\n{header}@data\n{data}".encode()


def as_zip(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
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
    with zipfile.ZipFile(io.BytesIO(workbook)) as old:
        return as_zip({other: old.read(other) for other in old.namelist()} | {name: content})
