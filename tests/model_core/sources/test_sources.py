import os
import signal

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import model_core
from model_core.errors import InputError, UnavailableError
from model_core.options import CrossValidateOptions, EvaluateOptions, Limits, TrainOptions
from model_core.sources import cluster, open_source, shards
from model_core.training.cross_validation import cross_validate_rows
from model_core.training.train import train_model
from tests.model_core.samples import codes, noisy_rows
from tests.service.servers import wait_for


@pytest.fixture(autouse=True)
def one_part_a_file(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)


@pytest.fixture(scope="module")
def frame():
    """Sorted by label, with a column that only varies late, and one with gaps."""
    X, y = noisy_rows(24_000, 4, lean=2.0)
    random = np.random.default_rng(1)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(
        town=np.where(random.random(len(y)) < 0.3 + 0.2 * y, "Oslo", "Bergen"),
        customer=random.integers(0, 900, len(y)),
        when=random.random(len(y)),
        label=np.array(["no", "yes"])[y],
    )
    frame.loc[random.random(len(y)) < 0.02, "b"] = np.nan
    frame = frame.sort_values("label", kind="stable", ignore_index=True)
    frame["late"] = (frame.index > 9000) * (random.random(len(y)) < 0.1) * 2.5
    return frame


@pytest.fixture(scope="module")
def root(frame, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    for kind in ("csv", "parquet"):
        (root / kind).mkdir()
        (root / kind / "_SUCCESS").write_text("")
        getattr(frame[:0], f"to_{kind}")(root / kind / f"empty.{kind}", index=False)
        for start in range(0, len(frame), 4000):
            part = frame[start : start + 4000]
            getattr(part, f"to_{kind}")(root / kind / f"{start:05}.{kind}", index=False)
    return root


def opened(root, pattern, options, scheduler=None):
    return open_source(
        pattern, root=str(root), options=options, limits=Limits(), scheduler=scheduler
    )


def train_on(root, pattern, scheduler=None, progress=None, **options):
    parsed = TrainOptions(target="label", **options)
    with opened(root, pattern, parsed, scheduler) as source:
        return train_model(source, parsed, progress=progress)


@pytest.mark.parametrize("pattern", ["parquet", "csv/*.csv"])
@pytest.mark.parametrize("options", [{}, {"loss": "hinge"}, {"balance": "weights"}])
def test_streamed_rows_reach_the_objective_of_rows_in_memory(frame, root, pattern, options):
    streamed = train_on(root, pattern, test_size=0, **options).report
    held = model_core.train(frame, target="label", test_size=0, **options).report
    assert streamed.history[-1].loss == pytest.approx(held.history[-1].loss, abs=1e-6)
    assert streamed.fingerprint == held.fingerprint
    assert [(c.name, c.use, c.missing) for c in streamed.columns] == [
        (c.name, c.use, c.missing) for c in held.columns
    ]


def test_a_wild_cell_in_one_file_does_not_hide_its_column(frame, tmp_path):
    spoiled = frame.copy()
    spoiled.loc[len(frame) - 5, list("abcd")] = 1e9
    for start in range(0, len(frame), 2000):
        spoiled[start : start + 2000].to_parquet(tmp_path / f"{start:05}.parquet")
    model, clean = train_on(tmp_path, "*.parquet"), model_core.train(frame, target="label")
    assert "wild_values" in codes(model.report)
    assert model.evaluate(frame).log_loss == pytest.approx(clean.evaluate(frame).log_loss, abs=2e-3)


def test_the_defaults_work_and_binned_metrics_are_close_to_exact(frame, root):
    model, options = train_on(root, "parquet/*"), EvaluateOptions(curves=True)
    assert model.report.rows.test == pytest.approx(4800, abs=10)
    assert model.report.options.threshold == "f1"
    with opened(root, "csv", options) as source:
        streamed = model.measure(source, options)
    exact = model.evaluate(frame)
    assert codes(streamed) == {"binned_metrics", "training_rows"}
    assert streamed.metrics.confusion_matrix == exact.confusion_matrix
    assert streamed.metrics.log_loss == pytest.approx(exact.log_loss, abs=1e-12)
    assert streamed.metrics.roc_auc == pytest.approx(exact.roc_auc, abs=1e-4)
    assert streamed.metrics.average_precision == pytest.approx(exact.average_precision, abs=1e-3)
    assert sum(streamed.metrics.curves[0].bin_rows) == len(frame)


@pytest.mark.parametrize(
    ("options", "tested"), [({}, 1), ({"group": "customer"}, 1), ({"order_by": "when"}, 0.75)]
)
def test_streamed_folds_cover_the_rows(frame, root, options, tested):
    parsed = CrossValidateOptions(target="label", folds=3, **options)
    with opened(root, "parquet", parsed) as source:
        streamed = cross_validate_rows(source, parsed)
    held = model_core.cross_validate(frame, target="label", folds=3, **options)
    assert streamed.pooled.rows == pytest.approx(tested * len(frame), abs=0 if tested == 1 else 30)
    assert streamed.pooled.roc_auc == pytest.approx(held.pooled.roc_auc, abs=0.005)


@pytest.mark.parametrize("options", [{"epochs": 3}, {"balance": "oversample", "noise": 0.1}])
def test_options_that_need_the_rows_in_memory_are_refused(root, options):
    with pytest.raises(InputError, match="streamed"):
        train_on(root, "parquet", **options)


def test_there_is_no_way_out_of_the_root(frame, tmp_path):
    inside, outside = tmp_path / "data", tmp_path / "data-private"
    inside.mkdir(), outside.mkdir()
    frame[::50].to_csv(outside / "rows.csv", index=False)
    (inside / "file.csv").symlink_to(outside / "rows.csv")
    (inside / "folder").symlink_to(outside)
    ways = ["../data-private/rows.csv", str(outside / "rows.csv"), f"file://{outside}/rows.csv"]
    for pattern in [
        *ways,
        "file.csv",
        "folder",
        "folder/*.csv",
        "**",
        "*/rows.csv",
        ".[.]/*/*",
        "",
    ]:
        with pytest.raises(InputError) as caught:
            train_on(inside, pattern)
        assert caught.value.code == "invalid_source"
        assert str(tmp_path) not in caught.value.detail


def test_a_fault_names_its_file(frame, tmp_path):
    frame[::2].to_csv(tmp_path / "a.csv", index=False)
    frame[1::2].drop(columns="c").to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv.*c"):
        train_on(tmp_path, "*.csv")


def test_a_root_of_an_unknown_kind_is_a_clear_error():
    with pytest.raises(InputError, match="data root"):
        train_on("unheard-of://lake", "rows")


def test_a_class_that_only_a_late_file_has_is_learned(tmp_path):
    X, y = noisy_rows(9000, 2)
    frame = pd.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "label": np.where(np.arange(9000) < 8000, y + 1, 0)}
    )
    frame[:6000].to_parquet(tmp_path / "a.parquet"), frame[6000:].to_parquet(tmp_path / "b.parquet")
    streamed, held = (
        train_on(tmp_path, "*", test_size=0),
        model_core.train(frame, target="label", test_size=0),
    )
    assert streamed.classes == [0, 1, 2]
    np.testing.assert_allclose(streamed.predict_proba(frame), held.predict_proba(frame), atol=1e-3)


