"""The commands of an operator: serving, and moving a whole store."""

import gc
from dataclasses import asdict
from typing import TYPE_CHECKING

from service.cli.parser import Call
from service.cli.streams import answer_with
from service.cli.text import counted, printable
from service.errors import ServiceError
from service.settings import Settings

if TYPE_CHECKING:
    from service.store.transfer import Copied


def settings_of(store: str | None) -> Settings:
    return Settings() if store is None else Settings(store=store)


def serve(call: Call) -> None:
    from service import server

    gc.set_threshold(700)  # A supervisor lives long, unlike the other commands.
    server.serve(Settings(**call.options))


def backup(call: Call) -> None:
    from service.store import Store, transfer

    with Store(settings_of(call.store).store, create=False) as store:
        _report(call, transfer.backup(store, call.file), call.file)


def restore(call: Call) -> None:
    from service.store import Store, transfer

    with Store(settings_of(call.store).store) as store:
        _report(call, transfer.restore(call.file, store, replace=call.replace), str(store))


def copy_store(call: Call) -> None:
    from service.store import Store, transfer

    with (
        Store(settings_of(call.store).store, create=False) as source,
        Store(settings_of(call.to).store) as target,
    ):
        _report(call, transfer.copy(source, target, replace=call.replace), str(target))


def _report(call: Call, copied: "Copied", place: str) -> None:
    held = f"{counted(copied.versions, 'version')} of {counted(copied.models, 'model')}"
    answer_with(call, asdict(copied), lambda _: f"Copied {held} to {printable(place)}.")
    if copied.damaged:
        detail = f"These versions were damaged, and are copied so: {', '.join(copied.damaged)}."
        raise ServiceError("unreadable_model", detail, status=409)
