"""A model's results on labelled images, and the figures that follow from them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vit.analysis.report import write_page
from vit.analysis.rows import ClassRow, ImageRow, Interval, Mistake
from vit.data.labelled import Split
from vit.model import metrics
from vit.model.classes import Class
from vit.model.preprocessing import Preprocessing
from vit.model.tasks import MULTI_LABEL, TaskType
from vit.model.thresholds import Threshold, compute_threshold_logits
from vit.utils.files import StrPath

_MOST_CLASSES_IN_A_MATRIX, _PAIRS, _MISTAKES, _CURVES = 20, 20, 48, 12
_CURVE_PIXELS = 200  # points that fall on the same pixel are drawn once


@dataclass(frozen=True)
class Evaluation:
    """The result of `vit.evaluate` for one model.

    Top-1, top-5, AUC and average precision are computed from the scores. Precision, recall, the confusion matrix and
    the mistakes are computed from the decisions, so they include the thresholds and the unknown rule. Every array has
    one row for each image, in the order of `rows()`.

    Attributes:
        model: The model's name.
        data: The data and the split that were scored.
        classes: The model's classes, in the order of the arrays' columns.
        logits: The logits, of shape (images, classes), already divided by the model's temperature.
        unreadable: How many images were skipped because they could not be read.
        trained_on: How many images were left out because the model was trained on them.
        leaked: How many other images were left out because they are copies or near-copies of its training images.
        images_per_second: The throughput during the evaluation, including decoding.
    """

    data: str
    classes: tuple[Class, ...]
    split: Split
    logits: np.ndarray
    task: TaskType
    unreadable: int = 0
    trained_on: int = 0
    model: str = ""
    thresholds: tuple[Threshold, ...] = ()
    flagged: np.ndarray | None = None  # which images are unknown; None for a model with no rule
    preprocessing: Preprocessing | None = None
    images_per_second: float | None = None
    leaked: int = 0

    @property
    def multi_label(self) -> bool:
        """True if an image can have several labels."""
        return self.task == MULTI_LABEL

    @cached_property
    def scores(self) -> np.ndarray:
        """The probabilities, of shape (images, classes), as `predict` gives them."""
        return self.task.compute_scores(self.logits)

    @cached_property
    def unknown(self) -> np.ndarray:
        """A boolean for each image: True if the model flags it as unknown."""
        return np.zeros(len(self.split), bool) if self.flagged is None else self.flagged

    @cached_property
    def labelled(self) -> np.ndarray:
        """The true labels, as booleans of shape (images, classes)."""
        return self.task.to_indicators(self.split.labels, len(self.classes))

    @cached_property
    def decided(self) -> np.ndarray:
        """The model's decisions, as booleans of shape (images, classes). An unknown image has none."""
        return self.task.choose_classes(self._shifted_logits()) & ~self.unknown[:, None]

    @cached_property
    def correct(self) -> np.ndarray:
        """A boolean for each image: True if the decision equals the labels."""
        return (self.decided == self.labelled).all(axis=1) & ~self.unknown

    @cached_property
    def figures(self) -> dict[str, float]:
        """The overall metrics by name. All except `loss` are fractions from 0 to 1.

        The keys are `loss`, `top1`, `top5`, `balanced_accuracy`, `roc_auc`, `average_precision`, `calibration_error`,
        `decision_accuracy` and `unknown_share`. Multi-label data has `map` instead of the three accuracies.
        """
        figures = self.task.compute_metrics(self.logits, self.split.labels)
        present = [row for row in self.per_class if row["images"]]
        if areas := [row["roc_auc"] for row in present if row["roc_auc"] is not None]:
            figures["roc_auc"] = float(np.mean(areas))
            figures["average_precision"] = float(np.mean([row["average_precision"] for row in present]))
        counts, claimed, achieved = self.reliability
        return figures | {
            "calibration_error": float(np.average(np.abs(claimed - achieved), weights=counts)),
            "decision_accuracy": float(self.correct.mean()),
            "unknown_share": float(self.unknown.mean()),
        }

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """The 95% confidence interval of each metric that has one. A group of near-copies counts as one image."""
        labels, groups = self.split.labels, self.split.groups
        events = {"decision_accuracy": self.correct, "unknown_share": self.unknown}
        intervals = {name: metrics.compute_proportion_interval(event, groups) for name, event in events.items()}
        return intervals | self.task.compute_intervals(self.logits, labels, groups)

    @cached_property
    def summary(self) -> dict[str, float | Interval]:
        """The main results in one dict: `images`, `unreadable`, `trained_on`, `leaked`, `figures` and their intervals.

        An interval has a key such as `top1_interval`.
        """
        counts = {"images": len(self.split), "unreadable": self.unreadable, "trained_on": self.trained_on}
        intervals = {f"{name}_interval": bounds for name, bounds in self.intervals.items()}
        return {**counts, "leaked": self.leaked, **self.figures, **intervals}

    def headlines(self) -> dict[str, str]:
        """Internal: the titles of the metrics that are worth showing, by their keys."""
        titles = {
            **self.task.metric_titles,
            "calibration_error": "Calibration error",
            "decision_accuracy": "Correct decisions" if self.thresholds or self.flagged is not None else "",
            "unknown_share": "Flagged unknown" if self.flagged is not None else "",
        }
        if len(self.classes) <= 5:
            titles.pop("top5", None)
        return {name: title for name, title in titles.items() if title and name in self.figures}

    @cached_property
    def reliability(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The data of a reliability diagram: the count, mean score and accuracy in each non-empty bin of 15."""
        return metrics.compute_reliability(*self.task.get_confidences(self.logits, self.split.labels))

    @cached_property
    def per_class(self) -> list[ClassRow]:
        """A `ClassRow` for each class that is labelled or predicted. An unknown image counts as a miss."""
        thresholds = {threshold.index: threshold.value for threshold in self.thresholds}
        scores = self.task.get_ranking_scores(self.logits)
        rows = [
            self._class_row(index, scores)
            for index in np.flatnonzero(self.labelled.any(0) | self.decided.any(0)).tolist()
        ]
        for row in rows:
            if row["index"] in thresholds:
                row["threshold"] = thresholds[row["index"]]
        return rows

    def _class_row(self, index: int, scores: np.ndarray) -> ClassRow:
        labelled, decided, score = (matrix[:, index].copy() for matrix in (self.labelled, self.decided, scores))
        images, guesses, hits = int(labelled.sum()), int(decided.sum()), int((labelled & decided).sum())
        groups = self.split.groups
        return {
            "index": index,
            "id": self.classes[index].id,
            "label": self.classes[index].label,
            "images": images,
            "unknown": int(self.unknown[labelled].sum()),
            "precision": hits / max(1, guesses),
            "precision_interval": metrics.compute_proportion_interval(
                labelled[decided], None if groups is None else groups[decided]
            ),
            "recall": hits / max(1, images),
            "recall_interval": metrics.compute_proportion_interval(
                decided[labelled], None if groups is None else groups[labelled]
            ),
            "f1": 2 * hits / (images + guesses),
            "average_precision": metrics.compute_average_precision(score, labelled),
            "roc_auc": metrics.compute_roc_auc(score, labelled),
        }

    def precision_recall_curve(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the precisions and the recalls of the class with this index, from the highest threshold down."""
        margins = np.where(self.unknown, -np.inf, self.task.compute_class_margin(self._shifted_logits(), index))
        return metrics.compute_precision_recall_curve(margins, self.labelled[:, index])

    @cached_property
    def confusion(self) -> Counter[tuple[int, int]]:
        """The confusion matrix: image counts by (true index, predicted index). It is empty for multi-label data."""
        if not self.task.exclusive:
            return Counter()
        images, decided = np.nonzero(self.decided)
        return Counter(zip(self.split.labels[images].tolist(), decided.tolist(), strict=True))

    def most_confused(self, count: int | None = None) -> list[tuple[str, str, int]]:
        """Return the `count` most common confusions, or all, as (true label, predicted label, number of images)."""
        wrong = [(true, guess, images) for (true, guess), images in self.confusion.most_common() if true != guess]
        return [(self.classes[true].label, self.classes[guess].label, images) for true, guess, images in wrong[:count]]

    def mistakes(self, count: int | None = None) -> list[Mistake]:
        """Return the `count` most confident wrong decisions, or all of them. Unknown images are not included.

        Look at these first: a confident mistake is often a wrong label in the data.
        """
        wrong = np.flatnonzero(~self.correct & ~self.unknown)
        scores, decided, labelled = self.scores[wrong], self.decided[wrong], self.labelled[wrong]
        confidence = self.task.get_error_confidence(scores, decided, labelled)
        return [
            Mistake(
                name=self.split.get_name(wrong[row]),
                source=self.split.get_source(wrong[row]),
                labelled=" + ".join(self._labels(labelled[row])) or "nothing",
                predicted=" + ".join(self._labels(decided[row])) or "nothing",
                score=float(confidence[row]),
            )
            for row in np.argsort(-confidence, kind="stable")[:count]
        ]

    def rows(self) -> Iterator[ImageRow]:
        """Yield an `ImageRow` for each image, in the order of the data. `pandas.DataFrame` accepts the rows."""
        for index, best in enumerate(self.logits.argmax(axis=1)):
            yield {
                "path": self.split.get_name(index),
                "labels": self._labels(self.labelled[index]),
                "top1": self.classes[best].label,
                "score": float(self.scores[index, best]),
                "unknown": bool(self.unknown[index]),
                "decision": self._labels(self.decided[index]),
                "correct": bool(self.correct[index]),
            }

    def to_dict(self) -> dict[str, object]:
        """Return the dict that `vit evaluate --format json` prints."""
        cells = [{"true": t, "predicted": p, "images": images} for (t, p), images in sorted(self.confusion.items())]
        return {"model": self.model, "data": self.data, **self.summary, "classes": self.per_class, "confusion": cells}

    def write_report(self, path: StrPath) -> None:
        """Write a self-contained HTML report with the metrics, plots and thumbnails of the most confident mistakes."""
        write_page(
            path,
            "report.html",
            self.preprocessing,
            evaluation=self,
            classes=self.per_class,
            show_matrix=self.task.exclusive and len(self.per_class) <= _MOST_CLASSES_IN_A_MATRIX,
            pairs=self.most_confused(_PAIRS),
            bins=list(zip(*(values.tolist() for values in self.reliability), strict=True)),
            curves=list(self._curves_to_draw()),
            mistakes=self.mistakes(_MISTAKES),
        )

    def _curves_to_draw(self) -> Iterator[tuple[ClassRow, list[list[float]]]]:
        """The classes that have a target, then the weakest, each with its (precision, recall) points."""
        targeted = {entry.index for entry in self.thresholds if entry.min_recall or entry.min_precision}
        present = [row for row in self.per_class if row["images"]]
        for row in sorted(present, key=lambda row: (row["index"] not in targeted, row["f1"]))[:_CURVES]:
            points = np.stack(self.precision_recall_curve(row["index"]), axis=1)
            cells = np.round(points * _CURVE_PIXELS)
            yield row, points[np.diff(cells, axis=0, prepend=-1).any(axis=1)].tolist()

    def _shifted_logits(self) -> np.ndarray:
        return (
            self.logits - compute_threshold_logits(self.thresholds, len(self.classes))
            if self.thresholds
            else self.logits
        )

    def _labels(self, chosen: np.ndarray) -> list[str]:
        return [self.classes[index].label for index in np.flatnonzero(chosen)]
