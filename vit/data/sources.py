"""Open the data at a path, in any format that has a reader."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from vit.data.images import Images
from vit.data.labelled import LabelledData
from vit.data.objects import DataInput, store_data
from vit.data.options import ReaderOptions, check_option_names, check_option_values
from vit.data.readers import cifar
from vit.data.readers.base import NoLabelsError, Source
from vit.data.readers.containers import hub, webdataset
from vit.data.readers.containers.shards import SHARD_DEPTH
from vit.data.readers.directory import Layout
from vit.data.readers.file_tree import (
    ARCHIVE_SUFFIXES,
    COMPRESSED_SUFFIXES,
    FileTree,
    has_image_suffix,
    refuse_compressed_files,
)
from vit.data.readers.registry import COLLECTION_SUFFIXES, read_rows
from vit.data.rows import Labels, build_labelled_data, parse_targets
from vit.data.summary import DataSummary
from vit.errors import UsageError, VitError
from vit.images.find import find_images
from vit.images.inputs import ImageSource
from vit.utils.files import StrPath

log = logging.getLogger(__name__)

_OPTION_EVIDENCE = {  # what a reader's note says if it has applied the option
    "group_column": "groups in column",
    "split_column": "splits in column",
    "class_depth": "Reading class directories",
    "label_pattern": "labels in the paths",
}


@dataclass(frozen=True)
class ImageList:
    """Images in the order of their table or container, with their optional annotations."""

    images: Images
    splits: list[str | None]  # "train", "val", "test", or None if the data does not specify it
    labels: list[Labels]  # empty for an unlabelled image

    def __len__(self) -> int:
        return len(self.labels)

    def get_name(self, index: int) -> str:
        return self.images.get_name(index)

    def get_source(self, index: int) -> ImageSource:
        return self.images.get_source(index)


def open_data(
    root: DataInput, *, splits: Sequence[str] = (), is_strict: bool = True, **options: Unpack[ReaderOptions]
) -> LabelledData:
    """List labelled images in any format of docs/data.md, without decoding them, and log their summary.

    If only one split is needed, `splits` names the candidates in order of preference. The others are not downloaded.
    Pass `is_strict=False` for the data of a stored run, whose reading was accepted when the run began.
    """
    data, summary = _read_data(replace(_create_source(root, options), preferred_splits=splits, is_strict=is_strict))
    log.info("%s", summary)
    return data


def inspect(data: DataInput, **options: Unpack[ReaderOptions]) -> DataSummary:
    """Return how labelled images are read, without decoding any of them.

    Args:
        data: Labelled images, in any form that `finetune` takes.
        options: The `--data.*` options of the command, needed only if the data is ambiguous: see `ReaderOptions`.

    Raises:
        VitError: The data has several readings. The message names the option that selects one.
    """
    return _read_data(_create_source(data, options))[1]


def _read_data(source: Source) -> tuple[LabelledData, DataSummary]:
    rows = read_rows(source)
    for name, evidence in _OPTION_EVIDENCE.items():
        if (value := source.options.get(name)) not in (None, "none") and not any(evidence in n for n in source.notes):
            raise UsageError(f"--data.{name} is {value!r}, but {source.path} has nothing that it applies to")
    data = build_labelled_data(rows, source)
    return data, DataSummary._create(data, source.notes, source.unused_files)


def download_data(name: str) -> LabelledData:
    source = Source(name, FileTree(), {}, is_strict=False)
    return build_labelled_data(cifar.download_rows(source.tree, name), source)


def _create_source(data: DataInput, options: ReaderOptions) -> Source:
    """Validate and normalize the paths, and mount the archives that contain them."""
    check_option_names(options)
    check_option_values(options)
    root = store_data(data, options)
    tree, path = FileTree(options.get("encoding")), str(Path(root).expanduser())
    if not os.path.exists(path) and hub.is_hub_id(os.fspath(root)):
        return Source(os.fspath(root), tree, options)
    if not (path.lower().endswith(".tar") and os.path.isfile(path) and webdataset.are_shards([path])):
        tree.mount_containing_archive(path)
    if not (tree.is_directory(path) or tree.is_file(path)):
        raise VitError(
            f"there is no data at {path}: give a directory of class directories, a table of paths and labels, "
            "a .zip, Parquet files, tar shards, or a hub data set as OWNER/NAME"
        )
    refuse_compressed_files([path] if tree.is_file(path) and path.lower().endswith(COMPRESSED_SUFFIXES) else [])
    if tree.is_file(path) and has_image_suffix(path):
        raise VitError(f"{path} is one image: give a directory of class directories, or a table of paths and labels")
    if (images := options.get("images")) is not None:
        options = {**options, "images": (images := os.path.normpath(os.path.expanduser(images)))}
        tree.mount_containing_archive(images)
        if not tree.is_directory(images):
            raise VitError(f"there is no directory or .zip at {images}, which --data.images names")
    return Source(path, tree, options)


def is_collection(path: StrPath) -> bool:
    """Return True for a table or a container, and False for an image or a directory of images."""
    path = os.path.expanduser(path)
    if not os.path.isdir(path):
        return path.startswith("hf:/") or path.lower().endswith(COLLECTION_SUFFIXES)
    with suppress(VitError):
        if next(find_images(path), None) is None:
            suffixes = (".parquet", *ARCHIVE_SUFFIXES)
            return hub.is_saved_dataset(path) or bool(FileTree().find_files(path, suffixes, SHARD_DEPTH))
    return False


def open_images(path: StrPath, **options: Unpack[ReaderOptions]) -> ImageList:
    """List all images of a table, a container or a directory. Missing or ambiguous labels are ignored."""
    source, rows = replace(_create_source(path, options), is_strict=False), []
    try:
        rows = read_rows(source)
        labels = parse_targets(rows, options.get("label_separator"))
    except VitError as error:
        if options.get("label_column") is not None:
            raise
        rows = rows or read_rows(replace(source, read_labels=False))
        labels = [()] * len(rows)
        log.log(logging.DEBUG if isinstance(error, NoLabelsError) else logging.INFO, "Ignoring the labels: %s", error)
    for note in dict.fromkeys(source.notes):
        log.info("%s", note)
    if not rows:
        raise VitError(f"{source.path} contains no images")
    merged: dict[tuple[str, str | None], set[str]] = {}  # an image that is in two splits is listed twice
    for row, names in zip(rows, labels, strict=True):
        merged.setdefault((row.image, row.split), set()).update(names)
    files = list(source.tree.iterate_images(source.path)) if source.tree.is_directory(source.path) else []
    if not set(files).isdisjoint(
        row.image for row in rows
    ):  # list every file of a directory, also those that have no row
        file_labels = {image: names for (image, _), names in merged.items()}
        splits = dict(merged.keys()) if any(row.split != "train" for row in rows) else {}
        merged = {(file, splits.get(file)): file_labels.get(file, set()) for file in files}
    images = source.tree.open_images([image for image, _ in merged])
    return ImageList(images, [split for _, split in merged], [tuple(sorted(names)) for names in merged.values()])


def find_class_parents(root: StrPath) -> list[Path]:
    """Return the directories in which a new subdirectory would be read as a class."""
    path = Path(root).expanduser()
    with suppress(VitError):  # reported by `open_data`
        if path.is_dir():
            return list(map(Path, Layout(Source(str(path), FileTree(), {})).class_parents.values()))
    return []
