"""A class's decision threshold, and the recall or precision that it is meant to reach."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vit.model.settings import check_number


@dataclass(frozen=True)
class Target:
    name: str  # a class's id or label
    min_recall: float | None = None
    min_precision: float | None = None

    def __post_init__(self) -> None:
        for metric, value in (("recall", self.min_recall), ("precision", self.min_precision)):
            if value is not None:
                check_number(f"the {metric} for {self.name!r}", value, 0, 1)


@dataclass(frozen=True)
class Threshold:
    """A multi-label class is chosen when its score is above `value`.

    A single-label class is chosen when score / (score + best other score) is: with two classes, that is its score.
    """

    index: int  # of the class
    value: float  # a class with no threshold has 0.5
    min_recall: float | None = None
    min_precision: float | None = None

    def __post_init__(self) -> None:
        check_number("a threshold", self.value, 0, 1)
        for name, proportion in (("min_recall", self.min_recall), ("min_precision", self.min_precision)):
            if proportion is not None:
                check_number(f"a threshold's {name}", proportion, 0, 1)


def compute_threshold_logits(thresholds: Iterable[Threshold], class_count: int) -> np.ndarray:
    """Return the offsets to subtract from the logits, so that each class's threshold becomes 0.5."""
    logits = np.zeros(class_count, np.float32)
    for threshold in thresholds:
        logits[threshold.index] = math.log(threshold.value) - math.log1p(-threshold.value)
    return logits
