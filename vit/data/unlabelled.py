"""Distinguish unlabelled images from labelled data whose classes a model lacks."""

import os
from collections.abc import Sequence
from pathlib import Path

from vit.data.options import ReaderOptions
from vit.data.sources import ImageList, open_images
from vit.errors import VitError
from vit.model.classes import Class, match_classes
from vit.utils.files import StrPath

_SAMPLE_SIZE = 100  # images, to test whether directories are named after classes


def open_unlabelled_images(root: StrPath, classes: Sequence[Class], options: ReaderOptions) -> ImageList | None:
    """Return None if the data looks labelled, so that a misspelt class is reported and not treated as unlabelled."""
    images, root_path = open_images(root, **options), Path(os.path.abspath(os.path.expanduser(root)))
    indices = range(0, len(images), 1 + len(images) // _SAMPLE_SIZE)
    parents = {index: Path(os.path.abspath(images.get_name(index))).parent for index in indices}
    if any(not set(images.labels[index]) <= set(parent.parts) for index, parent in parents.items()):
        return None  # these labels are from a table
    labels = {label for index in indices for label in images.labels[index]}
    for names in (labels, {parent.name for parent in parents.values() if parent != root_path}):
        if names and 2 * sum(_is_class(name, classes) for name in names) >= len(names):
            return None
    return images


def _is_class(name: str, classes: Sequence[Class]) -> bool:
    try:
        return bool(match_classes([Class(name, name)], classes))
    except VitError:
        return False
