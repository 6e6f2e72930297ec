"""Multipart forms, split as they arrive: the field `file` is spooled, and the rest are options."""

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from model_core.errors import InputError, TooLargeError
from service.api.uploads.spool import Spool

MAX_FIELDS = 1000
MAX_FIELD_BYTES = 2**20


class Form:
    """Feeds the file to `spool`, and keeps its media type and the other fields."""

    def __init__(self, content_type: str, spool: Spool) -> None:
        self.spool = spool
        self.media_type: str | None = None
        self._fields: list[tuple[bytes, bytearray]] = []
        self._field_bytes = 0
        self._headers: list[tuple[bytearray, bytearray]] = []
        self._in_file = self._has_file = self._ended = False
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary:
            raise _malformed("its Content-Type has no boundary")
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_begin": lambda: self._headers.append((bytearray(), bytearray())),
                    "on_header_field": lambda data, i, j: self._headers[-1][0].extend(data[i:j]),
                    "on_header_value": lambda data, i, j: self._headers[-1][1].extend(data[i:j]),
                    "on_headers_finished": self._begin_part,
                    "on_part_data": lambda data, i, j: self._add(data[i:j]),
                    "on_end": self._end,
                },
            )
        except FormParserError:
            raise _malformed("its boundary is not valid") from None

    def add(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise _malformed("it does not follow the boundary in its Content-Type") from None

    def fields(self) -> list[tuple[str, str]]:
        """The options, once the whole body has been added."""
        if not self._ended:
            raise _malformed("it stops before its last boundary")
        try:
            return [(name.decode(), value.decode()) for name, value in self._fields]
        except UnicodeDecodeError:
            raise _malformed("a field other than `file` is not UTF-8") from None

    def _begin_part(self) -> None:
        headers = {bytes(name).lower(): value.decode("latin-1") for name, value in self._headers}
        self._headers = []
        disposition = parse_options_header(headers.get(b"content-disposition"))[1]
        name = disposition.get(b"name", b"")
        self._in_file = name == b"file"
        if self._in_file:
            if self._has_file:
                raise _malformed("it has two fields named `file`")
            self._has_file, self.media_type = True, headers.get(b"content-type")
        elif b"filename" in disposition:
            raise _malformed(f"its file is in the field `{name[:100].decode(errors='replace')}`")
        else:
            self._fields.append((name, bytearray()))
            self._check_size()

    def _add(self, data: bytes) -> None:
        if self._in_file:
            self.spool.add(data)
        else:
            self._fields[-1][1].extend(data)
            self._field_bytes += len(data)
            self._check_size()

    def _check_size(self) -> None:
        if len(self._fields) > MAX_FIELDS or self._field_bytes > MAX_FIELD_BYTES:
            raise TooLargeError(
                "too_many_bytes",
                f"The form's options are past {MAX_FIELDS:,} fields or {MAX_FIELD_BYTES:,} bytes. "
                "Rows go in the field `file`.",
            )

    def _end(self) -> None:
        self._ended = True


def _malformed(reason: str) -> InputError:
    return InputError(
        "invalid_file",
        f"The form cannot be read: {reason}. Send one file in the field `file`, as "
        "`curl -F file=@table.csv` does, and leave Content-Type to the client.",
    )
