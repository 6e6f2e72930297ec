"""Files that a release wrote still open, and score as they did."""

import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest

import model_core
from model_core import artifact
from service.records import ModelFile
from service.store import Store

FOLDERS = [Path(__file__).parent / f"format-{number}" for number in (1, 2, 3)]


def assert_scores_as_before(model, folder, name):
    expected = json.loads((folder / "expected.json").read_text())
    rows, before = expected["rows"], expected["models"][name]
    assert model.predict(rows).tolist() == before["predictions"]
    np.testing.assert_allclose(model.decision_function(rows), before["scores"], rtol=1e-9)
    np.testing.assert_allclose(model.predict_proba(rows), before["probabilities"], atol=1e-12)


@pytest.mark.parametrize("folder", FOLDERS)
@pytest.mark.parametrize("name", ["two", "three"])
@pytest.mark.parametrize("load", [model_core.load, joblib.load])
def test_a_model_file_opens(folder, name, load):
    assert_scores_as_before(load(folder / f"{name}.joblib"), folder, name)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_store_opens_and_takes_new_versions(folder, tmp_path):
    with Store(shutil.copytree(folder / "store", tmp_path / "store")) as store:
        for alias, name in (("earlier", "two"), ("live", "three")):
            model = artifact.loads(store.models.artifact("sample", alias)[1])
            assert_scores_as_before(model, folder, name)
        assert store.models.add("sample", ModelFile.of(model)).version == 3
