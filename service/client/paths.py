"""The paths and query strings of calls."""

import json
from typing import Any

from model_core.options import Options
from service.client.errors import ApiError, as_api_errors
from service.names import is_name


def path_of(*parts: object) -> str:
    """A path whose parts stay parts: deleting the version `..` must not delete the model."""
    for part in map(str, parts):
        if not is_name(part):
            detail = (
                f"{part[:120]!r} is no name, version or id. Use ASCII letters, digits, dots, "
                "dashes and underscores, starting with a letter or digit."
            )
            raise ApiError("invalid_option", detail)
    return "".join(f"/{part}" for part in parts)


def query_of(kind: type[Options], /, **options: Any) -> dict[str, Any]:
    """The options that were given, checked here so that a typo costs no upload."""
    given = {name: value for name, value in options.items() if value is not None}
    with as_api_errors():
        values = kind.parse(given).model_dump(mode="json", exclude_unset=True) if given else {}
    return {name: _spelled(value) for name, value in values.items()}


def _spelled(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value)
    return "" if value == [] else value
