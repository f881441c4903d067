"""The TIFFs of cameras, microscopes and satellites, read with tifffile. Ordinary 8-bit ones are left to Pillow."""

import math
from typing import BinaryIO

import numpy as np
from PIL import Image, TiffImagePlugin
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from vit.errors import ImageError
from vit.images.formats import ImageTooLarge, SizeGuard
from vit.images.samples import Bands, Samples, is_transparency

_PLAIN = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY)  # tifffile converts their YCbCr to RGB
# Pillow lists WebP, but its wheels are built without that codec for TIFF.
_PILLOW_COMPRESSIONS = TiffImagePlugin.COMPRESSION_INFO.keys() - {COMPRESSION.WEBP}
_MOST_BYTES_PER_PIXEL = 12  # of the limit, so that three bands of floats fit at the full size
_MOST_UNNAMED_BANDS = 32


def read_tiff(file: BinaryIO, bands: Bands, guard: SizeGuard) -> Samples | None:
    """The first image in the file, with all its bands. None if Pillow reads it as well or better."""
    file.seek(0)
    with TiffFile(file, name="image.tif", _multifile=False) as tiff:  # never open other files that this one names
        if not tiff.pages:
            raise ImageError("the TIFF is truncated, or holds no image")
        page = tiff.pages.first
        guard.admit(page.imagewidth, page.imagelength)
        stack = _stack_of_bands(tiff, bands)
        if not (stack or _needs_tifffile(page)):
            return None
        source, axes = stack or (page, page.axes)
        if max(source.nbytes, math.prod(page.chunks)) > _MOST_BYTES_PER_PIXEL * guard.max_pixels:
            raise ImageTooLarge(f"its bands need {source.nbytes / 1e9:.1f} GB of memory; split it or scale it down")
        if (page.dtype or np.dtype(complex)).kind not in "uif":
            raise ImageError(f"its pixels are of type {page.dtype}, and only integers and floats can be read")
        _check_photometric(page)
        values = _bands_last(source.asarray(maxworkers=1), axes)
        guard.admit(values.shape[1], values.shape[0])
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            values = np.dstack([(page.colormap.T >> 8).astype(np.uint8)[values[..., 0]], values[..., 1:]])
        highest = 1 if values.dtype.kind == "f" else 2 ** (page.bitspersample - (values.dtype.kind == "i")) - 1
        kind = page.extrasamples[-1] if page.extrasamples and values.shape[2] in (2, 4) else None
        tagged = kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        return Samples(
            values,
            white=highest if page.bitspersample % 8 else _declared_white(page, highest),
            opaque=highest if tagged and not bands and is_transparency(values[..., -1], highest) else None,
            premultiplied=kind == EXTRASAMPLE.ASSOCALPHA,
            inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
            no_data=page.nodata if "GDAL_NODATA" in page.tags else None,
            profile=page.tags.valueof("InterColorProfile"),
            orientation=int(page.tags.valueof("Orientation", 1)),
        )


def _needs_tifffile(page: TiffPage) -> bool:
    if page.compression not in _PILLOW_COMPRESSIONS:
        return True
    refused_by_pillow = page.imagewidth * page.imagelength > (Image.MAX_IMAGE_PIXELS or math.inf)
    if page.photometric not in _PLAIN or page.bitspersample not in range(8, 65):
        return refused_by_pillow and page.compression == COMPRESSION.JPEG
    colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    return refused_by_pillow or page.dtype != np.uint8 or page.samplesperpixel > colours


def _check_photometric(page: TiffPage) -> None:
    """Refuse a colour space that tifffile does not convert, whose bands would be mistaken for RGB."""
    is_converted = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    if page.photometric not in (*_PLAIN, PHOTOMETRIC.PALETTE) and not is_converted:
        raise ImageError(
            f"a TIFF with photometric {PHOTOMETRIC(page.photometric).name} and compression "
            f"{COMPRESSION(page.compression).name} is not supported; convert it to RGB"
        )


def _stack_of_bands(tiff: TiffFile, bands: Bands) -> tuple[TiffPageSeries, str] | None:
    """The pages and their axes, if the pages are the bands of one image rather than frames."""
    page = tiff.pages.first
    if page.samplesperpixel > 1 or page.photometric not in _PLAIN or not tiff.pages.is_multipage:
        return None
    picks_pages = bands is not None and max(bands) > 1
    if not (picks_pages or tiff.is_shaped or tiff.is_imagej or tiff.is_ome):
        return None
    series = tiff.series[0]
    if "C" in series.axes:
        return series, series.axes
    if series.ndim != 3:
        return None
    # tifffile writes an array of any shape as pages, and does not say which axis holds the bands.
    if tiff.is_shaped and series.shape[2] <= _MOST_UNNAMED_BANDS and series.shape[2] < min(series.shape[:2]):
        return series, "YXC"
    is_array = series.axes == "QYX" and series.dtype != np.uint8
    return (series, "CYX") if picks_pages or is_array else None


def _bands_last(values: np.ndarray, axes: str) -> np.ndarray:
    """(height, width, bands), at the start of any other axis, such as depth or time."""
    values = values[tuple(slice(None) if axis in "YXCS" else 0 for axis in axes)]
    kept = [axis for axis in axes if axis in "YXCS"]
    return np.atleast_3d(np.moveaxis(values, [kept.index("Y"), kept.index("X")], [0, 1]))


def _declared_white(page: TiffPage, highest: int) -> float | None:
    """A camera of 12 bits may say so here. The highest value of the type says nothing."""
    stated = float(np.max(page.tags.valueof("MaxSampleValue", 0)))
    return stated if 1 < stated < highest else None
