"""Text in any encoding, as UTF-8."""

import codecs
import re

from model_core.errors import InputError, Notice
from model_core.spelling.words import quote
from model_core.tables.body import BLOCK, Body, bytes_of, head_of, open_body, unknown_format

UTF8 = "utf-8"
_NOT_FOR_FILES = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
_OF_SPREADSHEETS = (
    *(UTF8, "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5"),
)
_MARKED = {
    codecs.BOM_UTF8: UTF8,
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONFIDENT = 0.5
_FOREIGN_WORD = re.compile(r"(?<![A-Za-z])[A-Za-z]*+[^\0-\x7f][^\0-@|]{0,40}")


def as_utf8(body: Body, charset: str | None) -> tuple[Body, list[Notice]]:
    """The text, by the declared `charset` if there is one. UTF-8 stays where it is, uncopied."""
    if (charset is None or charset.lower() == UTF8) and is_utf8(body):
        return body, []
    data = bytes_of(body)
    charset, notices = (charset, []) if charset else guess(data)
    return transcode(data, charset), notices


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


def declared_or_marked(charset: str | None, data: bytes) -> str | None:
    """A byte order mark overrules the declared charset, as it does in browsers."""
    return next((name for mark, name in _MARKED.items() if data.startswith(mark)), charset)


def guess(data: bytes) -> tuple[str, list[Notice]]:
    """The likeliest encoding, with a warning if it is in doubt."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_OF_SPREADSHEETS)
    charset = found["encoding"]
    if charset is None:
        raise unknown_format()
    word = _FOREIGN_WORD.search(data.decode(charset, errors="replace"))
    if found["confidence"] >= _CONFIDENT or not word:
        return charset, []
    message = (
        f"The file is not in UTF-8. Its encoding was guessed to be {charset}, in which it holds "
        f"{quote(word[0])}. If that is garbled, name the encoding in `charset`, such as `cp1252`."
    )
    return charset, [Notice(code="charset_guessed", message=message)]


def transcode(data: bytes, charset: str) -> bytes:
    charset = declared_or_marked(charset, data) or charset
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
