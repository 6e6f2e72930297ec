"""Results on disk: one JSON file a suite, with the machine that measured them."""

import json
import os
import platform
from dataclasses import asdict
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from benchmarks.environments import ROOT, pinned_versions
from benchmarks.rows import Row
from benchmarks.run import Run

SUITES = (
    "training",
    "quality",
    "growth",
    "crosses",
    "text",
    "dates",
    "evaluation",
    "exports",
    "files",
    "serving",
    "interfaces",
    "load",
    "monitoring",
    "scale",
)
FOLDER = ROOT / "benchmarks" / "results"
PACKAGES = ("perceptron-service", "numpy", "numba", "scikit-learn", "pandas", "fastapi", "dask")


def save(suite: str, run: Run, seconds: float) -> None:
    """A quick or partial run is kept aside, where it cannot be published."""
    folder = FOLDER / "trials" if run.quick or run.only else FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    packages = {name: version(name) for name in PACKAGES} | pinned_versions()
    facts = {
        "date": date.today().isoformat(),
        "seconds": round(seconds),
        "hardware": _hardware(),
        "versions": {"Python": platform.python_version(), **packages},
    }
    (folder / f"{suite}.json").write_text(json.dumps(facts | asdict(run), indent=1, default=float))


def load() -> dict[str, dict[str, Any]]:
    """The last full run of each suite that has had one."""
    paths = {suite: FOLDER / f"{suite}.json" for suite in SUITES}
    saved = {suite: json.loads(path.read_text()) for suite, path in paths.items() if path.exists()}
    return {suite: run | {"rows": [Row(**r) for r in run["rows"]]} for suite, run in saved.items()}


def _hardware() -> str:
    described = Path("/proc/cpuinfo").read_text().partition("model name")[2]
    processor = described.partition("\n")[0].strip("\t :") or platform.machine()
    cores, gibibytes = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    return f"{cores} cores of {processor}, {gibibytes:.0f} GiB of memory, {platform.system()}"
