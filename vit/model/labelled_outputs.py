"""A model's outputs on labelled images, for fitting its thresholds and its unknown rule."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LabelledOutputs:
    features: np.ndarray  # (images, width): the input of the head
    logits: np.ndarray  # (images, classes), before the temperature
    labels: np.ndarray  # in the encoding of the model's task type
    groups: np.ndarray | None = None  # near-copies have the same number
    # Cross-validated outputs have no features, but each image's unknown distance in its own fold's network.
    distances: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def group_ids(self) -> np.ndarray:
        return np.arange(len(self)) if self.groups is None else self.groups

    def subset(self, rows: np.ndarray) -> "LabelledOutputs":
        distances = None if self.distances is None else self.distances[rows]
        return LabelledOutputs(
            self.features[rows], self.logits[rows], self.labels[rows], self.group_ids[rows], distances
        )
