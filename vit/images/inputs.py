"""The kinds of object that can stand for an image, and how to get at a file's bytes."""

import inspect
import io
import os
import re
import stat
from contextlib import suppress
from typing import Any, BinaryIO

from vit.errors import ImageError

# A path, a file's bytes, an object with `read`, a PIL image, an array (height, width, colours)
# or a tensor (colours, height, width).
ImageSource = Any

_URL = re.compile(r"[a-z][a-z0-9+]+:/|data:image/", re.IGNORECASE)  # pathlib leaves one of the two slashes
_SHELL_PIPES = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


def is_path(source: ImageSource) -> bool:
    return isinstance(source, str | os.PathLike)


def is_file(source: ImageSource) -> bool:
    """Whether `source` is an encoded image: a path, a file's bytes, or an object with `read`."""
    return (
        is_path(source) or isinstance(source, bytes | bytearray | memoryview) or callable(getattr(source, "read", None))
    )


def name_of(source: ImageSource) -> str | None:
    if is_path(source):
        return os.fsdecode(source)
    if not is_file(source):
        return None
    # In the upload objects of web frameworks, `name` can be the name of the form's field.
    names = (getattr(source, attribute, None) for attribute in ("filename", "name"))
    return next((os.fsdecode(name) for name in names if name and is_path(name)), None)


def open_file(source: ImageSource) -> BinaryIO:
    """A seekable file at its start, for the caller to close. It never waits for a pipe that lies among the images."""
    if is_path(source):
        return _open_path(os.path.expanduser(os.fsdecode(source)))
    return io.BytesIO(source if isinstance(source, bytes | bytearray | memoryview) else _read_all(source))


def _open_path(path: str) -> BinaryIO:
    try:
        mode = os.stat(path).st_mode
    except OSError:
        if _URL.match(path):
            raise ImageError("vit does not fetch URLs; download the image, and pass its path or its bytes") from None
        raise
    if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
        return open(path, "rb")
    if not path.startswith(_SHELL_PIPES):
        raise ImageError("this is a pipe, a socket or a device, not a regular file")
    with open(path, "rb") as pipe:
        return io.BytesIO(pipe.read())


def _read_all(file: ImageSource) -> bytes:
    """All of the file if it can seek, and then it is left where it was. Otherwise, the rest of it."""
    if inspect.iscoroutinefunction(file.read):
        if not hasattr(file, "file"):  # where FastAPI's uploads keep an ordinary file
            raise ImageError("its read method is asynchronous; pass the bytes from `await file.read()`")
        file = file.file
    if isinstance(file, io.TextIOBase):
        raise ImageError('the file is open in text mode; open it with "rb"')
    if getattr(file, "closed", False) is True:
        raise ImageError("the file has been closed")
    position = None
    with suppress(AttributeError, OSError):
        position = file.tell()
    with suppress(AttributeError, OSError):
        file.seek(0)
    data = file.read()
    if position is not None:
        with suppress(AttributeError, OSError):
            file.seek(position)
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ImageError(f"its read method gives {type(data).__name__}, not bytes")
    return bytes(data)
