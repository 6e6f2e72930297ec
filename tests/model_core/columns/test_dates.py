"""Dates as features: how they are read, and what is learned from them."""

import pickle
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import model_core
from model_core.columns.schema import read_features
from model_core.options import Limits, TrainOptions
from model_core.sources import open_source, shards
from model_core.spelling.dates import date_parser
from model_core.tables.objects import as_table
from model_core.training.train import train_model
from tests.model_core.tables.helpers import as_csv, as_parquet, learn, read, refused

START = datetime(2023, 1, 2)


def moments(rows, days=800, seed=0):
    seconds = np.random.default_rng(seed).integers(0, days * 86_400, rows)
    return pd.Series(START + pd.to_timedelta(seconds, "s"))


def file_of(cells):
    return as_csv([["at", "x", "y"], *((c, n % 7 / 2, "ab"[n % 2]) for n, c in enumerate(cells))])


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def later(learned, *cells, **given):
    table, options = read([{"at": cell, "x": 1} for cell in cells], **given)
    return read_features(table, learned.schema, options)[0].dates[0].tolist()


def terms_of(model, rows):
    table, options = read(as_table(rows))
    encoding = model.layer.encoding
    numbers = encoding.inputs(read_features(table, model.schema, options)[0]).numbers
    return {
        term.name: numbers[:, at]
        for at, term in enumerate(encoding.describe())
        if term.kind == "date"
    }


SPELLINGS = [
    *("%Y-%m-%d %H:%M:%S", "%Y/%m/%d %H:%M", "%d.%m.%Y", "%d-%m-%Y %H:%M:%S", "%d %b %Y", "%b %Y"),
    *("%B %d, %Y", "%Y-%m-%dT%H:%M:%S.%f%z", "%a, %d %b %Y %H:%M:%S %z", "%m/%d/%Y %I:%M %p"),
    *("%Y年%m月%d日", "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S %z", "%Y%m%dT%H%M%S", "%Y-%m"),
    *("%d-%b-%y %I.%M.%S %p", "%m/%d/%y", "%a %b %d %H:%M:%S %z %Y", "%A, %B %d, %Y at %I:%M%p"),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_as_strptime_reads_them(spelling):
    draw, parse = random.Random(0), date_parser(spelling.startswith("%d"))
    for _ in range(100):
        zone = timezone(timedelta(minutes=30 * draw.randint(-20, 20)))
        text = datetime.fromtimestamp(draw.uniform(0, 2e9), zone).strftime(spelling)
        moment = datetime.strptime(text, spelling)
        assert parse(text) == moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), text


def test_every_form_gives_the_same_seconds():
    at = moments(40)
    expected = [moment.replace(tzinfo=UTC).timestamp() for moment in at]
    rest = {"x": np.arange(40) % 7 / 2, "y": np.arange(40) % 2}
    zoned = at.dt.tz_localize("UTC").dt.tz_convert(timezone(timedelta(hours=2)))
    columns = [
        at,
        at.to_numpy(),
        list(at.dt.to_pydatetime()),
        zoned,
        list(zoned),
        zoned.astype(str),
    ]
    columns += [expected, np.multiply(expected, 1000), at.dt.strftime("%Y%m%d%H%M%S").astype(int)]
    tables = [as_table(pd.DataFrame({"at": column, **rest})) for column in columns]
    tables += [as_table({"at": column, **rest}) for column in columns[1:3]]
    tables += [file_of(zoned), file_of(at.dt.strftime("%d.%m.%Y %H:%M:%S"))]
    for table in [*tables, as_parquet({"at": pa.array(zoned), **rest})]:
        assert learn(table, target="y").examples.features.dates[0].tolist() == expected


def test_the_order_of_day_and_month_is_remembered():
    for spelling, month, day in (("%d/%m/%Y", 4, 3), ("%m/%d/%Y", 3, 4)):
        learned = learn(file_of(moments(40).dt.strftime(spelling)), target="y")
        assert later(learned, "03/04/2026") == [seconds(2026, month, day)]
        assert later(learned, "2026-04-03", 20260403, "3 April 2026") == [seconds(2026, 4, 3)] * 3
        assert later(learned, "03/04/2026", day_first=True) == [seconds(2026, 4, 3)]
    with refused("invalid_value", "Row 1", "`at`", "month first"):
        later(learned, "25/04/2026")


def test_an_order_that_nothing_shows():
    file = file_of(["01/02/2024", "03/04/2024"])
    (notice,) = learn(file, target="y").notices
    assert notice.code == "column_left_out"
    assert "`day_first`" in notice.message
    assert later(learn(file, target="y", day_first=True), "03/04/2026") == [seconds(2026, 4, 3)]
    with refused("ambiguous_value", "`day_first`"):
        later(learn(file_of(moments(40)), target="y"), "03/04/2026")


def test_missing_and_faulty_dates():
    marks = ["", "NA", "0000-00-00", "9999-12-31", "0001-01-01 00:00:00"]
    learned = learn(file_of([*moments(40), *marks]), target="y")
    assert learned.schema.columns[0].missing == 5
    for cell in ("soon", 45000, True, "2026-02-30"):
        with refused("invalid_value", "Row 2", "`at`"):
            later(learned, None, cell)
    faulty = file_of([*moments(40), "soon"])
    assert "`soon`" in learn(faulty, target="y").notices[0].message
    assert learn(faulty, target="y", missing_values="soon").schema.dates == ["at"]


