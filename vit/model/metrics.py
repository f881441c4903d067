"""Statistics that the task types share. In every interval, the images of one of `groups` count as one sample."""

from collections.abc import Callable

import numpy as np

from vit.model.scores import log_softmax

Interval = tuple[float, float]
_Z = 1.959964  # standard errors on each side of a 95% interval


def compute_average_precision(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """Return the mean, over the positive images, of the precision among all that score at least as high."""
    if not is_positive.any():
        return 0.0
    ranked, hits = np.sort(-scores), np.sort(-scores[is_positive])
    return float(np.mean(np.searchsorted(hits, hits, "right") / np.searchsorted(ranked, hits, "right")))


def compute_roc_auc(scores: np.ndarray, is_positive: np.ndarray) -> float | None:
    """Return the probability that a positive outscores a negative, with ties as half. None if either is absent."""
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    if not (len(negatives) and len(positives)):
        return None
    doubled_ranks = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(doubled_ranks.mean() / (2 * len(negatives)))


def compute_precision_recall_curve(scores: np.ndarray, is_positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the precision and the recall at each score, in descending order. A score of -inf is never chosen."""
    levels = np.unique(scores[np.isfinite(scores)])[::-1]
    chosen, hits = (np.searchsorted(np.sort(-values), -levels, "right") for values in (scores, scores[is_positive]))
    return hits / chosen, hits / max(1, is_positive.sum())


def count_above(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return len(values) - np.searchsorted(np.sort(values), limits, "right")


def compute_wilson_interval(proportion: float, trial_count: float) -> Interval:
    """Return the 95% confidence interval of a proportion of independent trials."""
    spread = _Z**2 / trial_count
    margin = (spread * proportion * (1 - proportion) + spread**2 / 4) ** 0.5
    low, high = ((proportion + spread / 2 + sign * margin) / (1 + spread) for sign in (-1, 1))
    return max(0.0, low), min(1.0, high)


def compute_effective_count(groups: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return Kish's effective sample size, assuming perfect correlation within each group."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], weights)
    return float(totals.sum() ** 2 / np.square(totals).sum()) if totals.size else 0.0


def compute_proportion_interval(outcomes: np.ndarray, groups: np.ndarray | None = None) -> Interval:
    """Return the 95% confidence interval of the mean of the booleans `outcomes`."""
    if not len(outcomes):
        return 0.0, 1.0
    trial_count = len(outcomes) if groups is None else compute_effective_count(groups)
    return compute_wilson_interval(float(outcomes.mean()), trial_count)


def compute_accuracy_interval(
    is_correct: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None, balanced: bool = False
) -> Interval:
    """Return the 95% confidence interval of plain or balanced accuracy."""
    if not balanced:
        return compute_proportion_interval(is_correct, groups)
    groups = np.arange(len(is_correct)) if groups is None else groups
    class_rows = group_indices_by_label(labels)
    recalls = np.array([is_correct[rows].mean() for rows in class_rows])
    # Combining per-class intervals (Zou and Donner, 2008) retains the uncertainty of a rare class with no error.
    bounds = np.array([compute_proportion_interval(is_correct[rows], groups[rows]) for rows in class_rows])
    below, above = np.linalg.norm(bounds - recalls[:, None], axis=0) / len(class_rows)
    # That is too narrow for many classes of one or two images each, which the pooled interval covers.
    mean = float(recalls.mean())
    low, high = compute_wilson_interval(mean, compute_effective_count(groups, 1 / np.bincount(labels)[labels]))
    return min(low, mean - float(below)), max(high, mean + float(above))


def compute_paired_interval(first: np.ndarray, second: np.ndarray, groups: np.ndarray | None = None) -> Interval:
    """Return the 95% confidence interval of `second.mean() - first.mean()`, for booleans on the same images.

    This is Bonett and Price's adjusted Wald interval (2012).
    """
    count = len(first) if groups is None else compute_effective_count(groups)
    won, lost = ((count * float(np.mean(changed)) + 1) / (count + 2) for changed in (second & ~first, first & ~second))
    margin = _Z * ((won + lost - (won - lost) ** 2) / (count + 2)) ** 0.5
    return max(-1.0, won - lost - margin), min(1.0, won - lost + margin)


def group_indices_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each value that occurs in `labels`, in ascending order of value."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def compute_reliability(
    scores: np.ndarray, outcomes: np.ndarray, bin_count: int = 15
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the count, the mean score and the mean outcome of each non-empty bin of `scores`."""
    bins = np.searchsorted(np.linspace(0, 1, bin_count + 1)[1:-1], scores)
    counts = np.bincount(bins)
    is_used = counts > 0
    mean_scores, mean_outcomes = (np.bincount(bins, values)[is_used] / counts[is_used] for values in (scores, outcomes))
    return counts[is_used], mean_scores, mean_outcomes


def minimize_temperature(objective: Callable[[float], float], bounds: Interval) -> float:
    from scipy.optimize import minimize_scalar

    return float(minimize_scalar(objective, bounds=bounds, method="bounded").x)


def compute_mean_confidence(logits: np.ndarray) -> float:
    """Return the mean of each image's highest softmax score."""
    return float(np.exp(log_softmax(logits).max(axis=1)).mean())


def fit_temperature_to_confidence(logits: np.ndarray, confidence: float) -> float:
    """Return the temperature whose mean confidence is closest to `confidence`."""
    return minimize_temperature(lambda value: abs(compute_mean_confidence(logits / value) - confidence), (0.2, 4.0))
