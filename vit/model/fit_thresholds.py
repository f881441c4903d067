"""Choose decision thresholds on held-out images."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from vit.errors import UsageError, VitError
from vit.model.classes import Class, match_classes
from vit.model.config import ModelConfig
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.metrics import compute_effective_count, count_above
from vit.model.thresholds import Target, Threshold

log = logging.getLogger(__name__)
CONFIDENCE = 0.9  # that a target which is met here also holds on new images
_MAX_LOGIT = 30.0  # beyond it, a score rounds to 1
_MAX_ITERATIONS = 20


def fit_thresholds(
    config: ModelConfig, held_out: LabelledOutputs, unknown: np.ndarray, targets: Sequence[Target]
) -> tuple[Threshold, ...]:
    """Start from the task type's default thresholds, and move each only as far as `targets` require."""
    check_enough_images(config, held_out.labels, targets)
    task, logits = config.task, held_out.logits / config.temperature
    offsets = task.fit_default_offsets(logits, held_out.labels)
    class_targets = index_targets(config, targets)
    for _ in range(_MAX_ITERATIONS):  # single-label classes compete, so one threshold can undo another's target
        previous_offsets = offsets.copy()
        for index, target in class_targets.items():
            others = np.where(np.arange(len(offsets)) == index, 0, offsets).astype(logits.dtype)
            margins = np.where(unknown, -np.inf, task.compute_class_margin(logits - others, index)).astype(float)
            is_positive = task.get_class_mask(held_out.labels, index)
            offsets[index] = _fit_offset(target, offsets[index], margins, is_positive, held_out.group_ids)
        if np.array_equal(previous_offsets, offsets):
            break
    else:
        raise VitError("the model cannot meet all of these targets at once: lower one, or train a better model")
    chosen = task.choose_classes(logits - offsets)
    for index, target in class_targets.items():
        is_positive = task.get_class_mask(held_out.labels, index)
        _check_decisions_vary(target, chosen[~unknown, index], is_positive[~unknown])
        _warn_if_unconfirmed(target, held_out.group_ids[is_positive])
    values = special.expit(offsets.clip(-_MAX_LOGIT, _MAX_LOGIT)).tolist()
    thresholds = {index: Threshold(index, values[index]) for index in np.flatnonzero(offsets).tolist()}
    for index, target in class_targets.items():
        thresholds[index] = Threshold(index, values[index], target.min_recall, target.min_precision)
    return tuple(thresholds[index] for index in sorted(thresholds))


def _check_decisions_vary(target: Target, is_chosen: np.ndarray, is_positive: np.ndarray) -> None:
    """Refuse a threshold that gives the same answer to images with and without the target's class."""
    if len(np.unique(is_chosen)) < len(np.unique(is_positive)):
        raise VitError(
            f"the threshold that meets the target for {target.name!r} gives all {len(is_chosen):,} held-out images "
            "the same answer. Lower the target, give more images with --data, or train a better model"
        )


def index_targets(config: ModelConfig, targets: Sequence[Target]) -> dict[int, Target]:
    """Return `targets` by class index, merging a recall and a precision target for the same class."""
    merged: dict[int, Target] = {}
    for target in targets:
        (index,) = match_classes([Class(target.name, target.name)], config.classes)
        previous = merged.get(index, Target(target.name))
        if (previous.min_recall and target.min_recall) or (previous.min_precision and target.min_precision):
            raise UsageError(f"{target.name!r} is given the same kind of target twice")
        merged[index] = replace(
            target,
            min_recall=target.min_recall or previous.min_recall,
            min_precision=target.min_precision or previous.min_precision,
        )
    if merged and len(config.classes) < 2 and config.task.exclusive:
        raise UsageError("a model with one class always chooses it, so it has no threshold")
    return merged


def check_enough_images(config: ModelConfig, labels: np.ndarray, targets: Sequence[Target]) -> None:
    """Refuse a target that these images could not confirm even with no prediction error."""
    for index, target in index_targets(config, targets).items():
        image_count = int(config.task.get_class_mask(labels, index).sum())
        for metric, proportion in (("recall", target.min_recall), ("precision", target.min_precision)):
            if proportion and image_count < (required := _compute_min_images(proportion)):
                raise VitError(
                    f"confirming a {metric} of {proportion * 100:g}% needs at least {required:,} held-out images of "
                    f"{target.name!r}, and there are {image_count:,}. Add images with --data, or lower the {metric}"
                )


