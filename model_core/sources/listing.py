"""Find the files of a source, never outside the root, and the Hive partitions in their paths."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import has_magic
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from fsspec.implementations.local import LocalFileSystem

from model_core.errors import InputError
from model_core.sources.storage import storage_errors
from model_core.spelling.words import quote

Partition = dict[str, str | int | None]

_HIDDEN = (".", "_")
_DELTA_LOG = "_delta_log"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def find_files(system: Any, top: str, pattern: str) -> list[str]:
    """The sorted paths below `top` of the files with data in a file, a folder or a glob."""
    steps = pattern.replace("\\", "/").split("/")
    if not steps[0] or ".." in steps or any(mark in pattern for mark in ("::", "://", "\0")):
        detail = "`source` must be a path below the data root: relative, with no `..` and no URL."
        raise InputError("invalid_source", detail)
    with storage_errors(pattern):
        return sorted(_Tree(system, top).find([step for step in steps if step not in ("", ".")]))


@dataclass(frozen=True)
class _Tree:
    """fsspec's own `glob` passes over a folder that it fails to list, which would lose rows."""

    system: Any
    top: str

    def find(self, steps: list[str]) -> Iterator[str]:
        name = "/".join(steps)
        if found := self._info(name):
            if self._has_data(name, found):
                yield name
                return
            folders, glob = steps, ["**"]
        else:
            folders = list(takewhile(lambda step: not has_magic(step), steps))
            glob = steps[len(folders) :]
            if not glob or not self._info("/".join(folders)):
                return
        for depth in range(len(folders)):
            self._check_ancestor("".join(f"{step}/" for step in folders[:depth]))
        yield from self._walk("".join(f"{step}/" for step in folders), glob, {0})

    def _walk(self, folder: str, glob: list[str], places: set[int]) -> Iterator[str]:
        """`places` are the steps of `glob` that the folder's entries may match."""
        for place, step in enumerate(glob[:-1]):
            if step == "**" and place in places:
                places.add(place + 1)
        prefix = self.top + folder
        for entry in self.system.ls(prefix, detail=True):
            path = entry["name"].rstrip("/")
            name = path.rpartition("/")[2]
            if path + "/" != f"{prefix}{name}/":  # An object store's marker of the folder itself.
                continue
            if name == _DELTA_LOG:
                raise _delta_error(folder)
            matched = {p for p in places if p < len(glob) and _matches(name, glob[p])}
            if entry["type"] != "directory":
                if len(glob) - 1 in matched and self._has_data(folder + name, entry):
                    yield folder + name
            elif onward := {p + (glob[p] != "**") for p in matched} - {len(glob)}:
                yield from self._walk(f"{folder}{name}/", glob, onward)

    def _check_ancestor(self, folder: str) -> None:
        try:
            if self._info(folder + _DELTA_LOG):
                raise _delta_error(folder)
        except PermissionError:  # Access may be granted to the source's own folder alone.
            pass

    def _info(self, name: str) -> Any:
        try:
            return self._is_inside(name) and self.system.info(self.top + name)
        except FileNotFoundError:
            return None

    def _has_data(self, name: str, entry: Any) -> bool:
        if entry["type"] == "directory" or entry["size"] == 0:
            return False
        is_local = isinstance(self.system, LocalFileSystem)
        return not is_local or (self._is_inside(name) and os.path.isfile(self.top + name))

    def _is_inside(self, name: str) -> bool:
        """A link may lead out of the root."""
        if not isinstance(self.system, LocalFileSystem):
            return True
        top, path = (os.path.join(os.path.realpath(self.top + end), "") for end in ("", name))
        return path.startswith(top)


def _matches(name: str, step: str) -> bool:
    """A wildcard passes over hidden names, under which tools keep marks, copies and drafts."""
    return fnmatchcase(name, step) and (step.startswith(_HIDDEN) or not name.startswith(_HIDDEN))


def _delta_error(folder: str) -> InputError:
    return InputError(
        "invalid_source",
        f"{quote(folder.rstrip('/')) if folder else 'The data root'} is a Delta table, whose files "
        "also hold deleted and replaced rows. Export its rows as plain Parquet, and name that.",
    )


def hive_partitions(names: Sequence[str]) -> list[Partition]:
    """For each file, the columns that folders such as `region=north` give. All get every column."""
    found = []
    for name in names:
        pairs = (map(unquote, step.split("=", 1)) for step in name.split("/")[:-1] if "=" in step)
        found.append({key: None if text == _HIVE_NULL else text for key, text in pairs if key})
    partitions: list[Partition] = [{} for _ in names]
    for key in dict.fromkeys(key for own in found for key in own):
        texts = [own.get(key) for own in found]
        are_integers = all(_INTEGER.fullmatch(text) for text in texts if text)
        for partition, text in zip(partitions, texts, strict=True):
            partition[key] = int(text) if text and are_integers else text
    return partitions
