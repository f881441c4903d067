"""The interface of a task type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from vit.model.decisions import decide
from vit.model.metrics import Interval, minimize_temperature
from vit.model.results import Prediction, Predictions

if TYPE_CHECKING:
    from vit.model.config import ModelConfig

_MAX_TEMPERATURE_SAMPLES = 10_000


@dataclass(frozen=True)
class TaskType(ABC):
    """What a model predicts: the encoding of its targets, its output activation, its metrics and its result row.

    A task type has no state, so compare two with `==`. `labels` has one entry for each image, in the encoding of
    `encode_labels`. `logits` has the shape (images, classes). `shifted_logits` have had the temperature and the
    thresholds applied. `groups` gives near-copies the same number. With `xp=torch`, a method takes tensors.
    """

    name: ClassVar[str]
    activation: ClassVar[str]  # "softmax" or "sigmoid"
    exclusive: ClassVar[bool]  # whether the classes compete, so that each image has exactly one
    primary_metric: ClassVar[str]  # the key of `compute_metrics` that ranks models
    accuracy_title: ClassVar[str]  # describes the mean of `is_correct`
    metric_titles: ClassVar[Mapping[str, str]]  # the metrics to display, in order

    # Targets

    @abstractmethod
    def encode_labels(self, class_indices: Sequence[Sequence[int]], class_count: int) -> np.ndarray:
        """Return `labels`, given the class indices of each image."""

    @abstractmethod
    def matches_encoding(self, labels: np.ndarray) -> bool: ...

    @abstractmethod
    def get_class_indices(self, label: np.ndarray) -> list[int]:
        """Return the classes of one entry of `labels`."""

    @abstractmethod
    def to_indicators(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        """Return booleans of shape (images, classes)."""

    @abstractmethod
    def get_class_mask(self, labels: np.ndarray, class_index: int) -> np.ndarray:
        """Return one column of `to_indicators`."""

    @abstractmethod
    def count_classes(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        """Return the image count of each class."""

    @abstractmethod
    def select_classes(self, labels: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        """Renumber `labels` by position in `class_indices`, which is sorted and has every class that occurs."""

    @abstractmethod
    def convert_labels(
        self, labels: np.ndarray, source: "TaskType", index_map: np.ndarray, class_count: int
    ) -> np.ndarray:
        """Convert `labels` of the task type `source` to this one. Class `i` becomes class `index_map[i]`."""

    @abstractmethod
    def get_strata(self, labels: np.ndarray) -> np.ndarray:
        """Return one integer for each image, for stratified sampling."""

    # Outputs

    @abstractmethod
    def compute_scores[Array](self, logits: Array, temperature: float = 1.0, xp: ModuleType = np) -> Array:
        """Apply the output activation to `logits / temperature`."""

    @abstractmethod
    def invert_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return logits for which `compute_scores` gives `scores`."""

    @abstractmethod
    def choose_classes[Array](self, shifted_logits: Array, xp: ModuleType = np) -> Array:
        """Return the decision, as booleans of the same shape."""

    @abstractmethod
    def predict_labels(self, shifted_logits: np.ndarray) -> np.ndarray:
        """Return the decision, encoded as `labels`."""

    @abstractmethod
    def compute_margin(self, shifted_logits: np.ndarray) -> np.ndarray:
        """Return each image's distance from another decision, in [0, 1]."""

    @abstractmethod
    def compute_class_margin(self, shifted_logits: np.ndarray, class_index: int) -> np.ndarray:
        """Return each image's signed distance, in logits, from the decision boundary of one class."""

    def build_predictions(self, config: "ModelConfig", logits: np.ndarray, novelty: float, top_k: int) -> Predictions:
        """Return the result for one row of an engine's outputs. `Predictions.to_row` gives its JSON fields."""
        scores = self.compute_scores(logits, config.temperature)
        unknown, chosen = decide(config, logits, novelty)
        order = np.argsort(-logits, kind="stable")

        def build_entries(indices: np.ndarray) -> list[Prediction]:
            return [Prediction(index, config.classes[index].label, float(scores[index])) for index in indices.tolist()]

        return Predictions(
            build_entries(order[:top_k]),
            unknown=bool(unknown),
            unknown_score=float(novelty) if config.unknown and np.isfinite(novelty) else None,
            chosen=build_entries(order[chosen[order]]),
        )

    # Metrics

    @abstractmethod
    def compute_loss(self, logits: np.ndarray, labels: np.ndarray) -> float: ...

    @abstractmethod
    def compute_metrics(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """Return `loss`, `primary_metric` and any others."""

    @abstractmethod
    def compute_intervals(
        self, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> dict[str, Interval]:
        """Return the 95% confidence intervals of the metrics that have one."""

    @abstractmethod
    def compute_difference_interval(
        self, baseline_logits: np.ndarray, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
    ) -> Interval:
        """Return the paired 95% confidence interval of the gain in `primary_metric` over the baseline."""

    @abstractmethod
    def get_confidences(self, logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores whose calibration is measured, and a boolean outcome for each."""

    @abstractmethod
    def get_ranking_scores(self, logits: np.ndarray) -> np.ndarray:
        """Return values of the same shape whose columns rank the images for each class."""

    @abstractmethod
    def get_error_confidence(self, scores: np.ndarray, decided: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """Return each wrong decision's confidence. `decided` and `labelled` are indicators."""

    def is_correct(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return whether `predict_labels` equals each image's whole label."""
        return np.all(self.predict_labels(logits) == labels, axis=tuple(range(1, labels.ndim)))

    # Calibration

    def fit_temperature(self, logits: np.ndarray, labels: np.ndarray, bounds: Interval = (0.5, 4.0)) -> float:
        """Return the temperature with the lowest loss. Without `bounds`, it would reach 0 if there is no error."""
        if len(logits) > _MAX_TEMPERATURE_SAMPLES:
            rows = np.random.default_rng(0).choice(len(logits), _MAX_TEMPERATURE_SAMPLES, replace=False)
            logits, labels = logits[rows], labels[rows]
        bounds = self._adjust_temperature_bounds(logits, bounds)
        return minimize_temperature(lambda temperature: self.compute_loss(logits / temperature, labels), bounds)

    def _adjust_temperature_bounds(self, logits: np.ndarray, bounds: Interval) -> Interval:
        return bounds

    def fit_default_offsets(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return each class's threshold, as a logit, in the absence of a recall or precision target."""
        return np.zeros(logits.shape[1])
