"""A distillation run's `teacher.npz`: all that it needs of its teacher, so that resuming never loads the teacher."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from vit.errors import VitError
from vit.model.config import ModelConfig
from vit.model.decisions import shift_logits
from vit.storage.formats import PARSE_ERRORS, TEACHER
from vit.storage.model_config import dump_config, parse_config
from vit.utils.files import atomic


@dataclass(frozen=True, eq=False)
class TeacherOutputs:
    """Each array has one entry for each image. The field names are the stored keys."""

    teacher: ModelConfig
    speeds: list[float]  # the teacher's and the student's images per second
    ids: np.ndarray  # content hashes
    logits: np.ndarray  # the teacher's, divided by its temperature
    trains: np.ndarray  # a mask of the training images
    validates: np.ndarray  # a mask of the validation images
    groups: np.ndarray  # near-copies share a number

    def predict_labels(self, logits: np.ndarray) -> np.ndarray:
        return predict_teacher_labels(self.teacher, logits)

    def save(self, path: Path) -> None:
        settings = {"teacher": dump_config(replace(self.teacher, unknown=None)), "speeds": self.speeds}
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        with atomic(path) as temporary, temporary.open("wb") as file:
            TEACHER.write_npz(file, settings, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                settings, arrays = TEACHER.read_npz(file)
            return cls(parse_config(settings["teacher"]), settings["speeds"], **arrays)
        except (OSError, *PARSE_ERRORS) as error:
            cause = error if isinstance(error, VitError) else "it is missing or damaged"
            raise VitError(f"cannot read {path}, which holds the teacher's outputs: {cause}") from error


def predict_teacher_labels(teacher: ModelConfig, logits: np.ndarray) -> np.ndarray:
    """`logits` are already divided by a temperature. Thresholds apply only to classes that are independent."""
    shifted = logits if teacher.task.exclusive else shift_logits(replace(teacher, temperature=1.0), logits)
    return teacher.task.predict_labels(shifted)
