"""The linear probe: a head on fixed features, with its hyperparameters chosen by cross-validation."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar
from torch import Tensor

from vit.data.duplicates.groups import find_groups
from vit.data.duplicates.links import ConcatenatedSplits
from vit.data.labelled import LabelledData, Split
from vit.data.splits import MAX_COMPARED_IMAGES
from vit.errors import VitError
from vit.infer.zero_shot import zero_shot_head
from vit.model.classes import Class
from vit.model.folds import assign_folds
from vit.model.lda import ClassStatistics
from vit.model.metrics import Interval, compute_accuracy_interval
from vit.model.tasks import TaskType
from vit.utils.files import StrPath

log = logging.getLogger(__name__)
FOLD_COUNT = 5
# The first value of each is the default for data that cannot be cross-validated.
_SHRINKAGES, _PENALTIES = (0.3, 0.03, 0.1, 0.7), (0.05, 0.005, 0.5)
_TEXT_WEIGHTS = 0.0, 0.1, 0.2, 0.35, 0.5, 0.75
_DEFAULT_TEXT_WEIGHT, _DEFAULT_SCALE = 0.5, 3.0
_MAX_SCORED, _MAX_LOGITS, _MAX_FITTED = 2000, 1_000_000, 2000  # bounds on the cost of cross-validation
_MAX_CLASS_SIZE_FOR_TEXT = 32  # images in the median class
_ABSENT_LOGIT = -1e4  # of a class with no training image
_CHUNK_SIZE = 4096  # images, so that no tensor grows as images x classes


class Head(NamedTuple):
    weight: Tensor
    bias: Tensor

    def compute_logits(self, features: Tensor) -> Tensor:
        return F.linear(features, self.weight, self.bias)

    def scale(self, factor: float) -> "Head":
        return Head(self.weight * factor, self.bias * factor)

    def standardize(self, features: Tensor) -> "Head":
        """Give the logits mean 0 and standard deviation 1 over the classes, so that heads can be interpolated."""
        centred = Head(self.weight - self.weight.mean(dim=0), self.bias - self.bias.mean())
        deviation = centred.compute_logits(features[:: len(features) // 256 + 1]).square().mean().sqrt().item()
        return centred.scale(1 / deviation if deviation > 0 else 0)


@dataclass(frozen=True)
class CandidateScores:
    """The results of several candidates on the same held-out images."""

    is_correct: np.ndarray  # (candidates, images)
    losses: np.ndarray  # (candidates, images); the first candidate with the lowest mean is the best
    labels: np.ndarray  # one class index for each image
    groups: np.ndarray
    is_balanced: bool  # every class has the same weight

    @cached_property
    def weights(self) -> np.ndarray:
        weights = 1 / np.bincount(self.labels)[self.labels] if self.is_balanced else np.ones(len(self.labels))
        return weights / weights.sum()

    @cached_property
    def best_index(self) -> int:
        return int((self.losses @ self.weights).argmin())

    @property
    def accuracy(self) -> float:
        return float(self.is_correct[self.best_index] @ self.weights)

    def compute_interval(self) -> Interval:
        return compute_accuracy_interval(self.is_correct[self.best_index], self.labels, self.groups, self.is_balanced)


@dataclass(frozen=True)
class LinearProbe:
    head: Head
    text_weight: float  # of the zero-shot head
    scores: CandidateScores | None  # None if no class has two independent images


def fit_probe(
    features: np.ndarray,
    split: Split,
    class_count: int,
    task: TaskType,
    balance: bool,
    text: np.ndarray | None = None,
    prior_labels: np.ndarray | None = None,
) -> LinearProbe:
    """`features` has a row for each image of `split`. `text` has a text embedding for each class.

    If `split` is one fold's training part, `prior_labels` are those of all folds, and give the class frequencies.
    """
    inputs, labels, strata = torch.from_numpy(features), torch.from_numpy(split.labels), task.get_strata(split.labels)
    groups = np.arange(len(split)) if split.groups is None else split.groups
    zero_shot = None if text is None else Head(torch.tensor(text), torch.zeros(class_count)).standardize(inputs)
    strengths = _SHRINKAGES if task.exclusive else _PENALTIES
    grid = [(strength, weight) for strength in strengths for weight in (_TEXT_WEIGHTS if zero_shot else (0.0,))]

    def fit_heads(rows: np.ndarray | slice, settings: Sequence[tuple[float, float]]) -> list[Head]:
        x = inputs[rows]
        if not task.exclusive:
            return [fit_logistic_head(x, labels[rows], penalty) for penalty, _ in settings]
        statistics = ClassStatistics.from_features(x.numpy(), split.labels[rows], class_count)
        heads = {s: Head(*map(torch.from_numpy, statistics.fit_head(s))).standardize(x) for s in dict(settings)}
        return [Head(*map(torch.lerp, heads[s], zero_shot or heads[s], [weight] * 2)) for s, weight in settings]

    def compute_log_prior(rows: np.ndarray | slice) -> Tensor:
        if not task.exclusive:
            return torch.zeros(class_count)
        # Count all images: a fold's own counts would be lowest for the classes that it is scored on.
        counts = (labels if prior_labels is None else torch.from_numpy(prior_labels)).bincount(minlength=class_count)
        is_present = labels[rows].bincount(minlength=class_count) > 0
        return torch.where(is_present, 0.0 if balance else (counts / counts.max()).log(), _ABSENT_LOGIT)

    scores, scale = None, _DEFAULT_SCALE if task.exclusive else 1.0
    setting = strengths[0], _DEFAULT_TEXT_WEIGHT if zero_shot else 0.0
    folds = assign_folds(strata, groups, FOLD_COUNT)
    # A class that lies in one fold has no training image when that fold is held out.
    scored = np.flatnonzero(np.bincount(np.unique(strata * FOLD_COUNT + folds) // FOLD_COUNT)[strata] > 1)
    scored = np.sort(
        np.random.default_rng(0).permutation(scored)[: np.clip(_MAX_LOGITS // class_count, 200, _MAX_SCORED)]
    )
    if len(scored):
        logits, priors = torch.empty(len(grid), len(scored), class_count), torch.empty(len(scored), class_count)
        for fold in np.unique(folds[scored]):
            is_held_out, rows = torch.from_numpy(folds[scored] == fold), np.flatnonzero(folds != fold)
            rows = rows if task.exclusive else rows[:: len(rows) // _MAX_FITTED + 1]
            held_out = inputs[scored][is_held_out]
            logits[:, is_held_out] = torch.stack([head.compute_logits(held_out) for head in fit_heads(rows, grid)])
            priors[is_held_out] = compute_log_prior(rows)
        results = [_score_candidate(candidate, priors, labels[scored], task, balance) for candidate in logits]
        scales, is_correct, losses = map(np.array, zip(*results, strict=True))
        scores = CandidateScores(is_correct, losses, strata[scored], groups[scored], balance)
        setting, scale = grid[scores.best_index], float(scales[scores.best_index])
    head = fit_heads(slice(None), [setting])[0].scale(scale)
    return LinearProbe(Head(head.weight, head.bias + compute_log_prior(slice(None))), setting[1], scores)


def _score_candidate(
    logits: Tensor, priors: Tensor, labels: Tensor, task: TaskType, balance: bool
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the best scale of the held-out `logits`, and at that scale each image's correctness and loss."""
    if not task.exclusive:
        losses = F.binary_cross_entropy_with_logits(logits, labels.float(), reduction="none")
        return 1.0, task.is_correct(logits.numpy(), labels.numpy()), losses.mean(dim=1).numpy()
    weights = 1 / labels.bincount()[labels] if balance else torch.ones(len(labels))
    # Laplace's rule: without this penalty, the scale is unbounded if there is no error.
    penalty = (logits.gather(1, labels[:, None])[:, 0] - logits.mean(dim=1)).relu() / (len(labels) + 2)

    def compute_losses(scale: float) -> Tensor:
        return F.cross_entropy(scale * logits + priors, labels, reduction="none") + scale * penalty

    search = minimize_scalar(
        lambda x: float(compute_losses(math.exp(x)) @ weights), bounds=(-3, 4), options={"xatol": 0.1}
    )
    scale = math.exp(search.x)
    return scale, task.is_correct((scale * logits + priors).numpy(), labels.numpy()), compute_losses(scale).numpy()


