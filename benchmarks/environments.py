"""The peers' environments, made on first use from the pinned files in `requirements/`."""

import subprocess
import sys
import sysconfig
import venv
from functools import cache
from pathlib import Path

from benchmarks.rows import NotRun

ROOT = Path(__file__).parents[1]
REQUIREMENTS = ROOT / "benchmarks" / "requirements"


def python_of(name: str) -> Path:
    """The interpreter of the environment that holds `requirements/<name>.txt`."""
    if python := _install(name):
        return python
    raise NotRun(f"requirements/{name}.txt could not be installed")


@cache
def _install(name: str) -> Path | None:
    folder, pins = ROOT / ".venv-bench" / name, REQUIREMENTS / f"{name}.txt"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if installed.exists() and installed.read_text() == pins.read_text():
        return python
    print(f"  (installing {name})", flush=True)
    venv.create(folder, clear=True, with_pip=True, symlinks=True)
    command = [str(python), "-m", "pip", "install", "--quiet", "--no-deps", "-r", str(pins)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        return None
    installed.write_text(pins.read_text())
    return python


@cache
def add_library(name: str) -> str:
    """Make a library importable here, so that it runs on the same NumPy as we do."""
    folder = sysconfig.get_path("purelib", vars={"base": str(python_of(name).parents[1])})
    if folder not in sys.path:
        sys.path.append(folder)
    return folder


def pinned_versions() -> dict[str, str]:
    """The version of the package that each requirements file is named after."""
    return {
        pins.stem: line.partition("==")[2]
        for pins in sorted(REQUIREMENTS.glob("*.txt"))
        for line in pins.read_text().splitlines()
        if line.startswith(f"{pins.stem}==")
    }
