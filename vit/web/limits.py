"""The server's size, concurrency and time limits."""

from dataclasses import dataclass, fields

from vit.errors import UsageError


@dataclass(frozen=True)
class Limits:
    max_megabytes: float = 50  # of one request's body
    max_megapixels: float = 64  # of one image
    max_queue: int = 256  # requests that are uploading, waiting or running
    upload_timeout: float = 120  # seconds
    shutdown_upload_timeout: float = 5  # seconds after SIGTERM; Docker sends SIGKILL after 10
    shutdown_timeout: int = 60  # seconds after SIGTERM, for queued requests and unread responses

    def __post_init__(self) -> None:
        for field in fields(self):
            if not 0 < (value := getattr(self, field.name)) < 1e9:
                raise UsageError(f"{field.name} must be in (0, 1e9), got {value}")

    @property
    def max_body_bytes(self) -> int:
        return round(self.max_megabytes * 1e6)

    @property
    def max_queue_bytes(self) -> int:
        """The limit on the total size of all queued bodies."""
        return 20 * self.max_body_bytes

    @property
    def max_pixels(self) -> int:
        return round(self.max_megapixels * 1e6)
