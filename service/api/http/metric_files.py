"""The files through which workers share their metrics, restored if a cleaner removes them."""

import contextlib
import os
import secrets
import threading
import time
from pathlib import Path

from prometheus_client import Counter, values
from prometheus_client.mmap_dict import MmapedDict

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
KINDS = ("counter", "histogram")
CHECK_SECONDS = 0.5


def shared_folder() -> Path | None:
    """The folder of all the workers' files, if there are several workers."""
    if not (name := os.environ.get(FOLDER_VARIABLE)):
        return None
    Path(name).mkdir(0o700, parents=True, exist_ok=True)
    return Path(name)


class MetricFiles:
    """This worker's files. Make it before any metric.

    A removed file can still be read through an open handle. It is copied to a new name, and
    prometheus_client moves over to the copy when the process identifier changes.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._identifier = secrets.token_hex(8)
        for path in self._paths(self._identifier):
            MmapedDict(str(path)).close()  # type: ignore[no-untyped-call]
        self._handles = [path.open("rb", 0) for path in self._paths(self._identifier)]
        values.ValueClass = values.MultiProcessValue(lambda: self._identifier)  # type: ignore[no-untyped-call]
        self._restores = Counter(
            "perceptron_metric_restores", "Times that removed files were restored.", registry=None
        )

    def watch(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(CHECK_SECONDS)
            with contextlib.suppress(OSError):  # A full disk, say. The next check tries again.
                if not all(path.exists() for path in self._paths(self._identifier)):
                    self._restore()

    def _restore(self) -> None:
        shared_folder()
        old, new = self._identifier, secrets.token_hex(8)
        for handle, path in zip(self._handles, self._paths(old), strict=True):
            handle.seek(0)
            path.with_suffix(".copy").write_bytes(handle.read())
        for path, copy in zip(self._paths(old), self._paths(new), strict=True):
            path.unlink(missing_ok=True)
            path.with_suffix(".copy").rename(copy)
        handles, self._handles = self._handles, [path.open("rb", 0) for path in self._paths(new)]
        self._identifier = new
        self._restores.inc()  # Any write makes the library open the copies.
        for handle in handles:
            handle.close()

    def _paths(self, identifier: str) -> list[Path]:
        return [self._folder / f"{kind}_{identifier}.db" for kind in KINDS]
