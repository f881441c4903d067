"""`vit.serve`: a model over HTTP."""

import ipaddress
import logging
import os
import socket

from vit.errors import UsageError, VitError
from vit.infer.classifier import Classifier
from vit.infer.loading import load
from vit.utils.extras import require
from vit.utils.files import StrPath
from vit.web.limits import Limits

log = logging.getLogger(__name__)
API_KEY_VARIABLE = "VIT_API_KEY"


def serve(
    model: Classifier | StrPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    no_api_key: bool = False,
    max_megabytes: float = Limits.max_megabytes,
    max_megapixels: float = Limits.max_megapixels,
    max_queue: int = Limits.max_queue,
) -> None:
    """Serve a model over HTTP. The call blocks until SIGTERM or Ctrl-C, and then finishes the open requests.

    Args:
        model: A `Classifier`, or any name or path that `vit.load` accepts.
        host: The address to listen on. Any address other than loopback needs an API key in the environment variable
            `VIT_API_KEY`, or `no_api_key=True`.
        port: The port to listen on. 0 picks a free port.
        no_api_key: Allow anyone who can reach the address to use the model without a key.
        max_megabytes: The largest request body. A larger one gets status 413.
        max_megapixels: The largest image. A larger one gets status 413.
        max_queue: The most requests that may be open at once. Further ones get status 503.
    """
    limits = Limits(max_megabytes, max_megapixels, max_queue)
    family, address = resolve_listen_address(host, port, no_api_key)
    for library in ("fastapi_offline", "python_multipart", "uvicorn"):
        require(library, "serve")
    from vit.web.access import AccessPolicy
    from vit.web.server import Server
    from vit.web.service import Service

    classifier = model if isinstance(model, Classifier) else load(model)
    server = Server(Service(classifier, limits, AccessPolicy(_get_api_key(), allow_any_host=no_api_key)))
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise VitError(f"cannot listen on {host}, port {port} ({cause}): choose another --port or --host") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio only does this for its own sockets
        url_host = f"[{address}]" if family == socket.AF_INET6 else address
        log.info("Serving on http://%s:%d. Press Ctrl-C to stop.", url_host, listener.getsockname()[1])
        server.run([listener])


def resolve_listen_address(host: str, port: int, no_api_key: bool) -> tuple[socket.AddressFamily, str]:
    """Resolve `host` to an IP address. One that is not loopback requires an API key or `no_api_key`."""
    if not 0 <= port <= 65535:
        raise UsageError(f"port must be in [0, 65535], got {port}")
    try:
        # `localhost` may resolve to both families; prefer IPv4, which more clients try.
        family, address = min((entry[0], str(entry[4][0])) for entry in socket.getaddrinfo(host, port))
    except (OSError, UnicodeError) as error:
        raise UsageError(f"the host {host!r} is not an IP address or a known name") from error
    if not (ipaddress.ip_address(address).is_loopback or _get_api_key() or no_api_key):
        raise UsageError(
            f"other machines can reach {host}. Set {API_KEY_VARIABLE} to a secret that clients must send, or pass "
            "--no-api-key to let anyone use the model"
        )
    return family, address


def _get_api_key() -> str | None:
    return os.environ.get(API_KEY_VARIABLE, "").strip() or None
