"""The container's entry point, with a stand-in for the command that it hands over to."""

import os
import subprocess
from pathlib import Path

import pytest

ENTRYPOINT = Path(__file__).parents[1] / "docker" / "entrypoint.sh"


@pytest.fixture
def start(tmp_path):
    command = tmp_path / "perceptron"
    command.write_text('#!/bin/sh\ntest -d "$TMPDIR" && echo "$@"\n')
    command.chmod(0o755)

    def run(*arguments, **settings):
        env = {"PATH": f"{tmp_path}:{os.defpath}", "TMPDIR": str(tmp_path / "tmp")}
        env |= {f"PERCEPTRON_{name}": value for name, value in settings.items()}
        return subprocess.run([ENTRYPOINT, *arguments], env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("arguments", [[], ["serve"], ["--workers", "2"]])
@pytest.mark.parametrize("settings", [{}, {"API_KEY": ""}, {"AUTH": "on"}])
def test_with_no_key_it_prints_the_command_to_use(start, arguments, settings):
    ended = start(*arguments, **settings)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "docker run -p 8000:8000" in ended.stderr
    assert "PERCEPTRON_AUTH=off" in ended.stderr


@pytest.mark.parametrize("settings", [{"API_KEY": "k"}, {"READ_KEY": "k"}, {"AUTH": "OFF"}])
def test_with_a_key_or_with_access_checks_off_it_serves(start, settings):
    assert start("--workers", "2", **settings).stdout == "serve --workers 2\n"


def test_other_commands_need_no_key(start):
    assert start("backup", "file").stdout == "backup file\n"
    assert start("--help").stdout == "--help\n"


@pytest.mark.parametrize("arguments", [["--model-file", "m"], ["serve", "--model-file=m"]])
def test_a_model_file_needs_a_key_too(start, arguments):
    assert start(*arguments).returncode == start(MODEL_FILE="m").returncode == 2
    assert start(*arguments, AUTH="off").stdout.startswith("serve --model-file")


def test_the_image_compiles_every_kernel():
    root, dockerfile = ENTRYPOINT.parents[1], ENTRYPOINT.with_name("Dockerfile").read_text()
    kernels = [
        ".".join(path.relative_to(root).with_suffix("").parts)
        for path in root.glob("model_core/**/*.py")
        if "from model_core.compiling import" in path.read_text()
    ]
    assert kernels and [name for name in kernels if name not in dockerfile] == []