def fit_logistic_head(features: Tensor, targets: Tensor, penalty: float) -> Head:
    """Fit a logistic regression to each column of `targets`. `penalty` is the L2 weight for unit-length features."""
    centre = features.mean(dim=0)
    scale = torch.cdist(features, centre[None]).mean().clamp(min=1e-6)
    weight = features.new_zeros(targets.shape[1], features.shape[1], requires_grad=True)
    bias = ((targets.sum(dim=0) + 0.5) / (len(targets) + 1)).logit().requires_grad_()
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=60, history_size=10, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        total = penalty * weight.square().sum() / (2 * len(features))
        total.backward()
        for inputs, expected in zip(features.split(_CHUNK_SIZE), targets.split(_CHUNK_SIZE), strict=True):
            logits = F.linear((inputs - centre) / scale, weight, bias)
            loss = F.binary_cross_entropy_with_logits(logits, expected.float(), reduction="sum") / len(features)
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    optimizer.step(compute_loss)
    unscaled = weight.detach() / scale
    return Head(unscaled, bias.detach() - unscaled @ centre)


def needs_class_names(split: Split, class_count: int, task: TaskType) -> bool:
    return task.exclusive and bool(np.median(split.count_classes(class_count)) < _MAX_CLASS_SIZE_FOR_TEXT)


def embed_class_names(weights: StrPath, classes: Sequence[Class]) -> np.ndarray | None:
    """Return None if `weights` has no text encoder, or if the names have no meaning."""
    try:
        head = zero_shot_head(weights, classes)
    except VitError as error:
        log.info("The class names are not used: %s", error)
        return None
    return head[0] if head else None


def add_groups(train: Split, dataset: LabelledData, bands: tuple[int, ...] | None) -> Split:
    """Add near-copy groups to a subset of `dataset`'s training images. The search that split the data is cached."""
    whole = dataset.splits["train"]
    if len(whole) > MAX_COMPARED_IMAGES:
        return train
    images = ConcatenatedSplits(list(dataset.splits.values()), bands)
    is_train = images.split_indices == list(dataset.splits).index("train")
    groups, order = find_groups(images)[is_train], np.argsort(whole.rows)
    return replace(train, groups=groups[order[np.searchsorted(whole.rows, train.rows, sorter=order)]])
