import json
import re
from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len
from sklearn.metrics import classification_report, confusion_matrix

from service.cli.confusion import FILE_WIDTH, confusion
from service.cli.text import table
from tests.service.servers import IRIS


def test_the_report_and_matrix_hold_scikit_learn_s_figures(run):
    run("train", IRIS, "--target", "species", "--ignore", "petal_width")
    truth = [line.split(",")[-1] for line in IRIS.read_text().splitlines()[1:]]
    predicted = run("predict", IRIS).out.split()[1:]
    shown = [line.split() for line in run("evaluate", IRIS).out.splitlines()]
    report = classification_report(truth, predicted, digits=4).replace("avg", "average")
    for line in report.splitlines()[2:]:
        assert "accuracy" in line or line.split() in shown
    for label, counts in zip(sorted(set(truth)), confusion_matrix(truth, predicted), strict=True):
        assert [label, *(str(count or ".") for count in counts)] in shown


def test_a_comparison_says_which_is_better(run):
    run("train", IRIS, "--target", "species")
    poor = ("--ignore", "petal_width", "--ignore", "petal_length", "--no-promote")
    assert "It is not live" in run("train", IRIS, "--target", "species", *poor).out
    lines = run("compare", IRIS, "--version", "2").out.splitlines()
    verdicts = {line.split()[0]: line.split()[-1] for line in lines if re.search(r"\d to ", line)}
    assert "accuracy" in verdicts and set(verdicts.values()) == {"worse"}


@pytest.mark.parametrize("command", ["train", "cross-validate"])
def test_a_tiny_table_has_a_report_too(run, command):
    body = {"features": [[0], [1], [2], [5], [6], [7]], "labels": [False] * 3 + [True] * 3}
    folds = ["--folds", "3"] * (command != "train")
    done = run(command, "-", *folds, stdin=json.dumps(body).encode())
    assert done.code == 0 and "The positive label is true" in done.out


@pytest.mark.parametrize("name", ["{}", "a rather long name of class {}"])
def test_many_classes_fit_the_width_and_lose_no_count(name):
    matrix = np.random.default_rng(0).integers(1, 10**7, (26, 26))
    lines = confusion([name.format(chr(65 + n)) for n in range(26)], matrix.tolist()).splitlines()
    assert max(map(len, lines)) <= FILE_WIDTH
    for number, counts in enumerate(matrix.tolist()):
        label = f" {name.format(chr(65 + number))} "
        parts = [f" {line}".partition(label)[2] for line in lines if line[:4].strip()]
        assert " ".join(parts).split() == list(map(str, counts))


def test_very_many_classes_show_their_commonest_mistakes():
    matrix = np.eye(100, dtype=int) * 50
    matrix[3, 7], matrix[9, 1] = 2, 5
    lines = confusion(list(range(100)), matrix.tolist()).splitlines()
    assert [line.split() for line in lines[2:]] == [["9", "1", "5"], ["3", "7", "2"]]


def test_wide_characters_stay_aligned():
    lines = table([["東京", 1], ["Oslo", 22], ["e\u0301", 333]]).splitlines()
    assert set(map(cell_len, lines)) == {9}


def test_a_comparison_with_no_labels_lists_the_changed_decisions(run, anywhere, name):
    poor = ("--ignore", "petal_width", "--ignore", "petal_length", "--no-promote")
    for flags in ((), poor):
        run("train", IRIS, "--target", "species", "--model", name, *flags)
    rows = b"\n".join(line.rpartition(b",")[0] for line in Path(IRIS).read_bytes().splitlines())
    command = ("compare", "-", "--version", "2", "--model", name)
    answer = run(*command, "--json", stdin=rows).json()
    assert answer["metrics"] is None and 0.6 < answer["agreement"] < 0.95
    commonest = list(map(str, answer["changes"][0].values()))
    assert commonest in [line.split() for line in run(*command, stdin=rows).out.splitlines()]
