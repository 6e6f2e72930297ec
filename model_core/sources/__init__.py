"""Rows by reference: files below a root, streamed on this machine or read by Dask workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from model_core.columns.dataset import Source
from model_core.errors import InputError
from model_core.options import Limits, ReadOptions


def require_extra(extra: str, package: str) -> None:
    if not find_spec(package):
        detail = f"`source` needs the `{extra}` extra of perceptron-service. Install it."
        raise InputError("invalid_source", detail)


@contextmanager
def open_source(
    pattern: str,
    *,
    root: str,
    options: ReadOptions,
    limits: Limits,
    scheduler: str | None = None,
) -> Iterator[Source]:
    """The rows of the files that `pattern` names below `root`, a folder or an fsspec URL."""
    require_extra(*(("dask", "distributed") if scheduler else ("sources", "fsspec")))
    from model_core.sources.shards import find_shards
    from model_core.sources.source import FileSource, SmallSource
    from model_core.sources.stream import read_locally, read_once

    shards = find_shards(pattern, root, options, limits)
    if scheduler is not None:
        from model_core.sources.cluster import connect

        with connect(scheduler) as reader:
            yield FileSource(shards, reader, limits)
    elif len(shards) == 1 and shards[0].is_small:
        in_parts = FileSource(shards, read_once, limits)
        tables = list(shards[0].tables())
        yield SmallSource(tables[0], in_parts) if len(tables) == 1 else in_parts
    else:
        yield FileSource(shards, read_locally, limits)
