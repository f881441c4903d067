"""A split's images as batches of bytes."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from vit.data.cache import AUTOMATIC_BYTES, Decoding, estimate_cache_bytes, format_image_error, open_decoded_cache
from vit.data.device_images import DeviceImages
from vit.data.labelled import Split
from vit.data.transform import Transform, apply_transform, seed_generators
from vit.errors import UsageError, VitError
from vit.images.crop import DRAWS, RandomCrop
from vit.images.preprocess import load_pixels, preprocess
from vit.model.preprocessing import Preprocessing
from vit.model.settings import THUMBNAIL_SIDE, Size

log = logging.getLogger(__name__)

_RESIDENT_BYTES = 2 * 10**9
_REPLACEMENT_ATTEMPTS = 1000


@dataclass(frozen=True)
class BatchSpec:
    """Everything that decides a batch, so that it is the same whichever worker makes it, and whenever."""

    indices: np.ndarray
    seed: int | None = None  # None: no random crop, but the view that prediction takes
    size: Size | None = None  # to train at a lower resolution


class Batch(NamedTuple):
    pixels: Tensor  # (b, c, height, width) bytes, or the finished floats of a user's transform
    labels: Tensor
    indices: Tensor  # where an unreadable image was replaced, the index of its replacement
    seed: int | None


class ImageDataset(torch.utils.data.Dataset[Batch]):
    """The images of a split. A batch with a seed is for training, and one without shows what prediction sees.

    Args:
        split: The images and their labels.
        preprocessing: The model's.
        crop_area: The least and the most of an image's area in a random crop.
        cache: Decode every image now, and keep the pixels on disk. By default, if they need up to 16 GB. The files that
            cannot be read are then left out, and listed in `errors`. Without a cache, none is read until needed.
        title: Of the progress bar.
        transform: Changes each whole training image, before any random crop.
        skip_unreadable: Without a cache, replace a file that cannot be read with another, where the default is to stop.
    """

    def __init__(
        self,
        split: Split,
        preprocessing: Preprocessing,
        *,
        crop_area: tuple[float, float] | None = None,
        cache: bool | None = None,
        title: str = "Reading",
        transform: Transform | None = None,
        skip_unreadable: bool = False,
    ) -> None:
        self.preprocessing, self.crop_area = preprocessing, crop_area
        self.transform, self.skip_unreadable = transform, skip_unreadable
        self.decoding = Decoding(preprocessing, "whole" if transform is not None else "shrunk" if crop_area else "view")
        if cache is None:
            cache = estimate_cache_bytes(split, self.decoding) <= AUTOMATIC_BYTES
        self.cached = open_decoded_cache(split, self.decoding, title) if cache else None
        errors = self.cached.errors if self.cached else {}
        self.errors = list(errors.values())
        self.readable = np.delete(np.arange(len(split)), list(errors))
        self.split = split.subset(self.readable)
        self.resident: DeviceImages | None = None
        self._reported_indices: set[int] = set()

    def __len__(self) -> int:
        return len(self.split)

    def keep_on(self, device: torch.device) -> bool:
        """Move all the images to the device if they fit. Its batches are then made there, with no workers."""
        if self.cached and self.transform is None and not (self.resident and self.resident.buffer.device == device):
            if device.type == "cuda":  # an eighth, because activations are planned to take up to half
                fits = self.cached.pixels.size <= torch.cuda.get_device_properties(device).total_memory // 8
            else:
                is_small = not self.crop_area and max(self.preprocessing.size) <= THUMBNAIL_SIDE
                fits = is_small and self.cached.pixels.size <= _RESIDENT_BYTES
            self.resident = DeviceImages(self.cached.pixels, self.cached.shapes, device) if fits else None
        return self.resident is not None

    def is_made_on_device(self, spec: BatchSpec) -> bool:
        """Prediction's view of an image that is stored for cropping needs the host's preprocessing."""
        return self.resident is not None and (spec.seed is not None or not self.crop_area)

    def __getitem__(self, spec: BatchSpec) -> Batch:
        indices, size = spec.indices.astype(np.int64), spec.size or self.preprocessing.size
        if self.resident and self.is_made_on_device(spec):
            pixels = self._load_resident(self.resident, self.readable[indices], spec.seed, size)
        elif self.transform is not None and spec.seed is not None:
            with seed_generators(self.transform, spec.seed):
                pixels = self._load_on_host(indices, spec.seed, size, self.transform)
        else:
            pixels = self._load_on_host(indices, spec.seed, size, None)
        return Batch(pixels, torch.from_numpy(self.split.labels[indices]), torch.from_numpy(indices), spec.seed)

    def _draw_crops(self, count: int, seed: int | None, size: Size) -> list[RandomCrop]:
        """Empty without random crops. The draws are not those of the augmentation, which has the same seed."""
        if seed is None or not self.crop_area:
            return []
        draws = np.random.default_rng([seed, 1]).random((count, DRAWS)).tolist()
        return [RandomCrop(size, self.crop_area, image_draws) for image_draws in draws]

    def _load_resident(self, images: DeviceImages, indices: np.ndarray, seed: int | None, size: Size) -> Tensor:
        if crops := self._draw_crops(len(indices), seed, size):
            shapes = images.shapes[indices].tolist()
            boxes = [crop.box(width, height) for crop, (height, width) in zip(crops, shapes, strict=True)]
            return images.get_crops(indices, boxes, size)
        return v2.functional.resize(images.get_images(indices), list(size), v2.InterpolationMode.BICUBIC)

    def _load_on_host(self, indices: np.ndarray, seed: int | None, size: Size, transform: Transform | None) -> Tensor:
        """The pixels. The index of an image that had to be replaced is changed in place."""
        crops = self._draw_crops(len(indices), seed, size)
        batch = np.empty((len(indices), 3, *size), np.uint8)
        for position, index in enumerate(indices.tolist()):
            crop = crops[position] if crops else None
            read = partial(self._read_crop, crop) if crop else self._read_central_view
            read = read if transform is None else self._read_whole
            indices[position], image = self._read_or_replace(read, index, seed or 0)
            if transform is not None:
                image = self._fit_to_input(apply_transform(transform, image), crop)
            if image.dtype != batch.dtype:
                if position:
                    raise UsageError("the transform must return either PIL images or float tensors, not a mix of both")
                batch = np.empty_like(batch, image.dtype)
            # With NumPy, because a copy by torch would start a team of threads for each loading thread.
            batch[position] = _resize_image(image, size).transpose(2, 0, 1)
        return torch.from_numpy(batch)

    def _read_or_replace(self, read: Callable[[int], np.ndarray], index: int, seed: int) -> tuple[int, np.ndarray]:
        """The replacement depends on nothing that was met earlier, so a resumed run makes the same choice."""
        try:
            return index, read(index)
        except VitError as error:
            cause = format_image_error(self.split, index, error)
            if not self.skip_unreadable:
                raise VitError(f"fix this unreadable file, or pass --data.skip_unreadable true:\n  {cause}") from error
        if index not in self._reported_indices:
            self._reported_indices.add(index)
            log.warning("Skipping a file that cannot be read: %s", cause)
        attempts = min(len(self), _REPLACEMENT_ATTEMPTS)
        for other in np.random.default_rng([seed, 2, index]).choice(len(self), attempts, replace=False).tolist():
            with suppress(VitError):
                return other, read(other)
        raise VitError(f"none of {attempts:,} images can be read. One of them is {cause}")

    def _read_whole(self, index: int) -> np.ndarray:
        return self.cached[self.readable[index]] if self.cached else self.decoding(self.split.get_source(index))

    def _read_crop(self, crop: RandomCrop, index: int) -> np.ndarray:
        if self.cached:
            return crop.of(self._read_whole(index))
        return crop.read(self.split.get_source(index), self.preprocessing)

    def _read_central_view(self, index: int) -> np.ndarray:
        if not self.cached:
            return load_pixels(self.split.get_source(index), self.preprocessing)
        image = self.cached[self.readable[index]]
        if self.decoding.keep == "view":
            return image
        return np.asarray(preprocess(Image.fromarray(image), self.preprocessing))

    def _fit_to_input(self, image: Image.Image | Tensor, crop: RandomCrop | None) -> np.ndarray:
        """A transform's result as (height, width, 3), in the shape of the network's input."""
        size = self.preprocessing.size
        if isinstance(image, Tensor):
            if image.shape != (3, *size):
                raise UsageError(
                    f"the transform returns floats of shape {tuple(image.shape)}, and the model takes {(3, *size)}: "
                    "resize or crop in the transform, or return a PIL image"
                )
            return image.permute(1, 2, 0).cpu().numpy()
        if crop:
            return crop.of(np.asarray(image))
        return np.asarray(image if (image.height, image.width) == size else preprocess(image, self.preprocessing))


def _resize_image(image: np.ndarray, size: Size) -> np.ndarray:
    """torch scales bytes several times faster than Pillow does, and fastest with the colours last."""
    if image.shape[:2] == size:
        return image
    batch = torch.from_numpy(image.copy()[None]).permute(0, 3, 1, 2)
    return F.interpolate(batch, size, mode="bicubic", antialias=True).numpy()[0].transpose(1, 2, 0)
