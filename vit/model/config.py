"""Everything about a model except its weights."""

from dataclasses import dataclass, replace
from typing import Self

from vit.errors import VitError
from vit.model.architecture import ViTConfig
from vit.model.classes import Class
from vit.model.preprocessing import Preprocessing
from vit.model.settings import check_number
from vit.model.tasks import MULTI_LABEL, SINGLE_LABEL, TaskType
from vit.model.thresholds import Target, Threshold
from vit.model.unknown import UnknownRule


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """Everything about a model except its weights. It is stored as `config.json`.

    Attributes:
        architecture: The shape of the network, as a `ViTConfig`.
        preprocessing: How an image is resized, cropped and normalised.
        classes: The classes in the order of the outputs.
        task: The task type. Its `name` is "single-label" (softmax scores) or "multi-label" (independent sigmoids).
        temperature: The logits are divided by this before they become scores.
        thresholds: The decision thresholds of the classes that have one.
        unknown: The rule that flags images unlike the training data, or None.
        license: The licence of the pretrained weights that the model derives from, or None if it is not known.
    """

    architecture: ViTConfig
    preprocessing: Preprocessing
    classes: tuple[Class, ...]
    task: TaskType = SINGLE_LABEL
    temperature: float = 1.0
    thresholds: tuple[Threshold, ...] = ()
    unknown: UnknownRule | None = None
    fitted_to: str | None = None  # a digest of the weights that `thresholds` and `unknown` were fitted to; see `Model`
    license: str | None = None

    def __post_init__(self) -> None:
        if len(self.classes) != self.architecture.num_classes:
            raise VitError(f"{len(self.classes)} classes are named for a head of {self.architecture.num_classes}")
        if not all(isinstance(entry.id, str) and isinstance(entry.label, str) for entry in self.classes):
            raise VitError("each class's id and label must be a string")
        if not isinstance(self.license, str | None):
            raise VitError(f"license must be a string or null, got {self.license!r:.40}")
        check_number("temperature", self.temperature, 1e-4, 1e4)
        indices = [threshold.index for threshold in self.thresholds]
        in_range = all(type(index) is int and 0 <= index < len(self.classes) for index in indices)
        if not in_range or len(set(indices)) < len(indices):
            raise VitError(f"each threshold needs its own class index, from 0 to {len(self.classes) - 1}")
        if self.unknown and len(self.unknown.origin) != self.architecture.feature_width:
            raise VitError("the unknown rule was fitted to another network")

    @property
    def multi_label(self) -> bool:
        """True if an image can have several labels."""
        return self.task == MULTI_LABEL

    @property
    def targets(self) -> tuple[Target, ...]:
        """The recall and precision targets that the thresholds were fitted to reach."""
        return tuple(
            Target(self.classes[threshold.index].id, threshold.min_recall, threshold.min_precision)
            for threshold in self.thresholds
            if threshold.min_recall or threshold.min_precision
        )

    def without_decisions(self) -> Self:
        """Internal: a copy without the thresholds and the unknown rule, for weights that have changed."""
        return replace(self, thresholds=(), unknown=None, fitted_to=None)
