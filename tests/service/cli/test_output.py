"""A file holds the format that its name says."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import model_core
from tests.service.servers import IRIS

TRAIN = ("train", IRIS, "--target", "species")
READERS = {
    "out.tsv": partial(pd.read_csv, sep="\t"),
    "out.csv.gz": pd.read_csv,
    "out.jsonl": partial(pd.read_json, lines=True),
    "OUT.PARQUET": pd.read_parquet,
    "out.feather": pd.read_feather,
    "out.2027-01-04": pd.read_csv,
}


@pytest.mark.parametrize("command", [("predict", "--probabilities"), ("explain",)])
def test_each_format_holds_the_same_table(run, anywhere, name, command):
    pd.read_csv(IRIS).rename_axis("flower").to_csv("rows.csv")
    run("train", "rows.csv", "--target", "species", "--id-column", "flower", "--model", name)
    command = (*command, "rows.csv", "--model", name)
    run(*command, "-o", "out.csv")
    expected = pd.read_csv("out.csv")
    assert len(expected) == 150 and expected.columns[0] == "flower"
    for file, read in READERS.items():
        assert run(*command, "-o", file).code == 0
        table = read(file).astype({"flower": int})
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    run(*command, "-o", "out.json")
    assert json.loads(Path("out.json").read_text()) == run(*command, "--json").json()


def test_parquet_keeps_text_as_it_is(run):
    run("train", "-", stdin=b'{"features": [[0], [1], [5], [6]], "labels": ["=a","=a","b","b"]}')
    rows = b'[{"c1": 0, "key": 7}, {"c1": 6, "key": "@b"}]'
    assert run("predict", "-", "--id-column", "key", "-o", "out.parquet", stdin=rows).code == 0
    table = pd.read_parquet("out.parquet").to_dict("list")
    assert table == {"key": ["7", "@b"], "prediction": ["=a", "b"]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("predict", IRIS, "-o", "out.xlsx"), ".parquet"),
        (("explain", IRIS, "-o", "out.csv.zip"), ".csv"),
        (("predict", IRIS, "--json", "-o", "out.csv"), "Drop --json"),
        (("export", "out.pmml"), ".joblib"),
        (("export", "out.joblib.gz"), ".joblib"),
    ],
)
def test_another_format_is_refused(run, arguments, words):
    run(*TRAIN)
    done = run(*arguments)
    assert done.code == 2 and words in done.err
    assert not Path(arguments[-1]).exists()


def test_a_model_file_may_have_a_name_with_no_format(run):
    run(*TRAIN)
    assert run("export", "iris-1.0").code == 0
    assert len(model_core.load("iris-1.0").classes) == 3
