"""A fixed input that shows whether a compiled network computes what it should."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from vit.model.settings import Size

# Errors relative to the length of the output vector. The output for an unrelated input is about 1 away.
_STREAM_TOLERANCE = 0.05
FP32_TOLERANCE = 0.01
ROUNDED_TOLERANCE = 0.5  # int8 and bf16 round differently on other processors


@dataclass(frozen=True)
class ReferenceInput:
    pixels: np.ndarray  # (height, width, 3)
    expected: np.ndarray | None = None  # all the network's outputs, concatenated
    tolerance: float = FP32_TOLERANCE

    @classmethod
    def generate(cls, size: Size) -> Self:
        """Smooth colours. A real photo would hand the user's data to everyone who gets the model."""
        coarse = np.random.default_rng(0).integers(0, 256, (7, 7, 3), dtype=np.uint8)
        return cls(np.array(Image.fromarray(coarse).resize(size[::-1], Image.Resampling.BICUBIC)))

    def accepts(self, outputs: np.ndarray) -> bool:
        """`outputs` has a row for each inference on `pixels`. They must match each other, and the expected output."""
        consistent = _is_close(outputs, outputs[0], _STREAM_TOLERANCE)
        return consistent and (self.expected is None or _is_close(outputs, self.expected, self.tolerance))


def _is_close(rows: np.ndarray, reference: np.ndarray, tolerance: float) -> bool:
    if rows.shape[1:] != reference.shape:
        return False
    return bool((np.linalg.norm(rows - reference, axis=1) <= tolerance * np.linalg.norm(reference)).all())
