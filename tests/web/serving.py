"""A server on a free loopback port, in a thread of the test."""

import io
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from vit.web.access import AccessPolicy
from vit.web.limits import Limits
from vit.web.server import Server
from vit.web.service import Service


@dataclass
class RunningServer:
    url: str
    client: httpx.Client
    service: Service
    uvicorn_server: Server
    thread: threading.Thread

    def start_upload(self, content_length, partial_body=b""):
        return start_upload(self.client.base_url.port, content_length, partial_body)

    def request_shutdown(self):
        """Do what uvicorn's SIGTERM handler does."""
        self.uvicorn_server.should_exit = True


def start_upload(port, content_length, partial_body=b""):
    """Return a connection whose request is incomplete."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % content_length)
    connection.sendall(partial_body)
    return connection


@contextmanager
def run_server(classifier, api_key=None, allow_any_host=False, **limits):
    service = Service(classifier, Limits(**limits), AccessPolicy(api_key, allow_any_host))
    server = Server(service)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**16)  # so that an unread response blocks
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield RunningServer(url, client, service, server, thread)
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def encode_image(image, format="PNG"):
    image.save(file := io.BytesIO(), format)
    return file.getvalue()
