"""Who may call what."""

import ipaddress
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
    "/", "/health", "/ready", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json",
}  # fmt: skip
OPEN_FOLDERS = ("/docs/", "/console/")
# No one can register a name below these, so no web page can rebind one to this machine.
PRIVATE_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".test", ".home.arpa")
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
            detail = "The read key allows no training or change. Use PERCEPTRON_API_KEY."
            raise ServiceError("forbidden", detail)

    def _check_local(self, call: Call, need: Need) -> None:
        if (peer := call.scope.get("client")) and _is_remote(peer[0]):
            raise ServiceError("forbidden", f"This call comes from another machine. {WAY_OUT}")
        host = call.headers.get(b"host", b"")
        if len(host) > 300 or _is_public(host):
            raise ServiceError("forbidden", f"The Host header is a public name. {WAY_OUT}")
        if need == "write" and self._is_foreign(call.header(b"origin"), host.decode("latin-1")):
            raise ServiceError(
                "forbidden",
                "A page of another origin may not train or change anything. List it in "
                "PERCEPTRON_CORS_ORIGINS, or set PERCEPTRON_API_KEY.",
            )

    def _is_foreign(self, origin: str | None, host: str) -> bool:
        if origin is None or origin in self.origins or "*" in self.origins:
            return False
        return origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}")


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
    try:
        name = (urlsplit(f"//{host.decode()}").hostname or "").rstrip(".")
    except ValueError:
        return True
    return "." in name and not name.endswith(PRIVATE_SUFFIXES) and _address(name) is None
