"""Reasons, flips, segments, bad rows and streamed scoring, with a server and without."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from model_core.sources import shards
from tests.service.servers import IRIS


@pytest.fixture
def flowers(run, anywhere, name):
    """The rows of a model that knows its id column. Rows 3 and 140 of `bad.csv` are bad."""
    rows = pd.read_csv(IRIS).rename_axis("flower").reset_index()
    rows.to_csv("rows.csv", index=False)
    options = ("--target", "species", "--id-column", "flower", "--terms", "linear")
    assert run("train", "rows.csv", *options, "--model", name).code == 0
    bad = rows.astype(object)
    bad.iloc[[2, 139], 1] = "wide"
    bad.to_csv("bad.csv", index=False)
    return rows


def test_bad_rows_reasons_and_segments(run, name, flowers):
    refused = run("predict", "bad.csv", "--model", name)
    assert refused.code == 1 and "Row 3," in refused.err and "Row 140," in refused.err
    listed = json.loads(run("predict", "bad.csv", "--model", name, "--json").err)["errors"]
    assert [(e["row"], e["id"], e["column"]) for e in listed] == [
        (3, "2", flowers.columns[1]),
        (140, "139", flowers.columns[1]),
    ]

    for command in (("predict", "--probabilities"), ("explain", "--top", 2, "--flips")):
        run(*command, "rows.csv", "--model", name, "-o", "whole.csv")
        whole = pd.read_csv("whole.csv").drop([2, 139])
        for file, read in (("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)):
            done = run(*command, "bad.csv", "--model", name, "--on-error", "skip", "-o", file)
            assert done.code == 0 and "2 bad rows were skipped" in done.err
            table = read(file).astype({"flower": int})
            assert table.error_detail.dropna().to_dict() == {
                e["row"] - 1: e["detail"] for e in listed
            }
            assert table.loc[[2, 139], whole.columns[1:]].isna().all(axis=None)
            kept = table.drop([2, 139])[whole.columns]
            pd.testing.assert_frame_equal(kept, whole, check_dtype=False)
    assert {"reason_1_column", "reason_2_share", f"flip_{flowers.columns[3]}"} < set(whole.columns)

    for command in ("evaluate", "compare"):
        call = (command, "rows.csv", "--by", "species", "--model", name)
        segments = run(*call, "--json").json()["segments"]
        assert {s["value"]: s["metrics"]["rows"] for s in segments} == dict.fromkeys(
            flowers.species, 50
        )
        assert "predicted" in run(*call).out


def test_a_source_is_scored_part_by_part(run, name, flowers, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 0)
    Path("parts").mkdir()
    bad = pd.read_csv("bad.csv", dtype=str)
    bad.iloc[:2, 1] = "narrow"  # The first part has no good row to give the columns their types.
    bad.to_csv("bad.csv", index=False)
    for place, rows in enumerate(np.split(np.arange(150), [3, 100])):
        bad.iloc[rows].to_csv(f"parts/{place}.csv", index=False)
    call = ("predict", "--model", name, "--probabilities")
    readers = {"csv": pd.read_csv, "csv.gz": pd.read_csv, "parquet": pd.read_parquet}
    for suffix, read in (readers | {"arrow": pd.read_feather}).items():
        run(*call, "--on-error", "skip", "bad.csv", "-o", f"whole.{suffix}")
        done = run(*call, "--on-error", "skip", "--source", "parts", "-o", f"out.{suffix}")
        assert done.code == 0 and "4 bad rows were skipped" in done.err
        pd.testing.assert_frame_equal(read(f"out.{suffix}"), read(f"whole.{suffix}"))
    assert parquet.ParquetFile("out.parquet").num_row_groups == 3
    assert parquet.read_schema("out.parquet").field("probability_setosa").type == pa.float64()

    flowers[:3].to_csv("parts/0.csv", index=False)
    before = {file: file.read_bytes() for file in Path().glob("*.*")}
    refused = run(*call, "--source", "parts", "-o", "out.csv")
    assert refused.code == 1 and "Row 140," in refused.err
    assert before == {file: file.read_bytes() for file in Path().glob("*.*")}
    assert "would be lost" in run(*call, "--source", "parts", "-o", "parts/1.csv").err
    assert "one of FILE" in run(*call, "rows.csv", "--source", "parts").err
