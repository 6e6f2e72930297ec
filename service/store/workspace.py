"""A process's temporary folder, and the lock that shows its neighbours that it is alive."""

import os
import secrets
import shutil
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

PREFIX = "process-"


class Workspace:
    """The system frees the lock however the process ends, and a neighbour then clears up."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._random = secrets.token_hex(12)
        self._making = threading.Lock()
        self._release: Callable[[], object] = lambda: None

    @property
    def owner(self) -> str:
        """This process's name. Workers that were forked from one app each have their own."""
        return f"{self._random}{os.getpid():08x}"

    def folder(self) -> Path:
        folder = self._folder_of(self.owner)
        with self._making:
            if not folder.is_dir():
                self._release()
                # The lock comes first, so that no neighbour finds the folder without it.
                lock = _lock_of(folder)
                lock.acquire(blocking=False)
                # Also at exit, since a mounted app is never closed.
                self._release = weakref.finalize(self, _remove, folder, lock)
                folder.mkdir(mode=0o700)
        return folder

    def neighbours(self) -> tuple[set[str], set[str]]:
        """The owners that have a folder here: those that are alive, and those that have ended."""
        found, dead = {self.owner}, set()
        for folder in self._parent.glob(f"{PREFIX}{'?' * len(self.owner)}"):
            found.add(owner := folder.name.removeprefix(PREFIX))
            # A lock that is held, or another user's, raises an OSError.
            with suppress(OSError), _lock_of(folder).acquire(blocking=False):
                dead.add(owner)
        dead.discard(self.owner)
        return found - dead, dead

    def clear(self, owner: str) -> None:
        """Remove what a dead neighbour left."""
        folder = self._folder_of(owner)
        _remove(folder, _lock_of(folder))

    def close(self) -> None:
        self._release()

    def _folder_of(self, owner: str) -> Path:
        return self._parent / f"{PREFIX}{owner}"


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
