"""DICOM files, against the formulas of the standard (PS3.3 C.11)."""

import sys

import numpy as np
import pydicom
import pytest

from vit import ImageError, read_image
from vit.images.find import find_images

STORED = np.arange(0, 2048, 32, dtype=np.uint16).reshape(8, 8)


def write_dicom(path, interpretation="MONOCHROME2", **attributes):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.CTImageStorage
    dataset.set_pixel_data(STORED, interpretation, 12)
    dataset.update(attributes)
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("interpretation", ["MONOCHROME1", "MONOCHROME2"])
def test_the_rescale_and_the_first_window_are_applied(tmp_path, interpretation):
    window = {"RescaleSlope": 2, "RescaleIntercept": -1024, "WindowCenter": [40, 900], "WindowWidth": [400, 10]}
    expected = 255 * np.clip((2.0 * STORED - 1024 - 39.5) / 399 + 0.5, 0, 1)
    actual = np.asarray(read_image(write_dicom(tmp_path / "a.dcm", interpretation, **window)))[..., 0]
    np.testing.assert_allclose(actual, 255 - expected if interpretation == "MONOCHROME1" else expected, atol=0.51)


def test_a_file_without_an_extension_or_a_window_is_found_and_scaled(tmp_path, monkeypatch):
    path = write_dicom(tmp_path / "IM000001")
    assert list(find_images(tmp_path)) == [str(path)]
    np.testing.assert_allclose(np.asarray(read_image(path))[..., 0], STORED / STORED.max() * 255, atol=0.51)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(ImageError, match=r"DICOM.*\[dicom\]"):
        read_image(path)
