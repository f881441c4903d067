"""uvicorn's server, with a bounded shutdown time."""

import asyncio
import socket

import uvicorn

from vit.web.app import create_app
from vit.web.service import Service


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=service.limits.shutdown_timeout,
        )
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for every active request, including one whose upload has stalled."""
        delay = self._service.limits.shutdown_upload_timeout
        asyncio.get_running_loop().call_later(delay, self._service.queue.expire_uploads)
        await super().shutdown(sockets)
