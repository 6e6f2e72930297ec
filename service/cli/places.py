"""Chooses where a command's work is done."""

import os
from contextlib import closing

from model_core.errors import InputError
from service.cli.backend import Backend
from service.cli.call import Call


def open_backend(call: Call) -> closing[Backend]:
    """A flag wins over the environment, in which PERCEPTRON_URL wins over PERCEPTRON_STORE."""
    if call.url is not None and call.store is not None:
        raise InputError("invalid_option", "Both --url and --store are given. Drop one.")
    has_flag = call.url is not None or call.store is not None
    url = call.url if has_flag else os.environ.get("PERCEPTRON_URL") or None
    if url is not None:
        from service.cli.remote import Remote

        return closing(Remote(url, os.environ.get("PERCEPTRON_API_KEY")))
    from service.cli.local import Local

    creates = call.command in ("train", "import")
    needs_models = not creates and call.command != "cross-validate"
    return closing(Local(call.store, creates=creates, needs_models=needs_models))
