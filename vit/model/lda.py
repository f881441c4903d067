"""Linear discriminant analysis (LDA): class means with one shared covariance, which is shrunk towards the identity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

_CHUNK_SIZE = 4096  # rows
_MIN_VARIANCE = 1e-10


@dataclass(frozen=True)
class ClassStatistics:
    """The sufficient statistics of LDA, in float64. Subtract those of a fold to hold the fold out."""

    counts: np.ndarray  # (classes,)
    sums: np.ndarray  # (classes, width)
    moments: np.ndarray  # (width, width)

    @classmethod
    def from_features(
        cls, features: np.ndarray, labels: np.ndarray, class_count: int, weights: np.ndarray | None = None
    ) -> Self:
        """`labels` are class indices, and `weights` are sample weights."""
        width = features.shape[1]
        weights = np.ones(len(labels)) if weights is None else weights
        sums, moments = np.zeros((class_count, width)), np.zeros((width, width))
        for start in range(0, len(labels), _CHUNK_SIZE):
            rows = slice(start, start + _CHUNK_SIZE)
            roots = np.sqrt(weights[rows, None], dtype=np.float64)
            scaled = features[rows] * roots
            np.add.at(sums, labels[rows], scaled * roots)
            moments += scaled.T @ scaled
        return cls(np.bincount(labels, weights, class_count), sums, moments)

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.counts - other.counts, self.sums - other.sums, self.moments - other.moments)

    @cached_property
    def means(self) -> np.ndarray:
        """Zeros for a class with no sample."""
        return self.sums / self.counts[:, None].clip(min=1e-6)

    @cached_property
    def covariance(self) -> np.ndarray:
        """The pooled within-class covariance."""
        return (self.moments - self.means.T @ self.sums) / max(1, self.counts.sum())

    def shrink_covariance(self, shrinkage: float, min_variance: float = _MIN_VARIANCE) -> np.ndarray:
        """Interpolate `covariance` towards its mean variance, at least `min_variance`, times the identity."""
        variance = max(self.covariance.diagonal().mean(), min_variance)
        return (1 - shrinkage) * self.covariance + shrinkage * variance * np.eye(len(self.covariance))

    def fit_head(self, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the float32 weight and bias of a linear classifier with uniform class priors.

        The covariance is scaled to a mean variance of 1, so the logits are log-likelihoods up to a positive factor.
        """
        is_present = self.counts > 0
        centre = self.means[is_present].mean(axis=0)
        means = np.where(is_present[:, None], self.means, centre)
        covariance = self.shrink_covariance(shrinkage)
        weight = np.linalg.solve(covariance / covariance.diagonal().mean(), (means - centre).T).T
        bias = -(weight * (means + centre)).sum(axis=1) / 2
        return np.ascontiguousarray(weight, np.float32), bias.astype(np.float32)
