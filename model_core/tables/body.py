"""The bytes of a request or a file."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from model_core.errors import InputError, PerceptronError, TooLargeError, UnknownFormatError
from model_core.options import Limits
from model_core.spelling.words import listing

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


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turns whatever a library raises for a damaged file into our error."""
    try:
        yield
    except (PerceptronError, KeyboardInterrupt, SystemExit, MemoryError, GeneratorExit):
        raise
    except BaseException as error:  # A panic in Rust is no `Exception`.
        raise unreadable(kind, error) from None


def gunzip(body: Body, limits: Limits) -> bytes:
    plain = io.BytesIO()
    with open_body(body) as packed, reading("gzip"), gzip.open(packed) as file:
        while block := file.read(BLOCK):
            plain.write(block)
            check_bytes(plain.tell(), limits)
    return plain.getvalue()


def unzip(body: Body, limits: Limits) -> Body:
    """The one file in a zip archive. A workbook, which is such an archive too, stays as it is."""
    with open_body(body) as packed, reading("zip"), open_zip(packed, limits) as archive:
        names = archive.namelist()
        if {"xl/workbook.xml", "content.xml"} & set(map(str.lower, names)):
            return body
        # Neither folders, nor the hidden files that macOS adds.
        files = [name for name in names if name.rpartition("/")[2][:1] not in ("", ".")]
        if len(files) != 1:
            raise UnknownFormatError(
                "unknown_format",
                f"The zip archive holds {len(files):,} files: {listing(files, 5)}. "
                "Send one table, alone or in an archive of its own.",
            )
        return read_member(archive, files[0])


def open_zip(file: BinaryIO, limits: Limits) -> ZipFile:
    """An archive within the limit. A member that is longer than it says fails its checksum."""
    archive = ZipFile(file)
    check_bytes(sum(member.file_size for member in archive.infolist()), limits)
    if len(set(archive.namelist())) < len(archive.namelist()):
        raise unreadable("zip", "two of its files have the same name")
    # Python inflates the other methods with no bound on the output.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise InputError("invalid_file", "Only Deflate is read in a zip archive. Unpack it first.")
    return archive


def read_member(archive: ZipFile, name: str) -> bytes:
    """`ZipFile.read` would inflate all of a member that understates its size."""
    with archive.open(name) as file:
        return b"".join(iter(lambda: file.read(BLOCK), b""))


def unknown_format() -> UnknownFormatError:
    return UnknownFormatError(
        "unknown_format",
        "The body is in no format that is read. Send JSON, CSV, TSV, xlsx, xls, ods, ARFF, "
        "Parquet, Arrow or npy, plain or in gzip or zip.",
    )
