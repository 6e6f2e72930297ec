"""Sends requests, and sends them again where that can do no harm."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel
from pydantic_core import from_json

from model_core.errors import BadRow
from service.client.bodies import Body
from service.client.errors import ApiError, ClientError, NoAnswerError

Parsed = TypeVar("Parsed", bound=BaseModel)

CONNECT_SECONDS = 10
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 60
REMEMBERED_URLS = 64
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Connection:
    def __init__(
        self, url: str, api_key: str | None, timeout: float | None, retries: int, **settings: Any
    ) -> None:
        base = _base_url(url)
        # Loading the root certificates takes longer than most calls, and plain HTTP needs none.
        settings.setdefault("verify", base.scheme == "https" or "follow_redirects" in settings)
        patience = httpx.Timeout(timeout, connect=min(timeout or CONNECT_SECONDS, CONNECT_SECONDS))
        self.http = httpx.Client(base_url=base, timeout=patience, **settings)
        # Both only say what HTTP/1.1 assumes, and each header takes time to write and to parse.
        for name, assumed in ("Accept", "*/*"), ("Connection", "keep-alive"):
            if self.http.headers.get(name) == assumed:
                del self.http.headers[name]
        if api_key:
            self.http.headers.update({b"Authorization": b"Bearer " + _checked_key(api_key)})
        self.address = str(base.copy_with(username=None, password=None)).rstrip("/")
        self._retries = retries
        self._urls: dict[str, httpx.URL] = {}

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Body | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool,
    ) -> httpx.Response:
        """A successful answer. `repeatable` says that running the call twice changes nothing."""
        headers = {**(body.headers if body else {}), **(headers or {})}
        url, attempt = self._url(path, query), 0
        while True:
            try:
                content = body.content() if body else None
                request = self.http.build_request(method, url, content=content, headers=headers)
                request.url = url  # Any `params` among the settings have replaced its query.
                return self._send_once(request)
            except ClientError as error:
                pause = getattr(error, "retry_after", None)
                if pause is None:
                    pause = FIRST_PAUSE_SECONDS * 2 ** min(attempt, 6) * random.uniform(0.5, 1)
                gives_up = attempt >= self._retries or pause > LONGEST_PAUSE_SECONDS
                if gives_up or not _may_pass(error, repeatable):
                    raise
            time.sleep(pause)
            attempt += 1

    def get(self, kind: type[Parsed], path: str, **query: Any) -> Parsed:
        given = {name: value for name, value in query.items() if value is not None}
        return self.parse(kind, self.send("GET", path, given, repeatable=True))

    def parse(self, kind: type[Parsed], response: httpx.Response) -> Parsed:
        try:
            return kind.model_validate_json(response.content)
        except ValueError as error:
            raise self.unexpected(response) from error

    def unexpected(self, response: httpx.Response) -> ApiError:
        """The error for an answer that is not the service's, such as a proxy's."""
        moved = f" It points to {to}." if (to := response.headers.get("location")) else ""
        detail = (
            f"{self.address} answered {response.status_code} {response.reason_phrase}, but not "
            f"as the service does.{moved} Check the address, any proxy in front of it, and that "
            "the client and the server are of the same release."
        )
        return ApiError("unexpected_answer", detail, response.status_code, None, _pause(response))

    def _url(self, path: str, query: Mapping[str, Any] | None) -> httpx.URL:
        """Remembered, since parsing it is a quarter of a small call's time."""
        if (url := self._urls.get(key := f"{path}?{query}")) is None:
            if len(self._urls) >= REMEMBERED_URLS:
                self._urls.clear()
            url = self._urls[key] = self.http.build_request("GET", path, params=query or None).url
        return url

    def _send_once(self, request: httpx.Request) -> httpx.Response:
        try:
            response = self.http.send(request)
        except _NEVER_SENT as error:
            detail = f"{self.address} cannot be reached: {error}. Check that it is being served."
            raise NoAnswerError("unreachable", detail) from error
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            detail = f"{self.address} gave no whole answer: {cause}. The call may still have run."
            raise NoAnswerError("no_answer", detail) from error
        if response.is_success:
            return response
        try:
            problem = from_json(response.content)
            code, detail, request_id = problem["code"], problem["detail"], problem["request_id"]
            errors = [BadRow(**bad) for bad in problem.get("errors", ())]
        except (ValueError, KeyError, TypeError):
            raise self.unexpected(response) from None
        raise ApiError(code, detail, response.status_code, request_id, _pause(response), errors)


def _may_pass(error: ClientError, repeatable: bool) -> bool:
    """Whether another try is both safe and of some use."""
    if not isinstance(error, ApiError):
        # A call that ran out of time would only run out of it again.
        timed_out = isinstance(error.__cause__, httpx.TimeoutException)
        return error.code == "unreachable" or (repeatable and not timed_out)
    passing = error.retry_after is not None or error.code == "unexpected_answer"
    return error.status == 429 or (repeatable and passing and error.status in (502, 503, 504))


def _pause(response: httpx.Response) -> float | None:
    """`Retry-After`, which is a number of seconds or a date."""
    text = response.headers.get("retry-after", "")
    if text.isdecimal():
        return float(text)
    with suppress(ValueError):
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    return None


def _base_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        base = httpx.URL(url)
        if base.scheme in ("http", "https") and base.host and not base.query:
            return base
    detail = "The server's address must be a URL such as http://localhost:8000."
    raise ClientError("invalid_option", detail)


def _checked_key(api_key: str) -> bytes:
    # Left to httpx, the error would quote the key.
    if not api_key.strip().isprintable():
        raise ClientError("invalid_option", "The API key holds a line break or a control code.")
    return api_key.strip().encode()
