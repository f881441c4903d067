"""Decode every image once, before training, and keep the pixels on disk where only their owner can read them."""

import json
import math
import os
import shutil
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import BaseFileLock, FileLock
from PIL import Image

from vit import __version__
from vit.data.duplicates.links import ConcatenatedSplits, has_only_thumbnails
from vit.data.labelled import Split
from vit.data.pixel_range import sample_indices
from vit.errors import VitError
from vit.images.inputs import ImageSource
from vit.images.preprocess import load_pixels
from vit.images.read import read_image
from vit.model.preprocessing import Preprocessing
from vit.utils.files import atomic, cache_folder, fingerprint, remove_partial_files
from vit.utils.parallel import map_ahead
from vit.utils.progress import progress

AUTOMATIC_BYTES = 16 * 10**9  # a split that needs more is cached only on request
MAX_TOTAL_BYTES = 48 * 10**9  # past this, the caches that were used longest ago are deleted


@dataclass(frozen=True)
class Decoding:
    """What is kept of an image: the network's view of it, a shrunk copy to crop from, or all of it."""

    preprocessing: Preprocessing
    keep: Literal["view", "shrunk", "whole"] = "view"

    def __call__(self, source: ImageSource) -> np.ndarray:
        if self.keep == "view":
            return load_pixels(source, self.preprocessing)
        if self.keep == "whole":
            return np.asarray(read_image(source, self.preprocessing))
        side = max(self.preprocessing.size) * 3 // 2  # so that most crops are still scaled down
        image = read_image(source, self.preprocessing, min_side=side)
        if (scale := min(side / min(image.size), 3 * side / max(image.size))) < 1:
            size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
            image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
        return np.asarray(image)


