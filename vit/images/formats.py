"""Open a file by its first bytes, without changing any of Pillow's settings for the rest of the process."""

import os
import re
import struct
from contextlib import suppress
from importlib import import_module
from threading import Semaphore
from typing import BinaryIO, Self

from PIL import Image, ImageFile

from vit.errors import ImageError
from vit.utils.files import StrPath

MAX_PIXELS = 250_000_000
# An image takes up to 12 bytes a pixel while it is read, too much for every core at once.
_HUGE_PIXELS, _HUGE_DECODES = 40_000_000, Semaphore(3)

# Each format's signature, and its plug-in. Not all of Pillow's: its EPS reader hands the file to another program.
FORMATS = {
    "JPEG": (rb"\xff\xd8\xff", "Jpeg"),
    "PNG": (rb"\x89PNG", "Png"),
    "BMP": (rb"BM", "Bmp"),
    "GIF": (rb"GIF8", "Gif"),
    "PPM": (rb"P[1-6f]\s", "Ppm"),
    # Both use the brands mif1 and msf1. AVIF is first: its plug-in declines HEVC, while HEIF's accepts AV1 and fails.
    "AVIF": (rb"....ftyp(avi|m[is]f1)", "Avif"),
    "HEIF": (rb"....ftyp(he|m[is]f1)", None),
    "WEBP": (rb"RIFF....WEBP", "WebP"),
    "TIFF": (rb"(II|MM)([*+]\0|\0[*+])", "Tiff"),
    "JPEG2000": (rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", "Jpeg2K"),
}


class ImageTooLarge(ImageError):
    """An image with more pixels than the limit."""


class SizeGuard:
    """Held while one image is read. It refuses one that is too large, and lets only a few huge ones in at a time."""

    def __init__(self, max_pixels: int = MAX_PIXELS) -> None:
        self.max_pixels, self._has_turn = max_pixels, False

    def admit(self, width: int, height: int) -> None:
        if width * height > self.max_pixels:
            limit = self.max_pixels / 10**6
            raise ImageTooLarge(f"the image has more than the limit of {limit:g} megapixels; scale it down first")
        if not width or not height:
            raise ImageError("the image has no pixels")
        if width * height > _HUGE_PIXELS and not self._has_turn:
            self._has_turn = _HUGE_DECODES.acquire()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_turn:
            _HUGE_DECODES.release()


def has_signature(file: BinaryIO, format: str) -> bool:
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    return re.match(FORMATS[format][0], start, re.DOTALL) is not None


def is_dicom(file: BinaryIO) -> bool:
    """Its signature follows a preamble, which may look like a TIFF header."""
    file.seek(128)
    signature = file.read(4)
    file.seek(0)
    return signature == b"DICM"


def open_image(file: BinaryIO) -> ImageFile.ImageFile:
    """Like `Image.open`, which would refuse a 200-megapixel phone photo. The caller checks the size."""
    for format, (_, plugin) in FORMATS.items():
        if has_signature(file, format):
            with suppress(SyntaxError, IndexError, TypeError, struct.error):  # how a plug-in declines a file
                if plugin is None:
                    return import_module("pillow_heif").HeifImageFile(file)
                import_module(f"PIL.{plugin}ImagePlugin")
                return Image.OPEN[format][0](file, "")
    if file.seek(0, os.SEEK_END) == 0:
        raise ImageError("the file is empty")
    raise ImageError(f"not an image in a known format ({', '.join(FORMATS)})")


def looks_like_image(path: StrPath) -> bool:
    """Judge by the file's header."""
    try:
        with open(path, "rb") as file:
            if is_dicom(file):
                return os.path.basename(path).upper() != "DICOMDIR"  # the index of a disc
            return has_signature(file, "TIFF") or open_image(file) is not None
    except Exception as error:
        return isinstance(error, Image.DecompressionBombError)
