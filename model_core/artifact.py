"""Model files: joblib files that are opened without running any code that they name.

A file is one call of `restore` on a flat dict, in every format, so that an older release can
always tell a newer file from a damaged one.
"""

import io
import os
import pickle
import pickletools
from itertools import islice
from pathlib import Path
from typing import Any

from model_core.errors import ModelFileError
from model_core.model.file import damaged_file
from model_core.perceptron import Perceptron, restore

# None of these can ask for more memory than the file's own size.
_PLAIN_OPCODES = frozenset(
    {"PROTO", "FRAME", "STOP", "MEMOIZE", "BINGET", "MARK", "STACK_GLOBAL", "REDUCE", "TUPLE1"}
    | {"EMPTY_DICT", "SETITEM", "SETITEMS", "BININT", "BININT1", "BININT2"}
    | {"SHORT_BINUNICODE", "BINUNICODE", "SHORT_BINBYTES", "BINBYTES", "BINBYTES8"}
)
_MOST_OPCODES = 200


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != (restore.__module__, restore.__name__):
            raise damaged_file("it names code, which is never run")
        return restore


def dumps(model: Perceptron) -> bytes:
    import joblib

    file = io.BytesIO()
    joblib.dump(model, file, protocol=4)
    return file.getvalue()


def loads(data: bytes) -> Perceptron:
    """Safe on any bytes: they give a model or a `ModelFileError`."""
    try:
        opcodes = [code.name for code, _, _ in islice(pickletools.genops(data), _MOST_OPCODES)]
        if opcodes[-1] != "STOP" or opcodes.count("REDUCE") != 1 or {*opcodes} - _PLAIN_OPCODES:
            raise damaged_file("it holds more than a model's plain data")
        model = _Unpickler(io.BytesIO(data)).load()
    except ModelFileError:
        raise
    except (pickle.PickleError, ValueError, TypeError, EOFError, OverflowError) as error:
        raise damaged_file("it is cut short, or is another kind of file") from error
    if not isinstance(model, Perceptron):
        raise damaged_file("it holds something else")
    return model


def load(path: str | os.PathLike[str]) -> Perceptron:
    """Open a model file. No code in it runs, whoever made it."""
    return loads(Path(path).read_bytes())
