from collections import Counter

import numpy as np
import pandas as pd
import pyarrow.dataset
import pytest
from fsspec.implementations.local import LocalFileOpener, LocalFileSystem

import model_core
from model_core.errors import InputError, UnavailableError
from model_core.options import EvaluateOptions, Limits, TrainOptions
from model_core.sources import open_source, shards
from model_core.sources.listing import find_files, hive_partitions
from model_core.training.train import train_model


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    region = random.choice(["north", "south/east", "west"], 600)
    columns = {"a": random.normal(size=600).round(3), "year": random.integers(2024, 2026, 600)}
    return pd.DataFrame(columns | {"region": region, "label": (region == "north") * 1})


@pytest.fixture(params=["in memory", "small files together", "a part a file"])
def any_size(request, monkeypatch):
    sizes = {"small files together": 40_000, "a part a file": 0}
    monkeypatch.setattr(shards, "SHARD_BYTES", sizes.get(request.param, shards.SHARD_BYTES))


def opened(root, pattern, options):
    return open_source(pattern, root=str(root), options=options, limits=Limits())


def train_on(root, pattern, **options):
    parsed = TrainOptions(target="label", **options)
    with opened(root, pattern, parsed) as source:
        return train_model(source, parsed)


def write_files(frame, folder, kind, count):
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), count)):
        getattr(frame.iloc[rows], f"to_{kind}")(folder / f"{number:02}.{kind}", index=False)


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")


@pytest.mark.parametrize("by", [["region"], ["year", "region"], ["label"]])
def test_a_folder_is_read_as_pyarrow_reads_it(frame, tmp_path, by, any_size):
    sales = tmp_path / "sales"
    frame.to_parquet(sales, partition_cols=by)
    for hidden in (".ipynb_checkpoints", "_temporary/0"):
        (sales / hidden).mkdir(parents=True)
        frame.to_parquet(sales / hidden / "copy.parquet")
    theirs = pyarrow.dataset.dataset(sales, partitioning="hive").to_table().to_pandas()
    (sales / "empty.parquet").touch()
    expected = model_core.train(theirs, target="label", test_size=0)
    for pattern in ("sales", "sales/**/*.parquet"):
        model = train_on(tmp_path, pattern, test_size=0)
        assert model.report.fingerprint == expected.report.fingerprint
        assert model.classes == [0, 1]
        assert model.evaluate(frame).accuracy == 1


def test_one_partition_keeps_its_column(frame, tmp_path):
    frame.to_parquet(tmp_path, partition_cols=["region"])
    with opened(tmp_path, "region=north", EvaluateOptions()) as source:
        metrics = train_on(tmp_path, ".").measure(source, EvaluateOptions()).metrics
    assert (metrics.rows, metrics.accuracy) == (frame.label.sum(), 1)


def test_partition_values():
    names = ["n=1/k=007/a=b.csv", "n=__HIVE_DEFAULT_PARTITION__/k=a%20b/f", "plain/=/n=-2/f"]
    expected = [{"n": 1, "k": "007"}, {"n": None, "k": "a b"}, {"n": -2, "k": None}]
    assert hive_partitions(names) == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (".", "a.csv b[1]/c.csv d/e.csv d/f/g.csv d/f/h.txt"),
        ("*.csv", "a.csv"),
        ("*/*.csv", "b[1]/c.csv d/e.csv"),
        ("**/**/*.csv", "a.csv b[1]/c.csv d/e.csv d/f/g.csv"),
        ("d/**", "d/e.csv d/f/g.csv d/f/h.txt"),
        ("?/f/[gx].*", "d/f/g.csv"),
        ("b[1]", "b[1]/c.csv"),
        ("_raw", "_raw/i.csv"),
        ("_r*/*", "_raw/i.csv"),
        ("none/*", ""),
    ],
)
def test_globs(tmp_path, pattern, expected):
    touch(tmp_path, "a.csv", "b[1]/c.csv", "d/e.csv", "d/f/g.csv", "d/f/h.txt")
    touch(tmp_path, "_raw/i.csv", "d/.j.csv", "d/.k/l.csv")
    assert find_files(LocalFileSystem(), f"{tmp_path}/", pattern) == expected.split()


