"""Several models on the same images, and whether their differences are more than chance."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from vit.analysis.evaluation_result import Evaluation
from vit.analysis.rows import Interval
from vit.model import metrics


class Difference(TypedDict):
    """How one model's metric differs from the baseline's.

    Attributes:
        model: The model's name.
        baseline: The name of the first model.
        metric: "top1", "map" or "decision_accuracy".
        difference: The model's value minus the baseline's.
        interval: The paired 95% confidence interval. If it contains 0, the difference may be chance.
    """

    model: str
    baseline: str
    metric: str
    difference: float
    interval: Interval


@dataclass(frozen=True)
class Comparison:
    """The result of `vit.evaluate` for a list of models, all scored on the same images.

    Attributes:
        evaluations: One `Evaluation` for each model. The first is the baseline.
    """

    evaluations: tuple[Evaluation, ...]

    @property
    def metrics(self) -> list[str]:
        """The names of the compared metrics: "top1" or "map", and "decision_accuracy" if a model has decision rules."""
        decides = any("decision_accuracy" in evaluation.headlines() for evaluation in self.evaluations)
        ranking = self.evaluations[0].task.primary_metric
        return [ranking, "decision_accuracy"] if decides else [ranking]

    @cached_property
    def differences(self) -> list[Difference]:
        """A `Difference` from the baseline for each other model and each metric."""
        return [self.difference(other, metric) for other in self.evaluations[1:] for metric in self.metrics]

    def difference(self, other: Evaluation, metric: str) -> Difference:
        """Return the difference between `other` and the baseline in one of `metrics`."""
        baseline = self.evaluations[0]
        labels, groups = baseline.split.labels, baseline.split.groups
        if metric == baseline.task.primary_metric:
            low, high = baseline.task.compute_difference_interval(baseline.logits, other.logits, labels, groups)
        else:
            low, high = metrics.compute_paired_interval(baseline.correct, other.correct, groups)
        return {
            "model": other.model,
            "baseline": baseline.model,
            "metric": metric,
            "difference": other.figures[metric] - baseline.figures[metric],
            "interval": (low, high),
        }

    def to_dict(self) -> dict[str, object]:
        """Return the dict that `vit evaluate --format json` prints for several models."""
        models = [{**each.to_dict(), "images_per_second": each.images_per_second} for each in self.evaluations]
        return {"models": models, "differences": self.differences}
