"""How each interface calls a feature, and how a user of the peer would make the like call.

`ours` and `theirs` do what a user has done beforehand, such as writing a file, and give the call to
be timed. A call's answer is the HTTP API's, as objects or as JSON.
"""

import io
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import orjson
import pandas as pd

import model_core
from benchmarks import data, scoring
from benchmarks.features import Feature
from benchmarks.peers import jobs
from benchmarks.servers import PERCEPTRON, Request, Server, checked
from model_core import Perceptron
from service.client import Client

Call = Callable[[], Any]
MOST_JSON_ROWS = 1000
THRESHOLD = 0.3


def _options(feature: Feature) -> dict[str, Any]:
    model = f"new-{feature.model}" if feature.trains else feature.model
    return feature.options | ({} if feature.endpoint == "inspect" else {"model": model})


def _in_memory(feature: Feature, rows: pd.DataFrame) -> Any:
    return rows.to_numpy().copy(order="C") if feature.model == "vectors" else rows


def _as_lists(feature: Feature, rows: pd.DataFrame) -> Any:
    return rows.to_numpy().tolist() if feature.model == "vectors" else rows.to_dict("records")


def _tool(feature: Feature) -> str:
    if feature.model == "default":
        return "LightGBM" if feature.trains else "CatBoost"
    return "pandas" if feature.endpoint in ("inspect", "drift") else "scikit-learn"


@dataclass
class Library:
    models: dict[str, Perceptron]
    name = "library"

    def has(self, feature: Feature) -> bool:
        return feature.endpoint not in ("inspect", "feedback") and "record" not in feature.options

    def ours(self, feature: Feature, rows: pd.DataFrame) -> Call:
        X, model = _in_memory(feature, rows), self.models[feature.model]
        options = {k: v for k, v in feature.options.items() if k not in ("promote", "baseline")}
        baseline = self.models["linear-baseline"]
        return {
            "train": lambda: model_core.train(X, **options).report,
            "cross_validate": lambda: model_core.cross_validate(X, **options),
            "predict": lambda: {"predictions": model.predict(X)},
            "decision_function": lambda: {"scores": model.decision_function(X)},
            "evaluate": lambda: (
                model.evaluate(X, **options) if options else {"metrics": model.evaluate(X)}
            ),
            "compare": lambda: model_core.compare(model, baseline, X),
            "explain": lambda: model.explain(X, **options),
            "drift": lambda: model.drift(X),
        }[feature.endpoint]

    def theirs(self, feature: Feature, rows: pd.DataFrame) -> tuple[str, Call]:
        job = getattr(jobs, str(feature.job))
        return _tool(feature), partial(job, feature.model, _in_memory(feature, rows))

    def on_model(self, name: str) -> dict[str, Call]:
        model = self.models[name]
        return {
            "adjust": partial(model_core.adjust, model, threshold=THRESHOLD),
            "export SQL": partial(model.export, "sql"),
            "export ONNX": partial(model.export, "onnx"),
            "import": partial(model_core.load, f"{name}.ours"),
        }


@dataclass
class Http:
    """A few rows go as JSON, and many as CSV."""

    server: Server
    peer: Server
    name = "HTTP"

    def has(self, feature: Feature) -> bool:
        return True

    def ours(self, feature: Feature, rows: pd.DataFrame) -> Call:
        path = f"/{feature.endpoint}?{httpx.QueryParams(_options(feature))}"
        request = self._request(path, feature, rows)
        return lambda: self.server.send(request).content

    def theirs(self, feature: Feature, rows: pd.DataFrame) -> tuple[str, Call]:
        request = self._request(f"/{feature.job}/{feature.model}", feature, rows)
        return f"FastAPI + {_tool(feature)}", lambda: self.peer.send(request).content

    def on_model(self, name: str) -> dict[str, Call]:
        live, file = f"/models/{name}/versions/live", Path(f"{name}.ours").read_bytes()

        def call(method: str, path: str, body: bytes = b"", **query: Any) -> Call:
            send = partial(self.server.http.request, method, path, content=body, params=query)
            return lambda: checked(send())

        return {
            "adjust": call("POST", f"{live}/adjust", threshold=THRESHOLD, promote=False),
            "export SQL": call("GET", f"{live}/export", format="sql"),
            "export ONNX": call("GET", f"{live}/export", format="onnx"),
            "describe": call("GET", live),
            "import": call("POST", "/models/imported/versions", file, promote=False),
        }

    def _request(self, path: str, feature: Feature, rows: pd.DataFrame) -> Request:
        if len(rows) <= MOST_JSON_ROWS:
            return Request(path, orjson.dumps({"features": _as_lists(feature, rows)}))
        return Request(path, data.to_csv(rows), {"Content-Type": "text/csv"})


