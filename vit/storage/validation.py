"""A run's out-of-sample predictions (`validation.csv`), their score (`metrics.json`), and its finished folds."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NotRequired, Self, TypedDict, cast

import numpy as np

from vit.errors import VitError
from vit.model.config import ModelConfig
from vit.model.labelled_outputs import LabelledOutputs
from vit.storage.formats import PARSE_ERRORS, Format
from vit.utils.files import atomic, write_text

METRICS, FOLD = Format("metrics", 1), Format("fold", 1)
_COLUMNS = "path", "id", "label", "group", "unknown_distance"


class Metrics(TypedDict):
    """The content of `metrics.json`."""

    metric: str  # such as "top1", "balanced_accuracy" or "map"
    value: float | None  # None if no image could be held out
    interval: list[float] | None  # the 95% confidence interval
    method: Literal["validation", "cross-validation", "none"]
    images: int
    groups: int
    folds: NotRequired[int]
    selected: NotRequired[Literal["probe", "trained"]]
    candidates: NotRequired[dict[str, float]]  # the cross-validated metric of the probe and of the trained network
    majority_accuracy: NotRequired[float]  # of always predicting the largest class
    recall: NotRequired[dict[str, float]]  # by class id, for the classes that were scored


def write_metrics(path: Path, metrics: Metrics) -> None:
    write_text(path, METRICS.dumps(metrics))


def read_metrics(path: Path) -> Metrics | None:
    """Return None if `path` does not exist."""
    try:
        return cast(Metrics, METRICS.parse(path.read_bytes())) if path.is_file() else None
    except PARSE_ERRORS as error:
        raise VitError(f"cannot read {path}: {error}") from error


@dataclass(frozen=True)
class ValidationPredictions:
    """Each image's outputs, from weights that did not train on it.

    The file has the columns `path`, `id` (the image's content id, in hexadecimal), `label` (a class id, or for
    multi-label data a JSON list of them), `group`, `unknown_distance`, and `logit:CLASS` for each class. A path or a
    label that starts with an apostrophe, or as a spreadsheet formula does, is written after an apostrophe.
    """

    paths: Sequence[str]
    ids: np.ndarray
    outputs: LabelledOutputs

    def save(self, path: Path, config: ModelConfig) -> None:
        outputs, class_ids = self.outputs, [entry.id for entry in config.classes]
        with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
            writer = csv.writer(file)
            writer.writerow([*_COLUMNS, *(f"logit:{name}" for name in class_ids)])
            for row, (name, group) in enumerate(zip(self.paths, outputs.group_ids, strict=True)):
                names = [class_ids[index] for index in config.task.get_class_indices(outputs.labels[row])]
                label = names[0] if config.task.exclusive else json.dumps(names, ensure_ascii=False)
                distance = "" if outputs.distances is None else f"{outputs.distances[row]:.6g}"
                logits = (f"{value:.6g}" for value in outputs.logits[row].tolist())
                content_id = f"{self.ids[row]:016x}"
                writer.writerow([_escape_formula(name), content_id, _escape_formula(label), group, distance, *logits])

    @classmethod
    def load(cls, path: Path, config: ModelConfig) -> Self:
        """`config` belongs to the run's model. The outputs have no features."""
        indices = {entry.id: index for index, entry in enumerate(config.classes)}
        try:
            with path.open(newline="", encoding="utf-8", errors="surrogateescape") as file:
                header, *rows = csv.reader(file)
            if header != [*_COLUMNS, *(f"logit:{name}" for name in indices)]:
                raise ValueError("its columns do not match the model's classes")
            paths, ids, labels, groups, distances, *logits = zip(*rows, strict=True)
            paths, labels = (tuple(cell.removeprefix("'") for cell in column) for column in (paths, labels))
            names = ([label] if config.task.exclusive else json.loads(label) for label in labels)
            outputs = LabelledOutputs(
                np.zeros((len(rows), 0), np.float32),
                np.array(logits, np.float32).T,
                config.task.encode_labels([[indices[name] for name in row] for row in names], len(indices)),
                np.array(groups, np.int64),
                np.array(distances, np.float32) if all(distances) else None,
            )
            return cls(paths, np.array([int(text, 16) for text in ids], np.uint64), outputs)
        except (OSError, csv.Error, *PARSE_ERRORS) as error:
            raise VitError(f"cannot read {path}: {error}") from error


def _escape_formula(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) else text


@dataclass(frozen=True)
class FoldOutputs:
    """The outputs of one fold's candidates, "probe" and "trained", on its held-out images."""

    indices: np.ndarray  # in the training split
    groups: np.ndarray
    logits: dict[str, np.ndarray]
    distances: dict[str, np.ndarray]

    def save(self, path: Path, identity: str) -> None:
        """`identity` is a fingerprint of the data and of the run's length."""
        arrays = {"indices": self.indices, "groups": self.groups}
        for name, logits in self.logits.items():
            arrays |= {f"{name}_logits": logits, f"{name}_distances": self.distances[name]}
        with atomic(path) as partial, partial.open("wb") as file:
            FOLD.write_npz(file, {"identity": identity, "candidates": list(self.logits)}, arrays)

    @classmethod
    def load(cls, path: Path, identity: str) -> Self | None:
        """Return None if `path` does not exist, or was saved with another `identity`."""
        if not path.is_file():
            return None
        try:
            with path.open("rb") as file:
                settings, arrays = FOLD.read_npz(file)
            logits, distances = (
                {name: arrays[f"{name}_{part}"] for name in settings["candidates"]} for part in ("logits", "distances")
            )
            outputs = cls(arrays["indices"], arrays["groups"], logits, distances)
            return outputs if settings["identity"] == identity else None
        except PARSE_ERRORS as error:
            raise VitError(f"cannot read {path}: {error}") from error
