"""Each image has exactly one class. A label is a class index, and the scores are a softmax."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import ClassVar

import numpy as np

from vit.errors import VitError
from vit.model.metrics import (
    Interval,
    compute_accuracy_interval,
    compute_paired_interval,
    compute_proportion_interval,
    fit_temperature_to_confidence,
)
from vit.model.scores import log_softmax
from vit.model.tasks.base import TaskType


class SingleLabel(TaskType):
    name = "single-label"
    activation = "softmax"
    exclusive = True
    primary_metric = "top1"
    accuracy_title = "accuracy"
    metric_titles: ClassVar[Mapping[str, str]] = {
        "top1": "Top-1",
        "top5": "Top-5",
        "balanced_accuracy": "Balanced accuracy",
        "roc_auc": "ROC AUC",
        "average_precision": "Average precision",
    }

    def encode_labels(self, class_indices: Sequence[Sequence[int]], class_count: int) -> np.ndarray:
        return np.array([index for (index,) in class_indices], dtype=int)

    def matches_encoding(self, labels: np.ndarray) -> bool:
        return labels.ndim == 1

    def get_class_indices(self, label: np.ndarray) -> list[int]:
        return [int(label)]

    def to_indicators(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        return labels[:, None] == np.arange(class_count)

    def get_class_mask(self, labels: np.ndarray, class_index: int) -> np.ndarray:
        return labels == class_index

    def count_classes(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        return np.bincount(labels, minlength=class_count)

    def select_classes(self, labels: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        return np.searchsorted(class_indices, labels)

    def convert_labels(
        self, labels: np.ndarray, source: TaskType, index_map: np.ndarray, class_count: int
    ) -> np.ndarray:
        if not self.matches_encoding(labels):
            raise VitError(
                f"the data is {source.name} (some images have several labels or none), but the model is {self.name}"
            )
        return index_map[labels]

    def get_strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def compute_scores[Array](self, logits: Array, temperature: float = 1.0, xp: ModuleType = np) -> Array:
        scaled = xp.divide(logits, temperature)
        return xp.exp(log_softmax(scaled)) if xp is np else xp.softmax(scaled, -1)

    def invert_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.log(scores)

    def choose_classes[Array](self, shifted_logits: Array, xp: ModuleType = np) -> Array:
        class_count = np.shape(shifted_logits)[-1]  # type: ignore[call-overload]
        return xp.argmax(shifted_logits, -1)[..., None] == xp.arange(class_count)

    def predict_labels(self, shifted_logits: np.ndarray) -> np.ndarray:
        return shifted_logits.argmax(axis=-1)

    def compute_margin(self, shifted_logits: np.ndarray) -> np.ndarray:
        """The highest score minus the second highest."""
        return np.ptp(np.sort(self.compute_scores(shifted_logits.astype(np.float64)))[..., -2:], axis=-1)

    def compute_class_margin(self, shifted_logits: np.ndarray, class_index: int) -> np.ndarray:
        best_other = np.delete(shifted_logits, class_index, axis=1).max(axis=1, initial=-1e9)
        return shifted_logits[:, class_index] - best_other

    def compute_loss(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return float(-np.take_along_axis(log_softmax(logits), labels[:, None], axis=1).mean())

    def compute_metrics(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        ranks, counts = _compute_ranks(logits, labels), np.bincount(labels)
        recalls = np.bincount(labels, weights=ranks == 0)[counts > 0] / counts[counts > 0]
        return {
            "loss": self.compute_loss(logits, labels),
            "top1": float(np.mean(ranks == 0)),
            "top5": float(np.mean(ranks < 5)),
            "balanced_accuracy": float(recalls.mean()),
        }

    def compute_intervals(
        self, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> dict[str, Interval]:
        ranks = _compute_ranks(logits, labels)
        return {
            "top1": compute_proportion_interval(ranks == 0, groups),
            "top5": compute_proportion_interval(ranks < 5, groups),
            "balanced_accuracy": compute_accuracy_interval(ranks == 0, labels, groups, balanced=True),
        }

    def compute_difference_interval(
        self, baseline_logits: np.ndarray, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> Interval:
        return compute_paired_interval(
            self.is_correct(baseline_logits, labels), self.is_correct(logits, labels), groups
        )

    def get_confidences(self, logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.compute_scores(logits).max(axis=1), self.is_correct(logits, labels)

    def get_ranking_scores(self, logits: np.ndarray) -> np.ndarray:
        return self.compute_scores(logits)

    def get_error_confidence(self, scores: np.ndarray, decided: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        return scores[decided]

    def _adjust_temperature_bounds(self, logits: np.ndarray, bounds: Interval) -> Interval:
        """Allow a lower temperature, up to the mean confidence that Laplace's rule gives for this sample size."""
        max_confidence = (len(logits) + 1) / (len(logits) + 2)
        return min(bounds[0], fit_temperature_to_confidence(logits, max_confidence)), bounds[1]


def _compute_ranks(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the zero-based rank of each true class. As in prediction, the lower index wins a tie."""
    true_logits = np.take_along_axis(logits, labels[:, None], axis=1)
    has_lower_index = np.arange(logits.shape[1]) < labels[:, None]
    return ((logits > true_logits) | ((logits == true_logits) & has_lower_index)).sum(axis=1)
