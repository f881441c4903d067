"""An image as plain numbers, for what Pillow cannot hold: more than 8 bits, signs, or any number of bands."""

from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile

from vit.errors import ImageError
from vit.images.depth import full_scale, measured_part, own_range, to_bytes
from vit.images.inputs import ImageSource
from vit.model.preprocessing import Preprocessing

Bands = tuple[int, ...] | None


@dataclass(frozen=True)
class Samples:
    values: np.ndarray  # (height, width, bands)
    white: float | None = None  # the highest possible value, if the source declares it
    opaque: float | None = None  # set if the last band is transparency: its value for a solid pixel
    premultiplied: bool = False
    inverted: bool = False  # 0 is white
    no_data: float | None = None
    profile: bytes | None = None
    orientation: int = 1

    def chosen(self, bands: Bands) -> tuple[np.ndarray, np.ndarray | None]:
        """Up to three bands, and the opacity as bytes."""
        count = self.values.shape[2]
        has_alpha = self.opaque is not None and count not in (bands or ())
        if bands and max(bands) > count:
            raise ImageError(f"band {max(bands)} is chosen (--data.bands), and this image has only {count}")
        if not bands and count - has_alpha > 4:
            raise ImageError(
                f"it has {count} bands, and a model takes up to three: choose them, as in --data.bands 4,3,2. "
                "A model that is trained with that option remembers them"
            )
        colours = self.values[..., np.array(bands) - 1] if bands else self.values[..., : min(3, count - has_alpha)]
        return colours, to_bytes(self.values[..., -1], (0, self.opaque)) if has_alpha and self.opaque else None

    def measured(self, bands: Bands) -> np.ndarray:
        """The values to judge the range by. Those that are hidden or missing have no effect on it."""
        colours, alpha = replace(self, values=measured_part(self.values)).chosen(bands)
        values = colours.ravel() if alpha is None else colours[alpha > 0].ravel()
        return values if self.no_data is None else values[values != self.no_data]

    def to_image(self, settings: Preprocessing) -> Image.Image:
        colours, alpha = self.chosen(settings.bands)
        if colours.dtype != np.uint8:
            colours = to_bytes(colours, settings.value_range or own_range(self.measured(settings.bands), self.white))
        if self.inverted:
            colours = 255 - colours
        if colours.shape[2] == 2:
            colours = np.dstack([colours, colours.mean(axis=2).astype(np.uint8)])
        image = Image.fromarray(colours[..., 0] if colours.shape[2] == 1 else colours)
        if alpha is not None:
            mode = image.mode + ("a" if self.premultiplied else "A")
            image = Image.merge(mode, [*image.split(), Image.fromarray(alpha)]).convert(mode.upper())
        if self.profile and not settings.bands:
            image.info["icc_profile"] = self.profile
        return image


def is_transparency(band: np.ndarray, opaque: float) -> bool:
    """Programs tag any fourth band as alpha. One in which no pixel is opaque is data, such as infrared."""
    return bool(band.max() == opaque)


