"""torchvision's RandAugment for a whole batch, with another operation for each image."""

import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vit.model.settings import Size

WARPS = ("shear_x", "shear_y", "translate_x", "translate_y", "rotate")
COLOUR_CHANGES = ("brightness", "saturation", "contrast", "posterize", "solarize", "autocontrast", "equalize")
OPERATIONS = (*WARPS, "identity", "sharpness", *COLOUR_CHANGES)
_FILL = 128
type Kernel = Callable[[Tensor, Tensor, Tensor], Tensor]  # of pixels, blend factors and warp matrices


def draw_randaugment(
    count: int, size: Size, magnitude: float, random: np.random.Generator, *, colour: bool = True, warp: bool = True
) -> list[np.ndarray]:
    """One random operation, in a random direction, for each of `count` images."""
    allowed = [name for name in OPERATIONS if (warp or name not in WARPS) and (colour or name not in COLOUR_CHANGES)]
    choices = random.choice([OPERATIONS.index(name) for name in allowed], count)
    return get_parameters(choices, random.choice([-1.0, 1.0], count) * (magnitude / 30), size)


def get_parameters(choices: np.ndarray, amounts: np.ndarray, size: Size) -> list[np.ndarray]:
    """The tensor arguments of `apply_randaugment`. `choices` index `OPERATIONS`, and `amounts` are in [-1, 1]."""
    kernel_indices = (choices - len(WARPS) + 1).clip(min=0)  # the warps share the first kernel
    factors = (1 + 0.9 * amounts).astype(np.float32).reshape(-1, 1, 1, 1)
    kernel_counts = np.bincount(kernel_indices, minlength=len(OPERATIONS) - len(WARPS) + 1)
    return [kernel_counts, kernel_indices, factors, _get_warp_matrices(choices, amounts, *size)]


def apply_randaugment(
    pixels: Tensor, magnitude: float, kernel_counts: Tensor, kernel_indices: Tensor, factors: Tensor, matrices: Tensor
) -> Tensor:
    """Change (b, 3, height, width) bytes. `kernel_counts` is on the host, and a compiled graph does not read it."""
    strength = magnitude / 30
    kernels: list[Kernel] = [
        lambda images, _, matrices: _warp(images, matrices),
        lambda images, *_: images,
        lambda images, factors, _: _sharpen(images, factors),
        lambda images, factors, _: _to_bytes(images.float().mul_(factors)),
        lambda images, factors, _: _blend(images, _to_grey(images), factors),
        lambda images, factors, _: _blend(images, _to_grey(images).mean(dim=(2, 3), keepdim=True), factors),
        lambda images, *_: images & (256 - 2 ** round(4 * strength)),
        lambda images, *_: _solarize(images, 255 * (1 - strength)),
        lambda images, *_: _autocontrast(images),
        lambda images, *_: _equalize(images),
    ]
    if torch.compiler.is_compiling():
        return _run_on_batch(kernels, kernel_indices, pixels, factors, matrices)
    return _run_on_subsets(kernels, kernel_counts.numpy().tolist(), kernel_indices, pixels, factors, matrices)


def _run_on_batch(kernels: list[Kernel], kernel_indices: Tensor, pixels: Tensor, *parameters: Tensor) -> Tensor:
    """Run every kernel on every image and select the results, so that no shape depends on the draws."""
    result = pixels
    for index, kernel in enumerate(kernels):
        result = torch.where(kernel_indices[:, None, None, None] == index, kernel(pixels, *parameters), result)
    return result


def _run_on_subsets(kernels: list[Kernel], counts: list[int], kernel_indices: Tensor, *inputs: Tensor) -> Tensor:
    """Run each kernel only on its own images, which is a tenth of the arithmetic."""
    order = kernel_indices.argsort(stable=True)  # sorting and unsorting is far faster than scattering
    subsets = (tensor.index_select(0, order).split(counts) for tensor in inputs)
    results = [kernel(*subset) for kernel, *subset in zip(kernels, *subsets, strict=True)]
    return torch.cat(results).index_select(0, order.argsort())


