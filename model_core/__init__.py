"""A single-layer perceptron for tables. It knows no HTTP, settings or database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from model_core.artifact import load
    from model_core.errors import InputError, PerceptronError, PerceptronWarning
    from model_core.library import adjust, compare, cross_validate, train
    from model_core.perceptron import Perceptron

__all__ = [
    "InputError",
    "Perceptron",
    "PerceptronError",
    "PerceptronWarning",
    "adjust",
    "compare",
    "cross_validate",
    "load",
    "train",
]

_HOMES = {
    "InputError": "errors",
    "PerceptronError": "errors",
    "PerceptronWarning": "errors",
    "Perceptron": "perceptron",
    "load": "artifact",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a program that only scores never loads the solvers.
    if name not in __all__:
        raise AttributeError(f"module 'model_core' has no attribute {name!r}")
    home = import_module(f"model_core.{_HOMES.get(name, 'library')}")
    globals()[name] = getattr(home, name)
    return globals()[name]
