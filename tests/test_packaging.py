"""Installed in a clean environment outside the checkout, the package does its main job."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.installing import require, run
from tests.service.servers import IRIS, ROOT, free_port, wait_for

pytestmark = [pytest.mark.install, pytest.mark.timeout(1200)]

LIBRARY = """
import model_core
from service.client import Client
row = [5.1, 3.5, 1.4, 0.2]
print(model_core.__file__, model_core.load("m.joblib").predict(row)[0])
print(Client("{url}").predict(row).predictions[0])
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it stands, committed to a repository of its own."""
    require("git")
    folder = tmp_path_factory.mktemp("source") / "repository"
    left_out = shutil.ignore_patterns(".git", ".venv*", ".*_cache", "node_modules", "__pycache__")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=left_out)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(params=["wheel", "git"])
def package(request, repository, tmp_path):
    """What to give to `pip install`."""
    if request.param == "git":
        return f"git+{repository.as_uri()}"
    # This builds the wheel from the source distribution, so both are checked.
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", cwd=repository)
    return next((tmp_path / "dist").glob("*.whl"))


@contextlib.contextmanager
def serving(command, folder):
    port = free_port()
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PERCEPTRON_", "PYTHONPATH"))}
    server = subprocess.Popen([command, "serve", "--port", str(port)], cwd=folder, env=env)
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)

    def is_ready():
        assert server.poll() is None, "the server stopped"
        with contextlib.suppress(httpx.TransportError):
            return http.get("/ready").is_success

    try:
        wait_for(is_ready, 120)
        yield http
    finally:
        http.close()
        server.terminate()
        server.wait(60)


def test_it_serves_trains_and_predicts(package, repository, tmp_path):
    run(sys.executable, "-m", "venv", "clean", cwd=tmp_path)
    python, command = (tmp_path / "clean" / "bin" / name for name in ("python", "perceptron"))
    run(python, "-m", "pip", "install", "--quiet", package, cwd=tmp_path)
    shutil.copy(IRIS, tmp_path)

    installed = next(tmp_path.glob("clean/lib/*/site-packages"))
    tracked = run("git", "ls-files", "model_core", "service", cwd=repository).splitlines()
    assert "model_core/py.typed" in tracked
    assert [file for file in tracked if not (installed / file).is_file()] == []

    with serving(command, tmp_path) as http:
        for page in ("/", "/docs"):
            files = re.findall(r'(?:src|href)="([^"#:]+\.(?:js|css))"', http.get(page).text)
            assert files and all(http.get(file).is_success for file in files), page
        assert "/train" in http.get("/openapi.json").json()["paths"]
        url = str(http.base_url)
        train = (command, "train", "iris.csv", "--target", "species", "--json")
        served = json.loads(run(*train, "--url", url, cwd=tmp_path))
        assert served["metrics"]["test"]["accuracy"] > 0.85
        run(command, "export", "m.joblib", "--url", url, cwd=tmp_path)
        home, *labels = run(python, "-c", LIBRARY.format(url=url), cwd=tmp_path).split()
        assert home.startswith(str(installed)) and labels == ["setosa", "setosa"]

    run(*train, "--epochs", "5", "--store", "local", cwd=tmp_path)
    predicted = run(command, "predict", "iris.csv", "--store", "local", cwd=tmp_path).split()
    assert (predicted[:2], len(predicted)) == (["species", "setosa"], 151)
