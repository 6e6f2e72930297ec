"""What the tests that install packages share."""

import os
import shutil
import subprocess

import pytest


def unavailable_here(what):
    """Skip the test; but fail in CI, which must never pass it over."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def require(*names):
    """The path of a program, under any of its names."""
    return next(filter(None, map(shutil.which, names)), None) or unavailable_here(names[0])


def run(*command, cwd, **env):
    """What a command prints. It sees no settings, and no path into the checkout."""
    hidden = ("PERCEPTRON_", "PYTHONPATH", "VIRTUAL_ENV", "GIT_DIR", "GIT_INDEX", "GIT_WORK")
    env |= {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout
