"""Text in any encoding, as UTF-8."""

import codecs

from model_core.errors import InputError
from model_core.tables.body import BLOCK, Body, bytes_of, head_of, open_body, unknown_format

UTF8 = "utf-8"
_NOT_FOR_FILES = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")


def as_utf8(body: Body, charset: str | None) -> Body:
    """The text, by the declared `charset` if there is one. UTF-8 stays where it is, uncopied."""
    if (charset is None or charset.lower() == UTF8) and is_utf8(body):
        return body
    data = bytes_of(body)
    return transcode(data, charset or detect(data))


def is_utf8(body: Body) -> bool:
    decoder = codecs.getincrementaldecoder(UTF8)()
    try:
        with open_body(body) as file:
            while block := file.read(BLOCK):
                if not block.isascii() or decoder.getstate()[0]:
                    decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    head = head_of(body, 1024)
    return head.count(0) * 4 <= len(head)  # More NULs than that are UTF-16, or no text.


def detect(data: bytes) -> str:
    import chardet

    charset = chardet.detect(data, max_bytes=len(data), prefer_superset=True)["encoding"]
    if charset is None:
        raise unknown_format()
    return charset


def transcode(data: bytes, charset: str) -> bytes:
    try:
        if codecs.lookup(charset).name in _NOT_FOR_FILES:
            raise LookupError("it is no encoding of files")
        return data.decode(charset).encode()
    except (LookupError, ValueError) as error:
        raise InputError(
            "invalid_file",
            f"The text cannot be read as `{charset[:40]}`: {str(error)[:200]}. "
            "Save it as UTF-8, or name its encoding in `charset`.",
        ) from None
