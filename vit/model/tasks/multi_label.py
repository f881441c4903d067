"""Each image has any number of classes. A label is a row of booleans, and the scores are independent sigmoids."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import ClassVar

import numpy as np

from vit.model.metrics import Interval, compute_average_precision, count_above
from vit.model.tasks.base import TaskType

_BOOTSTRAP_SAMPLES = 200
_MIN_TUNING_IMAGES = 5  # both positive and negative
_PRIOR_IMAGES = 10  # with this many images of a class, its threshold moves halfway from 0.5 to the F1 optimum


class MultiLabel(TaskType):
    name = "multi-label"
    activation = "sigmoid"
    exclusive = False
    primary_metric = "map"
    accuracy_title = "exact-match accuracy"
    metric_titles: ClassVar[Mapping[str, str]] = {"map": "mAP", "roc_auc": "ROC AUC"}

    def encode_labels(self, class_indices: Sequence[Sequence[int]], class_count: int) -> np.ndarray:
        labels = np.zeros((len(class_indices), class_count), dtype=bool)
        for row, indices in zip(labels, class_indices, strict=True):
            row[list(indices)] = True
        return labels

    def matches_encoding(self, labels: np.ndarray) -> bool:
        return labels.ndim == 2

    def get_class_indices(self, label: np.ndarray) -> list[int]:
        return np.flatnonzero(label).tolist()

    def to_indicators(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        return labels

    def get_class_mask(self, labels: np.ndarray, class_index: int) -> np.ndarray:
        return labels[:, class_index]

    def count_classes(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        return labels.sum(axis=0)

    def select_classes(self, labels: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        return labels[:, class_indices]

    def convert_labels(
        self, labels: np.ndarray, source: TaskType, index_map: np.ndarray, class_count: int
    ) -> np.ndarray:
        rows, columns = np.nonzero(source.to_indicators(labels, len(index_map)))
        converted = np.zeros((len(labels), class_count), dtype=bool)
        converted[rows, index_map[columns]] = True
        return converted

    def get_strata(self, labels: np.ndarray) -> np.ndarray:
        """Each image's rarest class. Images with no class form one more stratum."""
        order = np.argsort(labels.sum(axis=0), kind="stable")
        return np.where(labels.any(axis=1), order[labels[:, order].argmax(axis=1)], labels.shape[1])

    def compute_scores[Array](self, logits: Array, temperature: float = 1.0, xp: ModuleType = np) -> Array:
        scaled = xp.divide(logits, temperature)
        return xp.exp(-np.logaddexp(0, -scaled)) if xp is np else xp.sigmoid(scaled)

    def invert_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.log(scores / (1 - scores))

    def choose_classes[Array](self, shifted_logits: Array, xp: ModuleType = np) -> Array:
        return xp.greater(shifted_logits, 0)

    def predict_labels(self, shifted_logits: np.ndarray) -> np.ndarray:
        return self.choose_classes(shifted_logits)

    def compute_margin(self, shifted_logits: np.ndarray) -> np.ndarray:
        """Twice the smallest distance of a score from 0.5."""
        return np.abs(2 * self.compute_scores(shifted_logits.astype(np.float64)) - 1).min(axis=-1)

    def compute_class_margin(self, shifted_logits: np.ndarray, class_index: int) -> np.ndarray:
        return shifted_logits[:, class_index]

    def compute_loss(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return float(np.logaddexp(0, np.where(labels, -logits, logits)).mean())

    def compute_metrics(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        present = np.flatnonzero(labels.any(axis=0))
        precisions = [compute_average_precision(logits[:, index], labels[:, index]) for index in present]
        return {"loss": self.compute_loss(logits, labels), "map": float(np.mean(precisions))}

    def compute_intervals(
        self, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> dict[str, Interval]:
        return {}

    def compute_difference_interval(
        self, baseline_logits: np.ndarray, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> Interval:
        differences = _bootstrap_map(logits, labels, groups) - _bootstrap_map(baseline_logits, labels, groups)
        low, high = np.quantile(differences, [0.025, 0.975]).tolist()
        return low, high

    def get_confidences(self, logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.compute_scores(logits).ravel(), labels.ravel()

    def get_ranking_scores(self, logits: np.ndarray) -> np.ndarray:
        return logits  # a sigmoid would only add ties

    def get_error_confidence(self, scores: np.ndarray, decided: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        return (np.where(decided, scores, 1 - scores) * (decided != labelled)).max(axis=1)

    def fit_default_offsets(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.array([_fit_f1_offset(*column) for column in zip(logits.T, labels.T, strict=True)])


def _fit_f1_offset(logits: np.ndarray, is_positive: np.ndarray) -> float:
    """Return the offset that maximizes F1, shrunk towards 0 for a small sample."""
    minority_count = min(is_positive.sum(), (~is_positive).sum())
    if minority_count < _MIN_TUNING_IMAGES:
        return 0.0
    levels = np.unique(logits)
    offsets = np.append((levels[1:] + levels[:-1]) / 2, 0.0)
    f1 = 2 * count_above(logits[is_positive], offsets) / (count_above(logits, offsets) + is_positive.sum())
    best = offsets[f1 == f1.max()]
    return float(best[np.abs(best).argmin()] * minority_count / (minority_count + _PRIOR_IMAGES))


def _bootstrap_map(logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Return the mAP under a Bayesian bootstrap of `groups`. The seed is fixed, so all models get the same weights."""
    groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    weights = np.random.default_rng(0).standard_exponential((groups.max() + 1, _BOOTSTRAP_SAMPLES), np.float32)
    precisions = []
    for index in np.flatnonzero(labels.any(axis=0)):
        order = np.argsort(-logits[:, index], kind="stable")
        ranked, is_positive = weights[groups[order]], labels[order, index]
        hits = ranked[is_positive]
        precisions.append(np.average(hits.cumsum(axis=0) / ranked.cumsum(axis=0)[is_positive], axis=0, weights=hits))
    return np.mean(precisions, axis=0)
