"""Ids by which a split record recognises its images after they are moved or renamed.

Runs store these ids, so their computation must never change.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from vit import __version__
from vit.data.labelled import Split
from vit.errors import VitError
from vit.utils.files import atomic, cache_folder, fingerprint
from vit.utils.progress import progress

_MIN_CACHED_IMAGES = 500


def compute_content_ids(split: Split) -> np.ndarray:
    """Hash each image's bytes, which unlike decoded pixels do not depend on the version of a decoder."""

    def hash_image(index: int) -> int:
        try:
            return _hash_bytes(split.read_bytes(index))
        except VitError:  # reported when the image is decoded
            return _hash_bytes(os.fsencode(split.get_name(index)))

    def hash_images() -> np.ndarray:
        return np.fromiter(map(hash_image, progress(range(len(split)), split.__len__, "Identifying images")), np.uint64)

    return load_or_compute("ids", [split], hash_images)


def compute_path_ids(split: Split, depth: int) -> np.ndarray:
    """Hash the last `depth` parts of each image's path, without opening a file."""
    get_real_parts = cache(lambda directory: re.split(r"[/\\]", os.path.realpath(directory)))
    paths = (os.path.split(split.get_name(index)) for index in range(len(split)))
    suffixes = ("/".join([*get_real_parts(directory), name][-depth:]) for directory, name in paths)
    return np.fromiter((_hash_bytes(os.fsencode(suffix)) for suffix in suffixes), np.uint64, len(split))


def iterate_ids(split: Split, name_depths: Sequence[int]) -> Iterator[np.ndarray]:
    """Yield each kind of id that a record may have for these images, the cheapest first."""
    yield from (compute_path_ids(split, depth) for depth in name_depths)
    yield compute_content_ids(split)


def get_membership_mask(split: Split, ids: np.ndarray, name_depths: Sequence[int]) -> np.ndarray:
    """Return True for each image that has an id in `ids`."""
    mask = np.zeros(len(split), dtype=bool)
    for split_ids in iterate_ids(split, name_depths) if len(ids) else ():
        mask |= np.isin(split_ids, ids)
        if mask.all():
            break
    return mask


def _hash_bytes(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little")


def load_or_compute(
    kind: str, splits: Sequence[Split], compute: Callable[[], np.ndarray], *settings: object
) -> np.ndarray:
    """Cache the result of `compute` on disk, until an image of `splits` or one of `settings` changes."""
    if sum(map(len, splits)) < _MIN_CACHED_IMAGES:
        return compute()
    images = [split.fingerprint() for split in splits]
    file = cache_folder() / "splits" / f"{kind}-{fingerprint([], images, settings, __version__)}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(file)
    result = compute()
    with suppress(OSError), atomic(file) as partial, partial.open("wb") as stream:
        np.save(stream, result)
    return result
