"""The document as the interactive page shows it: the same calls, in forms that can be used."""

from copy import deepcopy
from typing import Any

OPTIONS = {
    "name": "options",
    "in": "query",
    "description": 'Further options for a file, such as `{"seed": 1}`. The schema of the JSON '
    "body lists them all.",
    "style": "form",
    "explode": True,
    "schema": {"type": "object"},
    "example": {},
}


def for_trying(document: dict[str, Any]) -> dict[str, Any]:
    """Swagger UI draws a field for each parameter, and fills it only from `example`."""
    document = deepcopy(document)
    document["info"]["description"] += "\nGenerate clients from `/openapi.json`.\n"
    for operations in document["paths"].values():
        for operation in operations.values():
            if operation["tags"] == ["Rows"]:  # Their bodies take every option too.
                headers = [each for each in operation["parameters"] if each["in"] != "query"]
                operation["parameters"] = [OPTIONS, *headers]
            for parameter in operation.get("parameters", []):
                if parameter.get("required") and "examples" in parameter["schema"]:
                    parameter["example"] = parameter["schema"]["examples"][0]
    return document
