"""The commands on stored models."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from click import Argument, Option

from model_core.errors import InputError
from model_core.model.export.options import ExportOptions
from model_core.reports import Answer
from service.cli import views
from service.cli.arguments import ANYWHERE, command
from service.cli.call import Call
from service.cli.failures import promotion_code
from service.cli.output import format_named
from service.cli.places import open_backend
from service.cli.streams import Json, answer_with, plain, read_input, write_bytes
from service.cli.text import printable
from service.names import LIVE, check_alias, check_name
from service.schemas import AdjustRequest, ImportRequest, Noted, OfModel, OfVersion

PAGE = 1000
_EXPORTS = {
    ".joblib": "joblib",
    ".pkl": "joblib",
    ".model": "joblib",
    ".sql": "sql",
    ".onnx": "onnx",
}


class _Promote(Noted, OfModel): ...


class _Adjust(AdjustRequest, OfVersion): ...


class _Import(ImportRequest, OfModel): ...


class _Export(ExportOptions, OfVersion):
    format: Literal["joblib", "sql", "onnx"] = "joblib"  # type: ignore[assignment]
    """Needed only where the name of FILE does not show it."""


@command(
    Argument(["name"], required=False),
    Argument(["version"], required=False),
    Option(["--weights"], is_flag=True, help="With --json: all of the version's weights."),
    *ANYWHERE,
)
def show(call: Call) -> None:
    """NAME is the model whose versions to list, and VERSION the one to sum up by column."""
    with open_backend(call) as backend:
        if call.name is None:
            answer_with(call, _whole(backend.models.list), views.models)
        elif call.version is not None:
            details = backend.models.version(call.name, call.version, weights=call.weights or None)
            answer_with(call, details, views.effects)
        else:
            check_name(call.name)
            answer_with(call, _whole(backend.models.get, call.name), views.versions)


@command(Argument(["name"], required=False), *ANYWHERE, request=OfModel)
def history(call: Call) -> None:
    """NAME is the model, as --model is."""
    name = OfModel.parse({"model": call.name} if call.name else call.options).model
    with open_backend(call) as backend:
        answer_with(call, _whole(backend.models.history, name), views.history)


@command(*ANYWHERE, request=_Adjust)
def adjust(call: Call) -> int:
    """The weights stay as they are, so it needs no rows."""
    wanted = _Adjust.parse(call.options)
    given = wanted.model_dump(exclude_unset=True, include=set(AdjustRequest.model_fields))
    with open_backend(call) as backend:
        answer = plain(backend.models.adjust(wanted.model, wanted.version, **given))
    answer_with(call, answer, views.adjustment)
    return promotion_code(answer)


@command(
    Argument(["version"]),
    Option(["--alias"], default=LIVE, help=f"Default: {LIVE}."),
    *ANYWHERE,
    request=_Promote,
)
def promote(call: Call) -> None:
    """VERSION is a version number, or an alias."""
    wanted = _Promote.parse(call.options)
    check_alias(call.alias)
    with open_backend(call) as backend:
        stored = backend.models.promote(wanted.model, call.version, call.alias, note=wanted.note)
    answer_with(call, stored, views.stored)


@command(Argument(["file"], required=False), *ANYWHERE, request=_Export)
def export(call: Call) -> None:
    """FILE is MODEL-VERSION.FORMAT by default, or - for standard output."""
    named = format_named(call.file, _EXPORTS)
    wanted = _Export.parse({"format": named or "joblib"} | call.options)
    if named not in (None, wanted.format):
        detail = f"--format is {wanted.format}, but FILE names a {named} file. Drop --format."
        raise InputError("invalid_option", detail)
    if call.file == "-" and wanted.format != "sql" and sys.stdout.isatty():
        raise InputError("invalid_option", "A model file is not text. Name a file, or redirect it.")
    with open_backend(call) as backend:
        version = backend.number(wanted.model, wanted.version)
        if wanted.format == "joblib":
            artifact = backend.models.download(wanted.model, version)
        else:
            options = wanted.model_dump(exclude={"model", "version"})
            artifact = backend.models.export(wanted.model, version, **options)
    if call.file == "-":
        write_bytes(artifact)
        return
    file = call.file or f"{wanted.model}-{version}.{wanted.format}"
    Path(file).write_bytes(artifact)
    said = f"Wrote version {version} of {wanted.model} to {printable(file)}."
    answer_with(call, {"model": wanted.model, "version": version, "file": file}, lambda _: said)


@command(Argument(["file"]), *ANYWHERE, request=_Import)
def import_(call: Call) -> int:
    """FILE is a model file, or - for standard input."""
    wanted, file = _Import.parse(call.options), read_input(call.file)
    with open_backend(call) as backend:
        stored = backend.models.upload(wanted.model, file, promote=wanted.promote, note=wanted.note)
    answer = plain(stored)
    answer_with(call, answer, views.imported)
    return promotion_code(answer)


def _whole(page: Callable[..., Answer], *name: str) -> Json:
    """A paged list with all its items."""
    whole = plain(page(*name, PAGE, 0))
    for offset in range(PAGE, whole["total"], PAGE):
        whole["items"] += plain(page(*name, PAGE, offset))["items"]
    return whole
