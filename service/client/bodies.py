"""Request bodies that can be sent again, and are never copied whole to be sent."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from model_core.reports import Progress

Listener = Callable[[Progress], None]
CHUNK = 2**20


@dataclass
class Body:
    """A file, or buffers to be sent one after the other."""

    parts: Path | Sequence[bytes | memoryview]
    media_type: str = "application/octet-stream"
    target: str | None = None
    """The column in which the labels were put, if they came beside the rows."""
    progress: Listener | None = None

    def __post_init__(self) -> None:
        parts = self.parts
        self.size = parts.stat().st_size if isinstance(parts, Path) else sum(map(len, parts))
        self.headers = {"Content-Type": self.media_type, "Content-Length": str(self.size)}

    def content(self) -> bytes | Iterator[bytes]:
        return b"".join(self._chunks()) if self.size <= CHUNK else self._counted()

    def _counted(self) -> Iterator[bytes]:
        sent = 0
        for chunk in self._chunks():
            if self.progress:
                self.progress(Progress(stage="uploading", fraction=sent / self.size))
            sent += len(chunk)
            yield chunk

    def _chunks(self) -> Iterator[bytes]:
        if not isinstance(self.parts, Path):
            for part in self.parts:
                yield from (bytes(part[at : at + CHUNK]) for at in range(0, len(part), CHUNK))
            return
        with self.parts.open("rb") as file:
            # No more than was announced, though the file may be growing.
            for at in range(0, self.size, CHUNK):
                yield file.read(min(CHUNK, self.size - at))


def is_file(rows: Any) -> bool:
    return isinstance(rows, str | bytes | os.PathLike) or callable(getattr(rows, "read", None))


def file_body(file: Any) -> Body:
    """A path, a file's bytes, or an open file."""
    if isinstance(file, str | os.PathLike):
        path = Path(file)
        # A pipe has no size, and can be read only once.
        return Body(path if path.is_file() else [path.read_bytes()])
    data = file if isinstance(file, bytes) else file.read()
    if isinstance(data, str):
        return Body([data.encode()], "text/plain; charset=utf-8")
    return Body([data])
