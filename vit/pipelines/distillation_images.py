"""The images of a distillation: labelled data and unlabelled photos as one list, and their validation split."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vit.data.duplicates.groups import assign_groups, find_group_links, get_near_copy_mask
from vit.data.duplicates.leakage import get_trained_mask
from vit.data.duplicates.links import LINK_DTYPE, ConcatenatedSplits, find_links
from vit.data.labelled import Split
from vit.data.options import ReaderOptions
from vit.data.sources import open_data
from vit.data.splits import MAX_COMPARED_IMAGES, get_holdout_mask
from vit.data.unlabelled import open_unlabelled_images
from vit.errors import VitError
from vit.images.inputs import ImageSource
from vit.model.config import ModelConfig
from vit.model.fit_thresholds import check_enough_images
from vit.storage.split_record import SplitRecord
from vit.train.classify.data import MIN_VALIDATION_SIZE
from vit.utils.files import StrPath, fingerprint

log = logging.getLogger(__name__)
_ROLES = "test", "val", "train", "unlabelled"  # an image that occurs twice keeps the first of these
_MAX_VALIDATION_SIZE = 2000


@dataclass(frozen=True)
class DistillationImages:
    """It implements `Images`. Each array has one entry for each distinct image."""

    splits: ConcatenatedSplits
    indices: np.ndarray  # in `splits`
    ids: np.ndarray  # content hashes
    labels: np.ndarray  # a placeholder where `is_labelled` is False
    is_labelled: np.ndarray
    is_given_val: np.ndarray

    @classmethod
    def gather(cls, roots: Sequence[StrPath], teacher: ModelConfig, options: ReaderOptions) -> Self:
        """`options` apply to the first root. The images of a test split are excluded, wherever else they occur."""
        sources = (_open_root(root, teacher, {} if index else options) for index, root in enumerate(roots))
        parts = [(_ROLES.index(role), split) for source in sources for role, split in source.items() if len(split)]
        role_indices, splits = zip(*sorted(parts, key=lambda part: part[0]), strict=True)
        concatenated = ConcatenatedSplits(splits)
        ids, roles = concatenated.ids, np.take(_ROLES, role_indices)[concatenated.split_indices]
        first = np.sort(np.unique(ids, return_index=True)[1])
        if not len(kept := first[roles[first] != "test"]):
            raise VitError("all of these images belong to a test split, so there is none to learn from")
        labels = np.concatenate([split.labels for split in splits])
        return cls(concatenated, np.arange(len(ids)), ids, labels, roles != "unlabelled", roles == "val").subset(kept)

    def __len__(self) -> int:
        return len(self.ids)

    def get_name(self, index: int) -> str:
        return self.splits.get_name(self.indices[index])

    def get_source(self, index: int) -> ImageSource:
        return self.splits.get_source(self.indices[index])

    def read_bytes(self, index: int) -> bytes:
        return self.splits.read_bytes(self.indices[index])

    def fingerprint(self) -> str:
        return fingerprint([], self.ids.tobytes())

    def subset(self, rows: np.ndarray) -> Self:
        arrays = self.indices, self.ids, self.labels, self.is_labelled, self.is_given_val
        return type(self)(self.splits, *(values[rows] for values in arrays))

    def select_ids(self, ids: np.ndarray) -> Self:
        """Return the images of `ids` that are present, in that order."""
        order = np.argsort(self.ids)
        return self.subset(order[np.searchsorted(self.ids, ids[np.isin(ids, self.ids)], sorter=order)])

    def to_split(self, pseudo_labels: np.ndarray | None = None) -> Split:
        """Keep the groups of a table's group column, renumbered for each source."""
        labels, groups, start = self.labels.copy(), np.arange(len(self.splits)), 0
        if pseudo_labels is not None:
            labels[~self.is_labelled] = pseudo_labels[~self.is_labelled]
        for split in self.splits.splits:
            if split.groups is not None:
                groups[start : start + len(split)] = start + np.unique(split.groups, return_inverse=True)[1]
            start += len(split)
        has_groups = any(split.groups is not None for split in self.splits.splits)
        return Split(self, np.arange(len(self)), labels, groups[self.indices] if has_groups else None)

    def create_split(
        self, pseudo_labels: np.ndarray, teacher: ModelConfig, records: Sequence[SplitRecord], val_fraction: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the training mask, the validation mask and each image's group of near-copies.

        Labelled images validate first, then unlabelled ones, and never one that `records` lists as trained on.
        """
        whole, bands = self.to_split(pseudo_labels), teacher.preprocessing.bands
        images = ConcatenatedSplits([whole], bands)
        is_searched = len(images) <= MAX_COMPARED_IMAGES or not self.is_given_val.any()
        search = find_group_links if self.splits.has_groups else find_links
        links = search(images) if is_searched else np.zeros(0, LINK_DTYPE)
        groups, is_trained = assign_groups(images, links), np.zeros(len(whole), bool)
        whole, val_size = replace(whole, groups=groups), val_fraction * len(whole)
        for record in records:
            is_trained |= get_trained_mask(whole, record, bands=bands)

        def hold_out(candidates: np.ndarray, count: float, excluded: np.ndarray) -> np.ndarray:
            mask = np.zeros(len(whole), bool)
            if candidates.any():
                fraction = min(0.5, min(count, _MAX_VALIDATION_SIZE) / candidates.sum())
                mask[candidates] = get_holdout_mask(
                    whole.subset(candidates), fraction, np.isin(groups, groups[excluded])[candidates]
                )
            return mask

        if (is_val := self.is_given_val & ~is_trained).any():
            is_near_val = get_near_copy_mask(is_val, links)
        else:
            is_val = hold_out(self.is_labelled, _MAX_VALIDATION_SIZE if teacher.targets else val_size, is_trained)
            is_near_val = np.isin(groups, groups[is_val])
        if teacher.targets:  # recall must be measured against true labels
            _check_targets(teacher, whole.labels[is_val])
        elif is_val.sum() < MIN_VALIDATION_SIZE:
            is_val |= hold_out(~self.is_labelled, val_size - is_val.sum(), is_trained | self.is_labelled)
        if (is_near_val := is_near_val & ~is_val).any():
            log.info("Leaving out %s near-copies of validation images.", f"{is_near_val.sum():,}")
        if not (is_train := ~is_val & ~is_near_val).any():
            raise VitError(
                "all of these images are needed for validation, so none is left to train on: add more photos"
            )
        return is_train, is_val, groups


def _open_root(root: StrPath, teacher: ModelConfig, options: ReaderOptions) -> Mapping[str, Split]:
    """Return the splits of `root` by role. Their labels index the teacher's classes."""
    try:
        return open_data(root, **options).align_classes(teacher.classes, teacher.task).splits
    except VitError:
        if (listed := open_unlabelled_images(root, teacher.classes, options)) is None:
            raise
    whole = Split(
        listed.images, np.arange(len(listed)), teacher.task.encode_labels([[0]] * len(listed), len(teacher.classes))
    )
    is_test = np.array([name == "test" for name in listed.splits])
    return {"test": whole.subset(is_test), "unlabelled": whole.subset(~is_test)}


def _check_targets(teacher: ModelConfig, labels: np.ndarray) -> None:
    try:
        check_enough_images(teacher, labels, teacher.targets)
    except VitError as error:
        cause = str(error).partition(". Give more")[0]
        raise VitError(
            f"the teacher has a recall or precision target, which is fitted again for the student: {cause}. Add "
            "labelled images that the teacher did not train on, as the val/ directory of labelled data"
        ) from error
