"""The Lightning data module of a distillation: images whose targets are a teacher's stored scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vit.data.dataset import Batch, BatchSpec
from vit.data.labelled import LabelledData, Split
from vit.errors import UsageError
from vit.model.classes import Class
from vit.storage.run_directory import RunDirectory
from vit.storage.teacher_outputs import TeacherOutputs
from vit.train.classify.data import ImageData
from vit.train.config import ImageDataConfig


@dataclass(kw_only=True)
class TeacherDataConfig(ImageDataConfig):
    """Arguments of `TeacherData`."""

    roots: list[str] | None
    teacher: str | Path | None
    labels: list[tuple[str, str]] | None
    template: list[str] | None
    sigmoid: bool
    most_unlabelled: int | None


class TeacherData(ImageData):
    """An unlabelled image has the teacher's decision as its label."""

    outputs: TeacherOutputs | None = None  # None while the student is scored on other data
    is_labelled: np.ndarray

    def __init__(
        self,
        *,
        roots: list[str] | None = None,
        teacher: str | Path | None = None,
        labels: list[tuple[str, str]] | None = None,
        template: list[str] | None = None,
        sigmoid: bool = False,
        most_unlabelled: int | None = None,
        softening: float = 2.0,
        **options: Any,  # those of `ImageData`, where the parser finds their types and defaults
    ) -> None:
        """Labelled and unlabelled images, and their teacher. The pipeline reads every option but `softening`.

        Args:
            roots: Labelled data in any form, and directories of unlabelled photos.
            teacher: Anything that `vit.load` takes.
            labels: For a zero-shot teacher, each class's name and description.
            template: For a zero-shot teacher, the prompts.
            sigmoid: For a zero-shot teacher, score each label on its own, as --multi-label does.
            most_unlabelled: Use only a random sample of this many unlabelled photos.
            softening: The distillation temperature. In the loss, both networks' logits are divided by it.
        """
        super().__init__(**options)
        if softening <= 0 or (most_unlabelled or 0) < 0:
            raise UsageError(
                f"softening must be above 0 and most_unlabelled at least 0, got {softening} and {most_unlabelled}"
            )
        self.softening = softening

    def set_images(self, images: Split, is_labelled: np.ndarray, outputs: TeacherOutputs) -> None:
        self.outputs, self.is_labelled = outputs, is_labelled
        self.listing = LabelledData(outputs.teacher.classes, {"train": images})
        grouped, masks = replace(images, groups=outputs.groups), {"train": outputs.trains, "val": outputs.validates}
        splits = {name: grouped.subset(mask) for name, mask in masks.items() if mask.any()}
        self.split_data = replace(self.listing, splits=splits)

    def get_training_classes(self) -> tuple[Class, ...]:
        return self.classes  # a multi-label teacher may have a single class

    def load_batches(self, split: str, specs: Sequence[BatchSpec]) -> Iterable[Batch]:
        batches = super().load_batches(split, specs)
        return map(self._set_soft_targets, batches) if split == "train" else batches

    def _set_soft_targets(self, batch: Batch) -> Batch:
        """Use the teacher's softened scores, except where its decision contradicts a label."""
        assert self.outputs
        teacher, images = self.outputs.teacher, self.datasets["train"].split.subset(batch.indices.numpy())
        logits = self.outputs.logits[images.rows]
        is_wrong = (self.outputs.predict_labels(logits) != images.labels).reshape(len(images), -1)
        is_wrong &= self.is_labelled[images.rows, None]
        hard = teacher.task.to_indicators(images.labels, len(teacher.classes))
        targets = np.where(is_wrong, hard, teacher.task.compute_scores(logits, self.softening))
        return batch._replace(labels=torch.from_numpy(targets.astype(np.float32)))

    def write_run_files(self, directory: RunDirectory) -> None:
        super().write_run_files(directory)
        if self.outputs and not (directory.teacher_file.exists() and directory.has_weights()):
            self.outputs.save(directory.teacher_file)