def test_parts_are_those_of_the_calendar():
    at, since = moments(300), moments(300, 30_000, 1) - pd.Timedelta(days=30_000)
    rows = pd.DataFrame({"born": since, "at": at})
    terms = terms_of(model_core.train(rows, at.dt.hour > 11), rows)
    for name, column in rows.items():
        hours = column.dt.hour + column.dt.minute / 60 + column.dt.second / 3600
        assert terms[f"{name}: hour"] == pytest.approx(hours)
        assert (terms[f"{name}: weekday"] == column.dt.day_of_week + 1).all()
        assert (terms[f"{name}: weekend"] == (column.dt.day_of_week > 4)).all()
        assert (terms[f"{name}: day of month"] == column.dt.day).all()
        assert (terms[f"{name}: month"] == column.dt.month).all()
    assert terms["days from born to at"] == pytest.approx((at - since) / pd.Timedelta(days=1))


def test_a_model_learns_a_gap_and_explains_it():
    ordered = moments(400)
    waited = np.random.default_rng(1).uniform(0, 20, 400)
    rows = pd.DataFrame({"ordered": ordered, "sent": ordered + pd.to_timedelta(waited, "D")})
    model = pickle.loads(pickle.dumps(model_core.train(rows, waited > 10)))
    fresh = [{"ordered": "2031-05-01", "sent": f"2031-05-{day:02}"} for day in (3, 19)]
    assert model.predict(fresh).tolist() == [False, True]
    explained = model.explain(fresh)
    totals = [
        b + sum(c.values()) for b, c in zip(explained.base, explained.contributions, strict=True)
    ]
    assert totals == pytest.approx(model.decision_function(fresh))
    assert set(explained.contributions[0]) == {"ordered", "sent"}
    with refused("missing_column", "`sent`"):
        model.predict([{"ordered": "2031-05-01"}])


def test_the_place_in_time_stops_at_the_last_training_row():
    at = moments(300)
    model = model_core.train({"at": at}, at > at.median())
    days = terms_of(model, {"at": ["2040-01-01", "2400-01-01"]})["at: days since 1970"]
    assert days == pytest.approx([at.max().replace(tzinfo=UTC).timestamp() / 86_400] * 2)


def test_order_by_gives_only_the_cycles_that_recur():
    at = moments(600, days=40)
    rows = pd.DataFrame({"at": at, "x": np.arange(600) % 5})
    model = model_core.train(rows, at.dt.day_of_week > 4, order_by="at")
    assert list(terms_of(model, rows)) == ["at: weekday", "at: weekend"]
    assert model.report.metrics.test.accuracy == 1
    assert model_core.train(rows, rows.x > 2, order_by="at", ignore="at").schema.used == ["x"]


@pytest.mark.parametrize("seed", range(3))
def test_order_by_drops_what_held_only_for_a_while(seed):
    at, random = moments(3000, days=300, seed=seed), np.random.default_rng(seed + 10)
    born = moments(3000, days=9000, seed=seed + 20) - pd.Timedelta(days=20_000)
    stormy = random.random(400)[at.dt.day_of_year] < 0.2
    chance = 0.1 + 0.3 * stormy + 0.2 * (at.dt.hour > 17) + 0.2 * (at.dt.month > 6)
    rows = pd.DataFrame({"at": at, "born": born})
    kept = terms_of(model_core.train(rows, random.random(3000) < chance, order_by="at"), rows)
    assert {"at: hour", "days from at to born"} <= set(kept)
    assert not {"at: month", "at: days since 1970"} & set(kept)


@pytest.mark.parametrize(
    ("filled", "leaks"), [((0, 1), True), ((0, 0.5), True), ((0.4, 0.6), False)]
)
def test_a_date_that_exists_only_after_the_event(filled, leaks):
    labels = np.arange(400) % 4 == 0
    known = np.random.default_rng(0).random(400) < np.take(filled, labels)
    model = model_core.train({"left": moments(400).where(known), "x": np.arange(400) % 7}, labels)
    named = [w for w in model.report.warnings if w.code == "leaky_column" and "`left`" in w.message]
    assert len(named) == leaks


def test_continuing_and_streaming(tmp_path, monkeypatch):
    at = moments(600)
    rows = pd.DataFrame({"at": at.dt.strftime("%d/%m/%Y %H:%M"), "y": at.dt.hour > 11})
    first = model_core.train(rows[:200], target="y")
    continued = model_core.train(rows[200:400], target="y", continue_from=first)
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    for name, part in (("a", rows[:200]), ("b", rows[200:400])):
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    options = TrainOptions(target="y")
    with open_source(
        "*.csv", root=str(tmp_path), options=options, limits=Limits(), scheduler=None
    ) as source:
        streamed = train_model(source, options)
    for model in (continued, streamed):
        assert model.evaluate(rows[400:]).accuracy > 0.95