def test_an_fsspec_url_is_a_root(frame):
    frame[::10].to_parquet("memory://lake/rows/a.parquet")
    assert train_on("memory://lake", "rows", test_size=0).report.rows.train == 2400


def test_dask_reaches_the_same_objective_with_a_worker_killed_midway(frame, root, tmp_path):
    held = model_core.train(frame, target="label", test_size=0).report
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as dask:
        victims = [dask.workers[0].pid]

        def kill_one(progress):
            if progress.epoch and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        report = train_on(root, "parquet", dask.scheduler_address, kill_one, test_size=0).report
        assert not victims
        assert report.history[-1].loss == pytest.approx(held.history[-1].loss, abs=1e-6)
        assert train_on(root, "csv", dask.scheduler_address).report.metrics.test.roc_auc > 0.7
        with pytest.raises(InputError, match="nowhere"):
            train_on(root, "csv", dask.scheduler_address, group="nowhere")
        assert "nowhere" not in str(dask.get_logs())


def test_a_cluster_with_no_workers_is_a_clear_error(root, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 1)
    settings = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=0, **settings) as dask, pytest.raises(UnavailableError):
        train_on(root, "csv", dask.scheduler_address)


def test_losing_the_last_worker_ends_the_call(root, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 2)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=1, **settings) as dask:

        def remove_it(progress):
            if progress.epoch and dask.workers:
                dask.scale(0)
                wait_for(lambda: not dask.scheduler.workers)

        with pytest.raises(UnavailableError, match="Dask cluster"):
            train_on(root, "parquet", dask.scheduler_address, remove_it)
        assert not dask.scheduler.workers