@dataclass
class Protocol:
    """Both servers get the same tensors as JSON, which is all that MLServer takes."""

    server: Server
    peer: Server
    name = "V2"

    def has(self, feature: Feature) -> bool:
        return feature.endpoint in ("predict", "decision_function") and not feature.options

    def ours(self, feature: Feature, rows: pd.DataFrame) -> Call:
        return self._call(self.server, feature, rows, feature.endpoint)

    def theirs(self, feature: Feature, rows: pd.DataFrame) -> tuple[str, Call]:
        output = "predict" if feature.endpoint == "predict" else "predict_proba"  # It has no score.
        return "MLServer", self._call(self.peer, feature, rows, output)

    def on_model(self, name: str) -> dict[str, Call]:
        return {}

    def _call(self, server: Server, feature: Feature, rows: pd.DataFrame, output: str) -> Call:
        request = scoring.as_v2(scoring.Sample(feature.model, rows, []), output)
        return lambda: server.send(request).content


@dataclass
class PythonClient:
    """One row goes as a list, and more as an array or a frame. The peer's are sent by httpx."""

    client: Client
    peer: Server
    name = "client"

    def has(self, feature: Feature) -> bool:
        return hasattr(self.client, feature.endpoint)

    def ours(self, feature: Feature, rows: pd.DataFrame) -> Call:
        X = (_as_lists if len(rows) == 1 else _in_memory)(feature, rows)
        return partial(getattr(self.client, feature.endpoint), X, **_options(feature))

    def theirs(self, feature: Feature, rows: pd.DataFrame) -> tuple[str, Call]:
        path, first = f"/{feature.job}/{feature.model}", _as_lists(feature, rows[:1])

        def call() -> Any:
            if len(rows) == 1:
                request = Request(path, orjson.dumps({"features": first}))
            else:
                rows.to_feather(body := io.BytesIO(), compression="uncompressed")
                request = Request(path, body.getvalue(), {"Content-Type": "application/x-arrow"})
            return orjson.loads(self.peer.send(request).content)

        return f"httpx to FastAPI + {_tool(feature)}", call

    def on_model(self, name: str) -> dict[str, Call]:
        models = self.client.models
        return {
            "adjust": partial(models.adjust, name, threshold=THRESHOLD, promote=False),
            "export SQL": partial(models.export, name, format="sql"),
            "export ONNX": partial(models.export, name, format="onnx"),
            "describe": partial(models.version, name),
            "import": partial(models.upload, "imported", f"{name}.ours", promote=False),
        }


@dataclass
class CommandLine:
    """From a CSV file to JSON, on the store in the current folder."""

    peer_environment: dict[str, str]
    name = "command line"

    def has(self, feature: Feature) -> bool:
        return feature.endpoint not in ("decision_function", "inspect")

    def ours(self, feature: Feature, rows: pd.DataFrame) -> Call:
        flags = [word for option in _options(feature).items() for word in self._flags(*option)]
        return self._perceptron(feature.endpoint.replace("_", "-"), self._file(rows), *flags)

    def theirs(self, feature: Feature, rows: pd.DataFrame) -> tuple[str, Call]:
        script = [sys.executable, "-m", jobs.__name__, feature.job, feature.model, self._file(rows)]
        call = partial(subprocess.check_output, script, env=os.environ | self.peer_environment)
        return f"a script with {_tool(feature)}", call

    def on_model(self, name: str) -> dict[str, Call]:
        command, model = self._perceptron, ("--model", name)
        return {
            "adjust": command("adjust", *model, "--threshold", str(THRESHOLD), "--no-promote"),
            "export SQL": command("export", "exported.sql", *model),
            "export ONNX": command("export", "exported.onnx", *model),
            "describe": command("models", name, "live"),
            "import": command("import", f"{name}.ours", "--model", "imported", "--no-promote"),
        }

    def _perceptron(self, *words: str) -> Call:
        command = [PERCEPTRON, *words, "--json", "--store", "perceptron-data"]
        return partial(subprocess.check_output, command)

    def _file(self, rows: pd.DataFrame) -> str:
        file = Path(f"rows-{id(rows)}.csv")
        file.write_bytes(data.to_csv(rows))
        return str(file)

    def _flags(self, option: str, value: Any) -> list[str]:
        name = option.replace("_", "-")
        if isinstance(value, bool):
            return [f"--{name}" if value else f"--no-{name}"]
        return [f"--{name}={each}" for each in (value if isinstance(value, list) else [value])]


Interface = Library | Http | Protocol | PythonClient | CommandLine
