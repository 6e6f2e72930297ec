"""How models, versions and aliases are named."""

import re

from model_core.errors import InputError

LIVE = "live"
DEFAULT_MODEL = "default"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
# An alias starts with a letter, so that it is never taken for a version number.
ALIAS_PATTERN = r"^[A-Za-z][A-Za-z0-9._-]{0,99}$"

Reference = int | str
"""A version number, as a number or as text, or an alias."""


def is_name(text: str) -> bool:
    """Whether it is safe in a URL, a header, a file name and any database."""
    return re.fullmatch(NAME_PATTERN, text) is not None


def check_name(name: str) -> str:
    if not is_name(name):
        raise InputError("invalid_option", _misnamed(name, "a model name", "a letter or digit"))
    return name


def check_alias(alias: str) -> None:
    if not re.fullmatch(ALIAS_PATTERN, alias):
        raise InputError("invalid_option", _misnamed(alias, "an alias", "a letter"))


def _misnamed(text: str, kind: str, start: str) -> str:
    return (
        f"{text[:120]!r} is not {kind}. Use up to 100 ASCII letters, digits, dots, dashes and "
        f"underscores, starting with {start}."
    )
