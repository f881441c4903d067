"""Register two greyscale images with an affine warp, and correlate their high-frequency content.

Images are float tensors (batch, side, side) in [0, 255]. A warp is an affine matrix (batch, 2, 3), as in `affine_grid`.
"""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

IDENTITY = torch.eye(2, 3)
_MAX_WARP = 0.4  # allows a crop of 20% of a side, or a rotation by 20 degrees
_STEPS = {8: 2, 16: 3, 32: 1}  # refinement steps at each resolution, from coarse to fine


def compute_similarity(fixed: Tensor, moving: Tensor) -> Tensor:
    """Return about 1 for copies and 0 for unrelated images, regardless of brightness, contrast and shading."""
    return compute_correlation(fixed, *apply_warp(moving, estimate_warp(fixed, moving)))


def compute_correlation(fixed: Tensor, warped: Tensor, valid_mask: Tensor) -> Tensor:
    """Return the similarity of images that are already registered."""
    first, second = (normalize_contrast(images, 1, 1.5, 0.02, valid_mask).flatten(1) for images in (fixed, warped))
    return F.cosine_similarity(first, second)


def estimate_warp(fixed: Tensor, moving: Tensor) -> Tensor:
    """Return the warp that registers `moving` to `fixed`."""
    warp = IDENTITY.expand(len(fixed), 2, 3)
    for side, steps in _STEPS.items():
        warp = refine_warp(fixed, moving, warp, side, steps)
    return warp


def refine_warp(fixed: Tensor, moving: Tensor, warp: Tensor, side: int, steps: int) -> Tensor:
    """Take `steps` Lucas-Kanade steps at the resolution `side`."""
    fixed, moving = (normalize_contrast(downsample(images, side), 2.5, 4, 0.3) for images in (fixed, moving))
    coordinates, derivative = _get_coordinates(side), _get_derivative_matrix(side)
    damping = 0.1 * side**2 * torch.eye(6)  # keeps the system solvable for a blank image
    for _ in range(steps):
        warped, valid_mask = apply_warp(moving, warp)
        mean = (fixed + warped) / 2
        gradient = torch.stack([mean @ derivative.T * valid_mask, derivative @ mean * valid_mask], dim=1)
        jacobian = (gradient.flatten(2)[:, :, None] * coordinates).flatten(1, 2)
        step = torch.linalg.solve(jacobian @ jacobian.mT + damping, jacobian @ (fixed - warped).flatten(1)[..., None])
        warp = IDENTITY + (warp + step.view(-1, 2, 3) - IDENTITY).clamp(-_MAX_WARP, _MAX_WARP)
    return warp


def apply_warp(images: Tensor, warp: Tensor) -> tuple[Tensor, Tensor]:
    """Return the warped images, and a mask of the pixels that were sampled within the bounds."""
    side = images.shape[-1]
    grid = (warp @ _get_coordinates(side)).view(-1, 2, side, side)
    warped = F.grid_sample(images[:, None], grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)
    return warped[:, 0], (torch.maximum(grid[:, 0].abs(), grid[:, 1].abs()) <= 1 - 0.5 / side).float()


def normalize_contrast(
    images: Tensor, scale: float, window: float, floor: float, valid_mask: Tensor | None = None
) -> Tensor:
    """High-pass filter at `scale` pixels, and divide by the local standard deviation within `window` pixels.

    Faint texture then weighs as much as an edge, down to the fraction `floor` of the image's mean variance.
    """
    if valid_mask is None:
        high_pass = images - apply_blur(images, scale)
    else:
        low_pass = apply_blur(images * valid_mask, scale) / apply_blur(valid_mask, scale).clamp(min=1e-3)
        high_pass = (images - low_pass) * valid_mask
    variance = apply_blur(high_pass.square(), window)
    quantization_noise = 0.25  # the variance that rounding to 8 bits adds
    return high_pass * (variance + (floor * variance.mean(dim=(-2, -1), keepdim=True) + quantization_noise)).rsqrt()


def apply_blur(images: Tensor, sigma: float) -> Tensor:
    matrix = _get_gaussian_matrix(images.shape[-1], images.shape[-1], sigma)
    return matrix @ (images @ matrix.T)


def downsample(images: Tensor, side: int) -> Tensor:
    matrix = _get_gaussian_matrix(images.shape[-1], side, 0.6 * images.shape[-1] / side)
    return matrix @ (images @ matrix.T)


@cache
def _get_gaussian_matrix(source: int, target: int, sigma: float) -> Tensor:
    """Return the matrix that blurs and resamples one axis. At these sizes it is faster than a convolution."""
    distances = (_get_pixel_centres(target)[:, None] - _get_pixel_centres(source)) * source / 2
    weights = torch.exp(-(distances / sigma).square() / 2) * (distances.abs() <= 4 * sigma)
    return weights / weights.sum(dim=1, keepdim=True)


@cache
def _get_derivative_matrix(side: int) -> Tensor:
    return torch.gradient(torch.eye(side), spacing=2 / side, dim=0)[0]


@cache
def _get_coordinates(side: int) -> Tensor:
    """Return the homogeneous coordinates (x, y, 1) of each pixel."""
    y, x = torch.meshgrid(_get_pixel_centres(side), _get_pixel_centres(side), indexing="ij")
    return torch.stack([x, y, torch.ones_like(x)]).flatten(1)


def _get_pixel_centres(side: int) -> Tensor:
    return (2 * torch.arange(side) + 1) / side - 1
