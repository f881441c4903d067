"""Tell a JPEG that lacks its last few bytes, as some cameras and downloads leave it, from a half-written one."""

import io
import re
from collections.abc import Iterator

import numpy as np

from vit.images.formats import open_image

_END = b"\xff\xd9"
# Data that decodes to something other than an early end does, with every restart marker that the decoder may want.
_FILLER = b"".join(bytes(range(255)) * 8 + bytes([0xFF, 0xD0 + number % 8]) for number in range(16))
_MARKER = re.compile(rb"\xff([^\x00\xff\xd0-\xd8])")
_FRAME_HEADERS = b"\xc0\xc1\xc2"
_MOST_BYTES, _MOST_SHARE = 4096, 0.08  # that may be missing
_BLOCK = 16


def completed(data: bytes) -> bytes | None:
    """`data` with an end, or None if more than the last few blocks of the picture are missing."""
    data = data.rstrip(b"\0").removesuffix(b"\xff")  # a download may have reserved the whole length
    if not _has_every_scan(data):
        return None
    # The first block that depends on what follows the data is the first that is missing.
    differs = _brightness(data + _END) != _brightness(data + _FILLER + _END)
    if differs.any():
        top = differs.any(axis=1).argmax() // _BLOCK * _BLOCK
        last_row = differs[top : top + _BLOCK]
        whole = (top * differs.shape[1] + last_row.any(axis=0).argmax() * len(last_row)) / differs.size
        if 1 - whole > _MOST_SHARE or len(data) * (1 - whole) > _MOST_BYTES:
            return None
    return data + _END


def _brightness(data: bytes) -> np.ndarray:
    image = open_image(io.BytesIO(data))
    image.draft("L", None)
    return np.asarray(image.convert("L"))


def _has_every_scan(data: bytes) -> bool:
    """Whether each colour's last scan has begun. A progressive file refines the picture in several scans."""
    colours, finished = 0, set()
    for marker, start, end in _segments(data):
        body = data[start:end]
        if end > len(data):
            return False
        if marker in _FRAME_HEADERS:
            colours = body[5]
        elif marker == b"\xda" and body[-1] & 0x0F == 0:  # a scan that holds the lowest bit
            finished |= {(colour, frequency) for colour in body[1:-3:2] for frequency in range(body[-3], body[-2] + 1)}
    return len(finished) == 64 * colours > 0


def top_rows(data: bytes, rows: int) -> bytes:
    """`data` with a smaller height in its header, so that the decoder stops there."""
    start = next(start for marker, start, _ in _segments(data) if marker in _FRAME_HEADERS)
    return b"".join([data[: start + 1], rows.to_bytes(2), memoryview(data)[start + 3 :]])


def _segments(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each marker, and where its contents start and end."""
    end = 0
    while marker := _MARKER.search(data, end):
        end = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        yield marker[1], marker.end() + 2, end