def _get_warp_matrices(choices: np.ndarray, amounts: np.ndarray, height: int, width: int) -> np.ndarray:
    """(b, 2, 3): from a pixel's (x, y, 1), measured from the centre, to its source, where the edges are -1 and 1."""
    shear_x, shear_y, move_x, move_y, turn = (amounts * (choices == index) for index in range(len(WARPS)))
    shear_x, shear_y, turn = 0.3 * shear_x, 0.3 * shear_y, np.radians(30 * turn)
    move_x, move_y = np.trunc(150 / 331 * width * move_x), np.trunc(150 / 331 * height * move_y)
    # Shearing holds the top left corner still.
    x = np.stack([np.cos(turn), shear_x - np.sin(turn), shear_x * height / 2 - move_x], axis=1)
    y = np.stack([shear_y + np.sin(turn), np.cos(turn), shear_y * width / 2 - move_y], axis=1)
    return np.stack([x * 2 / width, y * 2 / height], axis=1).astype(np.float32)


def _warp(pixels: Tensor, matrices: Tensor) -> Tensor:
    height, width = pixels.shape[-2:]
    y, x = (torch.arange((1 - side) / 2, side / 2, device=pixels.device) for side in (height, width))
    by_x, by_y, constant = matrices[..., None, None].unbind(2)
    grid = (by_x * x + constant) + by_y * y[:, None]  # several times faster than `affine_grid`
    covered = torch.cat([pixels, torch.ones_like(pixels[:, :1])], dim=1).float()
    colours, coverage = F.grid_sample(covered, grid.permute(0, 2, 3, 1), align_corners=False).split([3, 1], dim=1)
    return _to_bytes(colours.sub_(_FILL).mul_(coverage).add_(_FILL + 0.5))


def _sharpen(pixels: Tensor, factor: Tensor) -> Tensor:
    """Blend with a blur of 3 by 3, in which the centre counts five times. The border stays as it is."""
    wide = pixels.short()
    rows = wide[..., :-2, :] + wide[..., 1:-1, :] + wide[..., 2:, :]
    blurred = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]).add_(wide[..., 1:-1, 1:-1], alpha=4)
    result = pixels.clone()
    result[..., 1:-1, 1:-1] = _blend(pixels[..., 1:-1, 1:-1], blurred.float().div_(13).round_(), factor)
    return result


def _solarize(pixels: Tensor, threshold: float) -> Tensor:
    """Invert from `threshold` up. `where` is slow on bytes, so the mask is made by arithmetic."""
    mask = (pixels.short() - (math.ceil(threshold) - 1)).clamp_(0, 1).mul_(255)
    return pixels ^ mask.byte()


def _autocontrast(pixels: Tensor) -> Tensor:
    low, high = pixels.amin(dim=(2, 3), keepdim=True).float(), pixels.amax(dim=(2, 3), keepdim=True).float()
    varies = high > low
    return _to_bytes(pixels.float().sub_(low * varies).div_(torch.where(varies, (high - low) * (1 / 255), 1.0)))


def _equalize(pixels: Tensor) -> Tensor:
    """Pillow's rule, for each colour of each image."""
    levels = pixels.flatten(2).long()
    counts = levels.new_zeros(len(pixels), 3, 256).scatter_add_(2, levels, levels.new_ones(()).expand_as(levels))
    below = counts.cumsum(2) - counts
    step = (below * (counts > 0)).amax(2, keepdim=True) // 255  # from all the pixels but the brightest
    table = ((below + step // 2) // step.clamp(min=1)).clamp_(max=255)
    table = torch.where(step > 0, table, torch.arange(256, device=pixels.device))
    return table.byte().gather(2, levels).view_as(pixels)


def _to_grey(pixels: Tensor) -> Tensor:
    red, green, blue = pixels.float().split(1, dim=1)
    return red.mul(0.2989).add_(green, alpha=0.587).add_(blue, alpha=0.114).floor_()


def _blend(pixels: Tensor, other: Tensor, factor: Tensor) -> Tensor:
    return _to_bytes(pixels.float().mul_(factor).add_(other * (1 - factor)))


def _to_bytes(values: Tensor) -> Tensor:
    return values.clamp_(0, 255).byte()
