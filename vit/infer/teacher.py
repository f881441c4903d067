"""Open the teacher that a distillation run names."""

from vit.errors import VitError
from vit.infer.classifier import Classifier
from vit.infer.loading import load
from vit.storage.run_directory import RunDirectory
from vit.utils.files import StrPath


def teacher_of(folder: StrPath) -> Classifier | None:
    """None unless `folder` is a distillation run itself. Its `model` folder stands for the student alone."""
    run = RunDirectory.from_path(folder)
    if not run.teacher_file.is_file():
        return None
    settings = run.read_data_settings()
    try:
        return load(
            settings["teacher"],
            labels=settings["labels"] and [(name, text) for name, text in settings["labels"]],
            template=settings["template"],
            multi_label=settings["sigmoid"],
            device="cpu",
            bands=settings["bands"] or None,
        )
    except VitError as error:
        raise VitError(
            f"the teacher of {folder} cannot be opened: {error}. Name it with --model TEACHER --draft {folder}, or "
            f"use the student alone with --model {run.model}"
        ) from error
