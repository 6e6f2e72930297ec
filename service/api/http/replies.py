"""Answers as bytes, which a child process can make as well as the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model_core.arrays import Indices
from model_core.columns.examples import Features
from model_core.options import Label
from service.records import Loaded
from service.store.decisions import Recording

JSON = b"application/json"
Headers = Sequence[tuple[bytes, bytes]]


@dataclass(slots=True)
class Reply:
    """An HTTP answer, with what it adds to the log and the metrics."""

    body: bytes | Path
    """A path is a spool file, which is removed once it has been sent."""
    media_type: bytes = JSON
    headers: Headers = ()
    status: int = 200
    code: str | None = None
    model: str | None = None
    version: int = 0
    rows: int = 0
    predicted: Sequence[tuple[Label, int]] = ()
    sample: Features | None = None
    """From a child process: some of the rows, to be counted for drift."""
    recordings: Sequence[Recording] = ()
    """To be stored before the reply is sent."""


def predicted(
    loaded: Loaded, indices: Indices, body: bytes, media_type: bytes = JSON, headers: Headers = ()
) -> Reply:
    """The reply that gives rows the classes at `indices`."""
    counts, name, version = _tally(indices, loaded.model.classes), loaded.name, loaded.version
    return Reply(body, media_type, headers, 200, None, name, version, len(indices), counts)


def _tally(indices: Indices, classes: Sequence[Label]) -> list[tuple[Label, int]]:
    """The classes that were predicted, with the number of rows of each."""
    if len(indices) == 1:
        return [(classes[indices[0]], 1)]
    if len(classes) == 2:
        counts = [len(indices) - (second := int(np.count_nonzero(indices))), second]
    else:
        counts = np.bincount(indices).tolist()
    return [(classes[place], count) for place, count in enumerate(counts) if count]
