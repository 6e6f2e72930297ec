"""Rows by reference over HTTP, read by the server's children or by real Dask workers."""

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from tests.model_core.messages import messages
from tests.service.api.checks import SMALL, ok, refused, train
from tests.service.servers import running, wait_for

ROWS = 6000


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(ROWS, 3)), columns=["a", "b", "features"])
    frame["town"] = random.choice(["Oslo", "Bergen"], ROWS)
    score = frame["a"] - frame["b"] + (frame["town"] == "Oslo") + random.logistic(size=ROWS)
    return frame.assign(label=np.where(score > 0.5, "yes", "no"))


@pytest.fixture(scope="module")
def root(tmp_path_factory, frame):
    folder = tmp_path_factory.mktemp("files")
    (root := folder / "root").mkdir()
    for part in range(3):
        rows = frame[part * ROWS // 3 : (part + 1) * ROWS // 3]
        rows.to_parquet(root / f"{part}.parquet")
        rows.to_csv(root / f"{part}.csv", index=False)
    frame.to_csv(folder / "private.csv", index=False)
    (root / "link").symlink_to(folder)
    return root


@pytest.fixture(scope="module", params=["local", "dask"])
def scheduler(request, tmp_path_factory):
    if request.param == "local":
        yield None
        return
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as cluster:
        yield cluster.scheduler


@pytest.fixture(scope="module")
def lake(tmp_path_factory, root, scheduler):
    """A client of a server that may read below `root`."""
    settings = {"data_root": root, "dask_scheduler": scheduler.address if scheduler else ""}
    with running(tmp_path_factory.mktemp("lake"), **settings) as server:
        yield server.client


@pytest.mark.parametrize("source", ["*.parquet", "*.csv"])
def test_a_source_gives_the_model_and_metrics_of_the_same_rows_sent(lake, name, frame, source):
    file = frame.to_csv(index=False).encode()
    sent = train(lake, name, file, target="label", test_size=0)
    named = train(lake, name, b"", source=source, target="label", test_size=0)
    assert named["rows"] == sent["rows"] == {"train": ROWS, "test": 0}
    assert named["history"][-1]["loss"] == pytest.approx(sent["history"][-1]["loss"], abs=1e-6)
    by_rows = ok(lake.post(f"/evaluate?model={name}", content=file))["metrics"]
    by_source = ok(lake.post("/evaluate", json={"model": name, "source": source}))["metrics"]
    assert by_source["confusion_matrix"] == by_rows["confusion_matrix"]
    assert by_source["roc_auc"] == pytest.approx(by_rows["roc_auc"], abs=1e-3)


def test_text_in_several_files(lake, name, root):
    (root / "notes").mkdir(exist_ok=True)
    for part in range(2):
        messages(150, part).to_parquet(root / "notes" / f"{part}.parquet")
    answer = train(lake, name, {"source": "notes/*.parquet", "target": "y"})
    assert answer["columns"][0]["kind"] == "text" and answer["metrics"]["test"]["accuracy"] > 0.95


def test_options_sent_as_curl_d_sends_them(lake, name):
    form = {"target": "label", "source": "0.csv", "ignore": ["a", "b"]}
    trained = ok(lake.post(f"/train?model={name}", data=form), 201)
    assert trained["feature_names"] == ["features", "town"]


def test_cross_validation_tests_each_row_once(lake, scheduler):
    tasks_before = scheduler and scheduler.n_tasks
    fields = {"source": (None, "*.parquet"), "target": (None, "label"), "folds": (None, "2")}
    found = ok(lake.post("/cross_validate", files=fields))
    assert sum(fold["rows"] for fold in found["folds"]) == found["pooled"]["rows"] == ROWS
    assert found["mean"]["roc_auc"] > 0.75
    if scheduler:  # Its workers did the reading, and hold nothing afterwards.
        assert scheduler.n_tasks > tasks_before
        wait_for(lambda: not scheduler.tasks)


def test_a_job_goes_on_from_a_version_with_more_files(lake, name):
    body = {"source": "0.parquet", "target": "label", "ignore": ["features"]}
    train(lake, name, body)
    more = {"model": name, "source": "[12].parquet", "continue_from": 1, "wait": False}
    job = lake.post("/train", json=body | more).headers["location"]
    wait_for(lambda: ok(lake.get(job))["finished_at"])
    result = ok(lake.get(job))["result"]
    assert (result["version"], result["feature_names"]) == (2, ["a", "b", "town"])
    assert sum(result["rows"].values()) == ROWS * 2 // 3


@pytest.mark.parametrize(
    "source", ["../private.csv", "link/private.csv", "link/*.csv", "{root}/0.csv", "none.csv"]
)
def test_there_is_no_way_out_of_the_root(lake, root, source):
    answer = lake.post("/train", json={"source": source.format(root=root), "target": "label"})
    assert str(root) not in refused(answer, 422, "invalid_source")


@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize(
    "sent", [{"json": SMALL}, {"json": {"labels": [1]}}, {"json": [[1]]}, {"content": "a,b\n1,2"}]
)
def test_rows_beside_a_source_are_never_passed_over(lake, sent, wait):
    answer = lake.post(
        "/train", params={"source": "0.csv", "target": "label", "wait": wait}, **sent
    )
    assert "Both" in refused(answer, 422, "invalid_source")


@pytest.mark.parametrize("option", [{"solver": "sgd"}, {"tune": True}])
def test_a_small_source_takes_sgd_unless_dask_holds_its_rows(lake, scheduler, option):
    body = {"source": "0.csv", "target": "label", "model": "small", **option}
    answer = lake.post("/train", json=body)
    if "solver" in option and scheduler:
        assert "`sgd`" in refused(answer, 422, "invalid_option")
    else:
        assert answer.status_code == 201 and answer.json()["options"].items() >= option.items()


@pytest.mark.parametrize("wait", [True, False])
def test_it_is_off_without_a_root(http, wait):
    answer = http.post("/train", json={"source": "*.csv", "target": "label", "wait": wait})
    assert "PERCEPTRON_DATA_ROOT" in refused(answer, 422, "invalid_source")


def test_the_read_key_cannot_read_a_source(tmp_path, root, frame):
    with running(tmp_path, data_root=root, api_key="all", read_key="read") as server:
        train(server.client, "m", b"", source="0.csv", target="label")
        body = {"model": "m", "source": "1.csv"}
        ok(server.client.post("/evaluate", json=body))
        with server.connect("read") as reader:
            refused(reader.post("/evaluate", json=body), 403, "forbidden")
            refused(reader.post("/evaluate", params=body), 403, "forbidden")
            refused(reader.post("/evaluate", data=body), 403, "forbidden")
            ok(reader.post("/evaluate?model=m", content=frame.to_csv(index=False)))
