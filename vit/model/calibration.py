"""Fit a model's unknown rule and thresholds. Training and `vit calibrate` both end with this step."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vit.errors import VitError
from vit.model.config import ModelConfig
from vit.model.fit_thresholds import fit_thresholds, index_targets
from vit.model.fit_unknown import (
    DEFAULT_UNKNOWN_SHARE,
    Embed,
    fit_limit,
    fit_unknown_rule,
    map_chunks,
    sample_rule_indices,
)
from vit.model.labelled_outputs import LabelledOutputs
from vit.model.thresholds import Target
from vit.model.unknown import UnknownRule

__all__ = [
    "DEFAULT_UNKNOWN_SHARE",
    "LabelledOutputs",
    "fit_decisions",
    "fit_unknown_rule",
    "flag_unknown",
    "sample_rule_indices",
]
log = logging.getLogger(__name__)
_SAFE_LIMIT_FACTOR, _MAX_LIMIT_FACTOR = 1.25, 4.0  # out-of-distribution distances start at 1.3 to 5 times the limit


def fit_decisions(
    config: ModelConfig,
    train: LabelledOutputs | None,
    held_out: LabelledOutputs | None,
    *,
    embed: Embed,
    targets: Sequence[Target] = (),
    unknown_share: float = DEFAULT_UNKNOWN_SHARE,
    backbone_trained: bool = True,
) -> ModelConfig:
    """Return `config` with a new unknown rule and new thresholds. Fit its temperature first.

    Args:
        config: The model's settings.
        train: The model's outputs on its training images, or on those that `sample_rule_indices` picks. Without them, a
            rule that the config has only gets a new limit, and otherwise one is learned from `held_out`.
        held_out: Its outputs on images that it did not train on.
        embed: Returns the model's features for a batch of pixels. It is called on blank and noise frames.
        targets: The recall or precision that some classes must reach.
        unknown_share: The fraction of in-distribution images to flag as unknown; 0 stores no rule.
        backbone_trained: False if only the head was trained on `train`, so that its features are unbiased.
    """
    previous, config, rule = config.unknown, config.without_decisions(), None
    if unknown_share and train:
        rule = fit_unknown_rule(
            config, train, held_out, embed=embed, unknown_share=unknown_share, backbone_trained=backbone_trained
        )
    elif unknown_share and previous:
        rule = fit_limit(previous, held_out, unknown_share)
    elif unknown_share and held_out:
        rule = fit_unknown_rule(
            config, held_out, None, embed=embed, unknown_share=unknown_share, backbone_trained=False
        )
    config = replace(config, unknown=rule)
    if not held_out:
        if targets:
            raise VitError("a recall or precision target needs labelled images that the model did not train on")
        return config
    config = _raise_limit_for_recall(config, held_out, targets)
    unknown = flag_unknown(config, held_out)
    return replace(config, thresholds=fit_thresholds(config, held_out, unknown, targets))


def flag_unknown(config: ModelConfig, outputs: LabelledOutputs) -> np.ndarray:
    """Return a boolean for each image: True if the unknown rule flags it."""
    if config.unknown is None:
        return np.zeros(len(outputs), bool)
    return _compute_novelty(config.unknown, outputs) > 1


def _compute_novelty(rule: UnknownRule, outputs: LabelledOutputs) -> np.ndarray:
    if outputs.distances is not None:
        return outputs.distances / rule.limit
    return map_chunks(rule.compute_novelty, outputs.features)


def _raise_limit_for_recall(config: ModelConfig, held_out: LabelledOutputs, targets: Sequence[Target]) -> ModelConfig:
    """Flagged images are false negatives, and are concentrated in the rare, high-variance classes that have targets.

    Raise the limit by up to `_SAFE_LIMIT_FACTOR`, until flags cause at most a quarter of the false negatives that each
    recall target allows. Raise it further only if the target is otherwise unreachable.
    """
    if not (rule := config.unknown):
        return config
    factor = 1.0
    for index, target in index_targets(config, targets).items():
        if target.min_recall and (mask := config.task.get_class_mask(held_out.labels, index)).any():
            levels = [1 - (1 - target.min_recall) / 4, target.min_recall]
            preferred, required = 1.02 * np.quantile(_compute_novelty(rule, held_out)[mask], levels, method="higher")
            factor = max(factor, min(float(preferred), _SAFE_LIMIT_FACTOR), min(float(required), _MAX_LIMIT_FACTOR))
    if factor > _SAFE_LIMIT_FACTOR:
        message = "To reach that recall, the limit for unknown images is raised %.1f times, so fewer are flagged."
        log.warning(message, factor)
    return replace(config, unknown=replace(rule, limit=rule.limit * factor))
