"""The commands of an operator: serving, and moving a whole store."""

import gc
from dataclasses import asdict

from click import Argument, Option

from service.cli.arguments import JSON, STORE, command
from service.cli.call import Call
from service.cli.streams import Json, answer_with
from service.cli.text import counted, printable
from service.errors import ServiceError
from service.settings import Settings

_SERVE_FLAGS = {"host", "port", "workers", "store", "model_file", "model_name", "root_path"}
_REPLACE = Option(["--replace"], is_flag=True, help="Drop the models that it holds.")
_TO = Option(["--to"], required=True, metavar="STORE", help="The store to fill.")


def settings_of(store: str | None) -> Settings:
    return Settings() if store is None else Settings(store=store)


@command(request=Settings, without=Settings.model_fields.keys() - _SERVE_FLAGS)
def serve(call: Call) -> None:
    """Each flag overrides the setting PERCEPTRON_<NAME>."""
    from service import server

    gc.set_threshold(700)  # A supervisor lives long, unlike the other commands.
    server.serve(Settings(**call.options))


@command(Argument(["file"]), STORE, JSON)
def backup(call: Call) -> None:
    from service.store import Store, transfer

    with Store(settings_of(call.store).store, create=False) as store:
        _report(call, asdict(transfer.backup(store, call.file)), call.file)


@command(Argument(["file"]), STORE, _REPLACE, JSON)
def restore(call: Call) -> None:
    from service.store import Store, transfer

    with Store(settings_of(call.store).store) as store:
        copied = transfer.restore(call.file, store, replace=call.replace)
        _report(call, asdict(copied), str(store))


@command(STORE, _TO, _REPLACE, JSON)
def copy_store(call: Call) -> None:
    from service.store import Store, transfer

    with (
        Store(settings_of(call.store).store, create=False) as source,
        Store(settings_of(call.to).store) as target,
    ):
        _report(call, asdict(transfer.copy(source, target, replace=call.replace)), str(target))


def _report(call: Call, copied: Json, place: str) -> None:
    held = f"{counted(copied['versions'], 'version')} of {counted(copied['models'], 'model')}"
    answer_with(call, copied, lambda _: f"Copied {held} to {printable(place)}.")
    if damaged := copied["damaged"]:
        detail = f"These versions were damaged, and are copied so: {', '.join(damaged)}."
        raise ServiceError("unreadable_model", detail, status=409)
