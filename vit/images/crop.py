"""Training's random crops, and reading no more of a JPEG than a crop needs."""

import io
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import imagecodecs
import numpy as np

from vit.images import jpeg
from vit.images.colour import is_srgb, to_srgb
from vit.images.formats import SizeGuard, has_signature, open_image
from vit.images.inputs import ImageSource, is_file, open_file
from vit.images.read import orientation_of, read_image
from vit.model.preprocessing import Preprocessing
from vit.model.settings import Size

Box = tuple[int, int, int, int]  # left, top, right, bottom

_ATTEMPTS = 10
DRAWS = 2 + 2 * _ATTEMPTS


@dataclass(frozen=True)
class RandomCrop:
    """One crop by the rule of torchvision's RandomResizedCrop, which would draw from the global generator."""

    size: Size  # that the crop will be scaled to
    area: tuple[float, float]  # the least and the most, as shares of the image
    draws: Sequence[float]  # `DRAWS` random numbers from 0 to below 1

    def box(self, width: int, height: int) -> Box:
        aspect, (least, most) = self.size[1] / self.size[0], self.area
        for area_draw, ratio_draw in zip(self.draws[2::2], self.draws[3::2], strict=True):
            area = width * height * (least + (most - least) * area_draw)
            ratio = aspect * (4 / 3) ** (2 * ratio_draw - 1)
            across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if 0 < across <= width and 0 < down <= height:
                left, top = int(self.draws[0] * (width - across + 1)), int(self.draws[1] * (height - down + 1))
                break
        else:  # the largest central crop of an allowed shape
            across = max(1, min(width, round(height * aspect * 4 / 3)))
            down = max(1, min(height, round(width / aspect * 4 / 3)))
            left, top = (width - across) // 2, (height - down) // 2
        return left, top, left + across, top + down

    def of(self, image: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self.box(image.shape[1], image.shape[0])
        return image[top:bottom, left:right]

    def read(self, source: ImageSource, settings: Preprocessing) -> np.ndarray:
        if is_file(source) and not settings.bands:
            # After a failure, the ordinary reader explains what is wrong.
            with suppress(Exception), open_file(source) as file, SizeGuard() as guard:
                if has_signature(file, "JPEG") and (pixels := self._from_jpeg(file.read(), guard)) is not None:
                    return pixels
        # The smallest usual crop has a quarter of the side, and still gets all the pixels that it can use.
        return self.of(np.asarray(read_image(source, settings, min_side=4 * max(self.size))))

    def _from_jpeg(self, data: bytes, guard: SizeGuard) -> np.ndarray | None:
        """Decode only down to the crop's last row, at the smallest scale that has enough pixels."""
        image = open_image(io.BytesIO(data))
        guard.admit(*image.size)
        if orientation_of(image) != 1 or data.rfind(b"\xff\xd9") < len(data) - 16:  # turned, or perhaps half-written
            return None
        left, top, right, bottom = self.box(*image.size)
        spare = min((bottom - top) // self.size[0], (right - left) // self.size[1])
        scale = next(scale for scale in (8, 4, 2, 1) if scale <= max(1, spare))
        data = jpeg.top_rows(data, min(image.height, bottom + 2))  # colours are interpolated from the rows around
        if scale == 1 and is_srgb(image):  # straight into an array, which saves four of Pillow's copies
            return imagecodecs.jpeg8_decode(data)[top:bottom, left:right]
        image = open_image(io.BytesIO(data))
        image.draft(None, (image.width // scale, image.height // scale))
        return np.asarray(to_srgb(image))[top // scale : bottom // scale, left // scale : right // scale]
