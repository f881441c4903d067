"""The user's images, in two parts: one to tune on, and one that only checks the result."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from vit.data.duplicates.groups import find_groups
from vit.data.duplicates.leakage import find_record, find_validation_data, remove_leaks
from vit.data.duplicates.links import ConcatenatedSplits
from vit.data.labelled import LabelledData, Split
from vit.data.options import ReaderOptions
from vit.data.sources import open_data
from vit.data.unlabelled import open_unlabelled_images
from vit.errors import VitError
from vit.images.read import ImageSource
from vit.model.config import ModelConfig
from vit.utils.files import StrPath

log = logging.getLogger(__name__)
CHECKED_SHARE = 0.4
_USUAL_IMAGES = 2000


@dataclass(frozen=True)
class Sample:
    sources: list[ImageSource]
    labels: np.ndarray | None
    ids: np.ndarray  # hashes of the files' contents
    groups: np.ndarray  # near-copies share a number
    checks: np.ndarray  # True for the images that no calibration or threshold sees

    def subset(self, chosen: np.ndarray) -> "Sample":
        labels = None if self.labels is None else self.labels[chosen]
        sources = [self.sources[index] for index in chosen]
        return Sample(sources, labels, self.ids[chosen], self.groups[chosen], self.checks[chosen])


def draw_sample(
    root: StrPath, config: ModelConfig, models: Sequence[StrPath], needed: int, **options: Unpack[ReaderOptions]
) -> Sample:
    """Images that none of `models` trained on, in a fixed random order.

    A model is more confident on its training images, so thresholds that were set on those would not hold.
    """
    records = [record for model in models if (record := find_record(model)) and len(record.trained)]

    def unseen(data: LabelledData, name: str) -> Split:
        return remove_leaks(data, name, records, config.preprocessing.bands)[0]

    try:
        splits, labelled = _labelled_splits(open_data(root, **options), config, models, unseen, needed), True
    except VitError:
        if (listed := open_unlabelled_images(root, config.classes, options)) is None:
            raise
        log.info("The images have no labels that match the model's classes, so they count as unlabelled.")
        images = Split(listed.images, np.arange(len(listed)), np.zeros(len(listed), int))
        splits, labelled = [unseen(LabelledData((), {"train": images}), "train")], False
    split_sizes = [len(split) for split in splits]
    if not sum(split_sizes):
        raise VitError(f"the model or its draft trained on all the images in {root}: give images that are new to both")
    if not records:
        log.info("The accuracy budget holds only if the model has not trained on these images.")
    random = np.random.default_rng(0)
    drawn = random.permutation(sum(split_sizes))[: max(_USUAL_IMAGES, 4 * needed)]
    masks = np.split(np.isin(np.arange(sum(split_sizes)), drawn), np.cumsum(split_sizes)[:-1])
    splits = [split.subset(mask) for split, mask in zip(splits, masks, strict=True) if mask.any()]
    pool = ConcatenatedSplits(splits, config.preprocessing.bands)
    groups = find_groups(pool)
    ranks = random.permutation(groups.max() + 1)[groups]  # equal within a group, so near-copies stay on one side
    checks = ranks <= np.sort(ranks)[math.ceil(CHECKED_SHARE * len(ranks)) - 1]
    labels = np.concatenate([split.labels for split in splits]) if labelled else None
    sample = Sample([pool.get_source(index) for index in range(len(pool))], labels, pool.ids, groups, checks)
    return sample.subset(drawn.argsort().argsort())  # back in the order of `drawn`


def _labelled_splits(
    data: LabelledData,
    config: ModelConfig,
    models: Sequence[StrPath],
    unseen: Callable[[LabelledData, str], Split],
    needed: int,
) -> list[Split]:
    """The validation images, and the test images if those are too few. Data with no splits is used whole."""
    splits = dict(data.splits)
    if "val" not in splits and models and (validation := find_validation_data(models[0], data)):
        splits["val"] = validation.splits["val"]
    names: list[str] = [name for name in ("val", "test") if name in splits] or ["train"]
    chosen: dict[str, Split] = {}
    for name in names:
        if sum(map(len, chosen.values())) < needed and len(split := unseen(replace(data, splits=splits), name)):
            chosen[name] = split
    data = replace(data, splits=chosen)
    matched = [data.select_split(name).align_classes(config.classes, config.task).splits[name] for name in chosen]
    if chosen and "train" not in chosen:
        log.info("Using the %s images.", " and ".join(chosen))
    if "test" in chosen:
        log.info("The test images take part in this choice, so a later score on them may be slightly optimistic.")
    return matched
