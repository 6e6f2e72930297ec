"""Model files: joblib files that are opened without running any code that they name.

A file is one call of `restore` on a flat dict, in every format, so that an older release can
always tell a newer file from a damaged one.
"""

import bz2
import io
import lzma
import os
import pickle
import pickletools
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from model_core.errors import ModelFileError
from model_core.model.file import damaged_file
from model_core.options import Limits
from model_core.perceptron import Perceptron, restore

# None of these can ask for more memory than the file's own size.
_PLAIN_OPCODES = frozenset(
    {"PROTO", "FRAME", "STOP", "MEMOIZE", "BINGET", "MARK", "STACK_GLOBAL", "REDUCE", "TUPLE1"}
    | {"EMPTY_DICT", "SETITEM", "SETITEMS", "BININT", "BININT1", "BININT2"}
    | {"SHORT_BINUNICODE", "BINUNICODE", "SHORT_BINBYTES", "BINBYTES", "BINBYTES8"}
)
_MOST_OPCODES = 200
# By their first bytes: what `joblib.dump(..., compress=...)` writes with the standard library.
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[], Any]] = {
    (b"\x78", b"\x1f\x8b"): lambda: zlib.decompressobj(zlib.MAX_WBITS | 32),
    (b"BZh",): bz2.BZ2Decompressor,
    (b"\xfd7zXZ", b"\x5d\0\0"): lambda: lzma.LZMADecompressor(memlimit=2**27),
}
_LZ4 = b"\x04\x22\x4d\x18"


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


def loads(data: bytes, limits: Limits | None = None) -> Perceptron:
    """Safe on any bytes: they give a model or a `ModelFileError`."""
    data = _decompressed(data, limits or Limits())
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


def _decompressed(data: bytes, limits: Limits) -> bytes:
    if data.startswith(_LZ4):
        detail = "The model file is compressed with LZ4, which is not read. Use zlib, or none."
        raise ModelFileError("invalid_model_file", detail)
    for signatures, decompressor in _DECOMPRESSORS.items():
        if data.startswith(signatures):
            try:
                plain: bytes = decompressor().decompress(data, limits.max_bytes + 1)
            except (zlib.error, lzma.LZMAError, OSError) as error:
                raise damaged_file("it is damaged, or is another kind of file") from error
            if len(plain) > limits.max_bytes:
                detail = f"The model file unpacks past `max_bytes`, which is {limits.max_bytes:,}."
                raise ModelFileError("invalid_model_file", detail)
            return plain
    return data


def load(path: str | os.PathLike[str]) -> Perceptron:
    """Open a model file. No code in it runs, whoever made it."""
    return loads(Path(path).read_bytes())
