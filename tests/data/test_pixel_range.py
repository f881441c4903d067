import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import tifffile

from tests.helpers import photo
from vit import VitError, read_image
from vit.data.dataset import BatchSpec, ImageDataset
from vit.data.images import Files
from vit.data.labelled import Split
from vit.data.pixel_range import fit_preprocessing
from vit.model.preprocessing import Preprocessing

VIEW = Preprocessing(size=(16, 16), resize=(16, 16))
RGB = np.asarray(photo(32, 32))


def write_tiff_split(directory, images, **options):
    paths = [str(directory / f"{number}.tif") for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        tifffile.imwrite(path, image, **options)
    return Split(Files(paths), np.arange(len(paths)), np.zeros(len(paths), int))


@pytest.mark.parametrize("cache", [True, False])
def test_a_warmer_image_stays_brighter_in_training_and_prediction(tmp_path, cache):
    images = [RGB[..., 0].astype(np.uint16) + level for level in (7800, 8055)]
    images[0][3, 3] = 65535
    split = write_tiff_split(tmp_path, images)
    fitted = fit_preprocessing(replace(VIEW, legacy_reading=True), split)
    assert fitted.value_range == pytest.approx((7800, 8310), abs=70)
    assert not fitted.legacy_reading
    stored = Preprocessing(**json.loads(json.dumps(asdict(fitted))))
    assert stored == fitted
    predicted = [np.mean(read_image(split.get_source(index), stored)) for index in (0, 1)]
    assert predicted[1] - predicted[0] > 100
    for seed in (None, 1):
        batch = ImageDataset(split, fitted, crop_area=(0.9, 1), cache=cache)[BatchSpec(np.arange(2), seed)]
        assert batch.pixels.float().mean(dim=(1, 2, 3)).tolist() == pytest.approx(predicted, abs=8)


def test_ordinary_pictures_get_no_range_or_the_full_one(tmp_path):
    assert fit_preprocessing(Preprocessing(value_range=(0, 9)), write_tiff_split(tmp_path, [RGB])) == Preprocessing()
    assert fit_preprocessing(VIEW, write_tiff_split(tmp_path, [RGB.astype(np.uint16) * 200])).value_range == (0, 65535)


def test_bands_are_required_stored_and_measured_alone(tmp_path):
    values = np.dstack([np.full((32, 32, 3), 30_000, np.uint16), RGB.astype(np.uint16) * 4])
    split = write_tiff_split(tmp_path, [values], photometric="minisblack", planarconfig="contig")
    for bands in (None, [7], [0], [1, 2, 3, 4]):
        with pytest.raises(VitError, match=r"--data\.bands"):
            fit_preprocessing(VIEW, split, bands)
    fitted = fit_preprocessing(VIEW, split, [6, 5, 4])
    assert (fitted.bands, fitted.value_range) == ((6, 5, 4), (0, 1020))
    assert fit_preprocessing(fitted, split) == fitted
    dataset = ImageDataset(split, fitted, crop_area=(0.5, 1))
    expected = np.asarray(read_image(RGB[..., ::-1]).resize((24, 24)).resize((16, 16)))
    assert np.array_equal(dataset[BatchSpec(np.arange(1))].pixels[0].permute(1, 2, 0), expected)
    assert fit_preprocessing(fitted, write_tiff_split(tmp_path, [RGB])) == VIEW


def test_infrared_that_saturates_in_one_image_is_still_data(tmp_path):
    images = [np.dstack([RGB, RGB[..., 0] // divisor]) for divisor in (1, 2, 3)]
    split = write_tiff_split(tmp_path, images, photometric="rgb", extrasamples=["unassalpha"])
    assert np.array_equal(read_image(split.get_source(0), fit_preprocessing(VIEW, split)), RGB)