def _compute_min_images(proportion: float) -> int:
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(proportion))


def _warn_if_unconfirmed(target: Target, groups: np.ndarray) -> None:
    if target.min_recall and (effective_count := compute_effective_count(groups)) < (
        required := _compute_min_images(target.min_recall)
    ):
        message = (
            "The %d images of %r include near-copies and count as about %d, but confirming that recall needs %d. The "
            "threshold is estimated from the spread of their scores. More images would probably cut the false alarms."
        )
        log.warning(message, len(groups), target.name, effective_count, required)


def _fit_offset(
    target: Target, offset: float, margins: np.ndarray, is_positive: np.ndarray, groups: np.ndarray
) -> float:
    """Return the offset nearest to `offset` that meets `target`. The class is chosen where `margins > offset`."""
    max_offset = math.inf
    if target.min_recall:
        max_offset = _find_max_offset_for_recall(
            target.name, target.min_recall, margins[is_positive], groups[is_positive]
        )
    if not target.min_precision:
        return min(offset, max_offset)
    candidates = _find_offsets_for_precision(
        target.name, target.min_precision, margins, is_positive, groups, min(offset, max_offset)
    )
    if not (candidates := candidates[candidates <= max_offset]).size:
        raise VitError(
            f"no threshold gives {target.name!r} both that recall and that precision: "
            "lower one of them, or train a better model"
        )
    return float(candidates[np.abs(candidates - offset).argmin()])


def _find_max_offset_for_recall(name: str, recall: float, margins: np.ndarray, groups: np.ndarray) -> float:
    known = np.sort(margins[np.isfinite(margins)])[::-1]
    if len(known) < recall * len(margins):
        raise VitError(
            f"{len(margins) - len(known):,} of the {len(margins):,} images of {name!r} are flagged as unknown, so its "
            f"recall cannot reach {recall * 100:g}%. Check those images, or pass --unknown-share 0"
        )
    effective_count = compute_effective_count(groups)
    is_confirmed = _compute_lower_bound(np.arange(1, len(known) + 1) / len(margins), effective_count) >= recall
    if is_confirmed.any():
        return float(known[is_confirmed.argmax()]) - 1e-3
    # The effective sample is too small for an order statistic, so extrapolate with a normal tolerance bound.
    count = max(effective_count, 3)
    tolerance_factor = special.nctdtrit(count - 1, special.ndtri(recall) * math.sqrt(count), CONFIDENCE) / math.sqrt(
        count
    )
    return float(min(known[-1] - 1e-3, known.mean() - tolerance_factor * known.std()))


def _find_offsets_for_precision(
    name: str, precision: float, margins: np.ndarray, is_positive: np.ndarray, groups: np.ndarray, start: float
) -> np.ndarray:
    """Return the offsets that confirm `precision`, among `start` and the midpoints of adjacent margins."""
    if (effective_count := compute_effective_count(groups[is_positive])) < (required := _compute_min_images(precision)):
        raise VitError(
            f"confirming a precision of {precision * 100:g}% needs at least {required:,} different images of {name!r}, "
            f"and without near-copies there are about {effective_count:.0f}. "
            "Give more with --data, or ask for a lower precision"
        )
    image_weight = effective_count / is_positive.sum()
    levels = np.unique(margins[np.isfinite(margins)])
    offsets = np.append((levels[1:] + levels[:-1]) / 2, start)
    chosen, hits = (count_above(values, offsets) for values in (margins, margins[is_positive]))
    bounds = _compute_lower_bound(hits / chosen.clip(1), chosen * image_weight)
    if bounds.max() < precision:
        raise VitError(
            f"no threshold confirms a precision of {precision * 100:g}% for {name!r}; these images support at most "
            f"{bounds.max():.1%}. Ask for less, give more images with --data, or train a better model"
        )
    return offsets[bounds >= precision]


def _compute_lower_bound(proportions: np.ndarray, counts: np.ndarray | float) -> np.ndarray:
    """Return the one-sided Clopper-Pearson bound of proportions that were observed in `counts` independent trials."""
    return np.nan_to_num(special.betaincinv(proportions * counts, (1 - proportions) * counts + 1, 1 - CONFIDENCE))
