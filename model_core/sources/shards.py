"""A source as shards of even size: large files are cut, and small ones are put together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from model_core.errors import InputError, PerceptronError, UnavailableError
from model_core.options import Limits, ReadOptions
from model_core.sources.listing import Partition, find_files, hive_partitions
from model_core.sources.stacking import stack, with_partition
from model_core.sources.storage import open_file, open_root
from model_core.spelling.words import quote
from model_core.tables.pieces import PIECE_BYTES, Piece, cut
from model_core.tables.table import Table

R = TypeVar("R")

SHARD_BYTES = PIECE_BYTES
# What a table costs in memory for each file, however few its rows.
_FILE_BYTES = 2**14


@dataclass(frozen=True)
class _FilePiece:
    system: Any
    top: str
    name: str
    """The path below the root, which is all that a caller is told."""
    partition: Partition
    piece: Piece

    @property
    def size(self) -> int:
        return max(self.piece.size, _FILE_BYTES)

    def tables(self) -> Iterator[Table]:
        with _naming(self.name), open_file(self.system, self.top + self.name, self.name) as file:
            for table in filter(len, self.piece.tables(file)):
                yield with_partition(table, self.partition)


@dataclass(frozen=True)
class Shard:
    """Pieces of files, which any process that sees the root can read."""

    pieces: Sequence[_FilePiece]

    @property
    def is_small(self) -> bool:
        """Whether all its rows may be in memory at once."""
        return sum(piece.size for piece in self.pieces) <= SHARD_BYTES

    def tables(self) -> Iterator[Table]:
        if not self.is_small:
            return self.pieces[0].tables()
        return stack([table for piece in self.pieces for table in piece.tables()])

    def read(self, function: Callable[[Table], R]) -> Iterator[R]:
        """`function` of each table. Its errors name the file at fault."""
        if len(self.pieces) > 1:
            try:
                yield from list(map(function, self.tables()))
                return
            except InputError:
                pass  # One file at a time shows which it is.
        for piece in self.pieces:
            for table in piece.tables():
                with _naming(piece.name):
                    yield function(table)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except PerceptronError as error:
        if isinstance(error, UnavailableError) or error.code == "invalid_source":
            raise
        raise type(error)(error.code, f"In {quote(name)}: {error.detail}", error.errors) from None


def find_shards(pattern: str, root: str, options: ReadOptions, limits: Limits) -> list[Shard]:
    """`pattern` is a file, a folder or a glob. Files are read in the order of their names."""
    system, top = open_root(root)
    names = find_files(system, top, pattern)
    runs: list[list[_FilePiece]] = []
    room = 0
    for name, partition in zip(names, hive_partitions(names), strict=True):
        with _naming(name), open_file(system, top + name, name) as file:
            pieces = [
                _FilePiece(system, top, name, partition, p) for p in cut(file, options, limits)
            ]
        for piece in pieces:
            if piece.size > room:
                runs.append([])
                room = SHARD_BYTES
            runs[-1].append(piece)
            room -= piece.size
    if not runs:
        detail = f"No file with rows matches the `source` {quote(pattern)} below the data root."
        raise InputError("invalid_source", detail)
    return list(map(Shard, runs))
