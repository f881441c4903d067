"""Groups of copies among files, directories, tables and containers."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Unpack

import numpy as np

from vit.analysis.scan import concatenate_splits, scan_images
from vit.data.duplicates.groups import list_components
from vit.data.duplicates.links import MIN_REPORTED_SIMILARITY
from vit.data.images import Files
from vit.data.labelled import Split
from vit.data.options import ReaderOptions
from vit.data.readers.class_directories import find_split_directories
from vit.data.readers.file_tree import FileTree
from vit.data.readers.split_names import SPLIT_NAMES, parse_split
from vit.data.sources import ImageList, is_collection, open_images
from vit.errors import ImageError, VitError
from vit.images.find import FolderError
from vit.infer.batches import OnError, expand
from vit.infer.loading import load
from vit.utils.files import StrPath

Kind = Literal["copies", "look-alikes"]
Annotation = tuple[str | None, tuple[str, ...]]  # split, labels


@dataclass(frozen=True)
class Group:
    """A group of images that are copies of each other, or that look alike.

    Attributes:
        paths: The images in the group.
        splits: The splits that they are in: "train", "val" or "test".
        labels: Their labels, from the directory names or the table.
        kind: "copies" if they are the same picture. "look-alikes" may differ in details, and are not safe to delete.
        similarity: The similarity of the weakest link in the group. It is 1 only for identical files.
        labels_differ: True if the images do not all have the same labels.
    """

    paths: list[str]
    splits: list[str]
    labels: list[str]
    kind: Kind
    similarity: float
    labels_differ: bool

    @property
    def crosses_splits(self) -> bool:
        """True if the group spans several splits, which leaks training images into a score."""
        return len(self.splits) > 1


def duplicates(
    paths: StrPath | Sequence[StrPath],
    *,
    look_alikes: bool = False,
    model: StrPath | None = None,
    device: str = "auto",
    bands: Sequence[int] | None = None,
    on_error: OnError = None,
    **options: Unpack[ReaderOptions],
) -> list[Group]:
    """Find groups of copies: images that are identical, resized, recompressed or lightly cropped. Nothing is deleted.

    Args:
        paths: Image files, directories, tables or archives.
        look_alikes: Also return groups of mirrored or recoloured versions, bursts and very similar objects.
        model: An optional model whose embeddings suggest more pairs to compare. The search works without one.
        device: The device for that model.
        bands: The bands to read from multi-band TIFFs, numbered from 1.
        on_error: A function that is called with the path and the cause for each unreadable image, which is then
            skipped. Without it, such an image raises `ImageError`.
        options: The `--data.*` options of the command, which are needed only if the data is ambiguous: see
            `ReaderOptions`.
    """
    report = on_error or _raise_error
    roots = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = dict(_list_files([root for root in roots if not is_collection(root)], report))
    file_list = ImageList(Files(files), [split for split, _ in files.values()], [names for _, names in files.values()])
    collections = [open_images(root, **options) for root in roots if is_collection(root)]
    splits, annotations = _deduplicate_paths([*collections, file_list])
    if not annotations:
        return []
    classifier = load(model, device=device) if model else None
    images = concatenate_splits(splits, classifier, bands)
    scan = scan_images(images, classifier)
    for index, cause in scan.errors.items():
        report(images.get_name(index), cause)

    def create_group(kind: Kind, members: list[int], similarity: float) -> Group:
        split_names = sorted({split for index in members if (split := annotations[index][0])})
        label_sets = {annotations[index][1] for index in members} - {()}
        labels, names = sorted(set().union(*label_sets)), list(map(images.get_name, members))
        return Group(names, split_names, labels, kind, round(similarity, 3), len(label_sets) > 1)

    copies = list_components(scan.copies)
    reported = {tuple(members) for members, _ in copies}
    similar = list_components(scan.links[scan.links["similarity"] >= MIN_REPORTED_SIMILARITY]) if look_alikes else []
    groups = [create_group("copies", *component) for component in copies]
    return groups + [create_group("look-alikes", *each) for each in similar if tuple(each[0]) not in reported]


def _raise_error(path: str, cause: str) -> None:
    raise ImageError(f"{path}: {cause}")


def _deduplicate_paths(image_lists: list[ImageList]) -> tuple[list[Split], list[Annotation]]:
    """List each real path once per split: a file that is reached twice is not a copy that can be deleted."""
    seen: set[tuple[str, str | None]] = set()
    label_indices: dict[tuple[str, ...], int] = {}
    splits, annotations = [], []
    for images in image_lists:
        rows = []
        for row in range(len(images)):
            if (key := (os.path.realpath(images.get_name(row)), images.splits[row])) not in seen:
                seen.add(key)
                rows.append(row)
        annotations += [(images.splits[row], images.labels[row]) for row in rows]
        labels = [label_indices.setdefault(images.labels[row], len(label_indices)) for row in rows]
        if rows:
            splits.append(Split(images.images, np.array(rows), np.array(labels)))
    return splits, annotations


def _list_files(roots: list[StrPath], report: Callable[[str, str], None]) -> Iterator[tuple[str, Annotation]]:
    get_annotation = cache(_infer_annotation)
    for root in roots:
        for path in expand(root):
            if isinstance(path, FolderError):
                report(path.path, str(path).removeprefix(f"{path.path}: "))
            else:
                yield str(path), get_annotation(os.path.dirname(str(path)), os.fspath(root))


def _infer_annotation(parent: str, root: str) -> Annotation:
    """Use the directories at and below `root`, or for a single file its parent and grandparent."""
    directory, top_directory = (Path(os.path.abspath(os.path.expanduser(name))) for name in (parent, root))
    top_directory = top_directory if directory.is_relative_to(top_directory) else directory.parent
    chain = [level for level in (*reversed(directory.parents), directory) if level.is_relative_to(top_directory)]
    for depth, level in enumerate(chain):
        if split := _get_directory_split(level):
            below = [inner.name for inner in chain[depth + 1 :]]
            # Unpacking leaves wrappers, as in `seg_train/seg_train/forest`.
            wrapped = len(below) > 1 and below[0] == level.name
            return split, tuple(below[wrapped:][:1])
    return None, (chain[min(1, len(chain) - 1)].name,)


def _get_directory_split(directory: Path) -> str | None:
    """Apply the rule of `open_data`, which distinguishes the class `train` from the training split."""
    if not parse_split(directory.name):
        return None
    try:
        splits = find_split_directories(FileTree(), str(directory.parent))[1]
        return next((split for split, path in splits.items() if path == str(directory)), None)
    except VitError:  # ambiguous; accept an exact split name if it has subdirectories
        return SPLIT_NAMES.get(directory.name.lower()) if any(path.is_dir() for path in directory.iterdir()) else None
