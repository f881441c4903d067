"""Which labels are probably wrong, and which images fit no class, judged from features alone.

A linear probe (linear discriminant analysis) scores each image without having seen it or its near-copies. Bayes' rule
then weighs the probe's doubt against how often labels in this set are wrong, and the probe is refitted without the
suspects. A class that the probe misses more often than wrong labels can explain gets lower scores.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vit.model.folds import assign_folds
from vit.model.lda import ClassStatistics
from vit.model.tasks import infer_task
from vit.nn.threads import one_core_each

_FOLD_COUNT, _ROUNDS = 10, 3
_SHRINKAGE = 0.2  # of the covariance, towards a multiple of the identity
_RIVALS = 16  # of the other classes, only the likeliest are kept for each image
_BLOCK = 4096  # images at a time
_EM_STEPS = 10
_SHARPNESS = torch.logspace(-2.5, 0, 32)  # the inverse temperatures to choose from
_NOISE_LEVELS = (0.01, 0.03, 0.06, 0.1, 0.13, 0.17, 0.22, 0.3, 0.4)
_USUAL_NOISE, _PRIOR_IMAGES = 0.05, 30  # the prior on wrong labels, and how many images it counts as
_OUTLYING = 4.0  # robust standard deviations of the Mahalanobis distance to the nearest class


@dataclass(frozen=True)
class LabelQualityScores:
    """An entry for each image. A score above 0.5 is a finding."""

    error_probability: np.ndarray  # the probability that its label is wrong
    suggested: np.ndarray  # the likeliest other class, or for multi-label data a row of booleans
    outlying: np.ndarray
    recognised: np.ndarray  # whether the probe's first choice is its label


@dataclass(frozen=True)
class _Scores:
    classes: Tensor  # (images, 1 + rivals): the given class, then the likeliest others
    log_likelihoods: Tensor  # of those classes
    distances: Tensor  # squared, to the nearest class mean


def score_labels(
    features: np.ndarray, labels: np.ndarray, groups: np.ndarray, logits: np.ndarray | None = None
) -> LabelQualityScores:
    """`labels` holds class indices, or rows of booleans. Images of one group are never used to score each other.

    Out-of-sample `logits` of a trained model replace the probe's log-likelihoods.
    """
    points = F.normalize(torch.from_numpy(features))
    points -= points.mean(dim=0)
    points /= points.norm(dim=1).mean().clamp(min=1e-6)
    with one_core_each() as threads:
        if infer_task(labels).exclusive:
            return _score_class_indices(points, torch.from_numpy(labels).long(), groups, logits)

        def score_column(index: int) -> LabelQualityScores:
            column_logits = None if logits is None else logits[:, index, None] * np.array([0, 1], np.float32)
            return _score_class_indices(points, torch.from_numpy(labels[:, index]).long(), groups, column_logits)

        each = list(threads.map(score_column, range(labels.shape[1])))
    error_probability = np.stack([scores.error_probability for scores in each], axis=1)
    outlying = np.min([scores.outlying for scores in each], axis=0)
    recognised = np.stack([scores.recognised for scores in each], axis=1)
    return LabelQualityScores(
        error_probability.max(axis=1), labels ^ (error_probability > 0.5), outlying, (recognised | ~labels).all(axis=1)
    )


def _score_class_indices(
    points: Tensor, labels: Tensor, groups: np.ndarray, logits: np.ndarray | None
) -> LabelQualityScores:
    folds = torch.from_numpy(assign_folds(labels.numpy(), groups, _FOLD_COUNT))
    weights = torch.from_numpy(1 / np.bincount(groups)[groups]).float()  # a group of near-copies counts once
    error_probability = torch.zeros(len(points))
    for _ in range(_ROUNDS):
        scores = _cross_validate(points, labels, weights * (1 - error_probability), folds)
        scores = scores if logits is None else _replace_evidence(scores, torch.from_numpy(logits), labels)
        error_probability, suggested = _posterior(scores, labels, weights)
    distances = scores.distances.clamp(min=0).sqrt()
    usual = distances.median()
    spread = (1.4826 * (distances - usual).abs().median()).clamp(min=0.05 * usual + 1e-3)
    outlying = ((distances - usual) / spread - _OUTLYING).sigmoid().nan_to_num()
    recognised = scores.log_likelihoods[:, 0] >= scores.log_likelihoods[:, 1]
    error_probability *= _compute_noise_fraction(labels, weights, error_probability, recognised)[labels]
    return LabelQualityScores(error_probability.numpy(), suggested.numpy(), outlying.numpy(), recognised.numpy())


def _replace_evidence(scores: _Scores, logits: Tensor, labels: Tensor) -> _Scores:
    counts = labels.bincount(minlength=2).clamp(min=1)
    logits = logits[:, : len(counts)] - counts.log()  # `_posterior` adds the class priors again
    logits = logits / _SHARPNESS[len(_SHARPNESS) // 2]  # so that it can both raise and lower the temperature
    rivals = logits.scatter(1, labels[:, None], -torch.inf).topk(scores.classes.shape[1] - 1).indices
    classes = torch.cat([labels[:, None], rivals], dim=1)
    return replace(scores, classes=classes, log_likelihoods=logits.gather(1, classes))


def _compute_noise_fraction(labels: Tensor, weights: Tensor, error_probability: Tensor, recognised: Tensor) -> Tensor:
    """Return, for each class, the fraction of the probe's misses that wrong labels explain.

    A defect that the features do not show is missed as confidently as a wrong label. So a class is expected to have the
    median class's rate of wrong labels, and misses over two standard deviations above that are the probe's own errors.
    """
    sizes, suspects, misses = (labels.bincount(weights * values) for values in (1, error_probability, ~recognised))
    expected = sizes * (suspects / sizes).nanmedian().clamp(min=_USUAL_NOISE)
    return expected / (expected + (misses - expected - 2 * expected.sqrt() - 1).clamp(min=0))


def _cross_validate(points: Tensor, labels: Tensor, weights: Tensor, folds: Tensor) -> _Scores:
    classes, width = max(2, int(labels.max()) + 1), points.shape[1]
    rivals = min(_RIVALS, classes - 1)
    total = ClassStatistics.from_features(points.numpy(), labels.numpy(), classes, weights.numpy())
    shape = len(points), 1 + rivals
    scores = _Scores(torch.zeros(shape, dtype=torch.long), torch.zeros(shape), torch.zeros(len(points)))
    for fold in range(_FOLD_COUNT):
        fold_rows = (folds == fold).nonzero()[:, 0]
        fold_points, fold_labels, fold_weights = (values[fold_rows].numpy() for values in (points, labels, weights))
        train = total - ClassStatistics.from_features(fold_points, fold_labels, classes, fold_weights)
        shrunk = train.shrink_covariance(_SHRINKAGE, min_variance=1e-2 / width)
        counts, means, covariance, precision = (
            torch.from_numpy(values).float()
            for values in (train.counts, train.means, train.covariance, np.linalg.inv(shrunk))
        )
        # Subtract the expected sampling error of each class mean, which would otherwise penalize small classes.
        sampling_error = (precision * covariance).sum() / counts.clamp(min=1)
        directions = means @ precision
        offsets = ((directions * means).sum(dim=1) - sampling_error).masked_fill(counts < 0.1, torch.inf)
        for rows in fold_rows.split(_BLOCK):
            distances, given = offsets - 2 * points[rows] @ directions.T, labels[rows, None]
            others = distances.scatter(1, given, torch.inf).topk(rivals, largest=False)
            scores.classes[rows] = torch.cat([given, others.indices], dim=1)
            scores.log_likelihoods[rows] = -torch.cat([distances.gather(1, given), others.values], dim=1) / 2
            scores.distances[rows] = distances.amin(dim=1) + (points[rows] @ precision * points[rows]).sum(dim=1)
    return scores


def _posterior(scores: _Scores, labels: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The probability that each label is wrong, and the class to suggest.

    Expectation-maximisation fits the probe's temperature together with the rate at which each class is given each
    label. So a probe that cannot tell two classes apart accuses few labels, and a habitual mix-up is still found.
    """
    error_probability, suggested = torch.zeros(len(labels)), labels.clone()
    judged = scores.log_likelihoods[:, :2].isfinite().all(dim=1)  # a class needs other images to compare with
    if not judged.any():
        return error_probability, suggested
    classes, evidence, weights = scores.classes[judged], scores.log_likelihoods[judged], weights[judged, None]
    shares = labels.bincount(minlength=int(classes.max()) + 1) / len(labels)
    log_priors = shares.log()[classes]
    pairs = (classes * len(shares) + classes[:, :1]).unique(return_inverse=True)[1]  # of true class and given label
    sample = slice(None, None, 1 + len(classes) // _BLOCK)
    tempered = (_SHARPNESS[:, None, None] * evidence[sample] + log_priors[sample]).softmax(dim=-1)

    def at_random(noise: float) -> Tensor:
        """How likely each class is to get the given label, if this share of labels is drawn at random."""
        return noise * shares[classes[:, :1]] + (1 - noise) * (classes == classes[:, :1])

    def fit(rates: Tensor) -> Tensor:
        """The log-likelihood of the given labels at each temperature."""
        return ((tempered * rates[sample]).sum(dim=-1).log() * weights[sample, 0]).sum(dim=1)

    # A high temperature can pass for noise, and the steps below leave such a start only slowly.
    rates = max(map(at_random, _NOISE_LEVELS), key=lambda rates: fit(rates).max().item())
    for _ in range(_EM_STEPS):
        posterior = (_SHARPNESS[fit(rates).argmax()] * evidence + log_priors + rates.log()).softmax(dim=1)
        counts = posterior * weights
        noise = (counts[:, 1:].sum() + _USUAL_NOISE * _PRIOR_IMAGES) / (counts.sum() + _PRIOR_IMAGES)
        # An image is no evidence of its own mix-up.
        of_pair, of_class = (keys.flatten().bincount(counts.flatten())[keys] - counts for keys in (pairs, classes))
        rates = (of_pair.clamp(min=0) + _PRIOR_IMAGES * at_random(float(noise))) / (of_class + _PRIOR_IMAGES)
    error_probability[judged] = 1 - posterior[:, 0]
    suggested[judged] = classes[:, 1:].gather(1, posterior[:, 1:].argmax(dim=1, keepdim=True))[:, 0]
    return error_probability, suggested
