"""Spend an accuracy budget: where each network of a cascade may answer, and what that costs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

_STEPS = 50  # thresholds tried for each network


@dataclass(frozen=True)
class Trial:
    """One network's results on the images."""

    seconds: float  # per image
    margin: np.ndarray  # -1 where the image is too novel for an early stage to answer
    risk: np.ndarray  # the accuracy that its decision is expected to lose against the exact one, from 0 to 1
    right: np.ndarray  # with no labels: whether it agrees with the exact decision


def fewest_images(budget: float) -> int:
    """With fewer to tune on, or to check on, a single image is worth more than the whole budget."""
    return math.ceil(1 / budget)


def risk(chosen: np.ndarray, exact: np.ndarray, probabilities: np.ndarray | None) -> np.ndarray:
    """Decisions are rows of booleans, one for each class. Without `probabilities`, each changed decision costs 1.

    With them it costs the expected loss of accuracy. Too few images change from right to wrong to tune a threshold
    on their count. Answering an image that the exact model calls unknown earns no credit.
    """
    if probabilities is None:
        return (chosen != exact).any(axis=1).astype(float)
    return ((probabilities * exact).sum(axis=1) - (probabilities * chosen).sum(axis=1)).clip(min=0)


def answering(trials: Sequence[Trial], thresholds: Sequence[float]) -> np.ndarray:
    """For each image, the first network that is confident enough, or else the last."""
    confident = np.stack([trial.margin >= threshold for trial, threshold in zip(trials, thresholds, strict=True)])
    confident[-1] = True
    return confident.argmax(axis=0)


def seconds(trials: Sequence[Trial], answered: np.ndarray) -> float:
    return float(np.cumsum([trial.seconds for trial in trials])[answered].mean())


def picked(rows: Sequence[np.ndarray], answered: np.ndarray) -> np.ndarray:
    return np.stack(rows)[answered, np.arange(len(answered))]


def fits(risks: np.ndarray, budget: float) -> bool:
    """Whether the budget holds with one more image lost, as in conformal risk control, plus two standard errors."""
    return bool(risks.sum() + 1 + 2 * np.linalg.norm(risks) <= budget * (len(risks) + 1))


def fastest_thresholds(trials: Sequence[Trial], tunes: np.ndarray, budget: float) -> tuple[float, ...] | None:
    """The fastest that keep the budget on the images marked `tunes`; None if there are none."""
    levels = np.arange(1, _STEPS) / _STEPS
    choices = [np.unique(np.quantile(trial.margin[tunes].clip(min=0), levels)) for trial in trials[:-1]]
    allowed = []
    for thresholds in product(*(choice.tolist() for choice in choices), [0.0]):
        answered = answering(trials, thresholds)
        if fits(picked([trial.risk for trial in trials], answered)[tunes], budget):
            allowed.append((seconds(trials, answered[tunes]), thresholds))
    return min(allowed)[1] if allowed else None
