"""The commands on drift and late labels, with a server and without one."""

import pandas as pd
import pytest

from tests.service.cli.conftest import anywhere, run, scratch  # noqa: F401
from tests.service.servers import IRIS


@pytest.mark.usefixtures("anywhere")
def test_from_a_recorded_prediction_to_the_monitor(run, name):  # noqa: F811
    rows, model = pd.read_csv(IRIS).assign(id=range(150)), ("--model", name)
    rows.to_csv("rows.csv", index=False)
    rows[:100].to_csv("early.csv", index=False)
    train = "train", "rows.csv", "--target", "species", "--id-column", "id", "--terms", "linear"
    run(*train, *model), run(*train, *model, "--no-promote")
    run("promote", 2, "--alias", "shadow", *model)

    assert run("predict", "rows.csv", "--record", "-o", "out.csv", *model).code == 0
    assert run("feedback", "early.csv", *model).out.startswith("Labels: 100 added, 0 corrected")
    live = run("monitor", "--by", "week", "--json", *model).json()["versions"][1]
    right = pd.read_csv("out.csv").species == rows.species
    assert live["metrics"]["accuracy"] == pytest.approx(right[:100].mean())
    assert "agrees on 100.0% of 150 rows" in run("monitor", *model).out
    assert run("decisions", 7, *model).out.split()[-1] == "setosa"

    assert not run("drift", "rows.csv", "--json", *model).json()["drifted"]
    assert "petal_length" in run("drift", "early.csv", *model).out
    assert "--record" in run("predict", "--source", "rows.csv", "--record", *model).err
