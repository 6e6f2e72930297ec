"""The bytes of a request or a file."""

import gzip
import io
import zlib
from pathlib import Path
from typing import BinaryIO

from model_core.errors import InputError, TooLargeError, UnknownFormatError
from model_core.options import Limits

Body = bytes | Path
BLOCK = 2**20


def open_body(body: Body) -> BinaryIO:
    return io.BytesIO(body) if isinstance(body, bytes) else body.open("rb")


def head_of(body: Body, size: int) -> bytes:
    if isinstance(body, bytes):
        return body[:size]
    with body.open("rb") as file:
        return file.read(size)


def tail_of(body: Body, size: int) -> bytes:
    with open_body(body) as file:
        file.seek(max(size_of(body) - size, 0))
        return file.read()


def bytes_of(body: Body) -> bytes:
    return body if isinstance(body, bytes) else body.read_bytes()


def holds(body: Body, byte: bytes, start: int) -> bool:
    with open_body(body) as file:
        file.seek(start)
        return any(byte in block for block in iter(lambda: file.read(BLOCK), b""))


def size_of(body: Body) -> int:
    return len(body) if isinstance(body, bytes) else body.stat().st_size


def check_bytes(size: int, limits: Limits) -> None:
    if size > limits.max_bytes:
        raise TooLargeError(
            "too_many_bytes",
            f"The rows take more than the limit of {limits.max_bytes:,} bytes, counted after "
            "decompression. Send fewer, or raise `max_bytes`.",
        )


def unreadable(kind: str, cause: object) -> InputError:
    reason = str(cause).partition("\n")[0][:200].rstrip(".")
    return InputError(
        "invalid_file",
        f"The {kind} file cannot be read: {reason}. It may be cut short or damaged: save it "
        "again, and send its bytes as they are (with curl, by `--data-binary`).",
    )


def gunzip(body: Body, limits: Limits) -> bytes:
    plain = io.BytesIO()
    try:
        with open_body(body) as packed, gzip.open(packed) as file:
            while block := file.read(BLOCK):
                plain.write(block)
                check_bytes(plain.tell(), limits)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable("gzip", error) from None
    return plain.getvalue()


def unknown_format() -> UnknownFormatError:
    return UnknownFormatError(
        "unknown_format",
        "The body is in no format that is read. Send JSON, CSV, TSV, xlsx (not xls), Parquet, "
        "Arrow or npy, plain or in gzip.",
    )
