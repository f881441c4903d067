"""The image files under a folder."""

import logging
import os
from collections.abc import Iterable, Iterator

from vit.errors import VitError
from vit.images.formats import looks_like_image
from vit.images.read import RAW_SUFFIXES
from vit.utils.files import StrPath

log = logging.getLogger(__name__)

# The last two lines cannot be read. They are listed so that each such file is reported, not skipped.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".bmp", ".gif", ".webp", ".tif", ".tiff"),
    *(".heic", ".heif", ".hif", ".avif", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm", ".dcm", ".dicom"),
    *(".jxl", ".svg", ".psd", ".tga", ".ico", ".pcx", ".exr"),
    *RAW_SUFFIXES,
)
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".3gp", ".flv")
NOT_A_CLASS = "NOT-A-CLASS.txt"  # `predict --sort-into` puts it into `unknown/`, and training then skips that folder
_LITTER = {"__MACOSX", "__pycache__", "@eaDir", "Thumbs.db", "$RECYCLE.BIN", "System Volume Information"}


def is_visible(name: str) -> bool:
    """False for hidden files, and for what operating systems leave behind."""
    return not name.startswith(".") and name not in _LITTER


def visible_entries(folder: StrPath) -> list[os.DirEntry[str]]:
    """A folder's visible entries, by name."""
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if is_visible(entry.name)]
    return sorted(kept, key=lambda entry: entry.name)


def find_images(folder: StrPath, other_files: list[str] | None = None) -> Iterator[str | VitError]:
    """Every image at any depth, lazily and in name order; an error in place of a folder that cannot be listed.

    The paths of all other files are appended to `other_files`.
    """
    # The remaining entries of each folder on the way down. Recursion would fail at a depth of 1,000.
    opened: dict[object, Iterator[os.DirEntry[str]]] = {}

    def enter(path: StrPath) -> None:
        status = os.stat(path)
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
        if identity not in opened:  # else a link leads in a circle
            opened[identity] = iter(visible_entries(path))

    try:
        enter(folder)
    except OSError as error:
        yield FolderError(folder, error.strerror or str(error))
    while opened:
        entry = next(next(reversed(opened.values())), None)
        if entry is None:
            opened.popitem()
            continue
        try:
            if entry.is_dir():
                enter(entry.path)
            elif is_image(entry):
                yield entry.path
            elif other_files is not None:
                other_files.append(entry.path)
        except OSError as error:
            yield FolderError(entry.path, error.strerror or str(error))


def warn_of_videos(directory: StrPath, files: Iterable[str]) -> None:
    if count := sum(file.lower().endswith(_VIDEO_SUFFIXES) for file in files):
        log.warning("Skipping %s video files in %s: extract their frames to use them.", f"{count:,}", directory)


def is_image(entry: os.DirEntry[str]) -> bool:
    """By its name, or failing that by its first bytes."""
    if entry.name.lower().endswith(SUFFIXES):
        return not entry.is_dir()
    return entry.is_file() and looks_like_image(entry.path)


class FolderError(VitError):
    def __init__(self, folder: StrPath, cause: str) -> None:
        self.path = os.fspath(folder)
        super().__init__(f"{self.path}: {cause}")
