"""Fit the rule that flags out-of-distribution images."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import batched, product

import numpy as np
from scipy import optimize, special

from vit.model.config import ModelConfig
from vit.model.folds import assign_folds
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.lda import ClassStatistics
from vit.model.metrics import compute_effective_count, group_indices_by_label
from vit.model.settings import Size
from vit.model.tasks import infer_task
from vit.model.unknown import UnknownRule, normalize_l2

log = logging.getLogger(__name__)
type Embed = Callable[[np.ndarray], np.ndarray]  # uint8 pixels (images, height, width, 3) to features
DEFAULT_UNKNOWN_SHARE = 0.01
_MIN_IMAGES, _MAX_IMAGES, _FOLD_COUNT, _CHUNK_SIZE = 10, 1000, 5, 2048
_SHRINKAGE = 0.5
_QUANTILE_LEVELS = np.linspace(0, 1, 1001)
_MIN_LIMIT = 2e-4  # about the distance that bf16 rounding causes
_MIN_TAIL_IMAGES = 5  # held-out images above a quantile, for the quantile to be used
_MIN_HELD_OUT = 5  # images, for their median distance to be used
_BLANK_DISTANCE_RATIO = 1.5  # to the 99th percentile of known images; closer blank frames need a finer sample
_BLANK_MARGIN = 0.25  # in log-odds
_L2_PENALTY, _BIAS_INPUT = 1e-5, 2  # a large constant input leaves the bias almost unpenalized
_BLANK_OUTLIER_FRACTION = 0.002  # of training images that may be blank without making blank frames known


def sample_rule_indices(labels: np.ndarray) -> np.ndarray:
    """Return the indices of a bounded, class-balanced sample of training images to fit the rule to."""
    class_rows = group_indices_by_label(infer_task(labels).get_strata(labels))
    random, ranks = np.random.default_rng(0), np.empty(len(labels), int)
    for rows in class_rows:
        ranks[rows] = random.permutation(len(rows))
    return np.sort(np.argsort(ranks, kind="stable")[: max(_MAX_IMAGES, 5 * len(class_rows))])


def fit_unknown_rule(
    config: ModelConfig,
    train: LabelledOutputs,
    held_out: LabelledOutputs | None,
    *,
    embed: Embed,
    unknown_share: float = DEFAULT_UNKNOWN_SHARE,
    backbone_trained: bool = True,
) -> UnknownRule | None:
    """Return a rule that flags about `unknown_share` of in-distribution images, or None for too few images.

    The distances of the images that a backbone trained on are too small, so its limit needs `held_out`.
    """
    train = train.subset(sample_rule_indices(train.labels))
    if len(train) < _MIN_IMAGES:
        message = "Fitting the unknown rule needs at least %d images, so this model flags no image as unknown."
        log.info(message, _MIN_IMAGES)
        return None
    if backbone_trained and len(held_out or ()) < _MIN_HELD_OUT:
        message = "The unknown limit needs at least %d held-out images, so this model flags no image as unknown."
        log.info(message, _MIN_HELD_OUT)
        return None
    strata = config.task.get_strata(train.labels)
    if held_out and held_out.distances is not None:
        distances, groups = held_out.distances, held_out.group_ids
    else:
        distances, groups = measure_distances(train.features, strata, train.group_ids), train.group_ids
    quantiles = _estimate_quantiles(distances, compute_effective_count(groups))
    rule = replace(_fit_distance(train.features, strata), quantiles=quantiles)
    rule = _fit_blank_detector(rule, train.features, embed, config.preprocessing.size)
    return fit_limit(rule, held_out, unknown_share)


def fit_limit(rule: UnknownRule, held_out: LabelledOutputs | None, unknown_share: float) -> UnknownRule:
    """Return `rule` with the limit that flags `unknown_share` of images distributed like `held_out`.

    A high quantile of a small sample depends on single outliers. In that case, a lower quantile of `held_out` only
    corrects the cross-validated quantile in `rule.quantiles`.
    """
    limit = float(np.quantile(rule.quantiles, 1 - unknown_share))
    if held_out and len(held_out) >= _MIN_HELD_OUT:
        distances = _compute_distances(rule, held_out.features) if held_out.distances is None else held_out.distances
        max_level = max(0.5, 1 - _MIN_TAIL_IMAGES / compute_effective_count(held_out.group_ids))
        if 1 - unknown_share <= max_level:
            limit = float(np.quantile(distances, 1 - unknown_share))
        else:
            new, old = (float(np.quantile(values, min(max_level, 0.9))) for values in (distances, rule.quantiles))
            limit = math.sqrt((limit + new - old) * limit * new / old)  # the geometric mean of shifting and scaling
    return replace(rule, share=unknown_share, limit=max(limit, _MIN_LIMIT))


def measure_distances(
    features: np.ndarray, strata: np.ndarray, groups: np.ndarray, is_measured: np.ndarray | None = None
) -> np.ndarray:
    """Cross-validate the distances of the rows in `is_measured`, by default all. The other rows are always fitted."""
    measured = np.arange(len(strata)) if is_measured is None else np.flatnonzero(is_measured)
    groups = groups[measured] if len(set(groups[measured])) >= _FOLD_COUNT else measured
    folds, distances = assign_folds(strata[measured], groups, _FOLD_COUNT), np.empty(len(measured))
    for mask in folds == np.unique(folds)[:, None]:
        others = np.delete(np.arange(len(strata)), measured[mask])
        others = others[sample_rule_indices(strata[others])]
        distances[mask] = _compute_distances(_fit_distance(features[others], strata[others]), features[measured[mask]])
    return distances


def _fit_distance(features: np.ndarray, strata: np.ndarray) -> UnknownRule:
    present, labels = np.unique(strata, return_inverse=True)
    statistics = ClassStatistics.from_features(normalize_l2(features.astype(np.float32)), labels, len(present))
    variances, axes = np.linalg.eigh(statistics.shrink_covariance(_SHRINKAGE))
    # Normalize the covariance, because its scale depends on the image count, which differs between folds.
    whitening = (axes / np.sqrt(variances / variances.mean())).astype(np.float32)
    means = statistics.means.astype(np.float32)
    origin = means.mean(axis=0)
    return UnknownRule(origin=origin, whitening=whitening, centres=(means - origin) @ whitening)


def _estimate_quantiles(distances: np.ndarray, effective_count: float) -> np.ndarray:
    """Use the empirical quantiles, and a log-normal tail for the levels that the sample is too small for."""
    count = max(effective_count, _MIN_IMAGES)
    median, upper = np.quantile(distances, [0.5, 0.84])  # one standard deviation apart
    deviations = special.stdtrit(count - 1, _QUANTILE_LEVELS.clip(0.5, 0.9995)) * math.sqrt(1 + 1 / count)
    tail = np.where(1 - 2 / count < _QUANTILE_LEVELS, median * min(2, upper / median) ** deviations, 0)
    return np.maximum(np.quantile(distances, _QUANTILE_LEVELS), tail).astype(np.float32)


def _compute_distances(rule: UnknownRule, features: np.ndarray) -> np.ndarray:
    return map_chunks(lambda chunk: rule.compute_distance(rule.whiten(chunk)), features)


def map_chunks(compute: Callable[[np.ndarray], np.ndarray], features: np.ndarray) -> np.ndarray:
    """Apply `compute` to chunks of rows, to bound the size of an (images, classes) intermediate."""
    chunks = np.split(features.astype(np.float32, copy=False), range(_CHUNK_SIZE, len(features), _CHUNK_SIZE))
    return np.concatenate([compute(chunk) for chunk in chunks])


def _fit_blank_detector(rule: UnknownRule, features: np.ndarray, embed: Embed, size: Size) -> UnknownRule:
    """Add a linear classifier for blank frames, whose distance can be below the limit in a small network."""

    def embed_blanks(level_count: int) -> np.ndarray:
        batches = batched(_generate_blank_frames(size, level_count), 16)
        return rule.whiten(np.concatenate([embed(np.stack(batch)) for batch in batches]).astype(np.float32))

    blanks = embed_blanks(2)
    if rule.compute_distance(blanks).min() < _BLANK_DISTANCE_RATIO * np.quantile(rule.quantiles, 0.99):
        blanks = embed_blanks(5)
    known = rule.whiten(features.astype(np.float32))
    scale = float(np.linalg.norm(known, axis=1).mean()) + 1e-2
    direction, bias = _fit_logistic_regression(known / scale, blanks / scale)
    direction /= scale
    # Lower the bias so that a class that looks blank, such as "empty", is not flagged.
    max_known_score = float(np.quantile(known @ direction, 1 - _BLANK_OUTLIER_FRACTION, method="higher"))
    return replace(rule, blank_direction=direction, blank_bias=min(bias, -max_known_score - _BLANK_MARGIN))


def _fit_logistic_regression(negatives: np.ndarray, positives: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the weights and the bias, with balanced class weights."""
    inputs = np.pad(np.concatenate([negatives, positives]), ((0, 0), (0, 1)), constant_values=_BIAS_INPUT)
    inputs[: len(negatives)] *= -1
    counts = [len(negatives), len(positives)]
    sample_weights = np.repeat(1 / np.array(counts, np.float32), counts)

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = inputs @ weights.astype(np.float32)
        loss = sample_weights @ np.logaddexp(0, -margins) + _L2_PENALTY * weights @ weights / 2
        return loss, _L2_PENALTY * weights - (sample_weights * special.expit(-margins)) @ inputs

    initial = np.zeros(inputs.shape[1])
    fit = optimize.minimize(compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", options={"maxiter": 300})
    return fit.x[:-1].astype(np.float32), float(fit.x[-1] * _BIAS_INPUT)


def _generate_blank_frames(size: Size, level_count: int) -> Iterator[np.ndarray]:
    """Yield solid colours with `level_count` values per channel, solid greys, then grey and coloured Gaussian noise."""
    values, random = np.linspace(0, 255, level_count), np.random.default_rng(0)
    for colour in (*product(values, repeat=3), *np.linspace(0, 255, 2 * level_count + 1)[1:-1]):
        yield np.full((*size, 3), colour, np.uint8)
    means = [*values, *[128] * level_count]  # resized uniform noise is mid-grey with a lower variance
    for mean, deviation, channel_count in product(means, np.geomspace(4, 74, level_count), (1, 3)):
        noise = random.normal(mean, deviation, (*size, channel_count)).clip(0, 255).astype(np.uint8)
        yield np.broadcast_to(noise, (*size, 3))
