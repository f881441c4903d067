"""A training run's directory. No other module knows the names of its files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from vit.errors import VitError
from vit.storage import formats
from vit.storage.migrations import Json, infer_run_manifest
from vit.utils.files import StrPath, remove_partial_files, write_text

_LOCK_TIMEOUT_SECONDS = 8  # a killed run's processes may hold its lock a little longer


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @classmethod
    def from_path(cls, path: StrPath) -> Self:
        return cls(Path(path).expanduser())

    @classmethod
    def find_containing(cls, model: StrPath | None) -> Self | None:
        """Return the run that `model` belongs to: a run directory, its model directory or its checkpoint."""
        if not model or not (path := Path(model).expanduser().resolve()).exists():
            return None
        if path.suffix == ".ckpt":  # Lightning's default location is RUN/lightning_logs/version_0/checkpoints/
            for run in map(cls, path.parents[:4]):
                if run._manifest.is_file():
                    return run
        for run in map(cls, (path, *path.parents[:2])):
            is_part = path == run.path or path.is_relative_to(run.model) or path.parent == run.checkpoint.parent
            if is_part and run.exists():
                return run
        return None

    @classmethod
    def create_next(cls, parent: Path = Path("runs")) -> Self:
        """Create `runs/1`, `runs/2` and so on. `mkdir` is atomic, so concurrent runs get different directories."""
        parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (parent / str(number)).mkdir()
                break
        return cls(parent / str(number))

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def split_file(self) -> Path:
        return self.path / "split.npz"

    @property
    def teacher_file(self) -> Path:
        return self.path / "teacher.npz"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def score_file(self) -> Path:
        return self.path / "metrics.json"

    @property
    def validation_file(self) -> Path:
        return self.path / "validation.csv"

    def get_fold_file(self, fold: int) -> Path:
        return self.path / "folds" / f"{fold + 1}.npz"

    @property
    def curves_file(self) -> Path:
        return self.path / "curves.png"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def _manifest(self) -> Path:
        return self.path / "run.json"

    @property
    def _lock(self) -> Path:
        return self.path / ".lock"

    def exists(self) -> bool:
        """The manifest is optional (see `migrations`), and a run from plain Python has no `config.yaml`."""
        if self._manifest.is_file() or self.checkpoint.is_file():
            return True
        return self.config_file.is_file() and any(map(Path.exists, (self._lock, self.model, self.checkpoint.parent)))

    def has_weights(self) -> bool:
        return self.checkpoint.exists() or self.model.exists()

    @property
    def task(self) -> str:
        return self._read_manifest()["task"]

    @property
    def splits_by_position(self) -> bool:
        """True if the run stores no split, and `vit.data.splits.split_by_position` reproduces it."""
        return self._read_manifest().get("split_by_position", False)

    def _read_manifest(self) -> Json:
        if not self._manifest.is_file():
            return infer_run_manifest(self.read_settings() if self.config_file.is_file() else {})
        try:
            manifest = formats.RUN.parse(self._manifest.read_bytes())
            return {"task": manifest["task"]}
        except VitError as error:
            raise VitError(f"cannot open the run {self.path}: {error}") from error
        except formats.PARSE_ERRORS as error:
            raise VitError(f"{self._manifest} is damaged ({error!r})") from error

    def write_manifest(self, task: str) -> None:
        write_text(self._manifest, formats.RUN.dumps({"task": task}))

    def read_settings(self) -> Json:
        """Return `config.yaml` as plain values. No class that it names is imported."""
        import yaml

        if not self.config_file.is_file():
            raise VitError(f"{self.path} is not a run folder of the vit command: it has no {self.config_file.name}")
        try:
            return dict(yaml.safe_load(self.config_file.read_bytes()).items())
        except (yaml.YAMLError, AttributeError) as error:
            raise VitError(f"{self.config_file} is damaged: copy {self.model} elsewhere, and use that") from error

    def read_data_settings(self) -> Json:
        """Return the `--data.*` options of the run, such as `root`. Empty if it has no `config.yaml`."""
        return self._read_section("data")

    def read_model_settings(self) -> dict[str, object]:
        """Return the `--model.*` options of the run. Empty if it has no `config.yaml`."""
        return self._read_section("model")

    def _read_section(self, name: str) -> dict[str, object]:
        return dict(self.read_settings().get(name) or {}) if self.config_file.is_file() else {}

    def write_settings(self, text: str) -> None:
        write_text(self.config_file, text)

    def is_unused(self) -> bool:
        """True if the directory is empty, or holds only the files of a run that failed before training."""
        names = {path.name for path in self.path.iterdir()} if self.path.exists() else set()
        setup_files = self._lock, self._manifest, self.config_file, self.split_file, self.teacher_file
        leftovers = {file.name for file in setup_files}
        return not names - {".DS_Store"} or (self._lock.name in names and names <= leftovers)

    def check_unused(self) -> None:
        if not self.is_unused():
            fix = f"continue it with --resume {self.path}, or " if self.checkpoint.exists() else ""
            raise VitError(f"{self.path} is not empty, and a run never overwrites another: {fix}choose another --out")

    @contextmanager
    def claim(self, new: bool) -> Iterator[None]:
        """Hold the run's exclusive lock. With `new`, the directory must be unused."""
        from filelock import FileLock, Timeout

        if new:
            self.check_unused()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._lock).acquire(timeout=_LOCK_TIMEOUT_SECONDS)
        except Timeout:
            raise VitError(f"another process is training in {self.path}") from None
        with lock:
            if new:  # the process that held the lock may have finished a run meanwhile
                self.check_unused()
            remove_partial_files(self.path)
            yield
