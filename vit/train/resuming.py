"""The checkpoint that a run resumes from, and the settings that may change when it does."""

import inspect
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from vit.data.options import ReaderOptions
from vit.errors import UsageError, VitError, some_of
from vit.storage.run_directory import RunDirectory
from vit.train.parsing import ParsedOptions
from vit.utils.files import StrPath

# These decide where and how fast a run executes, and not what it learns.
_CHANGEABLE = (
    *("config", "checkpoint_minutes", "model.compile", "model.checkpoint_activations", "python_objects"),
    *("data.root", "data.images", "data.encoding", "data.workers", "data.skip_unreadable"),
    *("trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.strategy", "trainer.precision"),
    *("trainer.max_time", "trainer.logger", "trainer.log_every_n_steps", "trainer.enable_progress_bar"),
    *("trainer.callbacks", "trainer.profiler", "trainer.plugins"),
    *("data.batch_size", "trainer.accumulate_grad_batches", "global_batch_size"),  # if the step size stays
)
_RUN_LENGTH = "trainer.max_epochs", "trainer.max_steps"


@dataclass(frozen=True)
class ResumeSource:
    """Stored weights, and the run directory that contains them, if any."""

    directory: RunDirectory | None
    weights: Path
    allows_new_length: bool = False  # as Lightning's --ckpt_path does

    @classmethod
    def from_run(cls, path: StrPath) -> Self:
        directory = RunDirectory.from_path(path)
        directory.read_settings()  # raises unless it is a run directory
        return cls(directory, directory.checkpoint)

    @classmethod
    def from_checkpoint(cls, file: StrPath) -> Self:
        if not (path := Path(file).expanduser()).is_file():
            raise VitError(f"there is no checkpoint at {file}")
        directory = RunDirectory.find_containing(path)
        return cls(directory if directory and directory.config_file.is_file() else None, path, allows_new_length=True)

    @property
    def is_last_checkpoint(self) -> bool:
        return self.directory is not None and self.weights.resolve() == self.directory.checkpoint.resolve()

    def copy_best_model(self, destination: RunDirectory) -> None:
        if self.directory and self.is_last_checkpoint and self.directory.model.is_dir():
            shutil.copytree(self.directory.model, destination.model)

    def check_options(self, stored: ParsedOptions, current: ParsedOptions, step_size: int) -> None:
        """Raise UsageError for a changed setting that the resumed run would ignore."""
        old, new = (
            {key: list(value) if isinstance(value, tuple) else value for key, value in options.values.items()}
            for options in (stored, current)
        )
        changeable = (*_CHANGEABLE, *_RUN_LENGTH) if self.allows_new_length else _CHANGEABLE
        changed = sorted(key for key in old | new if old.get(key) != new.get(key) and not key.startswith(changeable))
        if step_size != stored.values.data.batch_size * stored.values.trainer.accumulate_grad_batches:
            changed.append("data.batch_size times trainer.accumulate_grad_batches")
        if changed:
            raise UsageError(
                f"{some_of(changed)} cannot change in the middle of a run. "
                f"To continue with other settings, start a new run with --model.weights {self.weights}"
            )
        required = (key for key in stored.values.python_objects if not key.startswith(_CHANGEABLE))
        if missing := [key for key in required if key not in current.objects]:
            raise UsageError(
                f"this run was given {some_of(missing)} as a Python object, which its directory cannot store: "
                "continue it by repeating the Python call with auto_resume=True"
            )

    def get_scoring_settings(self, data_class: type) -> dict[str, object]:
        """Return the stored settings that select the data, and none that names a class to import."""
        stored = self.directory.read_settings() if self.directory else {}
        bases = (base for base in data_class.__mro__ if base.__module__.startswith("vit."))
        names = {name for base in bases for name in inspect.signature(base).parameters} - {"transform", "augmentation"}
        names |= ReaderOptions.__annotations__.keys()
        data = {name: value for name, value in stored.get("data", {}).items() if name in names}
        trainer = {"devices": 1, "enable_checkpointing": False, "enable_progress_bar": False}
        return {"data": data, "trainer": trainer | {"precision": stored.get("trainer", {}).get("precision")}}


def check_same_data(stored: object, current: object) -> None:
    if stored != current:
        raise VitError(
            "the training data has changed since this run began, so it cannot continue exactly: "
            "restore the data, or start a new run from these weights with --model.weights"
        )
