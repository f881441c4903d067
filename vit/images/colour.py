"""Any 8-bit Pillow mode to opaque 8-bit sRGB."""

import io
import math
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms

_BACKGROUNDS = (255, 0, 128, 192, 64)  # grey levels, in order of preference
_FAINT = 40  # an outline that is within this many levels of the background is lost on it


def to_srgb(image: Image.Image, *, always_on_white: bool = False) -> Image.Image:
    """A new image, as a browser would show this one on a page against which it is visible."""
    profile = image.info.get("icc_profile")
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    transform = _transform_to_srgb(profile, image.mode)
    image = transform.apply(image) if transform else image.convert("RGB")
    if alpha is not None and alpha.getextrema() != (255, 255):
        level = 255 if always_on_white else _background(image, alpha)
        image = Image.composite(image, Image.new("RGB", image.size, (level,) * 3), alpha)
    image.info = {}  # the orientation and the profile must not be applied a second time
    return image


def is_srgb(image: Image.Image) -> bool:
    """Whether the image's values need no conversion."""
    return image.mode == "RGB" and _transform_to_srgb(image.info.get("icc_profile"), "RGB") is None


def _background(image: Image.Image, alpha: Image.Image) -> int:
    """White, unless a tenth of the outline would be lost on it. Only visible pixels have a say."""
    step = math.ceil(max(image.size) / 1024)
    size = math.ceil(image.width / step), math.ceil(image.height / step)
    colours, opacity = (np.asarray(part.resize(size, Image.Resampling.NEAREST)) for part in (image, alpha))
    solid = opacity > (int(opacity.min()) + int(opacity.max())) / 2
    around = np.pad(solid, 1, mode="edge")
    inner = around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
    outline = colours[solid & ~inner].astype(np.int16)
    lost = {level: np.sum(np.abs(outline - level).max(axis=1) < _FAINT) for level in _BACKGROUNDS}
    return min(_BACKGROUNDS, key=lambda level: max(lost[level], len(outline) / 10))


def _transform_to_srgb(profile: object, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for no profile, for one that cannot be used, and for sRGB under some name."""
    return _build_transform(profile, mode) if profile and isinstance(profile, bytes) else None


@lru_cache(maxsize=32)
def _build_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError):
        return None
    if mode == "RGB":
        swatches = np.array([list(product(range(0, 256, 51), repeat=3))], dtype=np.uint8)
        if np.allclose(np.asarray(transform.apply(Image.fromarray(swatches))), swatches, atol=1):
            return None
    return transform
