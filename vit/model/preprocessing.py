"""The settings that turn a photo into a network's input."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from vit.errors import VitError
from vit.model.settings import Size, check_fields, to_size

Interpolation = Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "hamming"]
_MAX_SIDE = 16_384


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How a photo becomes the network's input: scale it to `resize`, then take the central `size`."""

    size: Size = (224, 224)
    resize: Size = (256, 256)
    mode: Literal["crop", "squash", "pad"] = "crop"  # cover `resize`, stretch to it, or fit inside it
    interpolation: Interpolation = "bicubic"
    crop_rounding: Literal["nearest", "down"] = "nearest"  # of an odd margin: transformers rounds down
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[float, float, float] = (0.5, 0.5, 0.5)
    value_range: tuple[float, float] | None = None  # the values that become black and white, in images of over 8 bits
    bands: tuple[int, ...] | None = None  # up to three bands to use as the colours, numbered from 1
    legacy_reading: bool = False  # set by `vit.storage.migrations`, so that older models keep their predictions

    def __post_init__(self) -> None:
        check_fields(self)
        if not all(0 < side <= _MAX_SIDE for side in (*self.size, *self.resize)):
            raise VitError(f"size and resize must have sides in [1, {_MAX_SIDE}], got {self.size} and {self.resize}")
        if min(self.std) <= 0:
            raise VitError(f"std must be above 0, got {self.std}")
        if self.value_range is not None and self.value_range[0] >= self.value_range[1]:
            raise VitError(f"value_range must be a lower and a higher number, got {self.value_range}")
        if self.bands is not None and not (1 <= len(self.bands) <= 3 and min(self.bands) > 0):
            raise VitError(f"bands must be one to three band numbers, counted from 1, got {self.bands}")

    def at_size(self, size: int | Size) -> Self:
        """Return these settings for another input size, with the same crop ratio."""
        height, width = to_size(size)
        resize = height * self.resize[0] // self.size[0], width * self.resize[1] // self.size[1]
        return replace(self, size=(height, width), resize=resize)
