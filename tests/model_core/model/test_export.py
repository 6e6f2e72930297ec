"""Exports give the library's answers, in SQLite, DuckDB, PostgreSQL and ONNX Runtime."""

import sqlite3
import sys
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sqlglot

import model_core
from model_core.columns.schema import read_features
from model_core.errors import InputError
from model_core.model.layer import Calibration, Layer
from model_core.options import ReadOptions
from model_core.perceptron import Perceptron
from model_core.tables.objects import as_table
from model_core.terms.kinds.codes import NumberCodes
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.kinds.segments import ClippedCopies, Segments
from model_core.terms.operands import RADIX, Lookup, Pair, PairLookup, Value
from tests.model_core.model import engines
from tests.model_core.model.engines import assert_agrees, awkward_rows
from tests.model_core.samples import SHARED
from tests.service.stores import postgres  # noqa: F401

HOSTILE = [
    "it's",
    'a "b"',
    "x'); DROP TABLE input; --",
    "back\\",
    "`tick`",
    "%s {0} ? $1",
    "né\n雪",
]
LINEAR = {"l2": 1e-3, "test_size": 0}


@pytest.fixture(params=engines.ENGINES)
def agrees(request):
    url = request.getfixturevalue("postgres").url() if request.param == "postgres" else None
    return partial(assert_agrees, request.param, url=url)


def mixed_rows(count=400):
    random = np.random.default_rng(0)
    start = pd.Timestamp("1965-01-01") + pd.to_timedelta(random.integers(2e9, size=count), "s")
    frame = pd.DataFrame(
        {
            "size": random.normal(0, 3, count),
            "far": 1e9 + random.normal(size=count),
            "code": random.integers(-3, 9, count),
            "flag": random.random(count) < 0.4,
            "town": random.choice([f"town {n}" for n in range(40)], count),
            "kind": random.choice(["a", "b", "c", None], count),
            "start": start,
            "end": (start + pd.to_timedelta(random.integers(500, size=count), "D")).floor("D"),
        }
    )
    frame.loc[::9, "size"] = frame.loc[::7, "end"] = None
    return frame


@cache
def with_every_kind(classes, crosses=45):
    """A model with every kind of term and operand, and random weights, so that any slip shows."""
    frame, random = mixed_rows(), np.random.default_rng(classes)
    model = model_core.train(frame, np.arange(len(frame)) % classes, **LINEAR)
    encoding = model.layer.encoding
    features = read_features(as_table(frame), model.schema, ReadOptions())[0]
    (size, far, code, *_), numbers = encoding.sources[0], encoding.inputs(features).numbers
    encoding = encoding.with_terms(
        Segments.of([(size, -1.1, 0.3), (size, 0.3, 2.7), (far, 1e9 - 0.1, 1e9 + 0.7)], numbers),
        ClippedCopies.of([(size, -4.3, 4.1)], numbers),
        NumberCodes(source=code, values=np.array([-2.0, 0, 5]), mean=np.full(4, 0.25)),
    )
    dense, (town, kind, coded) = encoding.sources
    keys = np.unique(random.integers(41, size=90) * RADIX + random.integers(4, size=90))
    operands = [
        *(Value(sources=(source,)) for source in dense),
        Pair(kind="sum", sources=(size, code), constant=-0.37),
        Pair(kind="product", sources=(size, far)),
        Pair(kind="ratio", sources=(size, code), constant=0.1),
        Lookup(sources=(town,), name="town", values=random.normal(size=30)),
        Lookup(sources=(coded,), name="code", values=random.normal(size=4)),
        PairLookup(
            sources=(town, kind), name="both", keys=keys, values=random.normal(size=len(keys))
        ),
    ]
    tested = random.permutation(np.arange(crosses * 6) % len(operands)).reshape(crosses, 6)
    term = Crosses(operands=operands, tested=tested, cuts=tested * 0.0, mean=np.zeros(crosses * 64))
    inputs = encoding.inputs_of(encoding.encode(features))
    values = term._reader.read(inputs.numbers, inputs.choices)
    cuts = values[tested, random.integers(len(frame), size=tested.shape)]  # Some row is on each.
    encoding = encoding.with_terms(
        Crosses(operands=operands, tested=tested, cuts=cuts, mean=term.mean)
    )
    units = len(model.layer.bias)
    weights = random.normal(0, 0.1, (units, encoding.width)) / np.maximum(
        encoding.joined("spread"), 1
    )
    layer = Layer(
        encoding=encoding,
        weights=weights,
        bias=-weights @ encoding.average,
        calibration=Calibration(
            slope=random.uniform(0.5, 2, units), intercept=random.normal(size=units)
        ),
        positive=model.layer.positive,
        cut=0.2 * (units == 1),
    )
    return Perceptron(model.contents.model_copy(update={"layer": layer}), model.report), frame


