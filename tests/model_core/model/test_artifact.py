import json
import pickle
from hashlib import sha256
from pathlib import Path

import joblib
import numpy as np
import pytest

import model_core
from model_core import artifact
from model_core.errors import ModelFileError, PerceptronError
from model_core.options import Limits
from model_core.perceptron import restore
from model_core.saved_fields import Array, Saved
from tests.model_core.samples import noisy_rows

X, Y = noisy_rows(200, 3, 3)
TABLE = {"a": X[:, 0], "b": np.where(X[:, 1] > np.median(X[:, 1]), "high", "low")}


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


@pytest.fixture(scope="module")
def model():
    return model_core.train(TABLE, Y, loss="hinge")


@pytest.mark.parametrize("load", [model_core.load, joblib.load])
def test_a_saved_model_is_the_same_model(model, load, tmp_path):
    model.save(tmp_path / "model.z")
    loaded = load(tmp_path / "model.z")
    assert (loaded.predict_proba(TABLE) == model.predict_proba(TABLE)).all()
    assert artifact.dumps(loaded) == artifact.dumps(model)


def test_a_file_never_runs_code(tmp_path):
    mark = tmp_path / "ran"
    for hostile in (Call(Path.touch, mark), Call(eval, f"open({str(mark)!r}, 'w')")):
        for protocol in range(6):
            for wrapped in (hostile, Call(restore, hostile)):
                with pytest.raises(ModelFileError):
                    artifact.loads(pickle.dumps(wrapped, protocol))
    assert not mark.exists()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"a,b\n1,2",
        b"\x80\x04K\x01r\xff\xff\xff\x7f.",
        b"\x80\x04\x8e" + b"\x00" * 7 + b"\x7f",
        pickle.dumps({}),
    ],
)
def test_other_files_are_refused(data):
    with pytest.raises(ModelFileError):
        artifact.loads(data)


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(ModelFileError, match=r"format 4.*Upgrade"):
        artifact.loads(pickle.dumps(Call(restore, {"format": 4, "other": b"x"}), 4))


def test_damage_gives_an_error_or_changes_nothing(model):
    whole, random = artifact.dumps(model), np.random.default_rng(0)
    for place in [
        *range(90),
        *range(len(whole) - 100, len(whole)),
        *random.integers(0, len(whole), 100),
    ]:
        flipped = whole[:place] + bytes([random.integers(256)]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            try:
                assert artifact.dumps(artifact.loads(damaged)) == whole
            except ModelFileError as error:
                assert error.detail


def places_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield from places_in(value[key], (*path, key))


def resealed(state, **parts):
    state = state | {name: json.dumps(value).encode() for name, value in parts.items()}
    digest = sha256(state["contents"] + state["arrays"] + state["report"]).hexdigest()
    return state | {"sha256": digest}


def test_forged_contents_are_refused_or_work(model):
    state, refused = model.__reduce__()[1][0], 0
    paths = [path for path in places_in(json.loads(state["contents"])) if path]
    for path in paths:
        for forgery in (None, -1, 10**12, "x", [], ["x", "x"], [[1, 1], "<f8", 0, False]):
            contents = holder = json.loads(state["contents"])
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = forgery
            try:
                forged = restore(resealed(state, contents=contents))
                assert np.isfinite(forged.predict_proba(TABLE)).all()
                forged.predict(TABLE), forged.explain(TABLE), forged.parameters()
                forged.evaluate(TABLE, Y)
            except PerceptronError:
                refused += 1
    assert refused > len(paths)


def test_a_later_option_figure_or_warning_is_not_a_new_format(model):
    state = model.__reduce__()[1][0]
    report = json.loads(state["report"])
    report["options"]["novelty"] = report["metrics"]["train"]["novelty"] = 1
    report["warnings"].append({"code": "novelty", "message": "New."})
    assert restore(resealed(state, report=report)).report.model_dump() == model.report.model_dump()


class Arrays(Saved):
    values: Array


@pytest.mark.parametrize(
    ("values", "size"),
    [
        (np.arange(1.0, 101), 100),
        (np.linspace(1, 2, 100).astype(np.float16).astype(float), 200),
        (np.linspace(1, 2, 100).astype(np.float32).astype(float), 400),
        (np.linspace(1, 2, 100), 800),
        (np.eye(40) * np.pi, 40 * 40 // 8 + 40 * 8),
        (np.zeros((0, 3)), 0),
    ],
)
def test_an_array_is_saved_whole_in_its_narrowest_form(values, size):
    buffer = bytearray()
    text = Arrays(values=values).model_dump_json(context=buffer)
    assert len(buffer) == size
    assert np.array_equal(Arrays.model_validate_json(text, context=bytes(buffer)).values, values)


@pytest.mark.parametrize("method", ["zlib", "gzip", "bz2", "xz", "lzma"])
def test_a_file_that_joblib_compressed_opens_within_the_limit(tmp_path, method):
    model, path = model_core.train(X, Y), tmp_path / "model.joblib"
    joblib.dump(model, path, compress=(method, 3))
    assert (model_core.load(path).decision_function(X) == model.decision_function(X)).all()
    data = path.read_bytes()
    with pytest.raises(ModelFileError, match="max_bytes"):
        artifact.loads(data, Limits(max_bytes=len(data)))
    for damaged in (data[: len(data) // 2], data[:20] + bytes(50) + data[70:]):
        with pytest.raises(ModelFileError):
            artifact.loads(damaged)
