"""Who may call what."""

import ipaddress
import re
from functools import lru_cache
from hmac import compare_digest
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from service.api.http.call import Call
from service.errors import ServiceError
from service.settings import Settings

Need = Literal["nothing", "read", "write"]

OPEN_PATHS = {
    "/", "/health", "/ready", "/ping", "/v2/health/live", "/v2/health/ready", "/docs",
    "/openapi.json",
}  # fmt: skip
OPEN_FOLDERS = ("/docs/", "/console/")
# No one can register a name below these, so no web page can rebind one to this machine.
PRIVATE_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".test", ".home.arpa")
CLIENT_HEADERS = (
    b"x-forwarded-for", b"x-real-ip", b"x-client-ip", b"true-client-ip", b"cf-connecting-ip",
)  # fmt: skip
PROXY_HEADERS = frozenset([
    *CLIENT_HEADERS, b"forwarded", b"via", b"x-forwarded-host", b"x-forwarded-port",
    b"x-forwarded-prefix", b"x-forwarded-proto", b"x-forwarded-server",
])  # fmt: skip
MAX_HOST_BYTES = 300
_FORWARDED_FOR = re.compile(rb'(?:^|;)\s*+for="?([^";]*+)', re.IGNORECASE)
WAY_OUT = (
    "With no key set, only this machine is served. Set PERCEPTRON_API_KEY, or "
    "PERCEPTRON_AUTH=off behind a gateway that does its own checks."
)


def need_of(method: str, path: str) -> Need:
    """What a call that takes no rows needs. Any that is not known to be harmless is a write."""
    if path in OPEN_PATHS or path.startswith(OPEN_FOLDERS):
        return "nothing"
    return "read" if method in ("GET", "HEAD", "OPTIONS") else "write"


class Access:
    """The rules of one app's settings."""

    def __init__(self, settings: Settings) -> None:
        self.is_off = settings.auth == "off"
        self.api_key = _bytes_of(settings.api_key)
        self.read_key = _bytes_of(settings.read_key)
        self.origins = settings.cors_origins

    def check(self, call: Call, need: Need) -> None:
        if self.is_off:
            return
        if not self.api_key and not self.read_key:
            self._check_local(call, need)
        elif need != "nothing":
            self._check_key(call, need)

    def allows(self, call: Call, need: Need) -> bool:
        try:
            self.check(call, need)
        except ServiceError:
            return False
        return True

    def _check_key(self, call: Call, need: Need) -> None:
        scheme, _, key = call.headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not (key := key.strip()):
            raise ServiceError("unauthorized", "Send a key, as `Authorization: Bearer <key>`.")
        if compare_digest(key, self.api_key):
            return
        if not compare_digest(key, self.read_key):
            detail = "The key is neither PERCEPTRON_API_KEY nor PERCEPTRON_READ_KEY."
            raise ServiceError("unauthorized", detail)
        if need == "write":
            detail = "The read key allows no training, change or `source`. Use PERCEPTRON_API_KEY."
            raise ServiceError("forbidden", detail)

    def _check_local(self, call: Call, need: Need) -> None:
        if (peer := call.scope.get("client")) and _is_remote(peer[0]):
            raise ServiceError("forbidden", f"This call comes from another machine. {WAY_OUT}")
        host = call.headers.get(b"host", b"")
        if not PROXY_HEADERS.isdisjoint(call.headers):
            if not _proxied_from_loopback(call):
                detail = "This call comes through a proxy, which does not give a loopback client."
                raise ServiceError("forbidden", f"{detail} {WAY_OUT}")
            if not _is_public(host):
                host = call.headers.get(b"x-forwarded-host", host)
        if len(host) > MAX_HOST_BYTES or _is_public(host):
            raise ServiceError("forbidden", f"The Host header is a public name. {WAY_OUT}")
        if b"origin" in call.headers and need != "nothing" and self._is_foreign(call, host):
            raise ServiceError(
                "forbidden",
                "A page of another origin may not call this server. List it in "
                "PERCEPTRON_CORS_ORIGINS, or set PERCEPTRON_API_KEY.",
            )

    def _is_foreign(self, call: Call, host: bytes) -> bool:
        if call.header(b"origin") in self.origins or "*" in self.origins:
            return False
        own = b"http://" + host.lower(), b"https://" + host.lower()
        return call.headers[b"origin"].lower() not in own


def _proxied_from_loopback(call: Call) -> bool:
    """Whether the proxy headers name a client, and every hop that they name is this machine."""
    clients = []
    for name, value in call.scope["headers"]:  # A header may be repeated.
        if name in CLIENT_HEADERS:
            clients += value.split(b",")
        elif name == b"forwarded":
            for hop in value.split(b","):
                clients += _FORWARDED_FOR.findall(hop) or [b"unknown"]
    return bool(clients) and all(_is_loopback(client.strip()) for client in clients)


def _is_loopback(client: bytes) -> bool:
    """`client` is an IP address, with or without a port."""
    address = _address(client.decode("latin-1")) or _address(_hostname(client) or "")
    return address is not None and address.is_loopback


def _hostname(authority: bytes) -> str | None:
    """The name without its port, or None if it is malformed."""
    try:
        return (urlsplit(f"//{authority.decode()}").hostname or "").rstrip(".")
    except ValueError:
        return None


def _bytes_of(key: SecretStr | None) -> bytes:
    return key.get_secret_value().encode() if key else b""


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@lru_cache(256)
def _is_remote(peer: str) -> bool:
    # A peer with no IP address is a Unix socket, or a test client in this process.
    address = _address(peer)
    return address is not None and not address.is_loopback


@lru_cache(256)
def _is_public(host: bytes) -> bool:
    if (name := _hostname(host)) is None:
        return True
    return "." in name and not name.endswith(PRIVATE_SUFFIXES) and _address(name) is None
