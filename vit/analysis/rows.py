"""What an `Evaluation` lists: a row for each class, for each image and for each mistake."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

from vit.images.inputs import ImageSource
from vit.model.metrics import Interval as Interval


class ClassRow(TypedDict):
    """The metrics of one class, as a dict. Each interval is a 95% confidence interval.

    Attributes:
        index: The position of the class in the model's outputs.
        id: Its unique name.
        label: Its display name.
        images: How many images have this label.
        unknown: How many of those were flagged as unknown.
        precision: The fraction of the decisions for this class that are correct.
        precision_interval: The interval of the precision.
        recall: The fraction of its images that the model assigns to it.
        recall_interval: The interval of the recall.
        f1: The harmonic mean of precision and recall.
        average_precision: The area under its precision-recall curve.
        roc_auc: The one-vs-rest ROC AUC, or None if all or none of the images have this label.
        threshold: Its decision threshold. The key is absent if it has none.
    """

    index: int
    id: str
    label: str
    images: int
    unknown: int
    precision: float
    precision_interval: Interval
    recall: float
    recall_interval: Interval
    f1: float
    average_precision: float
    roc_auc: float | None
    threshold: NotRequired[float]


class ImageRow(TypedDict):
    """The result for one image, as a dict.

    Attributes:
        path: The image.
        labels: Its labels in the data.
        top1: The class with the highest score.
        score: The score of that class.
        unknown: True if the model flags the image as unknown.
        decision: The labels that the model assigns after applying its thresholds.
        correct: True if the decision equals the labels.
    """

    path: str
    labels: list[str]
    top1: str
    score: float
    unknown: bool
    decision: list[str]
    correct: bool


@dataclass(frozen=True)
class Mistake:
    """An image that the model got wrong.

    Attributes:
        name: The image's path.
        source: The image in a form that `vit.read_image` accepts, also if it is inside an archive.
        labelled: Its label in the data. Several labels are joined with " + ".
        predicted: The model's decision, in the same form.
        score: The model's confidence in the wrong answer, from 0 to 1.
    """

    name: str
    source: ImageSource
    labelled: str
    predicted: str
    score: float
