import io
import re
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageDraw, ImageOps

from tests.helpers import photo
from vit import ImageError, read_image
from vit.images.formats import ImageTooLarge
from vit.model.preprocessing import Preprocessing


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_orientation_is_applied_once(tmp_path, orientation, suffix):
    image = photo()
    exif = image.getexif()
    exif[0x0112] = orientation
    path = tmp_path / f"photo.{suffix}"
    image.save(path, exif=exif, quality=98) if suffix != "tiff" else image.save(path, exif=exif)
    upright = ImageOps.exif_transpose(image)
    assert difference(read_image(path), upright) < 6
    assert difference(read_image(read_image(path)), upright) < 6
    with Image.open(path) as opened:
        assert difference(read_image(opened), upright) < 6


@pytest.mark.parametrize("suffix", ["png", "tiff", "pgm"])
def test_16_bit_grey_is_scaled(tmp_path, suffix):
    grey = np.arange(256, dtype=np.uint16).reshape(16, 16)
    Image.fromarray(grey * 257).save(tmp_path / f"deep.{suffix}")
    assert np.array_equal(np.asarray(read_image(tmp_path / f"deep.{suffix}"))[..., 1], grey)


@pytest.mark.parametrize("hidden", [10, 200])
@pytest.mark.parametrize("kind", ["RGBA", "LA", "P", "RGB", "L", "I;16"])
def test_hidden_colours_have_no_effect(tmp_path, kind, hidden):
    image = Image.new(kind, (2, 1), (0, 0, 0, 255) if kind == "RGBA" else (0, 255) if kind == "LA" else 0)
    colour = {"RGBA": (hidden, 0, 0, 0), "LA": (hidden, 0), "RGB": (hidden, 0, 0)}.get(kind, hidden)
    if kind == "P":
        image.putpalette([value for value in range(256) for _ in range(3)])
    image.putpixel((1, 0), colour)
    image.save(tmp_path / "clear.png", **({} if "A" in kind else {"transparency": colour}))
    assert np.asarray(read_image(tmp_path / "clear.png")).tolist() == [[[0, 0, 0], [255, 255, 255]]]


def test_a_profile_is_applied_and_a_broken_one_ignored(tmp_path):
    red = Image.new("RGB", (4, 4), (255, 0, 0))
    red.save(tmp_path / "swapped.png", icc_profile=swapped_profile())
    red.save(tmp_path / "broken.png", icc_profile=b"not a profile")
    assert read_image(tmp_path / "swapped.png").getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=2)
    assert read_image(read_image(tmp_path / "swapped.png")).getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=2)
    assert read_image(tmp_path / "broken.png").getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(
    ("mode", "format"),
    [("CMYK", "JPEG"), ("LAB", "TIFF"), *(("RGB", name) for name in ("HEIF", "AVIF", "WEBP", "GIF", "BMP", "PNG"))],
)
def test_formats_are_known_by_content(tmp_path, mode, format):
    image = photo(128, 96).convert(mode)
    if format == "HEIF":
        pillow_heif.from_pillow(image).save(tmp_path / "photo.JPEG")
    else:
        image.save(tmp_path / "photo.JPEG", format)
    assert difference(read_image(tmp_path / "photo.JPEG"), photo(128, 96)) < 8


@pytest.mark.parametrize("format", ["AVIF", "HEIF"])
def test_the_generic_major_brand_mif1_is_read(format):
    image, file = photo(128, 96), io.BytesIO()
    (pillow_heif.from_pillow(image) if format == "HEIF" else image).save(file, format=format)
    assert difference(read_image(file.getvalue()[:8] + b"mif1" + file.getvalue()[12:]), image) < 8


@pytest.mark.parametrize("format", ["GIF", "MPO"])
def test_the_first_frame_is_read(tmp_path, format):
    photo(128, 96).save(tmp_path / "many", format, save_all=True, append_images=[photo(128, 96, seed=1)])
    assert difference(read_image(tmp_path / "many"), photo(128, 96)) < 8


