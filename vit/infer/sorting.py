"""Copy images into a directory for each class. Nothing is moved or overwritten."""

import hashlib
import os
import re
import shutil
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from vit.errors import VitError
from vit.images.find import NOT_A_CLASS, is_visible
from vit.images.inputs import ImageSource, is_path
from vit.infer.batches import Member, path_of
from vit.model.classes import normalize_unicode
from vit.model.config import ModelConfig
from vit.model.results import Predictions
from vit.utils.files import StrPath

_UNKNOWN, _NO_LABEL = "unknown", "no-label"
_NOTE = "These images got no label, so training skips this folder. Delete this file to use it as a class.\n"
_MAX_NAME_BYTES = 200  # file systems allow 255


class ImageSorter:
    def __init__(self, root: StrPath, config: ModelConfig) -> None:
        self.root = Path(root).expanduser()
        if os.path.lexists(self.root) and not self.root.is_dir():
            raise VitError(f"{root} is not a folder, so nothing can be sorted into it")
        self.root.mkdir(parents=True, exist_ok=True)
        reserved = ([_UNKNOWN] if config.unknown else []) + ([] if config.task.exclusive else [_NO_LABEL])
        self._class_directories = _create_directory_names([entry.label for entry in config.classes], reserved)
        self._previous_copies = _PreviousCopies(self.root / name for name in [*self._class_directories, *reserved])
        self._candidate_names: dict[tuple[str, str], Iterator[str]] = {}
        self._copy_counts: Counter[str] = Counter()
        self._skipped_count = 0

    def exclude_copies(self, images: Iterable[ImageSource], paths: Sequence[StrPath]) -> list[ImageSource]:
        """List `images` before any is copied, without those under `root` if `root` is inside one of `paths`."""
        root = self.root.resolve()
        directories = [Path(path).expanduser() for path in paths]
        prefixes = tuple(
            os.path.join(os.path.abspath(directory / root.relative_to(directory.resolve())), "")
            for directory in directories
            if directory.resolve() in root.parents
        )
        return [image for image in images if not (is_path(image) and os.path.abspath(image).startswith(prefixes))]

    def add(self, source: ImageSource, predictions: Predictions, on_error: Callable[[str, str], None]) -> None:
        chosen = [self._class_directories[prediction.index] for prediction in predictions.chosen]
        path = str(path_of(source))
        stem, suffix = os.path.splitext(os.path.basename(path))
        name = _sanitize_name(stem) + re.sub(r"[^\w.]", "_", suffix[:12])
        try:
            content, original = _read_source(source)
            if self._previous_copies.contains(name, content):
                self._skipped_count += 1
                return
            for directory_name in chosen or [_UNKNOWN if predictions.unknown else _NO_LABEL]:
                self._write_copy(content, original, directory_name, name)
                self._copy_counts[directory_name] += 1
        except (OSError, VitError) as error:
            on_error(path, f"cannot be copied into {self.root}: {getattr(error, 'strerror', None) or error}")

    def format_summary(self) -> str:
        text = f"Made {self._copy_counts.total():,} copies in {len(self._copy_counts):,} folders under {self.root}."
        if self._skipped_count:
            text += f" {self._skipped_count:,} images had been copied before and were left where they are."
        if unlabelled := sorted(self._copy_counts.keys() - self._class_directories):
            text += f" Training on it skips {' and '.join(f'{name}/' for name in unlabelled)}."
        return text

    def _write_copy(self, content: bytes, original: Path | None, directory_name: str, name: str) -> None:
        """The copy gets the permissions of `original`, or those of `root` if it comes from an archive."""
        partial, target = self._reserve_name(directory_name, name)
        try:
            partial.write_bytes(content)
            if original:
                shutil.copystat(original, partial)
            else:
                partial.chmod(stat.S_IMODE(self.root.stat().st_mode) & 0o666)
            partial.rename(target)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise

    def _reserve_name(self, directory_name: str, name: str) -> tuple[Path, Path]:
        """Return a new hidden file and its unused target. Its exclusive creation locks the name across shards."""
        directory = self.root / directory_name
        with suppress(FileExistsError):
            directory.mkdir()
            if directory_name not in self._class_directories:
                (directory / NOT_A_CLASS).write_text(_NOTE)
        names = self._candidate_names.setdefault((directory_name, name), _generate_names(*os.path.splitext(name)))
        while True:
            target = directory / next(names)
            partial = target.with_name(f".{target.name}.partial")
            with suppress(FileExistsError):
                partial.touch(0o600, exist_ok=False)
                if not os.path.lexists(target):
                    return partial, target
                partial.unlink()


class _PreviousCopies:
    """The files from earlier runs, in all class directories, because the user may have moved some to another class.

    A file is hashed only once, and only if an image with its name is added.
    """

    def __init__(self, directories: Iterable[Path]) -> None:
        self._unhashed_files: defaultdict[str, list[Path]] = defaultdict(list)
        self._digests: defaultdict[str, set[bytes]] = defaultdict(set)
        for directory in filter(Path.is_dir, directories):
            for file in filter(Path.is_file, directory.iterdir()):
                for source_name in {file.name, re.sub(r"-\d+$", "", file.stem) + file.suffix}:  # it may be numbered
                    self._unhashed_files[source_name].append(file)

    def contains(self, name: str, content: bytes) -> bool:
        while files := self._unhashed_files.get(name):
            self._digests[name].add(hashlib.sha256(files.pop().read_bytes()).digest())
        return name in self._digests and hashlib.sha256(content).digest() in self._digests[name]


def _read_source(source: ImageSource) -> tuple[bytes, Path | None]:
    """Return the image's bytes, and its path unless it is a member of an archive."""
    file = source.images.get_source(source.index) if isinstance(source, Member) else source
    if not is_path(file):
        return source.images.images.read_bytes(source.index), None
    if not os.path.isfile(file):
        raise VitError("it is not a regular file")
    return Path(file).read_bytes(), Path(file)


def _generate_names(stem: str, suffix: str = "") -> Iterator[str]:
    return (f"{stem}{suffix}" if number == 1 else f"{stem}-{number}{suffix}" for number in count(1))


def _create_directory_names(labels: Sequence[str], reserved: Sequence[str]) -> list[str]:
    """Return a unique directory name for each label, also on case-insensitive file systems."""
    names, normalized_names = [], set(reserved)
    for label in labels:
        for name in _generate_names(_sanitize_name(label)):
            if (normalized_name := normalize_unicode(name).casefold()) not in normalized_names:
                break
        names.append(name)
        normalized_names.add(normalized_name)
    return names


def _sanitize_name(text: str) -> str:
    """Return `text` as one non-hidden path component that is valid on every operating system."""
    name = re.sub(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*]', "_", text)
    name = name.encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)  # on Windows
    return name if name and is_visible(name) and not is_device else f"_{name}"
