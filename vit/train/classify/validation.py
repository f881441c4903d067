"""Gather an epoch's logits from all ranks, and score them."""

from collections.abc import Mapping, Sized
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler

from vit.model.metrics import compute_accuracy_interval
from vit.train.base_module import CLEAN_SUFFIX
from vit.train.classify.data import MIN_VALIDATION_SIZE
from vit.train.classify.report import METRIC_TITLES, format_score
from vit.train.cluster import Cluster

if TYPE_CHECKING:
    from vit.train.classify.module import ClassifierModule


class SplitOutputs(NamedTuple):
    indices: np.ndarray  # in the split
    logits: np.ndarray
    labels: np.ndarray


class ValidationTracker:
    has_true_labels = True  # otherwise the run stores no `metrics.json` and no `validation.csv`

    def __init__(self, module: "ClassifierModule") -> None:
        self.module = module
        self._batches: list[tuple[Tensor, ...]] = []  # they stay on the device until the epoch ends

    def add_batch(self, logits: Tensor, labels: Tensor, indices: Tensor | None) -> None:
        if labels.ndim == 2:  # a loader of the user's may give soft targets
            labels = labels.argmax(dim=1) if self.module.config.task.exclusive else labels > 0.5
        self._batches.append((logits.detach(), labels, *([] if indices is None else [indices])))

    def score_epoch(self, split: str, loader: object) -> dict[str, float]:
        """Score each image once, although some pad the ranks' shards. Empty if a subclass's step logs its own."""
        batches, self._batches, trainer = self._batches, [], self.module.trainer
        if not batches:
            return {}
        logits, labels, *given = (torch.cat(part).cpu().numpy() for part in zip(*batches, strict=True))
        indices = given[0] if given else np.arange(len(labels)) * trainer.world_size + trainer.global_rank
        shards = Cluster(trainer).gather((indices, logits, labels))
        indices, logits, labels = map(np.concatenate, zip(*shards, strict=True))
        rows = np.unique(indices, return_index=True)[1]
        if isinstance(loader, DataLoader) and isinstance(loader.sampler, DistributedSampler):
            rows = rows[: len(cast(Sized, loader.dataset))]
        is_selecting = trainer.state.fn == "fit" and not trainer.sanity_checking
        return self.score(split, SplitOutputs(indices[rows], logits[rows], labels[rows]), is_selecting)

    def score(self, split: str, outputs: SplitOutputs, is_selecting: bool) -> dict[str, float]:
        """Return the metrics. Only the `_clean` one, which selects the weights, excludes leaked images."""
        module, data, temperature = self.module, self.module.data, self.module.config.temperature
        is_unleaked = data.get_unleaked_mask(outputs.indices) if data else np.ones(len(outputs.indices), bool)
        clean = SplitOutputs(*(values[is_unleaked] for values in outputs))
        if is_selecting and module.settings.calibrate and len(clean.labels) >= MIN_VALIDATION_SIZE:
            temperature = self.fit_temperature(clean)  # so that `val_loss` compares calibrated models
        groups = data.datasets[split].split.subset(clean.indices).groups if data else None
        metrics, details = self._compute_metrics(clean._replace(logits=clean.logits / temperature), groups)
        monitor, task = module.get_monitor(), module.config.task
        if not is_unleaked.all():
            selecting = {name + CLEAN_SUFFIX: value for name, value in metrics.items() if monitor == f"val_{name}"}
            metrics = task.compute_metrics(outputs.logits / temperature, outputs.labels) | selecting
        module.validation_details = details | {"leaked": len(data.leaked) if data else 0, "temperature": temperature}
        has_top5 = len(module.config.classes) > 5
        return {f"{split}_{name}": value for name, value in metrics.items() if name != "top5" or has_top5}

    def fit_temperature(self, outputs: SplitOutputs) -> float:
        return self.module.config.task.fit_temperature(outputs.logits, outputs.labels)

    def _compute_metrics(
        self, outputs: SplitOutputs, groups: np.ndarray | None
    ) -> tuple[dict[str, float], dict[str, float]]:
        """Return the metrics to log, and the details that `summarize` needs."""
        task, (_, logits, labels), details = self.module.config.task, outputs, {}
        if task.exclusive:
            low, high = compute_accuracy_interval(task.is_correct(logits, labels), labels, groups, self._is_balanced)
            group_count = len(labels) if groups is None else len(np.unique(groups))
            details = {"low": float(low), "high": float(high), "images": len(labels), "groups": group_count}
        return task.compute_metrics(logits, labels), details

    @property
    def _is_balanced(self) -> bool:
        return self.module.get_monitor() == "val_balanced_accuracy"

    def summarize(self, best: Mapping[str, float], details: Mapping[str, float]) -> list[str]:
        """Return the closing lines, from the metrics and the details of the best validation."""
        metric, lines = self.module.get_monitor(), []
        if "low" in details and (title := METRIC_TITLES.get(metric.removeprefix("val_"))):
            value, interval = best.get(metric + CLEAN_SUFFIX, best[metric]), [details["low"], details["high"]]
            lines.append(f"Validation {title}: {format_score(value, interval, details['images'], details['groups'])}.")
        if details.get("leaked"):
            leaks = f"{details['leaked']:,.0f} validation images have a near-copy in train"
            lines.append(
                f"{leaks}, so they did not count. With them, {metric} is {best[metric]:.1%}."
                if metric + CLEAN_SUFFIX in best
                else f"{leaks}, and too few others remain, so the validation score is too high. `vit audit` lists them."
            )
        return lines
