"""Read thumbnails of a set of images, and link those that are near-copies."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import imagecodecs
import numpy as np
from PIL import Image

from vit.data.duplicates.identity import compute_content_ids, load_or_compute
from vit.data.images import SelectedImages
from vit.data.labelled import Split, get_primary_labels
from vit.errors import VitError
from vit.images.read import read_image
from vit.model.preprocessing import Preprocessing
from vit.model.settings import THUMBNAIL_SIDE
from vit.utils.parallel import map_ahead
from vit.utils.progress import progress

SEARCH_SIDE = 32
LINK_DTYPE = np.dtype([("first", np.int64), ("second", np.int64), ("similarity", np.float32)])
MIN_REPORTED_SIMILARITY = 0.7  # a weaker link keeps two images in one split, but is not reported
LOOK_ALIKE = 0.0  # the similarity stored for two distinct images of a class whose images all look alike
MAX_BURST_SIZE = 12  # the most near-copies of one image that are distinguished from images with a shared pattern
_MIN_QUICK_IMAGES = 20_000  # of thumbnail size; for photos, decoding dominates and the full search adds little
# Under 256 pixels a side, 8-bit grey or RGB, and the pixels right after the header.
_PLAIN_PNG = re.compile(rb"\x89PNG.{8}IHDR(\0\0\0.){2}\x08[\x00\x02].{11}IDAT", re.DOTALL)


@dataclass(eq=False)
class ConcatenatedSplits(SelectedImages):
    """The images of several splits, indexed consecutively, and the `bands` to read from them."""

    splits: Sequence[Split]
    bands: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        self._preprocessing, sizes = Preprocessing(bands=self.bands), np.array(list(map(len, self.splits)), dtype=int)
        self.split_indices = np.repeat(np.arange(len(sizes)), sizes)  # for each image
        indices = np.arange(sizes.sum()) - (sizes.cumsum() - sizes)[self.split_indices]
        super().__init__(self.splits, np.column_stack([self.split_indices, indices]))

    def read_image(self, index: int, min_side: int) -> Image.Image:
        return read_image(self.get_source(index), self._preprocessing, min_side=min_side)

    @cached_property
    def ids(self) -> np.ndarray:
        return np.concatenate([compute_content_ids(split) for split in self.splits])

    @cached_property
    def thumbnails(self) -> np.ndarray:
        return read_thumbnails(self)[0]

    @property
    def has_groups(self) -> bool:
        return all(split.groups is not None for split in self.splits)

    @property
    def primary_labels(self) -> np.ndarray:
        return np.concatenate([get_primary_labels(split) for split in self.splits])


def find_links(images: ConcatenatedSplits) -> np.ndarray:
    """Return an array of `LINK_DTYPE`, cached until a file changes. An unreadable image has no links."""
    labels = images.primary_labels

    def compute_links() -> np.ndarray:
        from vit.data.duplicates.look_alikes import remove_look_alikes  # it imports torch

        quick = len(images) > _MIN_QUICK_IMAGES and has_only_thumbnails(images)
        links = link_thumbnails(images.thumbnails, images.ids, labels, quick=quick)
        return remove_look_alikes(links, images.thumbnails, labels)

    return load_or_compute("near-copies", images.splits, compute_links, labels.tobytes(), images.bands)


def read_thumbnails(images: ConcatenatedSplits) -> tuple[np.ndarray, dict[int, str]]:
    """Return greyscale thumbnails, and the error of each unreadable image, whose thumbnail is black."""
    thumbnails, errors = np.zeros((len(images), SEARCH_SIDE, SEARCH_SIDE), np.uint8), {}
    are_tiny = has_only_thumbnails(images)

    def read_thumbnail(index: int) -> None:
        try:
            image = _decode_plain_png(images.read_bytes(index)) if are_tiny and not images.bands else None
            image = image or images.read_image(index, 2 * SEARCH_SIDE)
        except VitError as error:
            errors[index] = str(error).removeprefix(f"{images.get_name(index)}: ")
            return
        thumbnails[index] = np.asarray(image.convert("L").resize((SEARCH_SIDE, SEARCH_SIDE), Image.Resampling.BILINEAR))

    indices = range(len(images))
    # Decoding tiny images is mostly Python code, so threads would only contend for the GIL.
    results = map(read_thumbnail, indices) if are_tiny else map_ahead(read_thumbnail, indices, 64)
    for _ in progress(results, images.__len__, "Looking for near-copies"):
        pass
    return thumbnails, dict(sorted(errors.items()))


def has_only_thumbnails(images: ConcatenatedSplits) -> bool:
    """Return True if a sample of the images are thumbnails, as in CIFAR."""
    with suppress(VitError):
        # A JPEG may be decoded as small as `min_side`, so that must exceed the side of a thumbnail.
        indices = range(0, len(images), 1 + len(images) // 8)
        return all(max(images.read_image(index, THUMBNAIL_SIDE + 1).size) <= THUMBNAIL_SIDE for index in indices)
    return False


def _decode_plain_png(content: bytes) -> Image.Image | None:
    """Decode a tiny 8-bit PNG without metadata, as CIFAR is often stored, three times as fast as Pillow does."""
    if _PLAIN_PNG.match(content):
        with suppress(imagecodecs.PngError, ValueError):
            return Image.fromarray(imagecodecs.png_decode(content))
    return None


def link_thumbnails(
    thumbnails: np.ndarray,
    ids: np.ndarray,
    labels: np.ndarray,
    embeddings: np.ndarray | None = None,
    *,
    quick: bool = False,
) -> np.ndarray:
    """Link identical files with a similarity of 1, and other near-copies with a lower one."""
    from vit.data.duplicates.matching import match_thumbnails  # it imports torch, which a cached result does not need

    content_indices = np.unique(ids, return_inverse=True)[1]
    matches = match_thumbnails(thumbnails, content_indices, labels, embeddings, quick) if content_indices.any() else []
    return np.concatenate([link_identical_files(ids), np.array(matches, LINK_DTYPE)])


def link_identical_files(ids: np.ndarray) -> np.ndarray:
    _, originals, content_indices = np.unique(ids, return_index=True, return_inverse=True)
    links = [(original, index, 1.0) for index, original in enumerate(originals[content_indices]) if original != index]
    return np.array(links, LINK_DTYPE)
