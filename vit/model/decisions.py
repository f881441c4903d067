"""From a network's outputs to a decision. Every engine and every export decides with this code.

With `xp=torch` the functions take tensors, so that they can be traced into an ONNX graph.
"""

from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vit.model.thresholds import compute_threshold_logits
from vit.model.unknown import Array

if TYPE_CHECKING:
    from vit.model.config import ModelConfig


class Outputs(NamedTuple):
    """What an engine computes for a batch."""

    logits: np.ndarray  # (images, classes), before the temperature
    novelty: np.ndarray  # (images,): above 1, the image is unknown


class Decisions[Array](NamedTuple):
    unknown: Array  # (images,) booleans
    chosen: Array  # (images, classes) booleans; none for an unknown image


def compute_novelty(config: "ModelConfig", features: Array, logits: Array, xp: ModuleType = np) -> Array:
    """Return each image's out-of-distribution score, or 0 if the model has no unknown rule."""
    if config.unknown is None:
        return xp.zeros_like(xp.sum(logits, -1))
    return config.unknown.compute_novelty(features, xp)


def shift_logits(config: "ModelConfig", logits: Array, xp: ModuleType = np) -> Array:
    """Apply the temperature and the thresholds to `logits`."""
    return xp.divide(logits, config.temperature) - xp.asarray(
        compute_threshold_logits(config.thresholds, len(config.classes))
    )


def decide(config: "ModelConfig", logits: Array, novelty: Array | float, xp: ModuleType = np) -> Decisions[Array]:
    chosen = config.task.choose_classes(shift_logits(config, logits, xp), xp)
    unknown = xp.greater(novelty, 1)
    return Decisions(unknown, chosen & ~unknown[..., None])


def compute_decision_margin(config: "ModelConfig", logits: np.ndarray) -> np.ndarray:
    """Return each image's distance from another decision, in [0, 1]."""
    return config.task.compute_margin(shift_logits(config, logits))
