"""Score a run's out-of-sample predictions, and describe the score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vit.model.labelled_outputs import LabelledOutputs
from vit.storage.validation import Metrics

if TYPE_CHECKING:
    from vit.train.classify.module import ClassifierModule

METRIC_TITLES = {"top1": "accuracy", "balanced_accuracy": "balanced accuracy", "map": "mAP"}
_IMBALANCE_RATIO, _WEAKEST_CLASS_COUNT = 2, 3
_UNKNOWN_SCORE = (
    "The accuracy is unknown: no image was held out. That needs a validation split or --folds, and a class with two "
    "independent images that the starting weights did not train on. Score the model on new images with `vit evaluate`."
)


@dataclass(frozen=True)
class CrossValidation:
    indices: np.ndarray  # of the scored images, in the training split
    outputs: LabelledOutputs  # of the selected candidate
    fold_count: int
    selects_probe: bool
    scores: dict[str, float]  # of the candidates: "probe", "trained" or both


def get_metric_name(module: "ClassifierModule") -> str:
    name = module.get_monitor().removeprefix("val_")
    return name if name in METRIC_TITLES else module.config.task.primary_metric


def compute_run_metrics(
    module: "ClassifierModule", outputs: LabelledOutputs | None, folds: CrossValidation | None
) -> Metrics:
    config, name = module.config, get_metric_name(module)
    if not outputs:
        return Metrics(metric=name, value=None, interval=None, method="none", images=0, groups=0)
    interval = config.task.compute_intervals(outputs.logits, outputs.labels, outputs.groups).get(name)
    metrics = Metrics(
        metric=name,
        value=config.task.compute_metrics(outputs.logits, outputs.labels)[name],
        interval=list(map(float, interval)) if interval else None,
        method="cross-validation" if folds else "validation",
        images=len(outputs),
        groups=len(np.unique(outputs.group_ids)),
    )
    if folds:
        metrics["folds"], metrics["candidates"] = folds.fold_count, folds.scores
        metrics["selected"] = "probe" if folds.selects_probe else "trained"
    if config.task.exclusive:
        counts = np.bincount(outputs.labels)
        hits = np.bincount(outputs.labels, config.task.is_correct(outputs.logits, outputs.labels))
        metrics["majority_accuracy"] = float(counts.max() / counts.sum())
        metrics["recall"] = {config.classes[i].id: float(hits[i] / counts[i]) for i in np.flatnonzero(counts)}
    return metrics


def describe_metrics(metrics: Metrics, class_counts: np.ndarray) -> list[str]:
    """Return the summary's lines, apart from a validation split's score. `class_counts` are the training images'."""
    if (value := metrics["value"]) is None:
        return [_UNKNOWN_SCORE]
    lines = []
    if fold_count := metrics.get("folds"):
        score = format_score(value, metrics["interval"], metrics["images"], metrics["groups"])
        lines.append(f"Cross-validated {METRIC_TITLES[metrics['metric']]}: {score}.")
        lines.append(
            f"Each of the {fold_count} folds learned from fewer images than the saved model, which is usually better."
        )
        if metrics["selected"] == "probe" and (trained := metrics["candidates"].get("trained")) is not None:
            lines.append(f"Training the blocks scored only {trained:.1%}, so the linear probe is saved.")
    if recall := metrics.get("recall"):
        if missing := len(class_counts) - len(recall):
            lines.append(f"The score has no held-out image for {missing:,} of the {len(class_counts):,} classes.")
        is_balanced = metrics["metric"] == "balanced_accuracy"
        baseline = 1 / len(recall) if is_balanced else metrics["majority_accuracy"]
        balanced = f", and a balanced accuracy of {baseline:.1%}" if is_balanced else ""
        lines.append(f"Always predicting the largest class gives {metrics['majority_accuracy']:.1%}{balanced}.")
        if class_counts.max() >= _IMBALANCE_RATIO * class_counts.min():
            lines.append(f"Lowest recall: {_format_lowest(recall)}.")
    return lines


def _format_lowest(recall: Mapping[str, float]) -> str:
    names = sorted(recall, key=recall.__getitem__)[:_WEAKEST_CLASS_COUNT]
    return ", ".join(f"{name} {recall[name]:.0%}" for name in names)


def format_score(value: float, interval: list[float] | None, image_count: float, group_count: float) -> str:
    groups = f" in {group_count:,.0f} groups of near-copies" if group_count < image_count else ""
    bounds = f" (95% interval: {interval[0]:.1%} to {interval[1]:.1%})" if interval else ""
    return f"{value:.1%}{bounds}, on {image_count:,.0f} images{groups}"
