import gc
import io
import json
import os
import sys
from typing import NamedTuple

import pytest

from service.cli import main


class Done(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert (self.code, self.err) == (0, "")
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Commands run in an empty folder, with no settings."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PERCEPTRON_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command in this process, which spares each the imports."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        return Done(code, *capsys.readouterr())

    threshold = gc.get_threshold()
    yield run
    gc.set_threshold(*threshold)
    gc.unfreeze()


@pytest.fixture(params=["store", "server"])
def anywhere(request, monkeypatch):
    """Runs the test once with no server, and once with one."""
    if request.param == "server":
        monkeypatch.setenv("PERCEPTRON_URL", request.getfixturevalue("server").url)
    return request.param
