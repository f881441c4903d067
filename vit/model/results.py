"""The results of prediction."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field


@dataclass(frozen=True)
class Prediction:
    """One class and its score for an image.

    Attributes:
        index: The position of the class in `Classifier.classes`.
        label: The name of the class.
        score: The probability from 0 to 1: a softmax, or a sigmoid for a multi-label model.
    """

    index: int
    label: str
    score: float


class Predictions(list[Prediction]):
    """The top classes for one image, as a list of `Prediction` with the highest score first, and the model's decision.

    Attributes:
        unknown: True if the image is unlike the model's training data (out of distribution).
        unknown_score: The image's distance from the training data, scaled so that it is `unknown` above 1. None if the
            model has no unknown rule, or is an `onnx-full` export.
        chosen: The classes in `decision`, as `Prediction` objects with their indices and scores.
    """

    unknown: bool
    unknown_score: float | None
    chosen: list[Prediction]

    def __init__(
        self,
        ranked: Iterable[Prediction] = (),
        *,
        unknown: bool = False,
        unknown_score: float | None = None,
        chosen: Iterable[Prediction] = (),
    ) -> None:
        super().__init__(ranked)
        self.unknown = unknown
        self.unknown_score = unknown_score
        self.chosen = list(chosen)

    @property
    def decision(self) -> list[str]:
        """The labels that the model assigns after applying its thresholds. The list is empty for an unknown image.

        Without thresholds this is the top class, or for a multi-label model every class that scores above 0.5.
        """
        return [prediction.label for prediction in self.chosen]

    def to_row(self) -> dict[str, object]:
        """Internal: return the fields of a JSON result row."""
        return {
            "predictions": list(map(asdict, self)),
            "unknown": self.unknown,
            "unknown_score": self.unknown_score,
            "decision": self.decision,
        }


@dataclass(frozen=True)
class Result:
    """The outcome for one image of `Classifier.stream`.

    Attributes:
        path: The image's path, or None if it was passed in memory.
        predictions: The top classes. The list is empty if there is an error.
        error: Why the image could not be read, or None.
        unknown: The same as `predictions.unknown`.
        decision: The same as `predictions.decision`.
    """

    path: str | None
    predictions: Predictions
    error: str | None = None
    unknown: bool = field(init=False)
    decision: list[str] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "unknown", self.predictions.unknown)
        object.__setattr__(self, "decision", self.predictions.decision)

    def row(self) -> dict[str, object]:
        """Return the result as the dict that `vit predict --format jsonl` prints."""
        if self.error:
            return {"path": self.path, "error": self.error}
        return {"path": self.path, **self.predictions.to_row()}
