import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from tests.helpers import photo
from vit import ImageError, read_image
from vit.model.preprocessing import Preprocessing

RGB = np.asarray(photo(64, 48))
GREY = RGB[..., 0]
LEGACY = Preprocessing(legacy_reading=True)
assert (GREY.min(), GREY.max()) == (0, 255)  # so stretching and scaling both give the picture back


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def pnm(values, white=65535):
    return b"P%d %d %d %d\n" % (3 + values.ndim, *values.shape[1::-1], white) + values.astype(">u2").tobytes()


def jpeg_2000(values):
    return imagecodecs.jpeg2k_encode(values, reversible=True)


def assert_shows(source, expected, settings=None):
    assert np.abs(np.asarray(read_image(source, settings), int) - np.atleast_3d(expected)).max() <= 1


@pytest.mark.parametrize("picture", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("encode", [tiff, imagecodecs.png_encode, pnm, jpeg_2000, np.asarray])
@pytest.mark.parametrize(("black", "white"), [(0, 1023), (0, 4095), (0, 16383), (7800, 8300), (0, 65535)])
def test_every_depth_keeps_its_grey_levels(picture, encode, black, white):
    assert_shows(encode(np.rint(black + picture / 255 * (white - black)).astype(np.uint16)), picture)


@pytest.mark.parametrize("picture", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("options", [{}, {"compression": "lzw", "tile": (16, 16), "byteorder": ">", "bigtiff": True}])
@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [
        ("f4", 0, 1),
        ("f2", 0, 255),
        ("f8", 290, 291),
        ("f4", -1, 1),
        ("i2", -1000, 1040),
        ("i1", -128, 127),
        ("u4", 0, 4e9),
    ],
)
def test_float_and_signed_tiffs_keep_their_contrast(picture, options, dtype, black, white):
    values = black + picture / 255 * (white - black)
    values = (values if "f" in dtype else np.rint(values)).astype(dtype)
    assert_shows(tiff(values, photometric="rgb" if picture.ndim == 3 else "minisblack", **options), picture)


@pytest.mark.parametrize("compression", ["webp", "jpeg2000", "jpegxl", "lerc", "png"])
def test_8_bit_tiffs_with_a_compression_that_pillow_lacks_are_read(compression):
    assert_shows(tiff(RGB, compression=compression), RGB)
    if compression != "webp":  # WebP has no single-band mode
        assert_shows(tiff(GREY, compression=compression), GREY)


def test_the_colour_space_of_such_a_tiff_is_converted_or_refused():
    colormap = np.random.default_rng(0).integers(0, 65536, (3, 256), np.uint16)
    expected = Image.open(io.BytesIO(tiff(GREY, photometric="palette", colormap=colormap))).convert("RGB")
    assert_shows(tiff(GREY, photometric="palette", colormap=colormap, compression="lerc"), expected)
    with pytest.raises(ImageError, match="SEPARATED and compression LERC"):
        read_image(tiff(np.dstack([RGB, GREY]), photometric="separated", compression="lerc"))


def test_a_declared_depth_keeps_a_dark_image_dark():
    dark = GREY // 8
    values = np.rint(dark / 255 * 4095).astype(np.uint16)
    tagged = tiff(values, extratags=[("MaxSampleValue", "H", 1, 4095)])
    for source in (pnm(values, 4095), tagged, imagecodecs.jpeg2k_encode(values, reversible=True, bitspersample=12)):
        assert_shows(source, dark)
    assert np.max(read_image(tiff(values))) == 255


@pytest.mark.parametrize(
    ("dtype", "fill", "options"),
    [
        ("u2", 0, {}),
        ("u2", 65535, {}),
        ("f4", np.nan, {}),
        ("f4", -9999, {}),
        ("i2", -7, {"extratags": [(42113, "s", 0, "-7")]}),
    ],
)
def test_missing_data_and_a_hot_pixel_do_not_flatten_the_image(dtype, fill, options):
    values = (8000 + 2 * GREY.astype(int)).astype(dtype)
    values[:8], values[20, 20] = fill, 30_000
    assert len(np.unique(np.asarray(read_image(tiff(values, **options)))[8:])) > 170


def test_a_stored_range_serves_files_arrays_and_pillow_images_alike():
    settings, values = Preprocessing(value_range=(1000, 2020)), 1000 + RGB.astype(np.uint16)
    png = imagecodecs.png_encode(values)
    for source in (png, tiff(values), values, values.astype(np.float32), Image.open(io.BytesIO(png))):
        assert_shows(source, RGB / 4, settings)
    for ordinary in (RGB, RGB / 255, RGB.astype(int)):
        assert_shows(ordinary, RGB, settings)
    with pytest.raises(ImageError, match=r"0\.\.1"):
        read_image(RGB / 64 - 2, settings)


@pytest.mark.parametrize("layout", ["contig", "separate", "imagej", "ome", "plain array", "bands first"])
def test_bands_are_chosen_by_number(layout):
    values = np.dstack([np.zeros((48, 64, 10), np.uint16), RGB[..., ::-1].astype(np.uint16) * 16])
    planes = np.moveaxis(values, 2, 0)
    data = {
        "contig": lambda: tiff(values, photometric="minisblack", planarconfig="contig"),
        "separate": lambda: tiff(planes, photometric="minisblack", planarconfig="separate"),
        "imagej": lambda: tiff(planes, imagej=True, metadata={"axes": "CYX"}),
        "ome": lambda: tiff(planes, ome=True, metadata={"axes": "CYX"}),
        "plain array": lambda: tiff(values),
        "bands first": lambda: tiff(planes),
    }[layout]()
    assert_shows(data, RGB, Preprocessing(bands=(13, 12, 11)))
    assert_shows(data, GREY, Preprocessing(bands=(13,)))
    with pytest.raises(ImageError, match=r"13 bands.*--data\.bands"):
        read_image(data)
    with pytest.raises(ImageError, match=r"band 14 .* only 13"):
        read_image(data, Preprocessing(bands=(14,)))


def test_bands_apply_to_ordinary_files_and_arrays_and_pages_are_frames():
    for source in (imagecodecs.png_encode(RGB), tiff(RGB), RGB):
        assert_shows(source, RGB[..., ::-1], Preprocessing(bands=(3, 2, 1)))
    frames = [Image.fromarray(RGB[..., band].astype(np.uint16) * 257) for band in range(3)]
    frames[0].save(file := io.BytesIO(), "TIFF", save_all=True, append_images=frames[1:])
    assert_shows(file, GREY)


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 257)])
def test_a_fourth_band_is_transparency_only_if_a_pixel_is_opaque(dtype, scale):
    def with_band(band):
        return tiff(np.dstack([RGB, band]).astype(dtype) * dtype(scale), photometric="rgb", extrasamples=["unassalpha"])

    assert_shows(with_band(GREY // 2), RGB)
    assert_shows(with_band(GREY // 2), GREY // 2, Preprocessing(bands=(4,), value_range=(0, 65535)))
    alpha = np.where(np.arange(64) < 32, 255, 0) * np.ones((48, 1), int)
    pixels = np.asarray(read_image(with_band(alpha)))
    assert np.array_equal(pixels[:, :32], RGB[:, :32])
    assert len(np.unique(pixels[:, 32:])) == 1


def test_hidden_values_do_not_change_the_range():
    def read(hidden):
        values = np.dstack([GREY.astype(np.uint16) * 4, np.full_like(GREY, 65535, np.uint16)])
        values[:20] = hidden, 0
        return np.asarray(read_image(imagecodecs.png_encode(values)))

    assert np.array_equal(read(5), read(1900))


@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_a_deep_tiff_is_turned_upright_and_white_may_be_zero(orientation):
    image = Image.fromarray(255 - GREY)
    image.getexif()[0x0112] = orientation
    data = tiff(GREY.astype(np.uint16) * 16, photometric="miniswhite", extratags=[(274, "H", 1, orientation)])
    assert_shows(data, np.asarray(ImageOps.exif_transpose(image)))


def test_models_of_format_version_1_see_what_they_saw():
    twelve = RGB.astype(np.uint16) * 16
    assert np.array_equal(read_image(imagecodecs.png_encode(twelve), LEGACY), twelve >> 8)
    assert np.array_equal(read_image(twelve, LEGACY), np.rint(twelve / 257))
    assert_shows(tiff(twelve[..., 0]), twelve[..., 0] / 257, LEGACY)
    assert_shows(tiff((GREY / 2550).astype(np.float32)), GREY / 10, LEGACY)
    infrared = tiff(np.dstack([RGB, np.full_like(GREY, 51)]), photometric="rgb", extrasamples=["unassalpha"])
    assert_shows(infrared, RGB / 5 + 204, LEGACY)
    assert_shows(tiff(RGB.astype(np.float32), photometric="rgb"), RGB, LEGACY)  # which they refused


@pytest.mark.parametrize("encode", [tiff, imagecodecs.png_encode, pnm, jpeg_2000])
def test_deep_files_that_are_half_written_or_too_large_are_refused(encode):
    data = encode(RGB.astype(np.uint16) * 16)
    with pytest.raises(ImageError):
        read_image(data[: len(data) // 2])
    with pytest.raises(ImageError, match="megapixels"):
        read_image(data, max_pixels=3000)


def test_a_tiff_over_pillows_limit_is_read(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_shows(tiff(RGB), RGB)
