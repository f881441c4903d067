"""Augment a whole batch on its device, with independent choices for each image.

`draw_augmentation` makes every random choice on the host, as tensors of fixed shapes. `apply_augmentation` is a pure
function of those and of the pixels, so it can be compiled, and a resumed run repeats it.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vit.data.randaugment import apply_randaugment, draw_randaugment
from vit.errors import UsageError
from vit.model.preprocessing import Preprocessing
from vit.model.settings import Size
from vit.nn.hardware import copy_to_device, normalize

type Draws = dict[str, list[Tensor]]  # for each augmentation that is on, the arguments of its function


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Random augmentation of the training images. It runs on whole batches, with separate draws for each image.

    Args:
        crop: The smallest fraction of the image's area that a random resized crop keeps. 1 turns cropping off, and uses
            the same view as prediction.
        shift: Translate the image by up to this many pixels, with reflected edges.
        flip: Flip half of the images horizontally.
        any_orientation: Also rotate by multiples of 90 degrees, for images that have no upright direction. An input
            that is not square is rotated only by 180 degrees.
        colour: Allow the RandAugment operations that change colours.
        warp: Allow the RandAugment operations that shear, translate and rotate.
        randaugment: The number of RandAugment operations for each image.
        magnitude: The strength of those operations, from 0 to 30.
        erase: The probability of random erasing, which fills a rectangle with noise.
        mixup: The alpha of mixup. 0 turns it off.
        cutmix: The alpha of CutMix. 0 turns it off. If both are on, each image gets one of the two.
    """

    crop: float = 0.35
    shift: int = 0
    flip: bool = True
    any_orientation: bool = False
    colour: bool = True
    warp: bool = True
    randaugment: int = 0
    magnitude: float = 9
    erase: float = 0.0
    mixup: float = 0.0
    cutmix: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.crop <= 1:
            raise UsageError(f"crop must be in (0, 1], got {self.crop}")
        limits = {"erase": 1, "magnitude": 30} | dict.fromkeys(("shift", "randaugment", "mixup", "cutmix"), math.inf)
        for name, limit in limits.items():
            if not 0 <= (value := getattr(self, name)) <= limit:
                raise UsageError(f"{name} must be in [0, {limit}], got {value}")


def draw_augmentation(pixels: Tensor, settings: Augmentation, seed: int) -> Draws:
    """The random choices for a batch of this shape and dtype, on its device.

    Floats, from a user's own transform, are the network's input already. They are only erased and mixed.
    """
    random = np.random.default_rng(seed)
    count, _, height, width = pixels.shape
    draws: dict[str, list[np.ndarray]] = {}
    host_draws: Draws = {"kernel_counts": []}
    if not pixels.is_floating_point():
        if settings.shift:
            offsets = random.integers(-settings.shift, settings.shift + 1, (count, 2))
            draws["shift"] = [_get_shifted_indices(offsets[:, 0], height), _get_shifted_indices(offsets[:, 1], width)]
        is_enabled = {
            "flip": settings.flip,
            "rotate_90": settings.any_orientation and height == width,
            "rotate_180": settings.any_orientation,
        }
        for name in filter(is_enabled.__getitem__, is_enabled):
            draws[name] = [np.arange(count) + count * (random.integers(2, size=count) == 0)]
        for layer in range(settings.randaugment):
            kernel_counts, *draws[f"randaugment_{layer}"] = draw_randaugment(
                count, (height, width), settings.magnitude, random, colour=settings.colour, warp=settings.warp
            )
            host_draws["kernel_counts"].append(torch.from_numpy(kernel_counts))
    if settings.erase:
        draws["erase"] = _draw_erase(count, (height, width), settings.erase, random)
    if settings.mixup or settings.cutmix:
        draws["mix"] = _draw_mix(count, (height, width), settings, random)
    device_draws = {name: [copy_to_device(array, pixels.device) for array in arrays] for name, arrays in draws.items()}
    return device_draws | host_draws


