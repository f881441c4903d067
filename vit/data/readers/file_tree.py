"""One view of directories on disk and of the members of archives and containers."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from vit.data.images import Container, Files, Images, SelectedImages
from vit.data.readers.containers.archives import Archive, ArchiveEntry, decode_name, list_tar_entries, list_zip_entries
from vit.errors import VitError, some_of
from vit.images.find import SUFFIXES, FolderError, is_image, is_visible, visible_entries
from vit.images.read import read_image
from vit.storage.run_directory import RunDirectory

ARCHIVE_SUFFIXES = (".zip", ".tar")
COMPRESSED_SUFFIXES = (".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")
# These are never opened to test whether they are images: some data sets have one for every image.
_NON_IMAGE_SUFFIXES = (".txt", ".csv", ".json", ".xml", ".npy", ".mat", ".parquet", *ARCHIVE_SUFFIXES)
_MAX_DEPTH = 200
_MAX_PROBED_BYTES = 10**8
_RUN = RunDirectory(Path())  # for the names of its files


@dataclass
class Entries:
    """The sorted names in one directory."""

    directories: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)


class FileTree:
    """Lists each directory once, and never stats an image. A mounted archive is a directory: `data.zip/cat/1.jpg`."""

    def __init__(self, encoding: str | None = None) -> None:
        self.encoding = encoding  # of tables and of the names in archives
        self._entries: dict[str, Entries] = {}
        self._members: dict[str, tuple[Container, int]] = {}
        self._member_sizes: dict[str, int] = {}

    def list_entries(self, directory: str) -> Entries:
        if directory not in self._entries:
            self._entries[directory] = _scan_directory(directory)
        return self._entries[directory]

    def is_directory(self, path: str) -> bool:
        return path in self._entries or os.path.isdir(path)

    def is_file(self, path: str) -> bool:
        return path in self._members or os.path.isfile(path)

    def list_subdirectories(self, directory: str) -> list[str]:
        paths = (join_path(directory, name) for name in self.list_entries(directory).directories)
        return [path for path in paths if not self._is_run_directory(path)]

    def list_image_directories(self, directory: str) -> list[str]:
        """Return the subdirectories that contain an image at any depth."""
        return list(filter(self.has_images, self.list_subdirectories(directory)))

    def has_images(self, directory: str, min_count: int = 1) -> bool:
        """Return True for an unreadable directory, so that `iterate_images` reports it if its images are needed."""
        try:
            return len(list(islice(self.iterate_images(directory), min_count))) == min_count
        except FolderError:
            return True

    def iterate_images(self, directory: str, _ancestors: tuple[str, ...] = ()) -> Iterator[str]:
        """Yield the images at any depth, in name order."""
        entries, prefix = self.list_entries(directory), join_path(directory, "")
        if not entries.directories:
            yield from (prefix + name for name in entries.images)
        elif len(_ancestors) > _MAX_DEPTH:
            raise VitError(f"{directory[:80]}... is more than {_MAX_DEPTH} directories deep")
        elif (real_path := os.path.realpath(directory)) not in _ancestors:  # symbolic links may form a cycle
            directories = set(entries.directories)
            for name in sorted(entries.images + entries.directories):
                if name not in directories:
                    yield prefix + name
                elif not self._is_run_directory(prefix + name):
                    yield from self.iterate_images(prefix + name, (*_ancestors, real_path))

    def find_files(self, directory: str, suffixes: tuple[str, ...], depth: int = 0) -> list[str]:
        """Return the non-image files with one of `suffixes`, up to `depth` levels below `directory`."""
        names = self.list_entries(directory).other_files
        files = [join_path(directory, name) for name in names if name.lower().endswith(suffixes)]
        for subdirectory in self.list_subdirectories(directory) if depth else ():
            files += self.find_files(subdirectory, suffixes, depth - 1)
        return files

    def iterate_other_files(self, directory: str) -> Iterator[str]:
        """Yield the non-image files at any depth, breadth first."""
        directories, visited = [directory], set()
        for path in directories:
            if (real_path := os.path.realpath(path)) not in visited:
                visited.add(real_path)
                with suppress(FolderError):  # reported by `iterate_images`, if it matters
                    yield from (join_path(path, name) for name in self.list_entries(path).other_files)
                    directories += self.list_subdirectories(path)

    def get_size(self, file: str) -> int:
        return self._member_sizes[file] if file in self._members else os.path.getsize(file)

    def read_bytes(self, file: str) -> bytes:
        return self.open_images([file]).read_bytes(0)

    def register(self, container: Container) -> list[str]:
        """Make the members of `container` readable by name, and return their names."""
        names = list(map(container.get_name, range(len(container))))
        self._members.update((name, (container, index)) for index, name in enumerate(names))
        return names

    def open_images(self, paths: Sequence[str]) -> Images:
        files = Files(path for path in paths if path not in self._members)
        if len(files) == len(paths):
            return files
        file_indices, numbers = iter(range(len(files))), dict[Images, int]()
        members = (self._members.get(path) or (files, next(file_indices)) for path in paths)
        indices = np.array([(numbers.setdefault(container, len(numbers)), index) for container, index in members])
        return SelectedImages(list(numbers), indices)

    def mount_containing_archive(self, path: str) -> None:
        """Mount `path` or its ancestor, if that is an archive."""
        for ancestor in map(str, [Path(path), *Path(path).parents]):
            if ancestor.lower().endswith(ARCHIVE_SUFFIXES) and os.path.isfile(ancestor):
                self.mount_archive(ancestor)

    def mount_archives(self, directory: str) -> None:
        """List the archives in `directory` as its subdirectories, as for `train.zip` and `test.zip`."""
        for archive in filter(os.path.isfile, self.find_files(directory, ARCHIVE_SUFFIXES, depth=1)):
            self.mount_archive(archive)
            siblings = self.list_entries(get_parent(archive))
            siblings.other_files.remove(os.path.basename(archive))
            siblings.directories = sorted([*siblings.directories, os.path.basename(archive)])

    def mount_archive(self, archive: str) -> None:
        if archive in self._entries:
            return
        is_tar, members = archive.lower().endswith(".tar"), dict[str, ArchiveEntry]()
        children: dict[str, set[str]] = defaultdict(set, {archive: set()})
        for entry in list_tar_entries(archive) if is_tar else list_zip_entries(archive, self.encoding):
            name = entry.name
            if is_tar:
                name = decode_name(archive, name.encode(errors="surrogateescape"), self.encoding)
            parts, path = [part for part in name.split("/") if part not in ("", ".", "..")], archive
            if parts and all(map(is_visible, parts)):
                for part in parts:
                    children[path].add(part)
                    path += os.sep + part
                members.setdefault(path, entry)
        self.register(Archive(archive, members))
        self._member_sizes |= {path: entry.size for path, entry in members.items()}
        for directory, names in children.items():
            entries = self._entries[directory] = Entries()
            for name in sorted(names):
                if (path := directory + os.sep + name) in children:
                    entries.directories.append(name)
                else:
                    (entries.images if self._is_image_member(path) else entries.other_files).append(name)

    def _is_image_member(self, path: str) -> bool:
        if has_image_suffix(path) or path.lower().endswith(_NON_IMAGE_SUFFIXES):
            return has_image_suffix(path)
        try:
            return self.get_size(path) <= _MAX_PROBED_BYTES and bool(read_image(self.read_bytes(path), min_side=1))
        except VitError:
            return False

    def _is_run_directory(self, directory: str) -> bool:
        """A run directory contains an image, its training curves, but is not data."""
        try:
            entries = self.list_entries(directory)
        except FolderError:  # reported by `iterate_images`
            return False
        has_curves = _RUN.curves_file.name in entries.images
        return has_curves and (_RUN.config_file.name in entries.other_files or RunDirectory(Path(directory)).exists())


def refuse_compressed_files(files: Sequence[str]) -> None:
    if files:
        raise VitError(
            f"{some_of(files)} must be unpacked first: only .zip and uncompressed .tar files are read directly"
        )


def get_basename(directory: str) -> str:
    """Return the name of a directory, or that of an archive without its suffix."""
    name = os.path.basename(os.path.abspath(directory))
    return name[:-4] if name.lower().endswith(ARCHIVE_SUFFIXES) and os.path.isfile(directory) else name


def get_stem(file: str) -> str:
    return os.path.splitext(os.path.basename(file))[0]


def join_path(directory: str, name: str) -> str:
    """Omit a leading `./`, so that each file has one canonical path."""
    return name if directory == "." else os.path.join(directory, name)


def get_parent(path: str) -> str:
    return os.path.normpath(os.path.join(path, os.pardir))


def has_image_suffix(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _scan_directory(directory: str) -> Entries:
    entries = Entries()
    try:
        for entry in visible_entries(directory):
            if entry.is_symlink() and has_image_suffix(entry.name):  # following the link would need a stat call
                entries.images.append(entry.name)
            elif entry.is_dir():
                entries.directories.append(entry.name)
            elif not entry.name.lower().endswith(_NON_IMAGE_SUFFIXES) and is_image(entry):
                entries.images.append(entry.name)
            else:
                entries.other_files.append(entry.name)
    except OSError as error:
        raise FolderError(error.filename or directory, error.strerror or str(error)) from error
    return entries
