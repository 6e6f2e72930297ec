"""Bytes to UTF-8."""

import codecs

from model_core.errors import InputError
from model_core.readers.body import Body, bytes_of, unknown_format


def to_utf8(body: Body, charset: str | None) -> bytes:
    """Decode by the declared `charset`, or else by the one that chardet finds."""
    data = bytes_of(body)
    if charset is None:
        import chardet

        found = chardet.detect(data, max_bytes=len(data), prefer_superset=True)
        charset = found["encoding"]
        if charset is None:
            raise unknown_format()
    try:
        return data.decode(charset).encode().removeprefix(codecs.BOM_UTF8)
    except (LookupError, ValueError) as error:
        raise InputError(
            "invalid_file",
            f"The text cannot be read as `{charset[:40]}`: {str(error)[:200]}. "
            "Save it as UTF-8, or name its encoding in `charset`.",
        ) from None
