"""Labelled images, divided into splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vit.data.images import Images
from vit.images.inputs import ImageSource
from vit.model.classes import Class, match_classes
from vit.model.tasks import SINGLE_LABEL, TaskType, infer_task
from vit.utils.files import fingerprint


@dataclass(frozen=True)
class Split:
    images: Images
    rows: np.ndarray  # the indices in `images` that belong to this split
    labels: np.ndarray  # one entry for each of `rows`, encoded by the task type
    groups: np.ndarray | None = None  # images with the same group id stay in one split

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def task(self) -> TaskType:
        return infer_task(self.labels)

    def get_name(self, index: int) -> str:
        return self.images.get_name(self.rows[index])

    def get_source(self, index: int) -> ImageSource:
        return self.images.get_source(self.rows[index])

    def read_bytes(self, index: int) -> bytes:
        return self.images.read_bytes(self.rows[index])

    def fingerprint(self) -> str:
        return fingerprint([], self.images.fingerprint(), self.rows.tobytes())

    def subset(self, selection: np.ndarray) -> "Split":
        groups = None if self.groups is None else self.groups[selection]
        return Split(self.images, self.rows[selection], self.labels[selection], groups)

    def count_classes(self, class_count: int) -> np.ndarray:
        return self.task.count_classes(self.labels, class_count)


def get_primary_labels(split: Split) -> np.ndarray:
    """Return one class index for each image: its rarest class, or 0 if it has none."""
    return split.task.get_strata(split.labels) % len(split.count_classes(1))


@dataclass(frozen=True)
class LabelledData:
    classes: tuple[Class, ...]
    splits: Mapping[str, Split]  # any of "train", "val" and "test"

    @property
    def task(self) -> TaskType:
        return next((split.task for split in self.splits.values()), SINGLE_LABEL)

    def select_split(self, name: str) -> Self:
        """Return one split, with only the classes that occur in it."""
        split = self.splits[name]
        indices = np.flatnonzero(split.count_classes(len(self.classes)))
        split = replace(split, labels=self.task.select_classes(split.labels, indices))
        return replace(self, classes=tuple(self.classes[index] for index in indices), splits={name: split})

    def align_classes(self, classes: Sequence[Class], task: TaskType) -> Self:
        """Return the same images, with labels for a model that has these `classes` and this `task`."""
        index_map = np.array(match_classes(self.classes, classes, by_index=True))
        splits = {
            name: replace(split, labels=task.convert_labels(split.labels, self.task, index_map, len(classes)))
            for name, split in self.splits.items()
        }
        return replace(self, classes=tuple(classes), splits=splits)