@pytest.mark.parametrize("classes", [2, 3])
def test_every_kind_of_term(agrees, classes):
    model, frame = with_every_kind(classes)
    assert len(set(model.predict(frame))) == classes
    agrees(model, pd.concat([frame, awkward_rows(model, frame)], ignore_index=True))


@pytest.mark.parametrize(
    "options",
    [
        {"y": [True, False, False], "positive_label": False, "threshold": 0.7},
        {"y": ["good", "bad", "good"], "costs": {"bad": 3, "good": 1}},
        {"y": [7, -1, 2**40], "costs": {"7": 4, "-1": 1, str(2**40): 1}},
        {"y": ["a", "b", "c"], "loss": "hinge"},
    ],
    ids=["threshold", "costs", "costs of three", "hinge"],
)
def test_ways_of_deciding(agrees, options):
    frame, options = mixed_rows(300)[["size", "kind"]], dict(options)
    labels = options.pop("y")
    noise = np.random.default_rng(0).normal(size=300)
    y = [labels[n] for n in np.digitize(frame["size"].fillna(0) + noise, [-1, 1])]
    frame.loc[:1, "size"] = [1e9, -1e9]  # Their exponentials overflow.
    model = model_core.train(frame[2:], y[2:], **LINEAR, **options)
    agrees(model, frame)


def hostile_model():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(HOSTILE, 200) for name in HOSTILE})
    for name in ("t", "i", "value", *(f"_Perceptron_{n}" for n in range(40))):
        frame[name] = random.normal(size=200)
    return model_core.train(frame, frame[HOSTILE[0]].tolist(), **LINEAR), frame


def test_names_categories_and_labels_stay_text(agrees):
    agrees(*hostile_model())


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    ("target", "others", "options", "prefix"),
    [
        ("Prediction", [], {}, "model_"),
        ("y", ["probability_1", "model_prediction"], {}, "model_model_"),
        ("y", [], {"prefix": 'new "'}, 'new "'),
    ],
)
def test_no_column_is_returned_twice(engine, target, others, options, prefix):
    numbers = np.random.default_rng(0).normal(size=(60, 1 + len(others)))
    frame = pd.DataFrame(numbers, columns=["x", *others]).assign(**{target: numbers[:, 0] > 0})
    frame[target] = frame[target].astype(int)
    model = model_core.train(frame, target=target, **LINEAR)
    table = frame.assign(prediction="earlier") if options else frame
    answer = getattr(engines, f"in_{engine}")(model.export("sql", dialect=engine, **options), table)
    added = [prefix + name for name in ("prediction", "probability_0", "probability_1")]
    assert list(answer) == [*table, *added]
    assert answer[added[0]].tolist() == model.predict(frame).tolist()


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
def test_the_other_dialects_parse_as_one_select(dialect):
    for model, _ in (with_every_kind(3), hostile_model()):
        (select,) = sqlglot.parse(model.export("sql", dialect=dialect, table='a."b c"'), dialect)
        names = ["prediction", *(f"probability_{label}" for label in model.classes)]
        assert select.named_selects == ["*", *names]
        assert ("a", "b c") in {(t.db, t.name) for t in select.find_all(sqlglot.exp.Table)}
        assert set(model.schema.used) <= {c.name for c in select.find_all(sqlglot.exp.Column)}
    assert set(HOSTILE) <= {literal.name for literal in select.find_all(sqlglot.exp.Literal)}


def test_cells_are_read_whatever_type_the_table_gave_them(agrees):
    random = np.random.default_rng(0)
    choices = {"zip": ["00501", "02134", "90210"], "paid": ["Yes", "No"], "kind": ["a", "b", "-9"]}
    frame = pd.DataFrame({name: random.choice(values, 90) for name, values in choices.items()})
    frame["size"] = random.choice([-9.0, 1, 2.5, 4], 90)
    model = model_core.train(frame, random.integers(2, size=90), missing_values=["-9"], **LINEAR)
    assert model.schema.categorical == list(choices)
    agrees(model, frame)
    for zips in (frame["zip"].astype(int), frame["zip"].astype(float)):
        agrees(model, frame.assign(zip=zips, paid=frame["paid"] == "Yes"))


