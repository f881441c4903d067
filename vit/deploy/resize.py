"""`vit.images.preprocess` as tensor operations, so that an ONNX graph can take an image of any size.

Each axis is resized and cropped by one matrix product. ONNX's own Resize lacks most of Pillow's filters, and few
runtimes implement its antialiasing.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from vit.images.preprocess import padding_colour
from vit.model.preprocessing import Interpolation, Preprocessing


def _box(x: Tensor) -> Tensor:
    return ((x > -0.5) & (x <= 0.5)).float()


def _cubic(x: Tensor) -> Tensor:
    """Keys' kernel with a = -0.5. torch and OpenCV use -0.75."""
    x = x.abs().clamp(max=2)
    return torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((-0.5 * x + 2.5) * x - 4) * x + 2)


def _sinc(x: Tensor) -> Tensor:
    angle = math.pi * x.abs().clamp(min=1e-6)
    return angle.sin() / angle


_FILTERS: dict[Interpolation, Callable[[Tensor], Tensor]] = {
    "nearest": _box,
    "box": _box,
    "bilinear": lambda x: (1 - x.abs()).clamp(min=0),
    "hamming": lambda x: _sinc(x) * (0.54 + 0.46 * (math.pi * x).cos()) * (x.abs() < 1).float(),
    "bicubic": _cubic,
    "lanczos": lambda x: _sinc(x) * _sinc(x / 3) * (x.abs() < 3).float(),
}


def resize_and_crop(image: Tensor, settings: Preprocessing) -> Tensor:
    """Bytes (height, width, 3) to floats in 0..255, as (3, *settings.size)."""
    source_rows, source_columns = (torch.arange(side).double() for side in image.shape[:2])
    height, width = _scaled_size(source_rows[-1] + 1, source_columns[-1] + 1, settings)
    vertical, rows_inside = _weights(source_rows, height, settings.size[0], settings)
    horizontal, columns_inside = _weights(source_columns, width, settings.size[1], settings)
    # Like Pillow: the width first, and bytes after each pass.
    pixels = _to_byte_values(image.permute(2, 0, 1).float() @ horizontal.T)
    pixels = _to_byte_values(vertical @ pixels)
    padding = torch.tensor(padding_colour(settings), dtype=torch.float32)[:, None, None]
    return torch.where(rows_inside[:, None] & columns_inside, pixels, padding)


def _to_byte_values(pixels: Tensor) -> Tensor:
    return (pixels + 0.5).floor().clamp(0, 255)


def _scaled_size(height: Tensor, width: Tensor, settings: Preprocessing) -> tuple[Tensor, Tensor]:
    to_height, to_width = torch.tensor(settings.resize, dtype=torch.float64)
    if settings.mode == "squash":
        return to_height, to_width
    if settings.mode == "crop" and settings.resize[0] == settings.resize[1]:
        short = torch.minimum(height, width)
        return (to_height * height / short).floor(), (to_width * width / short).floor()
    shrink = (torch.maximum if settings.mode == "pad" else torch.minimum)(height / to_height, width / to_width)
    return (height / shrink).round().clamp(min=1), (width / shrink).round().clamp(min=1)


def _weights(sources: Tensor, scaled: Tensor, wanted: int, settings: Preprocessing) -> tuple[Tensor, Tensor]:
    """Along one axis: the (wanted, sources) matrix, and which of the wanted pixels are not padding."""
    half = (scaled - wanted) / 2
    margin = torch.where(half < 0, half.ceil(), half.floor() if settings.crop_rounding == "down" else half.round())
    targets = torch.arange(wanted).double() + margin
    length = sources[-1] + 1
    # Distances between pixel centres, times 2 * scaled: whole numbers, so that ties fall as they do in Pillow.
    distances = ((2 * sources + 1) * scaled - (2 * targets[:, None] + 1) * length).float()
    # When shrinking, the filter widens to cover every source pixel. That is the antialiasing.
    unit = scaled if settings.interpolation == "nearest" else torch.maximum(length, scaled)
    weights = _FILTERS[settings.interpolation](distances / (2 * unit).float())
    inside = (targets >= 0) & (targets < scaled)
    return weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-6), inside
