"""Resize and crop, to the pixel as the weights' own library does it with Pillow."""

import numpy as np
from PIL import Image

from vit.images.formats import MAX_PIXELS
from vit.images.inputs import ImageSource
from vit.images.read import read_image
from vit.model.preprocessing import Preprocessing
from vit.model.settings import Size

_LONGEST_RATIO = 32  # scaled whole, a thinner strip than this could fill the memory


def load_pixels(
    source: ImageSource, settings: Preprocessing, *, exact: bool = False, max_pixels: int = MAX_PIXELS
) -> np.ndarray:
    """(height, width, 3) bytes: what the network sees of `source`, before normalisation."""
    # Decoding to twice the size needed moves scores far less than decoding to just that size.
    image = read_image(source, settings, min_side=None if exact else 2 * max(settings.resize), max_pixels=max_pixels)
    return np.asarray(preprocess(image, settings))


def preprocess(image: Image.Image, settings: Preprocessing) -> Image.Image:
    height, width = scaled_size((image.height, image.width), settings)
    resample = Image.Resampling[settings.interpolation.upper()]
    top, left = crop_margin(height, settings.size[0], settings), crop_margin(width, settings.size[1], settings)
    bottom, right = top + settings.size[0], left + settings.size[1]
    if max(height, width) > _LONGEST_RATIO * max(settings.resize):
        x, y = image.width / width, image.height / height
        box = max(left, 0) * x, max(top, 0) * y, min(right * x, image.width), min(bottom * y, image.height)
        return image.resize((settings.size[1], settings.size[0]), resample, box)
    canvas = Image.new("RGB", (settings.size[1], settings.size[0]), padding_colour(settings))
    canvas.paste(image.resize((width, height), resample), (-left, -top))
    return canvas


def padding_colour(settings: Preprocessing) -> tuple[int, ...]:
    return tuple(round(255 * mean) if settings.mode == "pad" else 0 for mean in settings.mean)


def scaled_size(size: Size, settings: Preprocessing) -> Size:
    (height, width), (to_height, to_width) = size, settings.resize
    if settings.mode == "squash":
        return settings.resize
    if settings.mode == "crop" and to_height == to_width:
        short = min(size)
        return to_height * height // short, to_width * width // short
    shrink = (max if settings.mode == "pad" else min)(height / to_height, width / to_width)
    return max(1, round(height / shrink)), max(1, round(width / shrink))


def crop_margin(scaled: int, wanted: int, settings: Preprocessing) -> int:
    """Pixels cut from the top or the left; negative where the image is padded."""
    half = (scaled - wanted) / 2
    return int(half) if half < 0 or settings.crop_rounding == "down" else round(half)