def test_a_percentage_is_given_as_a_fraction():
    shares = np.arange(60) / 2
    written = pd.DataFrame({"share": [f"{share}%" for share in shares]})
    model = model_core.train(written, shares > 9, **LINEAR)
    _, probabilities = engines.run("sqlite", model, pd.DataFrame({"share": shares / 100}))
    np.testing.assert_allclose(probabilities, model.predict_proba(written), atol=1e-6)


def test_dates_as_text(agrees):
    model, frame = with_every_kind(2)
    days = ["2000-02-29", "1968-12-31 23:59:59.25", "2024-03-01T00:30:00+02:00", "9999-12-31"]
    days += ["1900-03-01T05:00:00Z", "1999-12-31 22:00:00-05:00", "2100-02-28", "", None]
    agrees(model, frame[:90].assign(start=days * 10, end=np.repeat(days, 10)))


def test_more_terms_than_an_engine_has_columns(agrees):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(12, 1100))).add_prefix("x")
    frame = frame.mask(random.random(frame.shape) < 0.3)
    agrees(model_core.train(frame, np.arange(12) % 3, **LINEAR), frame.mask(frame > 0.3))


def test_hundreds_of_classes(agrees):
    frame = mixed_rows(1200)[["size", "kind"]]
    agrees(
        model_core.train(frame, [f"k{n % 600}" for n in range(1200)], l2=1, test_size=0), frame[:9]
    )


def test_sqlite_refuses_text_that_it_would_read_as_zero():
    model, frame = with_every_kind(2)
    assert_agrees("sqlite", model, frame[:4].assign(size=["1.5", " 2", "", "NA"]))
    for changed, error in ({"size": "$3"}, "Not a number: .3"), ({"end": "1/2/2020"}, "Not a date"):
        with pytest.raises(sqlite3.OperationalError, match=error):
            engines.run("sqlite", model, frame[:1].assign(**changed))


@pytest.mark.parametrize("name", ["glass", "telco"])
def test_default_models_of_real_tables(agrees, name):
    model, frame = default_model(name)
    agrees(model, pd.concat([frame[:200], awkward_rows(model, frame, 200)], ignore_index=True))


@cache
def default_model(name):
    if not (path := SHARED / "suite" / "tables" / f"{name}.parquet").exists():
        pytest.skip(f"{path.name} is not beside the checkout")
    frame = pd.read_parquet(path)
    return model_core.train(frame, target="label"), frame.drop(columns="label")


@pytest.mark.parametrize("format", ["sql", "onnx"])
def test_a_kind_with_no_formula_is_refused_by_its_columns(format):
    X = scipy.sparse.random_array((40, 3), density=0.5, rng=0)
    model = model_core.train(X, np.arange(40) % 2, feature_names=["p", "q", "r"], **LINEAR)
    with pytest.raises(InputError, match="sparse terms of `p`") as caught:
        model.export(format)
    assert caught.value.code == "not_exportable"


@pytest.mark.parametrize("format", ["sql", "onnx"])
def test_text_is_refused_by_its_column(format):
    random = np.random.default_rng(0)
    words = [f"word{letter}" for letter in "abcdefghijklmnop"]
    rows = [{"note": " ".join(random.choice(words, 12)), "size": n} for n in range(200)]
    model = model_core.train(rows, ["worda" in row["note"] for row in rows], **LINEAR)
    with pytest.raises(InputError, match="text terms of `note`"):
        model.export(format)


def test_postgres_does_not_compile_the_statement(postgres):  # noqa: F811
    model, frame = with_every_kind(3)
    url, sql = postgres.url(), model.export("sql", dialect="postgres")
    plan = engines.in_postgres(f"EXPLAIN {sql}", pd.concat([frame] * 50), url=url)
    assert "JIT:" not in plan["QUERY PLAN"].tolist()


@pytest.mark.parametrize(
    ("options", "detail"),
    [
        ({"format": "pmml"}, "'sql' or 'onnx'"),
        ({"format": "sql", "dialect": "oracle"}, "'duckdb'"),
        ({"format": "sql", "table": "a..b"}, "`table` is not valid"),
        ({"format": "sql", "table": "a\0"}, "NUL"),
        ({"format": "onnx", "table": "a"}, "`table` is an option of the format `sql`"),
        ({"format": "onnx"}, "cannot be named `prediction`"),
    ],
)
def test_refusals(options, detail):
    model = model_core.train([{"prediction": n} for n in range(20)], [0, 1] * 10, **LINEAR)
    with pytest.raises(InputError, match=detail):
        model.export(**options)


def test_the_error_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "model_core.model.export.onnx", raising=False)
    with pytest.raises(InputError, match=r"perceptron-service\[onnx\]"):
        with_every_kind(2)[0].export("onnx")
