"""Decoded images that stay in a device's memory, and are cropped and resized there a batch at a time."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vit.images.crop import Box
from vit.model.settings import Size
from vit.nn.hardware import copy_to_device


class DeviceImages:
    """Images of any sizes. `pixels` holds their (height, width, 3) bytes end to end, and `shapes` each size."""

    def __init__(self, pixels: np.ndarray, shapes: np.ndarray, device: torch.device) -> None:
        self.shapes = shapes
        self.offsets = np.concatenate([[0], np.cumsum(3 * shapes.prod(axis=1))])
        # One more row at the end, because every row of a batch is read at the width of its widest crop.
        self.buffer = torch.zeros(len(pixels) + 3 * int(shapes.max()), dtype=torch.uint8, device=device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self.buffer[: len(pixels)] = torch.from_numpy(pixels)

    def get_images(self, indices: np.ndarray) -> Tensor:
        """(b, 3, height, width) bytes, if all the images have one size."""
        height, width = self.shapes[indices[0]].tolist()
        offsets = copy_to_device(self.offsets[indices], self.buffer.device)
        images = self.buffer.unfold(0, height * width * 3, 1)[offsets].view(-1, height, width, 3)
        return images.permute(0, 3, 1, 2).contiguous()

    def get_crops(self, indices: np.ndarray, boxes: Sequence[Box], size: Size) -> Tensor:
        """(b, 3, *size) bytes: each image's box, resized with antialiased bicubic interpolation.

        Resizing is linear in the pixels, so it is one batched matrix product for each axis, whatever the boxes' sizes.
        """
        left, top, right, bottom = np.array(boxes).T
        row_bytes = 3 * self.shapes[indices, 1]
        max_height, max_width = int((bottom - top).max()), int((right - left).max())
        rows = np.minimum(top[:, None] + np.arange(max_height), bottom[:, None] - 1)
        row_offsets = (self.offsets[indices] + 3 * left)[:, None] + row_bytes[:, None] * rows
        windows = self.buffer.unfold(0, 3 * max_width, 1)[copy_to_device(row_offsets, self.buffer.device)]
        heights, widths = copy_to_device(np.array([bottom - top, right - left], np.float32), self.buffer.device)
        resized = _get_resampling_weights(heights, max_height, size[0]) @ windows.float()
        resized = resized.view(len(indices), size[0], max_width, 3).permute(0, 3, 1, 2).flatten(1, 2)
        resized = resized @ _get_resampling_weights(widths, max_width, size[1]).mT
        return resized.round_().clamp_(0, 255).byte().view(len(indices), 3, *size)


def _get_resampling_weights(lengths: Tensor, padded_length: int, output_length: int) -> Tensor:
    """(b, output_length, padded_length): Keys' cubic kernel with a = -0.5, widened when downscaling."""
    lengths = lengths[:, None, None]
    scales = lengths / output_length
    sources = torch.arange(0.5, padded_length, device=lengths.device)
    centres = torch.arange(0.5, output_length, device=lengths.device)[:, None] * scales
    distances = (sources - centres).abs_().div_(scales.clamp(min=1)).clamp_(max=2)
    inner = (1.5 * distances - 2.5) * distances.square() + 1
    outer = -0.5 * (distances - 1) * (distances - 2).square()
    weights = torch.where(distances < 1, inner, outer) * (sources < lengths)
    return weights / weights.sum(dim=-1, keepdim=True)
