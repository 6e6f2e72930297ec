"""What a command reads and writes. Answers go to standard output, and all else to errors."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from service.cli.call import Call
from service.cli.text import UNPRINTABLE, printable

Json = dict[str, Any]


def read_input(name: str) -> bytes | Path:
    """A file's path, or the bytes of a pipe, which can be read only once."""
    if name == "-":
        return sys.stdin.buffer.read()
    with open(name, "rb") as file:
        return Path(name) if Path(name).is_file() else file.read()


def write(data: bytes, output: str | None = None) -> None:
    """Write text as it is, but never a control code to a terminal."""
    if output not in (None, "-"):
        Path(output or "").write_bytes(data)
    elif sys.stdout.isatty():
        print("\n".join(map(printable, data.decode().split("\n"))), end="")
    else:
        write_bytes(data)


def write_bytes(data: bytes) -> None:
    # Unbuffered, as under PYTHONUNBUFFERED, one write may take only a part.
    rest = memoryview(data)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]


def json_bytes(answer: object) -> bytes:
    try:
        text = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:
        from service.answers import to_json

        text = to_json(answer)
    if not text.isascii() or b"\x7f" in text:  # JSON's own escapes, so that it stays valid.
        text = UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.decode()).encode()
    return text + b"\n"


def plain(answer: Json | BaseModel) -> Json:
    return answer if isinstance(answer, dict) else answer.model_dump(mode="json")


def answer_with(call: Call, given: Json | BaseModel, view: Callable[[Json], str]) -> None:
    """The answer as JSON, or as `view` lays it out, followed by its warnings."""
    answer = plain(given)
    if call.json:
        write(json_bytes(answer))
    else:
        print(view(answer), flush=True)
        warn(answer.get("warnings", ()))


def warn(warnings: Iterable[Json]) -> None:
    for warning in warnings:
        print(f"warning: {printable(warning['message'])}", file=sys.stderr)