def from_array(source: ImageSource, settings: Preprocessing) -> Samples:
    """An array (height, width, bands) or a tensor (bands, height, width)."""
    if hasattr(source, "detach"):
        tensor = source.detach().cpu()
        array = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
        array = np.moveaxis(array, 0, -1) if array.ndim == 3 else array
    elif isinstance(source, np.ndarray):
        array = source
    else:
        raise ImageError(
            f"expected a path, bytes, an open file, a PIL image, an array or a tensor, not {type(source).__name__}"
        )
    array = array[..., None] if array.ndim == 2 else array
    if array.size == 0 or array.ndim != 3 or not (settings.bands or array.shape[2] in (1, 3, 4)):
        raise ImageError(
            f"the shape {tuple(source.shape)} is not an image's: "
            "an array is height x width x RGB, and a tensor is RGB x height x width"
        )
    if array.dtype.kind not in "buif":
        raise ImageError(f"pixels must be numbers, not {array.dtype}")
    white: float | None = 255
    if array.dtype.kind == "b":
        array = array * np.uint8(255)
    elif array.dtype == np.int64 and 0 <= array.min() <= array.max() <= 255:  # NumPy's default type, and no sensor's
        array = array.astype(np.uint8)
    elif array.dtype.kind == "f" and not _are_measurements(array, settings):
        if not 0 <= array.min() <= array.max() <= 1:
            raise ImageError(f"float pixels must lie in 0..1, and these lie in {array.min():g}..{array.max():g}")
        array = to_bytes(array, (0, 1))
    elif array.dtype.kind == "f":
        white = None
    elif (array.dtype.kind, array.itemsize) == ("u", 2):
        white = 65535 if settings.legacy_reading else None
    opaque = white or (1 if array.dtype.kind == "f" else 65535)
    has_alpha = array.shape[2] == 4 and not settings.bands and (white or is_transparency(array[..., 3], opaque))
    return Samples(array, white, opaque if has_alpha else None)


def _are_measurements(array: np.ndarray, settings: Preprocessing) -> bool:
    """Whether floats are in the units of the model's range. Else they are a picture in 0..1, or normalised already."""
    if settings.value_range is None or settings.value_range == (0, 1):
        return False
    return max(map(abs, settings.value_range)) < 16 or bool((np.abs(array) > 4).any())


def from_pillow(image: Image.Image, settings: Preprocessing) -> Samples:
    """A loaded image that has more than 8 bits, or whose bands are to be chosen from."""
    if not image.mode.startswith(("I", "F")):
        values = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        return Samples(values, opaque=255 if image.has_transparency_data else None)
    values = np.asarray(image)[..., None]
    if image.format == "PPM" and image.mode == "I":
        values = values.astype(np.uint16)
    if image.format is None:
        samples = from_array(values, settings)
    else:
        full = full_scale(values.dtype, values.min(), values.max()) if settings.legacy_reading else None
        samples = Samples(values, full[1] if full else None)
    if "transparency" in image.info:
        samples = replace(samples, values=np.dstack([values, values != image.info["transparency"]]), opaque=1)
    return replace(samples, profile=image.info.get("icc_profile"))


def from_deep_file(image: ImageFile.ImageFile, file: BinaryIO) -> Samples | None:
    """A PNG, PPM or JPEG 2000 file of more than 8 bits, which Pillow would round or rescale. None for other files."""
    if image.format not in ("PNG", "PPM", "JPEG2000"):
        return None
    file.seek(0)
    header, tile = file.read(4096), image.tile[0]
    if image.format == "PPM":
        if tile.codec_name != "ppm" or not isinstance(tile.args, tuple) or (white := tile.args[1]) < 256:
            return None
        file.seek(tile.offset)
        shape = image.height, image.width, len(image.getbands())
        values = np.frombuffer(file.read(2 * int(np.prod(shape))), ">u2").reshape(shape).astype(np.uint16)
        return Samples(values, white if white < 65535 else None)
    if image.format == "PNG":
        bits = header[24]
    else:
        _, found, size = header.partition(b"\xff\x4f\xff\x51")
        bits = (size[38] & 0x7F) + 1 if found else 8
    if bits <= 8:
        return None
    import imagecodecs

    file.seek(0)
    values = np.atleast_3d(
        (imagecodecs.png_decode if image.format == "PNG" else imagecodecs.jpeg2k_decode)(file.read())
    )
    opaque = 2**bits - 1 if values.shape[2] in (2, 4) else None
    white = 2**bits - 1 if bits < 16 else None
    _, found, significant = header.partition(b"IDAT")[0].partition(b"sBIT")
    if found and significant[0] < 16:  # the values should fill 16 bits all the same, but some cameras leave them low
        white = 2 ** significant[0] - 1 if values[..., 0].max() < 2 ** significant[0] else 65535
    return Samples(values, white, opaque, profile=image.info.get("icc_profile"))
