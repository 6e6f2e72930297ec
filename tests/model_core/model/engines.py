"""Runs exports in real engines, and compares their answers with the library's."""

import contextlib
import sqlite3
import warnings

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pyarrow as pa

from model_core.terms.kinds.segments import Clipped

ENGINES = ["sqlite", "duckdb", "postgres", "onnx"]
_POSTGRES_TYPES = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def fetch(cursor):
    rows = cursor.fetchall()
    return pd.DataFrame(rows, columns=[column[0] for column in cursor.description], dtype=object)


def in_sqlite(sql, frame, table="input"):
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), "str"))
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {table} ({', '.join(map(quoted, frame))})")
        places = ", ".join("?" * frame.shape[1])
        database.executemany(f"INSERT INTO {table} VALUES ({places})", cells(frame))
        return fetch(database.execute(sql))


def in_duckdb(sql, frame, table="input"):
    with duckdb.connect(config={"threads": 2}) as database:
        database.register("given", pa.Table.from_pandas(frame, preserve_index=False))
        database.execute(f"CREATE TABLE {table} AS FROM given")
        return fetch(database.execute(sql))


def in_postgres(sql, frame, table="input", *, url):
    types = (f"{quoted(n)} {_POSTGRES_TYPES.get(t.kind, 'text')}" for n, t in frame.dtypes.items())
    with psycopg.connect(url) as database, database.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE {table} ({', '.join(types)})")
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in cells(frame):
                copy.write_row(row)
        return fetch(cursor.execute(sql))


def in_onnx(file, frame):
    onnx.checker.check_model(file, full_check=True)
    feed = {}
    for given in onnx.load_from_string(file).graph.input:
        column = frame[given.name]
        if given.type.tensor_type.elem_type == onnx.TensorProto.STRING:
            values = column.astype("str").fillna("").to_numpy(object)
        elif "Seconds" in given.doc_string:
            moments = (pd.Timestamp(None if pd.isna(cell) else cell) for cell in column)
            values = np.array([np.nan if m is pd.NaT else m.timestamp() for m in moments])
        else:
            values = column.to_numpy(np.float64, na_value=np.nan)
        feed[given.name] = values[:, None]
    return onnxruntime.InferenceSession(file).run(["prediction", "probabilities"], feed)


def run(engine, model, frame, url=None):
    """The predictions and the probabilities of the model's export."""
    if engine == "onnx":
        return in_onnx(model.export("onnx"), frame)
    sql, options = model.export("sql", dialect=engine), {"url": url} if url else {}
    answer = globals()[f"in_{engine}"](sql, frame, **options)
    names = [f"probability_{str(c).lower() if type(c) is bool else c}" for c in model.classes]
    assert list(answer) == [*frame, "prediction", *names]
    return answer["prediction"].to_numpy(), answer[names].to_numpy(np.float64)


def assert_agrees(engine, model, frame, url=None):
    """Gives the largest difference of a probability."""
    predictions, probabilities = run(engine, model, frame, url)
    with warnings.catch_warnings(action="ignore"):
        labels, expected = model.predict(frame), model.predict_proba(frame)
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-6)
    assert predictions.tolist() == labels.tolist()
    return np.abs(probabilities - expected).max()


def awkward_rows(model, frame, count=300):
    """Rows of `frame` with missing values, unseen categories, and numbers on and beside cuts."""
    random, schema = np.random.default_rng(0), model.schema
    booleans = {column.name for column in schema.columns if column.kind == "boolean"}
    rows = frame.sample(count, replace=True, random_state=0, ignore_index=True)
    rows = rows.astype({name: float for name in schema.numeric if name not in booleans})
    cuts = list(_cuts(model))
    for row in range(count if cuts else 0):
        for place in random.integers(len(cuts), size=3):
            (column, *other), solve = cuts[place]
            if {column, *other} <= set(schema.numeric) - booleans:
                with np.errstate(all="ignore"):
                    value = solve(*(rows.at[row, name] for name in other))
                value = np.nextafter(value, [-np.inf, value, value, np.inf][row % 4])
                rows.at[row, column] = value if abs(value) < 1e15 else np.nan
    for name in schema.used:
        if name in schema.categorical and pd.api.types.is_string_dtype(rows[name]):
            rows[name] = rows[name].mask(random.random(count) < 0.05, "never seen")
        rows[name] = rows[name].convert_dtypes() if rows[name].dtype.kind in "bi" else rows[name]
        rows[name] = rows[name].mask(random.random(count) < 0.05)
    return rows


def _cuts(model):
    """Each cut's columns, and the first one's value on the cut, given the other's."""
    encoding = model.layer.encoding
    for term, _ in encoding.of_kind(Clipped):
        for source, *ends in zip(term.sources, term.low, term.high, strict=True):
            yield from (([source.name], lambda end=end: end) for end in ends)
    if crosses := encoding.crosses:
        for place, cut in zip(crosses.tested.ravel(), crosses.cuts.ravel(), strict=True):
            operand = crosses.operands[place]
            solve = {
                "value": lambda cut=cut: cut,
                "sum": lambda b, cut=cut, operand=operand: cut - operand.constant * b,
                "product": lambda b, cut=cut: cut / b,
                "ratio": lambda b, cut=cut: cut * b,
            }
            if operand.kind in solve:
                yield [source.name for source in operand.sources], solve[operand.kind]
