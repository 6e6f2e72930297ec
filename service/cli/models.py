"""The commands on stored models."""

import sys
from collections.abc import Callable
from pathlib import Path

from model_core.errors import InputError
from service.cli import views
from service.cli.backend import open_backend
from service.cli.parser import Call
from service.cli.streams import Json, answer_with, read_input, write_bytes
from service.cli.text import printable
from service.records import check_alias, check_name
from service.schemas import ImportRequest, OfModel, OfVersion

PAGE = 1000


def show(call: Call) -> None:
    with open_backend(call) as backend:
        if call.name is None:
            listed = _whole(lambda offset: backend.models(PAGE, offset).model_dump(mode="json"))
            answer_with(call, listed, views.models)
        else:
            check_name(call.name)
            listed = _whole(lambda offset: backend.versions(call.name, PAGE, offset))
            answer_with(call, listed, views.versions)


def promote(call: Call) -> None:
    name = OfModel.parse(call.options).model
    check_alias(call.alias)
    with open_backend(call) as backend:
        stored = backend.promote(name, call.version, call.alias)
    answer_with(call, stored.model_dump(mode="json"), views.stored)


def export(call: Call) -> None:
    wanted = OfVersion.parse(call.options)
    if call.file == "-" and sys.stdout.isatty():
        raise InputError("invalid_option", "A model file is not text. Name a file, or redirect it.")
    with open_backend(call) as backend:
        version, artifact = backend.download(wanted.model, wanted.version)
    if call.file == "-":
        write_bytes(artifact)
        return
    file = call.file or f"{wanted.model}-{version}.joblib"
    Path(file).write_bytes(artifact)
    said = f"Wrote version {version} of {wanted.model} to {printable(file)}."
    answer_with(call, {"model": wanted.model, "version": version, "file": file}, lambda _: said)


def import_(call: Call) -> None:
    class Request(ImportRequest, OfModel): ...

    wanted, file = Request.parse(call.options), read_input(call.file)
    artifact = file if isinstance(file, bytes) else file.read_bytes()
    with open_backend(call) as backend:
        stored = backend.upload(wanted.model, artifact, wanted.promote)
    answer_with(call, stored.model_dump(mode="json"), views.stored)


def _whole(page_at: Callable[[int], Json]) -> Json:
    """A paged list with all its items."""
    whole = page_at(0)
    for offset in range(PAGE, whole["total"], PAGE):
        whole["items"] += page_at(offset)["items"]
    return whole
