"""Tells the processes of one host, with no query, that a model has changed.

They all map one small file of 8-byte slots, and each model name hashes to a slot. A writer
puts a random stamp there after its commit and before its answer. Whoever still finds the stamp
that they saw before a lookup knows that no write on this host has overtaken that lookup.
"""

import mmap
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

SLOTS = 4096
WIDTH = 8


def slot_of(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) % SLOTS


class Stamps:
    def __init__(self, path: Path) -> None:
        self.values = memoryview(bytes(SLOTS * WIDTH)).cast("Q")
        self._path = path
        self._inode: int | None = None

    def attach(self) -> None:
        """Map the file, or map it anew if it has been removed or replaced."""
        if not self._path.exists() or self._path.stat().st_size < SLOTS * WIDTH:
            # Real bytes: touching a hole in a mapped file on a full disk kills the process.
            with self._path.open("ab") as file:
                file.write(os.urandom(SLOTS * WIDTH))
        inode = self._path.stat().st_ino
        if inode != self._inode:
            with self._path.open("rb") as file:
                shared = mmap.mmap(file.fileno(), SLOTS * WIDTH, access=mmap.ACCESS_READ)
            self.values, self._inode = memoryview(shared).cast("Q"), inode

    def renew(self, names: Iterable[str]) -> None:
        """Announce that the models `names` have changed."""
        with self._path.open("r+b", buffering=0) as file:
            for name in names:
                file.seek(slot_of(name) * WIDTH)
                file.write(os.urandom(WIDTH))
