"""A file, PIL image, array or tensor to an upright sRGB image."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import BinaryIO

from PIL import ExifTags, Image

from vit.errors import ImageError
from vit.images import jpeg
from vit.images.colour import to_srgb
from vit.images.formats import MAX_PIXELS, ImageTooLarge, SizeGuard, has_signature, is_dicom, open_image
from vit.images.inputs import ImageSource, is_file, name_of, open_file
from vit.images.samples import Samples, from_array, from_deep_file, from_pillow, is_transparency
from vit.model.preprocessing import Preprocessing

# Several of these pass for TIFF, and Pillow would read a small preview, or bare sensor values.
RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw")

_DEFAULTS = Preprocessing()
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_image(
    source: ImageSource,
    preprocessing: Preprocessing | None = None,
    *,
    min_side: int | None = None,
    max_pixels: int = MAX_PIXELS,
) -> Image.Image:
    """Read an image as an upright, opaque, 8-bit sRGB PIL image. Training and prediction both use this reader.

    It applies the EXIF orientation and the colour profile, and takes the first frame of an animation.

    Args:
        source: A path, a file's bytes, an open file, a PIL image, an array or a tensor.
        preprocessing: A model's `config.preprocessing`, which supplies the bands and the pixel range for multi-band and
            high-bit-depth images. The image is not resized.
        min_side: Allow a large JPEG to be decoded at a half, a quarter or an eighth of its size, which is much faster,
            as long as its shorter side keeps this many pixels.
        max_pixels: A larger image is refused before it is decoded.

    Raises:
        ImageError: The image cannot be read.
    """
    settings = preprocessing or _DEFAULTS
    with _explained(source), SizeGuard(max_pixels) as guard:
        if _is_unread(source):
            source = source.fp
        if is_file(source):
            with open_file(source) as file:
                return _from_file(file, settings, min_side, guard)
        if isinstance(source, Image.Image):
            return _from_image(source, settings, guard)
        samples = from_array(source, settings)
        guard.admit(*samples.values.shape[1::-1])
        return _from_samples(samples, settings)


def read_samples(source: ImageSource, settings: Preprocessing) -> Samples | None:
    """The image's own numbers. An ordinary 8-bit file gives None, and is not decoded."""
    with _explained(source), SizeGuard() as guard:
        if not is_file(source):
            return from_pillow(source, settings) if isinstance(source, Image.Image) else from_array(source, settings)
        with open_file(source) as file:
            opened = _open(file, settings, guard)
            if isinstance(opened, Samples):
                return opened
            return from_pillow(opened, settings) if _is_deep(opened) else None


def _from_file(file: BinaryIO, settings: Preprocessing, min_side: int | None, guard: SizeGuard) -> Image.Image:
    if settings.legacy_reading:
        with suppress(Exception):  # a file that Pillow cannot read had no prediction to keep
            return _from_image(open_image(file), settings, guard, min_side)
    opened = _open(file, settings, guard)
    if isinstance(opened, Samples):
        return _from_samples(opened, settings)
    try:
        return _from_image(opened, settings, guard, min_side)
    except OSError:
        file.seek(0)
        if opened.format not in ("JPEG", "MPO") or not (data := jpeg.completed(file.read())):
            raise
        return _from_image(open_image(io.BytesIO(data)), settings, guard, min_side)


def _open(file: BinaryIO, settings: Preprocessing, guard: SizeGuard) -> Image.Image | Samples:
    """A Pillow image that is still to be decoded, or the samples of one that Pillow would get wrong."""
    if is_dicom(file):
        from vit.images.dicom import read_dicom

        return read_dicom(file, guard)
    if has_signature(file, "TIFF"):
        from vit.images.tiff import read_tiff

        return read_tiff(file, settings.bands, guard) or open_image(file)
    image = open_image(file)
    guard.admit(*image.size)
    if samples := from_deep_file(image, file):
        return replace(samples, orientation=orientation_of(image) if "exif" in image.info else 1)
    return image


def _from_image(
    image: Image.Image, settings: Preprocessing, guard: SizeGuard, min_side: int | None = None
) -> Image.Image:
    guard.admit(*image.size)
    if min_side and image.format in ("JPEG", "MPO"):
        image.draft(None, (min_side, min_side))
    image.load()
    orientation = orientation_of(image)
    if (image.format, image.mode) == ("TIFF", "RGBA") and not settings.legacy_reading:  # loaded by the caller
        samples = from_pillow(image, settings)
        if settings.bands or not is_transparency(samples.values[..., 3], 255):
            return _from_samples(replace(samples, opaque=None, orientation=orientation), settings)
    if _is_deep(image) or settings.bands:
        image = from_pillow(image, settings).to_image(settings)
    return _finish(image, orientation, settings)


def _from_samples(samples: Samples, settings: Preprocessing) -> Image.Image:
    return _finish(samples.to_image(settings), samples.orientation, settings)


def _finish(image: Image.Image, orientation: int, settings: Preprocessing) -> Image.Image:
    image = to_srgb(image, always_on_white=settings.legacy_reading)
    return image.transpose(_TO_UPRIGHT[orientation]) if orientation in _TO_UPRIGHT else image


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _is_unread(source: ImageSource) -> bool:
    """Whether `source` is fresh from `Image.open`, in a format whose file may hold more than Pillow would load."""
    if not isinstance(source, Image.Image) or source.format not in ("TIFF", "PNG", "PPM", "JPEG2000"):
        return False
    return bool(getattr(source, "tile", None) and getattr(source, "fp", None)) and source.tell() == 0


def orientation_of(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata does not spoil the picture
        return 1


@contextmanager
def _explained(source: ImageSource) -> Iterator[None]:
    """Turn any failure into an `ImageError` with the file's name and the cause."""
    name = name_of(source)
    try:
        if name and name.lower().endswith(RAW_SUFFIXES):
            raise ImageError("camera raw files are not supported; convert it to JPEG or TIFF first")
        yield
    except Exception as error:  # on damaged data, decoders raise nearly every kind
        kind = ImageTooLarge if isinstance(error, ImageTooLarge | Image.DecompressionBombError) else ImageError
        raise kind((f"{name}: " if name else "") + _cause(error)) from error


def _cause(error: Exception) -> str:
    if isinstance(error, ImageError):
        return str(error)
    if isinstance(error, Image.DecompressionBombError):
        return "the image has more pixels than Pillow decodes in this format; scale it down first"
    if isinstance(error, ModuleNotFoundError):
        return f"its format requires the module {error.name}, which is not installed"
    if isinstance(error, MemoryError):
        return "there is not enough memory to decode it"
    return getattr(error, "strerror", None) or f"the image is damaged ({str(error).strip()})"
