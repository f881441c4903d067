"""Receive request bodies within the limits on their count, size and upload time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from vit.web.limits import Limits


class RequestQueue:
    """Counts the active requests and their bytes. Only the event loop uses it, so it needs no lock."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self.request_count, self.byte_count = limits, 0, 0
        self._upload_timeouts: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def receive_body(self, request: Request) -> AsyncIterator[bytes]:
        """Yield the body of `request`, which counts towards the limits until the block exits."""
        self._check_body_size(int(request.headers.get("content-length", 0)))
        if self.request_count >= self.limits.max_queue:
            raise _create_queue_full_error()
        self.request_count += 1
        body_size, chunks, timeout = 0, [], asyncio.timeout(self.limits.upload_timeout)
        try:
            async with timeout:
                self._upload_timeouts.add(timeout)
                async for chunk in request.stream():
                    chunks.append(chunk)
                    body_size += len(chunk)
                    self.byte_count += len(chunk)
                    self._check_body_size(body_size)  # a chunked upload has no Content-Length
                    if self.byte_count > self.limits.max_queue_bytes:
                        raise _create_queue_full_error()
            self._upload_timeouts.remove(timeout)
            chunks = [b"".join(chunks)]
            yield chunks[0]
        except TimeoutError:
            raise HTTPException(408, f"the upload timed out after {body_size:,} bytes") from None
        except ClientDisconnect:
            raise HTTPException(400, "the connection closed before the response") from None
        finally:
            chunks.clear()  # an exception's traceback would keep them alive
            self._upload_timeouts.discard(timeout)
            self.request_count -= 1
            self.byte_count -= body_size

    def expire_uploads(self) -> None:
        """Time out the incomplete uploads now. Requests whose bodies have arrived are not affected."""
        for timeout in self._upload_timeouts:
            if not timeout.expired():
                timeout.reschedule(0)

    def _check_body_size(self, body_size: int) -> None:
        if body_size > self.limits.max_body_bytes:
            raise HTTPException(413, f"the request is larger than the limit of {self.limits.max_megabytes:g} MB")


def _create_queue_full_error() -> HTTPException:
    return HTTPException(503, "the server's queue is full: try again shortly", {"Retry-After": "1"})