def apply_augmentation(
    pixels: Tensor, targets: Tensor, draws: Draws, settings: Augmentation, preprocessing: Preprocessing
) -> tuple[Tensor, Tensor]:
    """Pixels (b, c, height, width) and one-hot targets, to the network's input and its targets."""
    if "shift" in draws:
        rows, columns = draws["shift"]
        pixels = pixels.gather(2, rows[:, None, :, None].expand_as(pixels))
        pixels = pixels.gather(3, columns[:, None, None, :].expand_as(pixels))
    if "flip" in draws:
        pixels = _select_images(pixels, pixels.flip(-1), *draws["flip"])
    for quarter_turns, name in enumerate(("rotate_90", "rotate_180"), start=1):
        if name in draws:
            pixels = _select_images(pixels, pixels.rot90(quarter_turns, (2, 3)), *draws[name])
    if pixels.is_floating_point():
        images = pixels.float()
    else:
        for layer, kernel_counts in enumerate(draws["kernel_counts"]):
            pixels = apply_randaugment(pixels, settings.magnitude, kernel_counts, *draws[f"randaugment_{layer}"])
        images = normalize(pixels, preprocessing, exact=False)
    if "erase" in draws:
        rows, columns, noise = draws["erase"]
        images = torch.where(_get_box_masks(rows, columns), noise, images)
    if "mix" in draws:  # blend each image with a partner, or paste in a box of it; the targets follow the pixels
        rows, columns, blend_fractions = draws["mix"]
        weights = blend_fractions[:, None, None, None] + _get_box_masks(rows, columns)
        images, targets = images.lerp(images.flip(0), weights), targets.lerp(targets.flip(0), weights.mean(dim=(2, 3)))
    return images, targets


def _get_shifted_indices(offsets: np.ndarray, side: int) -> np.ndarray:
    """(b, side): the source of each row or column, reflected at the edges."""
    indices = np.abs(np.arange(side) + offsets[:, None])
    return np.abs(side - 1 - np.abs(side - 1 - indices)) % side


def _select_images(original: Tensor, changed: Tensor, indices: Tensor) -> Tensor:
    """`indices` point into both batches in turn. On a CPU, this is far faster than `torch.where` on bytes."""
    return torch.cat([original, changed]).index_select(0, indices)


def _draw_erase(count: int, size: Size, probability: float, random: np.random.Generator) -> list[np.ndarray]:
    """Boxes over 2% to 33% of the area, in any shape from 1:3 to 3:1, and the noise that the batch fills them with."""
    area = random.uniform(0.02, 1 / 3, count) * (random.random(count) < probability)
    aspect = 3 ** random.uniform(-1, 1, count)
    sides = np.sqrt(np.stack([area * aspect, area / aspect], axis=1))
    starts = random.random(sides.shape) * (1 - sides)
    return [*_get_box_spans(starts, starts + sides, size), random.standard_normal((3, *size), np.float32)]


def _draw_mix(count: int, size: Size, settings: Augmentation, random: np.random.Generator) -> list[np.ndarray]:
    """CutMix's boxes and mixup's fractions. Each image has only one of the two."""
    is_cutmix = random.random(count) < (0.5 if settings.mixup and settings.cutmix else bool(settings.cutmix))
    alpha = np.where(is_cutmix, settings.cutmix, settings.mixup)
    fractions = random.beta(alpha, alpha)
    centres, half_sides = random.random((count, 2)), np.sqrt(fractions * is_cutmix)[:, None] / 2
    spans = _get_box_spans(centres - half_sides, centres + half_sides, size)
    return [*spans, (fractions * ~is_cutmix).astype(np.float32)]


def _get_box_spans(starts: np.ndarray, ends: np.ndarray, size: Size) -> list[np.ndarray]:
    """Masks (b, height) and (b, width), from (row, column) corners that are given as fractions of the sides."""
    centres = [(np.arange(side) + 0.5) / side for side in size]
    return [(starts[:, axis, None] <= centres[axis]) & (centres[axis] < ends[:, axis, None]) for axis in (0, 1)]


def _get_box_masks(rows: Tensor, columns: Tensor) -> Tensor:
    return rows[:, None, :, None] & columns[:, None, None, :]


def one_hot_targets(labels: Tensor, classes: int) -> Tensor:
    return (labels if labels.ndim == 2 else labels[:, None] == torch.arange(classes, device=labels.device)).float()
