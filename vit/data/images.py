"""Random access to encoded images, in files or in a container.

Names are stored in flat arrays. A million Python strings would be copied page by page into every forked worker, as
their reference counts change.
"""

import io
import os
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from vit.errors import VitError
from vit.images.inputs import ImageSource, open_file
from vit.utils.files import fingerprint


class Images(Protocol):
    def get_name(self, index: int) -> str: ...

    def get_source(self, index: int) -> ImageSource: ...

    def read_bytes(self, index: int) -> bytes:
        """Return the image as it is stored, not decoded. Must be thread-safe."""

    def fingerprint(self) -> str:
        """Return a cache key that changes when any image does."""


class Files:
    def __init__(self, paths: Iterable[str]) -> None:
        encoded = [os.fsencode(path) for path in paths]
        self._text, self._offsets = b"".join(encoded), np.cumsum([0, *map(len, encoded)])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def get_name(self, index: int) -> str:
        return os.fsdecode(self._text[self._offsets[index] : self._offsets[index + 1]])

    def get_source(self, index: int) -> ImageSource:
        return self.get_name(index)

    def read_bytes(self, index: int) -> bytes:
        try:
            with open_file(self.get_name(index)) as file:
                return file.read()
        except (OSError, VitError) as error:
            raise VitError(f"{self.get_name(index)}: {getattr(error, 'strerror', None) or error}") from error

    def fingerprint(self) -> str:
        return fingerprint(map(self.get_name, range(len(self))))


class Container(Files):
    """Named images that are not files on disk. A subclass overrides `read_bytes` and `fingerprint`."""

    def get_source(self, index: int) -> ImageSource:
        file = io.BytesIO(self.read_bytes(index))
        file.name = self.get_name(index)  # for errors and results
        return file


class SelectedImages:
    """A view of several `containers`. Each row of `members` is a container's index and an image's index in it."""

    def __init__(self, containers: Sequence[Images], members: np.ndarray) -> None:
        self._containers, self._members = containers, members

    def __len__(self) -> int:
        return len(self._members)

    def get_name(self, index: int) -> str:
        return self._containers[self._members[index, 0]].get_name(self._members[index, 1])

    def get_source(self, index: int) -> ImageSource:
        return self._containers[self._members[index, 0]].get_source(self._members[index, 1])

    def read_bytes(self, index: int) -> bytes:
        return self._containers[self._members[index, 0]].read_bytes(self._members[index, 1])

    def fingerprint(self) -> str:
        return fingerprint([], [images.fingerprint() for images in self._containers], self._members.tobytes())
