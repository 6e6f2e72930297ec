"""Errors as one sentence and an exit code."""

import json
import sys
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from model_core.errors import PerceptronError
from service.cli.call import Call
from service.cli.text import printable
from service.cli.views import is_held_back
from service.errors import ServiceError

REFUSED, MISUSED, UNAVAILABLE, NOT_PROMOTED = 1, 2, 3, 4
_PASSING = ("unreachable", "no_answer")


def report(error: Exception, call: Call) -> int:
    """Tell of an error that the user can act on. Any other is a bug, and is raised again."""
    code, detail = _described(error, call)
    bad_rows = vars(error).get("errors", [])
    if call.json:
        listed = {"errors": [bad.model_dump() for bad in bad_rows]} if bad_rows else {}
        print(json.dumps({"code": code, "detail": detail, **listed}), file=sys.stderr)
    else:
        print(f"error: {printable(detail)}", file=sys.stderr)
        for bad in bad_rows[1:]:
            print(f"error: {printable(bad.detail)}", file=sys.stderr)
        if len(bad_rows) > 1:
            print("To score the other rows, add --on-error skip.", file=sys.stderr)
    if code in _PASSING or getattr(error, "status", None) in (429, 502, 503, 504):
        return UNAVAILABLE
    return MISUSED if code == "invalid_option" else REFUSED


def promotion_code(answer: Mapping[str, Any]) -> int:
    """The exit code for a new version: not 0 if it was meant to go live, and did not."""
    return NOT_PROMOTED if is_held_back(answer) else 0


def _described(error: Exception, call: Call) -> tuple[str, str]:
    if isinstance(error, PerceptronError | ServiceError):
        return error.code, error.detail
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        place = f"{error.filename}: " if error.filename else ""
        return "file_error", f"{place}{error.strerror or error}."
    if isinstance(error, MemoryError):
        return "out_of_memory", "There is not enough memory. Use fewer rows, or `source`."
    if isinstance(error, ValidationError) and error.title == "Settings":
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        if not fault["loc"]:
            return "invalid_option", f"{reason}."
        name = str(fault["loc"][0])
        is_flag = (vars(call) | call.options).get(name) is not None
        place = f"--{name}" if is_flag else f"PERCEPTRON_{name.upper()}"
        return "invalid_option", f"{place} is not valid: {reason}."
    from service.client import ClientError

    if isinstance(error, ClientError):
        hint = " Set PERCEPTRON_API_KEY." if error.code == "unauthorized" else ""
        return error.code, error.detail + hint
    raise error
