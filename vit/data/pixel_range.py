"""Determine the bands and the value range of the training images, which are stored with the model."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vit.data.labelled import Split, get_primary_labels
from vit.errors import UsageError, VitError
from vit.images.depth import Range, full_scale, landmarks, range_without_outliers
from vit.images.read import read_image, read_samples
from vit.model.preprocessing import Preprocessing
from vit.utils.parallel import map_ahead
from vit.utils.progress import progress

log = logging.getLogger(__name__)

_INITIAL_SAMPLE_SIZE, _SAMPLE_SIZE = 100, 1000  # images; the larger sample only if some have more than 8 bits


class PixelStatistics(NamedTuple):
    dtype: np.dtype
    landmarks: np.ndarray | None  # None for 8 bits
    has_four_data_bands: bool


def fit_preprocessing(preprocessing: Preprocessing, train: Split, bands: Sequence[int] | None = None) -> Preprocessing:
    """Return `preprocessing`, adapted for a new model that is trained on `train`.

    One value range applies to all images, in training and in prediction, so that a brighter image stays brighter.
    """
    settings = replace(preprocessing, value_range=None, legacy_reading=False)
    if bands:
        try:
            settings = replace(settings, bands=tuple(bands))
        except VitError as error:
            raise UsageError(f"--data.bands: {error}") from error
    else:
        settings = replace(settings, bands=get_usable_bands(settings, train))
    if (read_error := _get_read_error(train, settings)) and "--data.bands" in str(read_error):
        raise read_error
    measurements = _measure_images(train, settings, _INITIAL_SAMPLE_SIZE)
    if len(train) > _INITIAL_SAMPLE_SIZE and any(entry.landmarks is not None for entry in measurements):
        measurements = _measure_images(train, settings, _SAMPLE_SIZE)
    if not settings.bands and 2 * sum(entry.has_four_data_bands for entry in measurements) > len(measurements):
        # Stored, so that an image whose fourth band happens to saturate is not taken for a transparent one.
        settings = replace(settings, bands=(1, 2, 3))
        log.info("The images have four bands. The first three are used; --data.bands chooses others.")
    if value_range := _compute_value_range([entry for entry in measurements if entry.landmarks is not None]):
        log.info("The images have more than 8 bits. Values from %g (black) to %g (white) are used.", *value_range)
    return replace(settings, value_range=value_range)


def get_usable_bands(preprocessing: Preprocessing, images: Split) -> tuple[int, ...] | None:
    """Return `preprocessing.bands`, or None if `images` lack those bands."""
    return None if not preprocessing.bands or _get_read_error(images, preprocessing) else preprocessing.bands


def _get_read_error(train: Split, settings: Preprocessing) -> VitError | None:
    """Return the last error if no image of a small sample can be read with `settings`."""
    read_error = None
    for index in sample_indices(train, 4):
        try:
            read_image(train.get_source(index), settings, min_side=1)
            return None
        except VitError as error:
            read_error = error
    return read_error


def sample_indices(split: Split, count: int) -> np.ndarray:
    """Return up to `count` evenly spaced indices."""
    return np.unique(np.linspace(0, len(split) - 1, min(count, len(split))).astype(int))


def _measure_images(train: Split, settings: Preprocessing, count: int) -> list[PixelStatistics]:
    first_indices = np.unique(get_primary_labels(train), return_index=True)[1]  # a rare class may be the brightest
    indices = np.union1d(sample_indices(train, count), first_indices[:count])
    results = map_ahead(partial(_measure_image, train, settings), indices, 8)
    return [entry for entry in progress(results, indices.__len__, "Measuring pixel values") if entry]


def _measure_image(train: Split, settings: Preprocessing, index: int) -> PixelStatistics | None:
    with suppress(VitError):  # reported when the images are loaded
        if (samples := read_samples(train.get_source(index), settings)) is None:
            return PixelStatistics(np.dtype(np.uint8), None, False)
        dtype = samples.values.dtype
        quantiles = None if dtype == np.uint8 else landmarks(samples.measured(settings.bands))
        return PixelStatistics(dtype, quantiles, samples.values.shape[2] == 4 and samples.opaque is None)
    return None


def _compute_value_range(measurements: list[PixelStatistics]) -> Range | None:
    if not measurements:
        return None
    lowest, lows, highs, highest = np.array([entry.landmarks for entry in measurements]).T
    # One image in a hundred may be broken, such as a frame that is saturated all over.
    bulk = np.quantile(lows, 0.01, method="lower"), np.quantile(highs, 0.99, method="higher")
    low, high = range_without_outliers(np.array([lowest.min(), *bulk, highest.max()]))
    full_range = full_scale(np.result_type(*{entry.dtype for entry in measurements}), lowest.min(), highest.max())
    if full_range and high - low > full_range[1] / 2:  # ordinary images, which should match their 8-bit copies
        return full_range
    return (low, high) if low < high else None
