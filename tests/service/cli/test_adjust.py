"""Costs, adjusting and `like`, with a server and without."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

COSTS = '{"bad": 5}'


@pytest.fixture
def call(run, anywhere, name):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(1500, 3)), columns=["debt", "age", "leak"])
    rows["label"] = np.where(2 * rows.debt + random.logistic(size=1500) > 1.5, "bad", "good")
    rows[:500].to_csv("first.csv", index=False)
    rows[500:].to_csv("later.csv", index=False)
    return lambda *arguments: run(*arguments, "--model", name)


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def test_adjusting_makes_the_next_version_and_goes_in_the_history(call):
    training = ("train", "first.csv", "--target", "label", "--terms", "linear", "--json")
    trained = call(*training, "--costs", COSTS).json()
    moved = call("adjust", "--threshold", 0.6, "--note", "fewer declines", "--json").json()
    assert (moved["version"], moved["promoted"], moved["threshold"]) == (2, True, 0.6)
    assert moved["metrics"]["test"]["recall"] < trained["metrics"]["test"]["recall"]
    event = call("history", "--json").json()["items"][0]
    assert (event["action"], event["version"], event["note"]) == ("adjust", 2, "fewer declines")
    back = call("adjust", "--costs", COSTS, "--no-promote", "--json").json()
    assert (back["promoted"], back["metrics"]) == (False, trained["metrics"])
    assert "cost" in call("adjust", "--costs", COSTS).out
    assert "either" in call("adjust").err


def test_like_keeps_the_policy_and_dropping_it_warns(call):
    plain = ("--target", "label", "--terms", "linear", "--json")
    call("train", "first.csv", *plain, "--costs", COSTS, "--ignore", "leak", "--increasing", "debt")
    alike = call("train", "later.csv", "--like", "live", "--seed", 3, "--json").json()
    kept = [alike["options"][name] for name in ("costs", "ignore", "increasing", "seed")]
    assert kept == [{"bad": 5}, ["leak"], ["debt"], 3] and "policy_dropped" not in codes(alike)
    assert call("cross-validate", "later.csv", "--like", 1, "--json").json()["mean"]["cost"] > 0
    afresh = call("train", "later.csv", *plain).json()
    warning = afresh["warnings"][codes(afresh).index("policy_dropped")]
    assert all(word in warning["message"] for word in ("costs", "leak", "debt", "like=live"))


def test_like_may_come_in_a_json_file_and_an_empty_name_ends_the_weights(call):
    rows = pd.read_csv("first.csv").assign(amount=2)
    rows.to_csv("first.csv", index=False)
    plain = ("--target", "label", "--terms", "linear")
    call("train", "first.csv", *plain, "--costs", COSTS, "--weight", "amount")
    Path("rows.json").write_text(json.dumps({"like": 1, "features": rows.to_dict("records")}))
    options = call("train", "rows.json", "--weight", "", "--json").json()["options"]
    assert (options["costs"], options["weight"]) == ({"bad": 5}, None)


def test_going_on_without_the_weights_warns(call):
    pd.read_csv("first.csv").assign(amount=2).to_csv("first.csv", index=False)
    call("train", "first.csv", "--target", "label", "--terms", "linear", "--weight", "amount")
    answer = call("train", "later.csv", "--continue-from", "live", "--json").json()
    assert "`weight`" in answer["warnings"][codes(answer).index("policy_dropped")]["message"]
    lines = call("evaluate", "first.csv", "--weight", "amount").out.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("macro")] == ["1000"]


def test_if_better_goes_by_cost(call):
    plain = ("--target", "label", "--terms", "linear", "--json")
    call("train", "first.csv", *plain, "--threshold", 0.9)
    gated = ("--costs", COSTS, "--promote", "if_better", "--no-refit")
    answer = call("train", "later.csv", *plain, *gated).json()
    trial = answer["promotion"]["comparison"]
    assert (answer["promoted"], trial["metric"]) == (True, "cost")
    assert trial["value"] == pytest.approx(answer["metrics"]["test"]["cost"])


def test_a_version_with_no_figures_is_listed(run, call, name):
    rows = pd.read_csv("first.csv")
    rows.assign(label=np.digitize(rows.debt, [-0.5, 0.5])).to_csv("three.csv", index=False)
    call("train", "three.csv", "--target", "label", "--terms", "linear")
    adjusted = call("adjust", "--costs", '{"1": 3}')
    assert adjusted.code == 0 and "no figures" in adjusted.err
    assert run("models", name, "--json").json()["items"][0]["metrics"] is None
    assert run("models", name).code == run("models").code == 0
