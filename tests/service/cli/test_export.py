"""`perceptron export` picks the format by the file's name."""

from pathlib import Path

import model_core
from tests.service.servers import IRIS


def test_each_format(run, anywhere, name):
    run("train", IRIS, "--target", "species", "--terms", "linear", "--model", name)
    export = ("export", "--model", name)
    for arguments in (
        ["m.joblib"],
        ["m.onnx"],
        ["m.SQL", "--dialect", "postgresql", "--table", "a"],
    ):
        assert run(*export, *arguments).code == 0
    model = model_core.load("m.joblib")
    assert Path("m.onnx").read_bytes() == model.export("onnx")
    assert Path("m.SQL").read_text() == model.export("sql", dialect="postgres", table="a")
    assert run(*export, "-", "--format", "sql").out == model.export("sql")
    assert run(*export, "--format", "onnx", "--json").json()["file"] == f"{name}-1.onnx"


def test_options_that_disagree_write_nothing(run):
    assert "Drop --format" in run("export", "m.sql", "--format", "onnx").err
    assert "option of the format `sql`" in run("export", "m.joblib", "--table", "rows").err
    assert not list(Path().iterdir())
