"""The Lightning module of a student: a classifier that learns a teacher's scores, and is scored beside it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from vit.data.augment import one_hot_targets
from vit.model.architecture import ViTConfig
from vit.model.metrics import compute_proportion_interval
from vit.nn.vit import ViT
from vit.train.classify.module import LOSSES, ClassifierModule
from vit.train.classify.validation import SplitOutputs, ValidationTracker
from vit.train.distill.data import TeacherData

_LABEL_DRAWS = 8  # for each unlabelled image, to fit the temperature to


class StudentModule(ClassifierModule):
    name = "distill"
    data: TeacherData

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Hinton's loss, and for single labels also the usual loss on the true label or the teacher's decision."""
        softening = self.data.softening  # its square keeps the gradients' magnitude independent of it
        soft = softening**2 * LOSSES[self.config.task.name](logits / softening, targets, 0.0)
        if not self.config.task.exclusive:
            return soft
        return (soft + super().loss(logits, one_hot_targets(targets.argmax(dim=1), targets.shape[1]))) / 2


class StudentTracker(ValidationTracker):
    """Scores the student's agreement with its teacher, and both models' accuracy on the labelled images."""

    has_true_labels = False

    def __init__(self, module: ClassifierModule, data: TeacherData) -> None:
        super().__init__(module)
        assert data.outputs
        self.data, self.teacher = data, data.outputs
        # Agreement also rewards the teacher's errors, so it selects no weights.
        if not data.is_labelled[data.outputs.validates].all():
            module.monitor, module.keeps_last = "val_agreement", True

    def fit_temperature(self, outputs: SplitOutputs) -> float:
        """Sample labels from the teacher's scores. Its decisions would make the student more confident than it."""
        task, rows = self.module.config.task, self.data.datasets["val"].split.rows[outputs.indices]
        random, taught, is_labelled = np.random.default_rng(0), self.teacher.logits[rows], self.data.is_labelled[rows]
        noise = (random.gumbel if task.exclusive else random.logistic)(size=(_LABEL_DRAWS, *taught.shape))
        labels = task.predict_labels(taught + noise)
        labels[:, is_labelled] = outputs.labels[is_labelled]
        return task.fit_temperature(np.tile(outputs.logits, (_LABEL_DRAWS, 1)), np.concatenate(labels))

    def _compute_metrics(
        self, outputs: SplitOutputs, groups: np.ndarray | None
    ) -> tuple[dict[str, float], dict[str, float]]:
        assert groups is not None
        (indices, logits, labels), task = outputs, self.module.config.task
        rows = self.data.datasets["val"].split.rows[indices]
        student, teacher = map(self.teacher.predict_labels, (logits, self.teacher.logits[rows]))
        details = _compare_labels("agreement", student, teacher, groups)
        metrics = {"loss": task.compute_loss(logits, labels), "agreement": details["agreement"]}
        if (mask := self.data.is_labelled[rows]).any():
            metrics = task.compute_metrics(logits[mask], labels[mask]) | metrics
            for name, predicted in (("teacher", teacher), ("student", student)):
                details |= _compare_labels(name, predicted[mask], labels[mask], groups[mask])
        return metrics, details

    def summarize(self, best: Mapping[str, float], details: Mapping[str, float]) -> list[str]:
        def format_cell(name: str) -> str:
            return f"{details[name]:.1%} ({details[f'{name}_low']:.1%} to {details[f'{name}_high']:.1%})"

        config = self.module.config
        rows: list[tuple[str, ...]] = [("", "Teacher", "Student")]
        if "student" in details:
            title, count = "Accuracy" if config.task.exclusive else "All labels right", details["student_images"]
            rows.append((f"{title}, {count:,.0f} images", format_cell("teacher"), format_cell("student")))
        if "agreement" in details:
            rows.append((f"Agreement, {details['agreement_images']:,.0f} images", "", format_cell("agreement")))
        slow, fast = self.teacher.speeds
        rows.append(("Images a second", f"{slow:,.1f}", f"{fast:,.1f} ({fast / slow:.1f}x)"))
        rows.append(("Size", *(f"{get_megabytes(it.architecture):,.0f} MB" for it in (self.teacher.teacher, config))))
        lines = [f"{title:<32}{teacher:<26}{student}" for title, teacher, student in rows]
        if not details:
            return [*lines, "No image was held out, so the student is not scored. Score it with `vit evaluate`."]
        lines.append("The ranges are 95% confidence intervals. The speeds do not include reading the files.")
        return lines


def _compare_labels(name: str, first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """Return the fraction of images whose labels are all equal, with its interval."""
    is_equal = (first == second).reshape(len(first), -1).all(axis=1)
    low, high = map(float, compute_proportion_interval(is_equal, groups))
    return {name: float(is_equal.mean()), f"{name}_low": low, f"{name}_high": high, f"{name}_images": len(is_equal)}


def get_megabytes(architecture: ViTConfig) -> float:
    with torch.device("meta"):
        return 4e-6 * sum(parameter.numel() for parameter in ViT(architecture).parameters())
