"""Checks of a request's origin, host name and API key."""

import hmac
import ipaddress
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fastapi import HTTPException, Request


@dataclass(frozen=True)
class AccessPolicy:
    api_key: str | None = field(default=None, repr=False)
    allow_any_host: bool = False  # with no `api_key`, accept any Host header in requests that have no Origin

    def check_request(self, request: Request) -> None:
        headers = request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        is_other_origin = origin is not None and origin.partition("://")[2].lower() != host.lower()
        if is_other_origin or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise HTTPException(403, "cross-origin requests are refused")
        if self.api_key:
            scheme, _, key = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(key.encode("latin-1"), self.api_key.encode()):
                message = "this server needs its API key, in the header `Authorization: Bearer KEY`"
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        # With DNS rebinding, another site's name resolves to this address, and its page passes the origin check.
        elif (origin is not None or not self.allow_any_host) and not _is_ip_or_local_name(host):
            raise HTTPException(403, "with no API key, the Host header must be an IP address or localhost")


def _is_ip_or_local_name(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", socket.gethostname().lower()) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
