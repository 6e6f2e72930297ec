"""Find the files of a source, never outside the root, and cut them into shards."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from model_core.errors import InputError, PerceptronError
from model_core.options import Limits, ReadOptions
from model_core.spelling.words import quote
from model_core.tables.pieces import Piece, cut
from model_core.tables.table import Table

R = TypeVar("R")


@dataclass(frozen=True)
class Shard:
    """A piece of a file, which any process that sees the root can read."""

    system: Any
    path: str
    name: str
    """The path below the root, which is all that a caller is told."""
    piece: Piece

    def read(self, function: Callable[[Table], R]) -> Iterator[R]:
        with _opened(self.system, self.path, self.name) as file:
            yield from map(function, filter(len, self.piece.tables(file)))


@contextmanager
def _opened(system: Any, path: str, name: str) -> Iterator[Any]:
    try:
        with system.open(path, "rb") as file:
            yield file
    except PerceptronError as error:
        raise type(error)(error.code, f"In {quote(name)}: {error.detail}") from None
    except OSError as error:
        detail = f"{quote(name)} cannot be read ({type(error).__name__}). Check it, and try again."
        raise InputError("invalid_source", detail) from None


def find_shards(pattern: str, root: str, options: ReadOptions, limits: Limits) -> list[Shard]:
    """`pattern` is a file, a folder or a glob. Files are read in the order of their names."""
    steps = pattern.replace("\\", "/").split("/")
    if not steps[0] or ".." in steps or any(mark in pattern for mark in ("::", "://", "\0")):
        detail = "`source` must be a path below the data root: relative, with no `..` and no URL."
        raise InputError("invalid_source", detail)
    try:
        system, top = fsspec.url_to_fs(root)
    except (ImportError, ValueError, OSError) as error:
        raise InputError(
            "invalid_source",
            f"The data root cannot be opened ({type(error).__name__}). Check its URL, and that "
            "the package for its file system, such as s3fs, is installed on the server.",
        ) from None
    top = top.rstrip("/") + "/"
    shards = []
    for path in _matches(system, top, "/".join(step for step in steps if step not in ("", "."))):
        name = path.removeprefix(top)
        with _opened(system, path, name) as file:
            shards += [Shard(system, path, name, piece) for piece in cut(file, options, limits)]
    if not shards:
        detail = f"No file with rows matches the `source` {quote(pattern)} below the data root."
        raise InputError("invalid_source", detail)
    return shards


def _matches(system: Any, top: str, pattern: str) -> list[str]:
    try:
        if system.isfile(top + pattern):
            paths = [top + pattern]
        else:
            wild = f"{pattern}/**".lstrip("/") if system.isdir(top + pattern) else pattern
            found = system.glob(top + wild, detail=True)
            paths = [p for p, about in found.items() if about["type"] != "directory"]
            # Writers such as Spark leave marks and checksums beside the data.
            paths = [p for p in paths if not p.rpartition("/")[2].startswith((".", "_"))]
    except (OSError, ValueError) as error:
        detail = f"The `source` {quote(pattern)} cannot be listed ({type(error).__name__})."
        raise InputError("invalid_source", detail) from None
    if isinstance(system, LocalFileSystem):
        # A link may lead out of the root.
        inside = os.path.join(os.path.realpath(top), "")
        paths = [p for p in paths if os.path.realpath(p).startswith(inside) and os.path.isfile(p)]
    return sorted(paths)
