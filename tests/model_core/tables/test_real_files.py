"""Public tables, as they were published."""

import json

import numpy as np
import pandas as pd
import pytest

from model_core.spelling.words import spell
from tests.model_core.tables.helpers import (
    learn,
    read,
    refused,
    shared,
)

# The target, how pandas must be told to read the file, and the columns that are left out.
TABLES = {
    "pulsar_stars.csv": ("target_class", {}, []),
    "HTRU_2.csv": ("c9", {"header": None}, []),
    "iris.csv": ("species", {}, []),
    "iris.data": ("c5", {"header": None}, []),
    "bank.csv": ("y", {"sep": ";"}, []),
    "adult.data": ("c15", {"header": None, "na_values": "?"}, []),
    "penguins.csv": ("species", {}, []),
    "Telco-Customer-Churn.csv": ("Churn", {}, ["customerID"]),
    "letter-recognition.data": ("c1", {"header": None}, []),
    "winequality-red.csv": ("quality", {"sep": ";"}, []),
    "mammography.csv": ("c7", {"header": None, "quotechar": "'"}, []),
    "Raisin_Dataset.xlsx": ("Class", None, []),
    "korea_fatal_accidents_cp949.csv": ("사고유형_대분류", {"encoding": "cp949"}, ["발생년"]),
}
PADDED = {"korea_fatal_accidents_cp949.csv": ["발생분"]}


def frame_of(name):
    """The table as pandas reads it with help, and whether the file names its columns."""
    path, how = shared(name), TABLES[name][1]
    if how is None:
        frame = pd.read_excel(path, engine="openpyxl")
    else:
        frame = pd.read_csv(path, skipinitialspace=True, **how)
    named = frame.columns[0] != 0
    frame.columns = frame.columns if named else [f"c{place + 1}" for place in frame.columns]
    return frame, named


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_as_pandas_reads_it_with_help(name):
    target, _, left_out = TABLES[name]
    path, (frame, named) = shared(name), frame_of(name)
    features = frame.drop(columns=[target, *left_out])
    expected = pd.concat(
        [features.select_dtypes("number"), features.select_dtypes(exclude="number")], axis=1
    )
    learned = learn(path, target=target, keep=PADDED.get(name, []))
    rows = learned.rows
    assert rows == expected.astype(object).where(expected.notna(), None).to_numpy().tolist()
    assert learned.labels == frame[target].tolist()
    assert learned.score(path) == rows
    unlabelled = frame.drop(columns=target).head(200)
    assert learned.score(unlabelled.to_csv(index=False, header=named)) == rows[:200]
    assert learned.score(unlabelled.head(1).to_csv(index=False, header=False)) == rows[:1]


def test_the_two_pulsar_files_are_one_table():
    named, bare = (
        learn(shared("pulsar_stars.csv"), target="target_class"),
        learn(shared("HTRU_2.csv"), target="c9"),
    )
    assert np.array_equal(named.examples.features.numbers, bare.examples.features.numbers)
    assert named.score(shared("HTRU_2.csv")) == bare.score(shared("pulsar_stars.csv"))


def test_adult_test_against_adult_data():
    learned = learn(shared("adult.data"), target="c15")
    rows = learned.score(shared("adult.test"))
    assert (len(rows), rows[0][:2]) == (16_281, [25, 226_802])
    assert learned.later(shared("adult.test")).classes == ["<=50K", ">50K"]


def test_penguins_by_sex():
    learned = learn(shared("penguins.csv"), target="sex")
    assert learned.examples.classes == ["female", "male"]
    assert "11 rows" in learned.notices[0].message


def test_letters_with_an_id_in_place_of_the_label():
    path = shared("letter-recognition.data")
    text = "".join(f"{line[2:]},{n}\n" for n, line in enumerate(path.read_text().splitlines()))
    learned = learn(path, target="c1")
    with refused("column_mismatch", "holds no labels"):
        learned.score(text)


def test_csv_spectrum():
    paths = sorted(shared("csv-spectrum").glob("csvs/*.csv"))
    assert len(paths) == 11
    for path in paths:
        table, _ = read(path)
        columns = [table.column(place).distinct() for place in range(table.width)]
        rows = zip(
            *([spell(cells[code]) for code in codes] for codes, cells in columns), strict=True
        )
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text())
        assert [dict(zip(table.names, row, strict=True)) for row in rows] == expected, path.name
