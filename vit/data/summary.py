"""What `vit inspect` prints, and what every other command logs when it opens data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vit.data.labelled import LabelledData
from vit.errors import some_of


@dataclass(frozen=True)
class DataSummary:
    """How a data set is read. Print it for a description.

    Attributes:
        task: "single-label" or "multi-label".
        classes: The class names, in the order of their indices.
        counts: The number of images in each class, over all splits.
        splits: The number of images in each split that the data states.
        groups: The number of groups, or None if the data states none.
        sources: A sentence for each table or directory that was used, with its columns.
        unused: The files, other than images, that were not used.
    """

    task: str
    classes: list[str]
    counts: dict[str, int]
    splits: dict[str, int]
    groups: int | None
    sources: list[str]
    unused: list[str]

    @classmethod
    def _create(cls, data: LabelledData, sources: Sequence[str], unused: Sequence[str]) -> Self:
        names, splits = [entry.id for entry in data.classes], data.splits.values()
        counts = np.sum([split.count_classes(len(names)) for split in splits], axis=0).tolist()
        sizes = {name: len(data.splits[name]) for name in ("train", "val", "test") if name in data.splits}
        groups = sum(len(np.unique(split.groups)) for split in splits if split.groups is not None) or None
        return cls(data.task.name, names, dict(zip(names, counts, strict=True)), sizes, groups, [*sources], [*unused])

    def __str__(self) -> str:
        kind = "classes" if self.task == "single-label" else f"{self.task} classes"
        splits = ", ".join(f"{name} {count:,}" for name, count in self.splits.items())
        groups = f", in {self.groups:,} groups" if self.groups else ""
        counts = some_of((f"{name!r} {count:,}" for name, count in self.counts.items()), 12)
        lines = [
            f"Found {len(self.classes):,} {kind}: {some_of(map(repr, self.classes))}.",
            f"The task is {self.task}. Images per split: {splits}{groups}. Per class: {counts}.",
        ]
        return "\n".join(self.sources + lines + [f"Unused files: {some_of(self.unused)}."] * bool(self.unused))
