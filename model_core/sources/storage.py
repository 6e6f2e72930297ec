"""The file system below the data root, with its failures turned into our errors."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import fsspec

from model_core.errors import InputError, PerceptronError, UnavailableError
from model_core.spelling.words import quote

_BAD_PATH = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError, ValueError)
_BAD_PATH_CODES = (errno.EINVAL, errno.ELOOP, errno.EMSGSIZE, errno.ENAMETOOLONG)


def open_root(root: str) -> tuple[Any, str]:
    """The fsspec file system of `root`, and the root's path in it, ending in a slash."""
    try:
        system, top = fsspec.url_to_fs(root)
    except (ImportError, ValueError, OSError) as error:
        raise InputError(
            "invalid_source",
            f"The data root cannot be opened ({type(error).__name__}). Check its URL, and that "
            "the package for its file system, such as s3fs, is installed on the server.",
        ) from None
    # fsspec shares file systems within a process, and they remember listings for ever.
    system.invalidate_cache()
    return system, top.rstrip("/") + "/"


@contextmanager
def storage_errors(name: str) -> Iterator[None]:
    """Wraps calls to the file system alone: its drivers raise errors with no common base."""
    try:
        yield
    except (PerceptronError, MemoryError):
        raise
    except Exception as error:
        cause = f"{quote(name)} cannot be read ({type(error).__name__})."
        if isinstance(error, _BAD_PATH) or getattr(error, "errno", None) in _BAD_PATH_CODES:
            raise InputError("invalid_source", f"{cause} Check it, and try again.") from None
        way_out = "The data root's storage is failing or out of reach. Try again later."
        raise UnavailableError("source_unavailable", f"{cause} {way_out}") from None


@contextmanager
def open_file(system: Any, path: str, name: str) -> Iterator[BinaryIO]:
    with storage_errors(name):
        system.invalidate_cache()  # A Dask worker may remember the file's old size.
        file = system.open(path, "rb")
    with file:
        guarded: Any = _GuardedFile(file, name)
        yield guarded


class _GuardedFile(io.RawIOBase):
    """Keeps a parser from taking a failed read for a damaged file."""

    def __init__(self, file: Any, name: str) -> None:
        self._file = file
        self._name = name

    def read(self, size: int = -1) -> bytes:
        with storage_errors(self._name):
            return bytes(self._file.read(size))

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