@pytest.mark.parametrize("pattern", [".", "sales", "sales/*/*.parquet", "sales/year=2024"])
def test_a_delta_table_is_refused_by_name(frame, tmp_path, pattern):
    frame.to_parquet(tmp_path / "sales", partition_cols=["year"])
    touch(tmp_path, "sales/_delta_log/0.json")
    with pytest.raises(InputError, match=r"sales.* is a Delta table"):
        train_on(tmp_path, pattern)


def test_the_index_that_dask_saves_is_no_column(frame, tmp_path):
    frame.rename_axis("__null_dask_index__").to_parquet(tmp_path / "part.0.parquet", index=True)
    assert [column.name for column in train_on(tmp_path, ".").report.columns] == list(frame)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_small_source_is_read_once_and_as_one_table(frame, tmp_path, kind, monkeypatch):
    write_files(frame, tmp_path, kind, 20)
    opens, open_file = Counter(), shards.open_file
    monkeypatch.setattr(shards, "open_file", lambda *a: opens.update(a[2:]) or open_file(*a))
    model, expected = train_on(tmp_path, "."), model_core.train(frame, target="label")
    assert set(opens.values()) == {2}  # For its format and size, then for its rows.
    assert model.report.metrics == expected.report.metrics


def test_files_may_order_their_columns_differently(frame, tmp_path, any_size):
    write_files(frame, tmp_path, "csv", 3)
    frame.iloc[200:400, ::-1].to_csv(tmp_path / "01.csv", index=False)
    expected = model_core.train(frame, target="label", test_size=0).report
    assert train_on(tmp_path, ".", test_size=0).report.fingerprint == expected.fingerprint


def test_a_faulty_cell_is_named_by_its_file_and_its_row_there(frame, tmp_path, any_size):
    spoiled = frame.astype({"a": object})
    spoiled.loc[304, "a"] = "oops"
    write_files(spoiled, tmp_path, "csv", 6)
    model = model_core.train(frame, target="label")
    with (
        opened(tmp_path, ".", EvaluateOptions()) as source,
        pytest.raises(InputError, match=r"03\.csv.*Row 5,"),
    ):
        model.measure(source, EvaluateOptions())
    with pytest.raises(InputError, match=r"03\.csv.*Row 5,"):
        train_on(tmp_path, ".")


def test_a_folder_that_fails_to_list_is_not_passed_over(frame, tmp_path, monkeypatch):
    frame.to_parquet(tmp_path, partition_cols=["year"])
    ls = LocalFileSystem.ls

    def failing(system, path, **options):
        if "2025" in path:
            raise ConnectionResetError
        return ls(system, path, **options)

    monkeypatch.setattr(LocalFileSystem, "ls", failing)
    with pytest.raises(UnavailableError):
        train_on(tmp_path, ".")


def test_a_failed_read_is_not_taken_for_a_damaged_file(frame, tmp_path, monkeypatch):
    frame.to_parquet(tmp_path / "a.parquet")
    [shard] = shards.find_shards(".", str(tmp_path), TrainOptions(), Limits())

    def failing(file, size):
        raise TimeoutError

    monkeypatch.setattr(LocalFileOpener, "read", failing)
    with pytest.raises(UnavailableError, match=r"a\.parquet"):
        list(shard.tables())


def test_labels_beside_the_rows_of_several_files_ask_for_a_target(tmp_path):
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_text('{"features": [[1], [2]], "labels": [0, 1]}')
    options = TrainOptions()
    with opened(tmp_path, ".", options) as source, pytest.raises(InputError, match="`target`"):
        train_model(source, options)
