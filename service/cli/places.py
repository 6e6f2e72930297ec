"""Chooses where a command's work is done."""

import os
from contextlib import closing
from typing import TYPE_CHECKING

from model_core.errors import InputError
from service.cli.call import Call

if TYPE_CHECKING:
    from service.cli.local import Local
    from service.cli.remote import Remote


def open_backend(call: Call) -> "closing[Local] | closing[Remote]":
    """A flag wins over the environment, in which PERCEPTRON_URL wins over PERCEPTRON_STORE."""
    if call.url is not None and call.store is not None:
        raise InputError("invalid_option", "Both --url and --store are given. Drop one.")
    has_flag = call.url is not None or call.store is not None
    url = call.url if has_flag else os.environ.get("PERCEPTRON_URL") or None
    if url is not None:
        from service.cli.remote import Remote

        return closing(Remote(url, os.environ.get("PERCEPTRON_API_KEY")))
    from service.cli.admin import settings_of
    from service.cli.local import Local

    creates = call.command in ("train", "import")
    needs_models = not creates and call.command != "cross-validate"
    return closing(Local(settings_of(call.store), creates=creates, needs_models=needs_models))
