"""What `duplicates` and `audit` both learn about a set of images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vit.data.duplicates.links import ConcatenatedSplits, link_thumbnails, read_thumbnails
from vit.data.duplicates.verification import verify_copies
from vit.data.labelled import Split
from vit.data.pixel_range import fit_preprocessing, get_usable_bands
from vit.images.preprocess import load_pixels
from vit.infer.batches import run_in_batches
from vit.infer.classifier import Classifier
from vit.utils.progress import progress


@dataclass(frozen=True)
class ImageScan:
    errors: dict[int, str]  # why each unreadable image is so
    blank: np.ndarray  # True for a picture of one flat shade
    features: np.ndarray | None  # zeros for an unreadable image
    thumbnails: np.ndarray
    links: np.ndarray  # between near-copies, and between look-alikes
    copies: np.ndarray  # those of the links that join true copies


def concatenate_splits(
    splits: Sequence[Split], classifier: Classifier | None, bands: Sequence[int] | None
) -> ConcatenatedSplits:
    """With no `bands`, the images are read with those that the model stores."""
    if classifier and not bands:
        bands = get_usable_bands(classifier.config.preprocessing, max(splits, key=len))
    return ConcatenatedSplits(splits, tuple(bands) if bands else None)


def scan_images(pool: ConcatenatedSplits, classifier: Classifier | None) -> ImageScan:
    if classifier:
        classifier.torch_engine("embed")  # an exported model is refused before any image is read
    thumbnails, errors = read_thumbnails(pool)
    features = _embed(pool, classifier, errors) if classifier else None
    links = link_thumbnails(thumbnails, pool.ids, pool.primary_labels, features)
    links = links[~np.isin(links["first"], list(errors))]  # two empty files are not copies of a picture
    blank = np.ptp(thumbnails, axis=(1, 2)) <= 1
    return ImageScan(errors, blank, features, thumbnails, links, verify_copies(pool, thumbnails, links))


def _embed(pool: ConcatenatedSplits, classifier: Classifier, errors: dict[int, str]) -> np.ndarray:
    """Adds to `errors` the images that fail only now."""
    engine = classifier.torch_engine("embed")
    settings = fit_preprocessing(classifier.config.preprocessing, max(pool.splits, key=len), pool.bands)
    features = np.zeros((len(pool), classifier.config.architecture.feature_width), np.float32)
    readable = [index for index in range(len(pool)) if index not in errors]
    load = partial(load_pixels, settings=settings)
    outcomes = run_in_batches(map(pool.get_source, readable), load, engine.features, engine.batch_size)
    for index, outcome in zip(readable, progress(outcomes, readable.__len__, "Embedding"), strict=True):
        if isinstance(outcome.value, np.ndarray):
            features[index] = outcome.value
        else:
            errors[index] = outcome.cause
    return features
