import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from timm.data import create_transform

from tests.helpers import photo
from vit.images.preprocess import load_pixels
from vit.model.preprocessing import Preprocessing


@given(
    photo_size=st.tuples(st.integers(9, 200), st.integers(9, 200)),
    size=st.sampled_from([(32, 32), (32, 48)]),
    share=st.sampled_from([0.875, 0.9, 1.0]),
    modes=st.sampled_from([("crop", "center"), ("squash", "squash"), ("pad", "border")]),
    interpolation=st.sampled_from(["bilinear", "bicubic"]),
)
def test_pixels_equal_timms(photo_size, size, share, modes, interpolation):
    resize = tuple(math.floor(side / share) for side in size)
    settings = Preprocessing(size=size, resize=resize, mode=modes[0], interpolation=interpolation)
    theirs = create_transform(
        (3, *size), crop_pct=share, crop_mode=modes[1], interpolation=interpolation, mean=settings.mean, normalize=False
    )
    assert np.array_equal(load_pixels(photo(*photo_size), settings), theirs(photo(*photo_size)).permute(1, 2, 0))


def test_a_thin_strip_is_not_scaled_whole():
    strip = np.zeros((1, 3_000_000, 3), np.uint8)  # 600 GB at 256 pixels high
    strip[:, 1_499_000:1_501_000] = 200
    assert (load_pixels(strip, Preprocessing()) == 200).all()


def test_reduced_decoding_stays_close_to_exact(tmp_path):
    photo(2400, 1800).save(tmp_path / "large.jpg")
    quick, exact = (load_pixels(tmp_path / "large.jpg", Preprocessing(), exact=exact) for exact in (False, True))
    assert 0 < np.abs(quick.astype(int) - exact).mean() < 1