class DecodedCache:
    """A finished cache directory. Ranks share its pixels through the operating system's page cache."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.shapes = np.load(directory / "shapes.npy")
        self.bounds = np.concatenate([[0], np.cumsum(3 * self.shapes.prod(axis=1))])
        self.errors = {int(index): text for index, text in json.loads((directory / "errors.json").read_bytes()).items()}
        if (directory / "pixels").stat().st_size != self.bounds[-1]:
            raise ValueError("the cache is truncated")
        if self.bounds[-1]:
            self.pixels  # noqa: B018 (once mapped, the file may be deleted)
        # Held while this object lives, so that no other run deletes the directory to free disk space.
        in_use = FileLock(directory.with_name(f".{os.urandom(8).hex()}.in-use"), mode=0o600, thread_local=False)
        in_use.acquire()
        weakref.finalize(self, _release_lock, in_use, os.getpid())

    @cached_property
    def pixels(self) -> np.ndarray:
        return np.asarray(np.memmap(self.directory / "pixels", dtype=np.uint8, mode="r"))

    def __getitem__(self, index: int) -> np.ndarray:
        return self.pixels[self.bounds[index] : self.bounds[index + 1]].reshape(*self.shapes[index], 3)

    def __getstate__(self) -> dict[str, object]:
        """A spawned worker maps the file itself, and is not sent a copy."""
        return {name: value for name, value in vars(self).items() if name != "pixels"}


def _release_lock(lock: BaseFileLock, owner: int) -> None:
    if os.getpid() == owner:
        lock.release()
        with suppress(OSError):
            os.unlink(lock.lock_file)


def estimate_cache_bytes(split: Split, decoding: Decoding) -> int:
    if decoding.keep == "view":
        return len(split) * 3 * math.prod(decoding.preprocessing.size)
    results = (_try_decode(split, index, decoding) for index in sample_indices(split, 16))
    sizes = [result.size for result in results if not isinstance(result, str)]
    return len(split) * sum(sizes) // max(1, len(sizes))


def open_decoded_cache(split: Split, decoding: Decoding, title: str) -> DecodedCache:
    """The work is redone when a file or a setting changes."""
    user = os.getuid() if hasattr(os, "getuid") else None  # several people may share one VIT_CACHE
    key = fingerprint([], split.images.fingerprint(), split.rows.tobytes(), decoding, __version__, user)
    try:
        return _open_or_create(cache_folder() / "images" / key, split, decoding, title)
    except OSError as error:
        cause = error.strerror or error
        raise VitError(
            f"the cache {cache_folder()} cannot be used ({cause}): set VIT_CACHE to another directory"
        ) from error


def _open_or_create(entry: Path, split: Split, decoding: Decoding, title: str) -> DecodedCache:
    entry.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(entry / ".lock", mode=0o600):  # one process decodes, and the others wait for it
        os.utime(entry)
        with suppress(OSError, ValueError, EOFError):
            decoded = DecodedCache(entry / "decoded")
            # Decode again if a file that could not be read has become readable.
            if all(isinstance(_try_decode(split, index, decoding), str) for index in decoded.errors):
                return decoded
        shutil.rmtree(entry / "decoded", ignore_errors=True)
        remove_partial_files(entry)
        _evict_caches(entry, estimate_cache_bytes(split, decoding))
        with atomic(entry / "decoded") as directory:
            directory.mkdir(mode=0o700)
            _write_cache(split, decoding, directory, title)
        return DecodedCache(entry / "decoded")


def _write_cache(split: Split, decoding: Decoding, directory: Path, title: str) -> None:
    shapes = np.zeros((len(split), 2), dtype=np.int64)
    errors = {}
    try_decode = partial(_try_decode, split, decoding=decoding)
    # Thumbnails are read mostly in Python, where threads only contend for the interpreter lock.
    is_small = has_only_thumbnails(ConcatenatedSplits([split], decoding.preprocessing.bands))
    results = map(try_decode, range(len(split))) if is_small else map_ahead(try_decode, range(len(split)), 32)
    for name in ("pixels", "shapes.npy", "errors.json"):
        (directory / name).touch(mode=0o600)
    with (directory / "pixels").open("wb") as file:
        for index, result in enumerate(progress(results, split.__len__, title)):
            if isinstance(result, str):
                errors[index] = result
            else:
                shapes[index] = result.shape[:2]
                file.write(result.tobytes())
        file.flush()
        os.fsync(file.fileno())
    np.save(directory / "shapes.npy", shapes)
    (directory / "errors.json").write_text(json.dumps(errors))


def _try_decode(split: Split, index: int, decoding: Decoding) -> np.ndarray | str:
    try:
        return decoding(split.get_source(index))
    except VitError as error:
        return format_image_error(split, index, error)


def format_image_error(split: Split, index: int, error: VitError) -> str:
    name = split.get_name(index)
    return f"{name}: {str(error).removeprefix(f'{name}: ')}"


def _delete_unless_in_use(entry: Path) -> None:
    with suppress(OSError), FileLock(entry / ".lock", timeout=0, mode=0o600):  # a held lock raises an OSError
        for lock_path in entry.glob(".*.in-use"):
            with FileLock(lock_path, timeout=0):
                pass
            lock_path.unlink(missing_ok=True)  # left by a process that was killed
        shutil.rmtree(entry / "decoded", ignore_errors=True)


def _evict_caches(entry: Path, required_bytes: int) -> None:
    for other in entry.parent.iterdir():
        with suppress(OSError):
            other.chmod(0o700)  # the first release left its caches readable by everyone
    for abandoned in {path.parent for path in entry.parent.glob("*/.*.partial")} - {entry}:
        with suppress(OSError), FileLock(abandoned / ".lock", timeout=0, mode=0o600):  # a live writer holds its lock
            remove_partial_files(abandoned)
    total = required_bytes
    with suppress(FileNotFoundError):  # another process is evicting too
        for pixels in sorted(entry.parent.glob("*/decoded/pixels"), key=lambda path: -path.parents[1].stat().st_mtime):
            size = pixels.stat().st_size
            total += size
            # One that was larger than the automatic size was asked for, and is the user's to delete.
            if total > MAX_TOTAL_BYTES and size <= AUTOMATIC_BYTES and required_bytes <= AUTOMATIC_BYTES:
                _delete_unless_in_use(pixels.parents[1])
    if (free := shutil.disk_usage(entry).free) < 1.1 * required_bytes:
        raise VitError(
            f"the decoded images need {required_bytes / 1e6:,.0f} MB and {entry.parent} has {free / 1e6:,.0f} MB free: "
            "set VIT_CACHE to a larger disk, or start a run with --data.cache false"
        )
