"""A process's temporary folder, and the lock that shows its neighbours that it is alive."""

import os
import shutil
import threading
import uuid
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

PREFIX = "process-"


class Workspace:
    """The system frees the lock however the process ends, and a neighbour then clears up."""

    def __init__(self, parent: Path) -> None:
        self.owner = uuid.uuid4().hex
        self._parent = parent
        self._folder = parent / f"{PREFIX}{self.owner}"
        self._lock = _lock_of(self._folder)
        self._making = threading.Lock()
        # A mounted app is never closed.
        weakref.finalize(self, _remove, self._folder, self._lock)

    def folder(self) -> Path:
        with self._making:
            if not self._folder.is_dir():
                # The lock comes first, so that no neighbour finds the folder without it.
                self._lock.release(force=True)
                self._lock.acquire(blocking=False)
                self._folder.mkdir(mode=0o700)
        return self._folder

    def dead_neighbours(self) -> list[str]:
        """The owners that left a folder here and have ended."""
        return list(self._dead())

    def clear(self, owner: str) -> None:
        """Remove what a dead neighbour left."""
        folder = self._parent / f"{PREFIX}{owner}"
        _remove(folder, _lock_of(folder))

    def close(self) -> None:
        _remove(self._folder, self._lock)

    def _dead(self) -> Iterator[str]:
        for folder in self._parent.glob(f"{PREFIX}{'?' * len(self.owner)}"):
            # A lock that is held, or another user's, raises an OSError.
            with suppress(OSError), _lock_of(folder).acquire(blocking=False):
                yield folder.name.removeprefix(PREFIX)


def make_private(folder: Path) -> None:
    """Make `folder` among other users' files, refusing one that someone else put there."""
    folder.mkdir(mode=0o700, exist_ok=True)
    if os.name == "posix" and folder.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{folder} belongs to another user. Remove it, or set TMPDIR")


def _lock_of(folder: Path) -> BaseFileLock:
    return FileLock(folder.with_suffix(".lock"), thread_local=False)


def _remove(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release(force=True)
    with suppress(OSError):
        os.unlink(lock.lock_file)
