"""The command as a real process, on a terminal and in pipes."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.service.servers import IRIS, ROOT, free_port, wait_for

COMMAND = [sys.executable, "-m", "service.cli"]
TRAIN = ("train", IRIS, "--target", "species")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("TERM", "xterm")


@contextlib.contextmanager
def on_terminal(*arguments):
    """Gives the process, and a function that gives all that it has shown so far."""
    ours, theirs = os.openpty()
    # Tests started in the background ignore Ctrl-C, and the command would inherit that.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs)
    signal.signal(signal.SIGINT, handler)
    shown = bytearray()

    def screen():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 2**16))
        return shown.decode(errors="replace")

    try:
        yield process, screen
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def ended(process, screen):
    wait_for(lambda: screen() is not None and process.poll() is not None)
    return process.returncode, screen()


def test_a_bar_shows_and_ctrl_c_leaves_no_version(run, anywhere, name):
    Path("rows.csv").write_bytes(IRIS.read_bytes() + IRIS.read_bytes().partition(b"\n")[2] * 50)
    endless = ("--target", "species", "--model", name, "--epochs", "100000", "--batch-size", "1")
    with on_terminal("train", "rows.csv", *endless) as (process, screen):
        wait_for(lambda: "epoch " in screen(), 120)
        process.send_signal(signal.SIGINT)
        code, shown = ended(process, screen)
    assert code == -signal.SIGINT and "Interrupted." in shown and "Traceback" not in shown
    assert ("ended as cancelled" in shown) == (anywhere == "server")
    assert "There is no model" in run("models", name).err


def test_labels_cannot_drive_the_terminal(run):
    labels = ["\x1b]0;title\x07red", "[bold]x[/bold]\x9b2J\u202e"]
    body = {"features": [[0], [1], [5], [6]], "labels": [labels[0]] * 2 + [labels[1]] * 2}
    Path("rows.json").write_text(json.dumps(body))
    report = run("train", "rows.json").out
    assert r"\x1b]0;title\x07red" in report and r"[bold]x[/bold]\x9b2J\u202e" in report
    Path("new.json").write_text('{"features": [[0], [6]]}')
    with on_terminal("predict", "new.json") as running:
        code, shown = ended(*running)
    assert code == 0 and r"\x1b]0;title\x07red" in shown
    as_json = run("predict", "new.json", "--json")
    assert not set("\x07\x9b\u202e") & set(report + shown + as_json.out)
    assert as_json.json()["predictions"] == labels
    assert run("predict", "new.json").out.split("\n")[1] == f'"{labels[0]}"'


def test_pipes_in_and_a_pipe_that_closes(run):
    run(*TRAIN)
    rows = IRIS.read_bytes() + IRIS.read_bytes().partition(b"\n")[2] * 100
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, "predict", "/dev/stdin", "--probabilities"], **pipes
    ) as process:
        process.stdin.write(rows)
        process.stdin.close()
        assert process.stdout.readline().startswith(b"species,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_serve_takes_flags_over_settings(monkeypatch):
    monkeypatch.setenv("PERCEPTRON_STORE", "by-setting")
    monkeypatch.setenv("PERCEPTRON_PORT", "not a port")
    port = free_port()

    def document():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/openapi.json", trust_env=False).json()

    with on_terminal("serve", "--port", str(port), "--root-path", "/ml") as (process, screen):
        assert wait_for(document)["servers"] == [{"url": "/ml"}]
        process.terminate()
        assert ended(process, screen)[0] == 0
    assert Path("by-setting").is_dir()
