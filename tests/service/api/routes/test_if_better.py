"""`promote=if_better`, with its figures against scikit-learn's."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import log_loss

from model_core.artifact import loads
from model_core.options import Limits
from model_core.sources import shards
from model_core.tables.objects import as_table
from service import retraining
from service.records import Loaded
from service.schemas import TrainRequest
from service.uploads import Reader, Upload
from tests.service.api.checks import ok, train


def rows(start, stop, slope=0):
    """Rows in time. `v` matters from the first row on if `slope` is set."""
    random = np.random.default_rng(start)
    u, v = random.normal(size=(2, stop - start))
    y = 2 * u + slope * v + random.logistic(size=len(u)) > 0
    cells = zip(range(start, stop), u.tolist(), v.tolist(), y.tolist(), strict=True)
    return [dict(zip("tuvy", row, strict=True)) for row in cells]


def retrain(http, name, records, **options):
    options = {"target": "y", "ignore": "t", "promote": "if_better"} | options
    answer = train(http, name, {"features": records}, **options)
    is_live = ok(http.get(f"/models/{name}"))["aliases"]["live"] == answer["version"]
    assert answer["promoted"] == is_live
    return answer["promotion"] | {"promoted": is_live, "tested": answer["rows"]["test"]}


def test_the_interval_is_of_the_held_out_rows_that_live_never_saw(http, name):
    every = rows(0, 1000, slope=3)
    # `live` has seen half of the last 200 rows, and lacks a column that matters.
    assert retrain(http, name, every[:900], ignore=["t", "v"])["promoted"]
    found = retrain(http, name, every, ignore="", order_by="t", refit=False)
    fresh, truth = every[900:], [row["y"] for row in every[900:]]
    old, new = (
        loads(http.get(f"/models/{name}/versions/{version}/artifact").content).predict_proba(fresh)
        for version in (1, 2)
    )
    own = np.arange(100), np.array(truth, int)
    # Under `order_by`, each run of 10 neighbours counts once.
    paired = stats.ttest_rel(*(-np.log(p[own]).reshape(10, 10).mean(axis=1) for p in (new, old)))
    comparison = found["comparison"]
    assert (found["reason"], found["baseline"], found["tested"]) == ("better", 1, 200)
    assert (comparison["rows"], comparison["only_fresh_rows"]) == (100, True)
    assert comparison["value"] == pytest.approx(log_loss(truth, new))
    assert comparison["baseline_value"] == pytest.approx(log_loss(truth, old))
    assert comparison["difference"]["interval"] == pytest.approx(paired.confidence_interval())


def test_what_is_not_shown_to_be_better_stays_back(http, name):
    first, later = rows(0, 1500, slope=2), rows(1500, 2500, slope=2)
    retrain(http, name, first)
    renamed = [{"w" if key == "u" else key: cell for key, cell in row.items()} for row in later]
    for records, options, reason, words in [
        (later, {"ignore": ["t", "v"]}, "not_better", "worse"),
        (later, {}, "not_better", "not clearly better"),
        (first, {}, "not_compared", "new to it"),
        (later, {"test_size": 0}, "not_compared", "`test_size`"),
        (renamed, {}, "not_compared", "cannot score"),
    ]:
        found = retrain(http, name, records, **options)
        assert (found["promoted"], found["reason"]) == (False, reason)
        assert words in found["message"]


def test_a_version_that_went_on_knows_its_earlier_rows_and_an_import_none(http, name):
    first, second = rows(0, 400), rows(400, 800)
    retrain(http, name, first)
    retrain(http, name, second, continue_from="live", promote=True)
    assert retrain(http, name, first + second)["reason"] == "not_compared"
    file = http.get(f"/models/{name}/versions/live/artifact").content
    ok(http.post(f"/models/{name}/versions", content=file), 201)
    comparison = retrain(http, name, first + second)["comparison"]
    assert (comparison["rows"], comparison["only_fresh_rows"]) == (160, False)


def test_streamed_rows_are_compared_as_those_in_memory_are(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    every, limits = rows(0, 1000, slope=3), Limits()
    for start in (0, 500):
        lines = [",".join(map(str, row.values())) for row in every[start : start + 500]]
        (tmp_path / f"{start}.csv").write_text("\n".join(["t,u,v,y", *lines]))
    options = TrainRequest(target="y", ignore=["t", "v"])
    first = retraining.train(as_table(every[:900]), options, limits, None, None, None).candidate
    live = Loaded("m", 1, loads(first.file.artifact), first.known_rows)
    options = TrainRequest(target="y", order_by="t", promote="if_better")
    upload = Upload(b"", None, {"target": "y"}, "*.csv")
    with Reader(limits, str(tmp_path), None).read(upload, TrainRequest) as (source, _):
        streamed, held = (
            retraining.train(each, options, limits, None, None, live).candidate
            for each in (source, as_table(every))
        )
    assert streamed.known_rows == held.known_rows
    assert streamed.verdict.comparison.rows == 100
    assert streamed.verdict.comparison.baseline_value == pytest.approx(
        held.verdict.comparison.baseline_value
    )
