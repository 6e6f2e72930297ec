"""Temporary files that carry large bodies to child processes, and large answers back."""

import asyncio
import secrets
from pathlib import Path

from service.errors import disk_errors
from service.store import Store
from service.uploads import IN_MEMORY


async def new_path(store: Store) -> Path | None:
    """A name in this process's private folder, which is swept up if the process is killed.

    None for the server of a model file, which writes nothing.
    """
    if store.database.backend.is_in_memory:
        return None
    return await asyncio.to_thread(store.spool_folder) / f"{secrets.token_hex(8)}.spool"


def discard(body: bytes | Path | None) -> None:
    """Remove a spool file, off the event loop: freeing its pages would delay other requests."""
    if isinstance(body, Path):
        try:
            asyncio.get_running_loop().run_in_executor(None, body.unlink, True)
        except RuntimeError:  # Already off the loop, or it is shutting down.
            body.unlink(missing_ok=True)


class Spool:
    """Collects a body: in memory while it is small, then in a file."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.chunks: list[bytes] = []
        self.held = 0
        self.path: Path | None = None

    def add(self, chunk: bytes) -> None:
        self.chunks.append(chunk)
        self.held += len(chunk)

    @property
    def is_full(self) -> bool:
        return self.held > IN_MEMORY and not self.store.database.backend.is_in_memory

    async def spill(self) -> Path:
        self.path = self.path or await new_path(self.store)
        assert self.path
        chunks, self.chunks, self.held = self.chunks, [], 0
        await asyncio.to_thread(_append, self.path, chunks)
        return self.path

    async def finish(self) -> bytes | Path:
        return await self.spill() if self.path or self.is_full else b"".join(self.chunks)


def _append(path: Path, chunks: list[bytes]) -> None:
    with disk_errors(), path.open("ab") as file:
        file.writelines(chunks)