def test_every_kind_of_input_gives_the_same_pixels():
    array = np.array(photo())
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    for source in (photo(), array, array / 255, array.astype(int), tensor, tensor / 255, array.astype("uint16") * 257):
        assert np.array_equal(read_image(source), array)
    assert np.array_equal(read_image(photo().convert("L").convert("I")), read_image(photo().convert("L")))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.full((8, 8, 3), 200.0), r"0\.\.1"),
        (np.full((8, 8, 3), np.nan), r"0\.\.1"),
        (torch.full((3, 8, 8), -0.5), r"0\.\.1"),
        (np.zeros((3, 8, 8), np.uint8), "height x width x RGB"),
        (torch.zeros(8, 8, 3), "RGB x height x width"),
        (None, "expected a path"),
        ("absent.jpg", "absent.jpg: No such file"),
    ],
)
def test_bad_input_is_refused(source, cause):
    with pytest.raises(ImageError, match=cause):
        read_image(source)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("side", "cause"), [(14_200, "damaged"), (16_000, "250 megapixels"), (60_000, "250 megapixels")]
)
def test_the_size_limit_is_checked_before_decoding(tmp_path, side, cause):
    Image.new("1", (1, 1)).save(tmp_path / "huge.png")
    data = bytearray((tmp_path / "huge.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data[:-16])
    with pytest.raises(ImageError, match=cause):
        read_image(tmp_path / "huge.png")


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "GIF"]), st.floats(0, 0.9))
def test_half_written_files_are_never_read_as_whole(format, share):
    file = io.BytesIO()
    photo(128, 96).save(file, format)
    with pytest.raises(ImageError):
        read_image(io.BytesIO(file.getvalue()[: int(share * file.tell())]))


JPEG_KINDS = [{}, {"progressive": True}, {"subsampling": 0}, {"restart_marker_blocks": 1}]


def encoded_jpeg(**options):
    noise = np.random.default_rng(0).integers(-12, 12, (192, 256, 3))
    Image.fromarray((photo(256, 192) + noise).clip(0, 255).astype(np.uint8)).save(
        file := io.BytesIO(), "JPEG", **options
    )
    return file.getvalue()


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("missing", [1, 2, 30])
def test_a_jpeg_that_lacks_its_last_bytes_is_read(options, missing):
    data = encoded_jpeg(**options)
    assert difference(read_image(data[:-missing]), read_image(data)) <= (0 if missing <= 2 else 2)


@pytest.mark.parametrize("options", JPEG_KINDS)
def test_a_jpeg_that_lacks_more_is_refused_wherever_it_is_cut(options):
    data = encoded_jpeg(**options)
    markers = [match.start() for match in re.finditer(rb"\xff[\xc4\xda\xd0]", data[: len(data) * 85 // 100])]
    for length in [*markers, *range(700, len(data) * 85 // 100, 331)]:
        for padding in (b"", bytes(len(data) - length))[: 1 + (not options)]:
            with pytest.raises(ImageError):
                read_image(data[:length] + padding)


def shapes_on_nothing(colours, hidden):
    image = Image.new("RGBA", (40 * len(colours), 40), (*hidden, 0))
    for place, colour in enumerate(colours):
        ImageDraw.Draw(image).ellipse((40 * place + 8, 8, 40 * place + 32, 32), fill=(*colour, 255))
    return image


@given(
    st.lists(st.sampled_from([(255,) * 3, (0,) * 3, (128,) * 3, (250, 245, 225), (200, 0, 0)]), min_size=1, max_size=3)
)
def test_shapes_of_any_colour_stay_visible_on_transparency(colours):
    pixels = np.asarray(read_image(shapes_on_nothing(colours, hidden=(255, 255, 255))), int)
    assert np.array_equal(pixels, read_image(shapes_on_nothing(colours, hidden=(0, 90, 0))))
    assert all(np.abs(pixels[20, 40 * place + 20] - pixels[0, 0]).max() >= 40 for place in range(len(colours)))


def test_the_background_is_white_where_that_hides_nothing():
    outlined = shapes_on_nothing([(0, 0, 0)], hidden=(9, 9, 9))
    ImageDraw.Draw(outlined).ellipse((11, 11, 29, 29), fill="white")
    assert read_image(outlined).getpixel((0, 0)) == (255, 255, 255)
    white = shapes_on_nothing([(255, 255, 255)], hidden=(9, 9, 9))
    assert np.min(read_image(white, Preprocessing(legacy_reading=True))) == 255


def test_a_missing_decoder_is_named(monkeypatch):
    pillow_heif.from_pillow(photo()).save(file := io.BytesIO())
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ImageError, match="requires the module pillow_heif"):
        read_image(file)


def test_a_lower_limit_can_be_set():
    with pytest.raises(ImageTooLarge, match=r"0\.01 megapixels"):
        read_image(encoded_jpeg(), max_pixels=10_000)


def test_reading_leaves_pillow_as_it_was(tmp_path):
    pillow_heif.from_pillow(photo()).save(tmp_path / "photo.heic")
    program = (
        "import sys; from PIL import Image, ImageFile\n"
        "state = lambda: (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, 'HEIF' in Image.OPEN)\n"
        "before = state(); import vit; vit.read_image(sys.argv[1])\n"
        "assert state() == before and 'tifffile' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "photo.heic"], check=True)
