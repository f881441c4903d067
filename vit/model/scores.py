"""Numerical helpers for a network's outputs."""

import numpy as np

from vit.errors import VitError


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def check_finite(outputs: np.ndarray) -> np.ndarray:
    if not np.isfinite(outputs).all():
        raise VitError("the model's outputs are NaN or infinite, so its weights are probably damaged")
    return outputs
