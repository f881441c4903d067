"""List the images in what the user gave, and decode them on threads, in order and a bounded way ahead."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Unpack

import numpy as np

from vit.data.options import InputOptions, check_option_names, to_reader_options
from vit.errors import ImageError, VitError
from vit.images.find import SUFFIXES, FolderError, find_images, warn_of_videos
from vit.images.formats import looks_like_image
from vit.images.inputs import ImageSource, is_file, is_path, name_of, open_file
from vit.utils.files import StrPath
from vit.utils.parallel import map_ahead
from vit.utils.progress import progress

if TYPE_CHECKING:
    from vit.data.sources import ImageList

Transform = Callable[[ImageSource], np.ndarray]
OnError = Callable[[str, str], None] | None  # takes the path and the cause


@dataclass(frozen=True)
class Outcome[T]:
    """What became of one image."""

    path: str | None
    value: T | VitError

    @property
    def cause(self) -> str:
        """The error, without the path that it starts with."""
        return str(self.value).removeprefix(f"{self.path}: ")


@dataclass(frozen=True)
class Member:
    """An image of a table or a container. It is read only when a decoding thread reaches it."""

    images: "ImageList"
    index: int


class Inputs:
    """The single images in `images`. They can be gone through again, and each table is still read only once."""

    def __init__(self, images: ImageSource, **options: Unpack[InputOptions]) -> None:
        check_option_names(options, InputOptions)
        self.images, self.options = images, options
        self._collections: dict[str, ImageList | Outcome[ImageSource]] = {}
        self._scanned_directories: set[StrPath] = set()

    def __iter__(self) -> Iterator[ImageSource]:
        return self._expand(self.images)

    def _expand(self, images: ImageSource) -> Iterator[ImageSource]:
        if is_one_image(images):
            yield os.path.expanduser(images) if is_path(images) else images
        elif not is_path(images):
            for entry in images:
                yield from self._expand(entry)
        elif _is_collection(images):
            listed = self._open(os.fspath(images))
            yield from [listed] if isinstance(listed, Outcome) else map(partial(Member, listed), range(len(listed)))
        else:
            other_files: list[str] = []
            found = find_images(os.path.expanduser(images), other_files)
            yield next(found, None) or FolderError(images, "there are no images in this folder")
            yield from found
            if images not in self._scanned_directories:
                self._scanned_directories.add(images)
                warn_of_videos(images, other_files)

    def _open(self, path: str) -> "ImageList | Outcome[ImageSource]":
        from vit.data.sources import open_images

        if path not in self._collections:
            try:
                self._collections[path] = open_images(path, **to_reader_options(self.options))
            except (VitError, OSError) as error:  # like a bad image, it does not stop the other paths
                self._collections[path] = Outcome(path, ImageError(str(error)))
        return self._collections[path]


def expand(images: ImageSource, **options: Unpack[InputOptions]) -> Iterator[ImageSource]:
    """Single images, from one image, a folder, a table, a container, a 4-D batch, or an iterable of any of these."""
    return iter(Inputs(images, **options))


def is_one_image(images: ImageSource) -> bool:
    if is_path(images):
        return not (os.path.isdir(os.path.expanduser(images)) or _is_collection(images))
    if is_file(images):  # files and uploads can be iterated too, by line
        return True
    if hasattr(images, "ndim"):
        return images.ndim < 4 and not (images.ndim == 1 and len(images) and is_file(next(iter(images))))
    return not isinstance(images, Iterable)


def _is_collection(path: StrPath) -> bool:
    """Photos, and folders of them, do not pay for importing the readers of tables and containers."""
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        if next(find_images(path), None):
            return False
    elif path.lower().endswith(SUFFIXES) or (os.path.isfile(path) and looks_like_image(path)):
        return False
    from vit.data.sources import is_collection

    return is_collection(path)


def successes[T](outcomes: Iterable[Outcome[T]], on_error: OnError = None) -> Iterator[tuple[int, str | None, T]]:
    """The position, path and result of each image that was read. A failure goes to `on_error`, or else is raised."""
    for position, outcome in enumerate(outcomes):
        if not isinstance(outcome.value, VitError):
            yield position, outcome.path, outcome.value
        elif on_error:
            on_error(outcome.path or f"image {position + 1}", outcome.cause)
        else:
            raise outcome.value


def with_progress[T](results: Iterator[T], images: ImageSource) -> Iterator[T]:
    """Show progress through `images`, if they are paths: counting an iterator would use it up."""
    inputs = images if isinstance(images, Inputs) else Inputs(images)
    paths = inputs.images if isinstance(inputs.images, list | tuple) else [inputs.images]
    return progress(results, lambda: sum(1 for _ in inputs)) if all(map(is_path, paths)) else results


def run_in_batches[T](
    sources: Iterable[ImageSource], load: Transform, compute: Callable[[np.ndarray], Iterable[T]], batch_size: int
) -> Iterator[Outcome[T]]:
    loaded = map_ahead(partial(attempt, load), map(partial(_secure, load), sources), 2 * batch_size)
    while batch := list(islice(loaded, batch_size)):
        pixels = [outcome.value for outcome in batch if not isinstance(outcome.value, VitError)]
        outputs = iter(compute(np.stack(pixels)) if pixels else ())
        for outcome in batch:
            yield Outcome(outcome.path, outcome.value if isinstance(outcome.value, VitError) else next(outputs))


def _secure(load: Transform, source: ImageSource) -> ImageSource:
    """Take what is in memory at once: the caller may reuse a buffer, or close a file, before a thread gets to it."""
    if is_path(source) or isinstance(source, bytes | Member | Outcome):
        return source
    if not is_file(source):
        return attempt(load, source)
    try:
        copy = open_file(bytes(source) if isinstance(source, bytearray | memoryview) else source)
    except Exception:  # the reader words the cause
        return attempt(load, source)
    vars(copy)["name"] = name_of(source)
    return copy


def attempt[T](work: Callable[[ImageSource], T], source: ImageSource) -> Outcome[T]:
    if isinstance(source, Outcome):
        return source
    if isinstance(source, FolderError):
        return Outcome(source.path, source)
    path = path_of(source)
    if isinstance(source, Member):
        try:
            source = source.images.get_source(source.index)
        except VitError as error:
            return Outcome(path, ImageError(str(error)))
    try:
        return Outcome(path, work(source))
    except ImageError as error:
        return Outcome(path, error)


def path_of(source: ImageSource) -> str | None:
    return source.images.get_name(source.index) if isinstance(source, Member) else name_of(source)
