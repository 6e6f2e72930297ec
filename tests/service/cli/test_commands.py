import csv
import gzip
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import model_core
from service import schemas
from service.cli import models
from service.cli.parser import COMMANDS
from tests.service.servers import IRIS, free_port, running

TRAIN = ("train", IRIS, "--target", "species")


def timeless(answer):
    """An answer less what differs between two runs: times, and the file that holds one."""
    if isinstance(answer, list):
        return list(map(timeless, answer))
    if not isinstance(answer, dict):
        return answer
    varying = ("seconds", "created_at", "sha256", "size")
    return {name: timeless(value) for name, value in answer.items() if name not in varying}


def test_a_store_gives_the_server_s_answers(run, server, name):
    flags = ("--ignore", "sepal_width", "--class-weights", '{"setosa": 2}', "--no-standardize")
    for command in [
        (*TRAIN, *flags, "--missing-values", ""),
        (*TRAIN, "--loss", "hinge", "--no-promote"),
        (*TRAIN, "--continue-from", "1", "--curves"),
        ("cross-validate", *TRAIN[1:], "--folds", "3"),
        ("predict", IRIS, "--probabilities", "--id-column", "species"),
        ("explain", IRIS, "--version", "2"),
        ("evaluate", IRIS),
        ("compare", IRIS, "--version", "2", "--baseline", "1"),
        ("promote", "2", "--alias", "canary"),
        ("export",),
        ("import", f"{name}-3.joblib", "--no-promote"),
    ]:
        here = run(*command, "--model", name, "--json").json()
        there = run(*command, "--model", name, "--json", "--url", server.url).json()
        assert timeless(here) == timeless(there), command
    here, there = (run("models", name, "--json", *at).json() for at in ([], ["--url", server.url]))
    assert timeless(here) == timeless(there)
    assert here["aliases"] == {"canary": 2, "live": 3}
    one = ("models", name, "1", "--weights", "--json")
    assert timeless(run(*one).json()) == timeless(run(*one, "--url", server.url).json())
    assert "petal_length" in run("models", name, "live").out


def test_json_is_the_http_answer(run, http, server, iris_model):
    for call in ("predict", "explain", "evaluate"):
        expected = http.post(f"/{call}?model={iris_model}", content=IRIS.read_bytes()).json()
        assert (
            run(call, IRIS, "--model", iris_model, "--json", "--url", server.url).json() == expected
        )


def test_predictions_are_csv(run, anywhere, name):
    run(*TRAIN, "--model", name)
    run("export", "m.joblib", "--model", name)
    model = model_core.load("m.joblib")
    X = np.loadtxt(IRIS, delimiter=",", skiprows=1, usecols=range(4))
    predict = ("predict", "-", "--model", name, "--probabilities")
    done = run(*predict, stdin=gzip.compress(IRIS.read_bytes()))
    header, *rows = (line.split(",") for line in done.out.split("\n")[:-1])
    assert header == ["species", *(f"probability_{label}" for label in model.classes)]
    assert [row[0] for row in rows] == model.predict(X).tolist()
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), model.predict_proba(X))
    assert run(*predict, "--output", "out.csv", stdin=IRIS.read_bytes()) == (0, "", "")
    assert Path("out.csv").read_bytes().decode() == done.out
    shares = list(csv.reader(io.StringIO(run("explain", IRIS, "--model", name).out)))
    assert shares[0][:3] == ["prediction", "base", "share_sepal_length"]
    scores = np.array(shares[1:])[:, 1:].astype(float).sum(axis=1)
    np.testing.assert_allclose(scores, model.decision_function(X).max(axis=1))


def test_a_line_break_in_an_id_is_kept(run):
    run(*TRAIN)
    row = dict.fromkeys(["sepal_length", "sepal_width", "petal_length", "petal_width"], 1)
    body = json.dumps({"features": row | {"key": 'a"\r\nb'}}).encode()
    out = run("predict", "-", "--id-column", "key", stdin=body).out
    assert out.startswith('key,species\n"a""\r\nb",')


def test_warnings_go_to_standard_error(run, anywhere, name):
    run(*TRAIN, "--model", name)
    done = run("predict", "-", "--model", name, stdin=b'{"features": [5.1, null, 1.4, 0.2]}')
    assert done.out == "species\nsetosa\n"
    assert done.err.startswith("warning: ") and "sepal_width" in done.err
    assert run("evaluate", IRIS, "--model", name).err.startswith("warning: ")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("train", IRIS), 1, "`species`"),
        (("train", "absent.csv"), 1, "absent.csv: No such file"),
        (("train", "."), 1, "Is a directory"),
        (("train", "-"), 1, "empty"),
        (("train",), 2, "FILE"),
        ((*TRAIN, "--epochs", "many"), 2, "`epochs`"),
        ((*TRAIN, "--epoch", "3"), 2, "'--epochs'"),
        ((*TRAIN, "--class-weights", "{"), 2, "`class_weights`"),
        ((*TRAIN, "--ignore", "\udcff"), 2, "UTF-8"),
        (("predict", IRIS, "--version", "9"), 1, "latest version is 1"),
        (("predict", IRIS, "--output", "no/such/folder.csv"), 1, "No such file"),
        (("predict", IRIS, "--url", "a", "--store", "b"), 2, "Drop one"),
        (("promote", "9"), 1, "latest version is 1"),
        (("promote", "1", "--alias", "../x"), 2, "not an alias"),
        (("import", IRIS), 1, "not a whole model file"),
    ],
)
def test_a_mistake_gets_one_sentence_and_an_exit_code(run, anywhere, name, arguments, code, words):
    run(*TRAIN, "--model", name)
    done = run(*arguments, "--model", name)
    assert (done.code, done.out) == (code, "")
    assert done.err.startswith("error: ") and words in done.err
    assert run("models", name, "--json").json()["versions"] == 1


