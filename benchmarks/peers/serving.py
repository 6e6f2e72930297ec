"""How each peer server is started."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from benchmarks.environments import python_of
from benchmarks.servers import Server, free_port, launched, on_core

Command = Callable[[Path, int], list[str]]
"""From the folder that holds the models, and a port."""

APPS = Path(__file__).with_name("apps")
HOST = ["--host", "127.0.0.1"]
FASTAPI, MLSERVER = "FastAPI + scikit-learn", "MLServer"


def fastapi(folder: Path, port: int, module: str = "fastapi_app") -> list[str]:
    app = [f"{module}:app", "--app-dir", str(APPS), "--no-access-log"]
    return [sys.executable, "-m", "uvicorn", *app, *HOST, "--port", str(port)]


def mlserver(
    folder: Path, port: int, batch: int = 1, models: Iterable[str] = ("vectors", "records")
) -> list[str]:
    home = folder / f"mlserver-{port}"
    for name in models:
        content = "np" if name == "vectors" else "pd"
        model = {
            "name": name,
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": str(folder / f"{name}.joblib"), "content_type": content},
        }
        batching = {"max_batch_size": batch, "max_batch_time": 0.002} if batch > 1 else {}
        (home / name).mkdir(parents=True)
        (home / name / "model-settings.json").write_text(json.dumps(model | batching))
    ports = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
    lean = {"parallel_workers": 0, "debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    (home / "settings.json").write_text(json.dumps(ports | lean))
    return [str(python_of("mlserver").with_name("mlserver")), "start", str(home)]


def litserve(folder: Path, port: int, batch: int) -> list[str]:
    return [str(python_of("litserve")), str(APPS / "litserve_app.py"), str(port), str(batch)]


def bentoml(folder: Path, port: int) -> list[str]:
    shutil.copy(APPS / "bentoml_app.py", folder)
    command = str(python_of("bentoml").with_name("bentoml"))
    return [command, "serve", "bentoml_app:Models", *HOST, "--port", str(port)]


PEERS: dict[str, Command] = {
    FASTAPI: fastapi,
    MLSERVER: mlserver,
    f"{MLSERVER}, batching": partial(mlserver, batch=16),
    "LitServe": partial(litserve, batch=1),
    "LitServe, batching": partial(litserve, batch=16),
    "BentoML": bentoml,
}


def peer_server(
    command: Command, folder: Path, env: dict[str, str] | None = None, *, one_core: bool = True
) -> AbstractContextManager[Server]:
    """It may not be answering yet."""
    port = free_port()
    private = {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(folder / "bentoml")}
    words = [*on_core(0) * one_core, *command(folder, port)]
    return launched(words, port, folder, private | (env or {}))
