"""A model as the flat dict that its file holds.

`contents` is JSON whose arrays lie in `arrays`. `report` is JSON too, and is read for what this
release knows of it, so a new option, figure or warning is not a new format.
"""

from hashlib import sha256
from typing import Any, get_args

from pydantic_core import from_json

from model_core.errors import ModelFileError, NoticeCode
from model_core.model.contents import Contents
from model_core.options import TrainOptions
from model_core.reports import Report

FORMAT = 3
_PARTS = ("contents", "arrays", "report")


def to_state(contents: Contents, report: Report) -> dict[str, Any]:
    arrays = bytearray()
    text = contents.model_dump_json(context=arrays)
    parts = text.encode(), bytes(arrays), report.model_dump_json().encode()
    return {"format": FORMAT, **dict(zip(_PARTS, parts, strict=True)), "sha256": _digest(*parts)}


def from_state(state: Any) -> tuple[Contents, Report]:
    number = state.get("format") if isinstance(state, dict) else None
    if isinstance(number, int) and number > FORMAT:
        raise ModelFileError(
            "newer_model_file",
            f"The model file has format {number}, and this release reads up to {FORMAT}. "
            "Upgrade perceptron-service.",
        )
    parts = [state.get(name, b"") for name in _PARTS] if number in range(1, FORMAT + 1) else []
    if {*map(type, parts)} != {bytes} or _digest(*parts) != state.get("sha256"):
        raise damaged_file("its contents do not match their checksum")
    try:
        fields = from_json(parts[0])
        if number != FORMAT:
            from model_core.model.upgrade import upgrade

            fields, report = upgrade(fields)
        else:
            report = from_json(parts[2])
        return Contents.model_validate(fields, context=parts[1]), _known(report)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise damaged_file("its contents are not those of a model") from error


def _known(report: dict[str, Any]) -> Report:
    options = {k: v for k, v in report["options"].items() if k in TrainOptions.model_fields}
    warnings = [each for each in report["warnings"] if each["code"] in get_args(NoticeCode)]
    return Report.model_validate(report | {"options": options, "warnings": warnings})


def _digest(*parts: Any) -> str:
    hasher = sha256()
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest()


def damaged_file(cause: str) -> ModelFileError:
    detail = f"This is not a whole model file: {cause}. Export the model again."
    return ModelFileError("invalid_model_file", detail)
