"""A client that a standard generator makes of the committed OpenAPI document."""

import json
import shutil
from pathlib import Path

import pytest

from tests.installing import require, run
from tests.service.servers import ROOT, running


@pytest.mark.install
def test_it_type_checks_trains_and_predicts(tmp_path):
    require("npm")
    project = tmp_path / "project"
    shutil.copytree(Path(__file__).parent, project)
    shutil.copy(ROOT / "openapi" / "openapi.json", project)
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", cwd=project)
    run("npm", "run", "generate", cwd=project)
    run("npm", "run", "build", cwd=project)
    with running(tmp_path) as server:
        printed = run("npm", "start", "--silent", cwd=project, PERCEPTRON_URL=server.url)
    found = json.loads(printed)
    assert "no_test_rows" in found.pop("warnings")
    assert found == {
        "accuracy": 1,
        "predictions": ["low", "high"],
        "aliases": {"live": 1},
        "error": "version_not_found",
    }