def test_an_error_for_a_script(run):
    done = run("train", IRIS, "--json")
    assert (done.code, done.out, json.loads(done.err)["code"]) == (1, "", "missing_target")


def test_the_rows_are_never_overwritten(run):
    run(*TRAIN)
    Path("rows.csv").write_bytes(IRIS.read_bytes())
    assert run("predict", "rows.csv", "-o", "./rows.csv").code == 2
    assert Path("rows.csv").read_bytes() == IRIS.read_bytes()


def test_only_a_write_makes_a_store(run):
    assert "Train one first" in run("predict", IRIS).err
    assert run("cross-validate", *TRAIN[1:]).code == 0
    assert not list(Path().iterdir())


def test_a_flag_wins_over_the_environment(run, monkeypatch):
    monkeypatch.setenv("PERCEPTRON_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("PERCEPTRON_STORE", "by-setting")
    done = run("models")
    assert done.code == 3 and "cannot be reached" in done.err
    assert run(*TRAIN, "--store", "by-flag").code == 0
    monkeypatch.delenv("PERCEPTRON_URL")
    assert run(*TRAIN).code == 0
    assert sorted(path.name for path in Path().iterdir()) == ["by-flag", "by-setting"]


def test_a_bad_setting_is_named(run, monkeypatch):
    assert run("serve", "--port", "x").code == 2
    assert run("serve", "--workers", "0").err.startswith("error: --workers is not valid")
    monkeypatch.setenv("PERCEPTRON_MAX_BYTES", "lots")
    assert run(*TRAIN).err.startswith("error: PERCEPTRON_MAX_BYTES is not valid")


def test_a_key_and_a_store_that_a_server_shares(run, tmp_path, monkeypatch):
    with running(tmp_path, api_key="secret") as server:
        refused = run("models", "--url", server.url)
        assert refused.code == 1 and "PERCEPTRON_API_KEY" in refused.err
        monkeypatch.setenv("PERCEPTRON_API_KEY", "secret")
        for version in (1, 2):
            run(*TRAIN, "--store", server.settings["store"])
            assert run("predict", IRIS, "--url", server.url, "--json").json()["version"] == version


def test_rows_from_a_source(run):
    for part in "ab":
        Path(f"{part}.csv").write_bytes(IRIS.read_bytes())
    trained = run("train", "--source", "*.csv", "--target", "species", "--json").json()
    assert sum(trained["rows"].values()) == 300


def test_a_version_that_is_held_back_is_a_failure_for_a_script(run, anywhere, name):
    header, *rows = Path(IRIS).read_text().splitlines()
    labels = [row.rpartition(",")[2] for row in rows]
    mixed = [f"{row.rpartition(',')[0]},{labels[place % 3 * 50]}" for place, row in enumerate(rows)]
    Path("mixed.csv").write_text("\n".join([header, *mixed]))
    options = ("--target", "species", "--model", name)
    assert run("train", IRIS, *options, "--note", "The first").code == 0
    held = run("train", "mixed.csv", *options)
    assert held.code == 4 and "Unlike version 1, which stays live" in held.out
    assert run("train", "mixed.csv", *options, "--no-promote").code == 0
    run("export", "useless.joblib", "--version", 2, "--model", name)
    assert run("import", "useless.joblib", "--model", name, "--promote", "auto").code == 4
    assert run("train", "--promote", "mixed.csv", *options, "--json").json()["promoted"]
    assert run("train", IRIS, "--promote", "if_better", *options).code == 4
    run("promote", 1, "--model", name, "--note", "Back again")
    events = run("history", name, "--json").json()["items"]
    assert [event["note"] for event in events] == ["Back again", *[None] * 5, "The first"]
    assert "set_alias" in run("history", "--model", name).out
    assert "its recall" in run("models", name).out


def test_lists_are_whole(run, monkeypatch):
    monkeypatch.setattr(models, "PAGE", 2)
    for name in "abcaa":
        run(*TRAIN, "--model", name)
    assert [line.split()[0] for line in run("models").out.splitlines()] == ["model", *"abc"]
    assert [line.split()[0] for line in run("models", "a").out.splitlines()] == ["version", *"321"]


def test_backup_restore_and_copy(run):
    run(*TRAIN)
    expected = run("predict", IRIS).out
    assert run("backup", "b.db").out == "Copied 1 version of 1 model to b.db.\n"
    assert run("restore", "b.db", "--store", "second").code == 0
    assert run("restore", "b.db", "--store", "second").code == 1
    assert run("restore", "b.db", "--store", "second", "--replace").code == 0
    assert run("copy-store", "--store", "second", "--to", "third", "--json").json()["versions"] == 1
    assert run("predict", IRIS, "--store", "third").out == expected
    with closing(sqlite3.connect("third/store.db")) as database, database:
        database.execute("UPDATE perceptron_versions SET artifact = x'00'")
    damaged = run("backup", "c.db", "--store", "third")
    assert damaged.code == 1 and "default/1" in damaged.err


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(run, command):
    summary = COMMANDS[command][1]
    done = run(command, "--help")
    assert done.code == 0 and summary in done.out and summary in run("-h").out


def test_help_has_a_flag_for_each_option(run):
    for command, request in ("train", schemas.TrainRequest), ("predict", schemas.PredictRequest):
        flags = run(command, "--help").out.split()
        for option in set(request.model_fields) - {"wait"}:
            assert f"--{option.replace('_', '-')}" in flags


def test_a_missing_or_misspelled_command(run):
    assert run().code == 2 and "cross-validate" in run().err
    done = run("trian")
    assert done.code == 2 and "Did you mean 'train'?" in done.err
