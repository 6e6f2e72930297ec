"""Receiving a body and the options beside it."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect

from model_core.errors import InputError, TooLargeError, UnknownFormatError
from model_core.options import Options
from service.api.http.access import Access
from service.api.http.call import Call
from service.api.uploads.forms import MAX_FIELDS, Form
from service.api.uploads.spool import Spool
from service.schemas import EvaluateRequest, TrainRequest
from service.uploads import IN_MEMORY, Upload

GZIP = (b"gzip", b"x-gzip")
FORM_OVERHEAD = 2**16
# As `curl -d source=... -d target=...` sends it. Its Content-Type is no guide: files have it too.
_FORM = re.compile(rb"(?=(?:\w+=[^&]*+&)*source=)[^\r\n]{1,65536}")

Sourced = TypeVar("Sourced", bound=TrainRequest | EvaluateRequest)


async def receive_upload(
    call: Call,
    options_type: type[Options],
    encodings: tuple[bytes, ...] = GZIP,
    max_bytes: int | None = None,
) -> Upload:
    """The unparsed body, or the form's file."""
    query = call.scope["query_string"]
    given = _query_options(query, options_type) if query else {}
    limit = max_bytes or call.service.limits.max_bytes
    media_type = call.header(b"content-type")
    is_form = media_type is not None and media_type[:19].lower() == "multipart/form-data"
    if encoding := call.headers.get(b"content-encoding"):
        _check_encoding(encoding, () if is_form else encodings)
    allowed = limit + FORM_OVERHEAD if is_form else limit
    declared = call.headers.get(b"content-length", b"")
    if declared.isdigit() and int(declared) > allowed:
        raise _too_large(limit, max_bytes is None)

    message = await call.receive()
    body = message.get("body")
    is_whole = body is not None and not message.get("more_body")
    if is_whole and not is_form and len(message["body"]) <= min(limit, IN_MEMORY):
        return Upload(message["body"], media_type, given)

    spool, size = Spool(call.service.store), 0
    form = Form(media_type or "", spool) if is_form else None
    try:
        while True:
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk = message.get("body", b"")
            if (size := size + len(chunk)) > allowed:
                raise _too_large(limit, max_bytes is None)
            (form or spool).add(chunk)
            if not message.get("more_body"):
                break
            if spool.is_full:
                await spool.spill()
            message = await call.receive()
        if form:
            media_type = form.media_type
            given = _merged(given, _options(form.fields(), options_type))
        return Upload(await spool.finish(), media_type, given)
    finally:
        call.spooled = spool.path


async def receive_labelled(call: Call, options_type: type[Sourced]) -> tuple[Upload, Sourced]:
    """The body and options of a call whose rows may be a `source`."""
    upload = await receive_upload(call, options_type)
    if isinstance(body := upload.body, bytes) and _FORM.fullmatch(body):
        fields = _query_options(body, options_type)  # type: ignore[arg-type]
        upload = Upload(b"", None, _merged(upload.given, fields))
    options = await call.service.read_options(upload, options_type)
    if options.source is not None:
        Access(call.service.settings).check(call, "write")  # Errors quote a source's cells.
        call.service.reader.require_root()
        if upload.has_rows():
            raise InputError("invalid_source", "Both `source` and rows were sent. Send only one.")
        upload = Upload(b"", None, options.model_dump(exclude_unset=True), options.source)
    return upload, options


def _check_encoding(encoding: bytes, taken: tuple[bytes, ...]) -> None:
    if encoding.lower() not in (b"identity", *taken):
        way_out = "Use gzip, or none." if taken else "Send it as it is."
        name = encoding[:40].decode("latin-1")
        detail = f"This body is not read with the Content-Encoding `{name}`. {way_out}"
        raise UnknownFormatError("unknown_format", detail)


def _too_large(limit: int, is_setting: bool) -> TooLargeError:
    way_out = "Send less at a time, or raise PERCEPTRON_MAX_BYTES." if is_setting else "Send less."
    detail = f"The body is past the limit of {limit:,} bytes. {way_out}"
    return TooLargeError("too_many_bytes", detail)


@lru_cache(128)
def _query_options(query: bytes, options_type: type[Options]) -> Mapping[str, Any]:
    try:
        pairs = parse_qsl(
            query.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS
        )
    except ValueError:
        detail = f"The query string must be UTF-8, with at most {MAX_FIELDS:,} options."
        raise InputError("invalid_option", detail) from None
    return _options(pairs, options_type)


def _options(pairs: Iterable[tuple[str, str]], options_type: type[Options]) -> dict[str, Any]:
    """A list option repeats its key, and is empty if given with no value."""
    lists = _list_options(options_type)
    options: dict[str, Any] = {}
    for name, value in pairs:
        if name in lists:
            options.setdefault(name, []).extend([value] if value else [])
        elif options.setdefault(name, value) != value:
            raise _given_twice(name)
    return options


def _merged(query: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    for name in query.keys() & fields.keys():
        if query[name] != fields[name]:
            raise _given_twice(name)
    return {**query, **fields}


def _given_twice(name: str) -> InputError:
    detail = f"The option `{name[:100]}` is given twice, with different values. Give it once."
    return InputError("invalid_option", detail)


@cache
def _list_options(options_type: type[Options]) -> frozenset[str]:
    fields = options_type.model_fields
    return frozenset(name for name in fields if "list[str]" in str(fields[name].annotation))
