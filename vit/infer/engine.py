"""The interface of an inference engine."""

from typing import Protocol

import numpy as np

from vit.model.config import ModelConfig
from vit.model.decisions import Outputs


class Engine(Protocol):
    """It can be pickled, be called from several threads, and does not change when its files do."""

    config: ModelConfig
    batch_size: int

    def outputs(self, pixels: np.ndarray) -> Outputs:
        """Bytes (b, height, width, c) to the logits and the novelty of each image."""

    def logits(self, pixels: np.ndarray) -> np.ndarray:
        """Bytes (b, height, width, c) to (b, classes)."""
