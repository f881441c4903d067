"""The input and the output of a reader."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from vit.data.options import ReaderOptions
from vit.data.readers.file_tree import FileTree
from vit.errors import VitError

# A string is the text of a cell, which is parsed later. A tuple holds class names. None marks an unlabelled image.
type Target = str | tuple[str, ...] | None


class NoLabelsError(VitError):
    """The data has no labels at all, as with a competition's test images."""


@dataclass(frozen=True)
class Source:
    path: str  # a file or a directory in `tree`, or a hub id
    tree: FileTree
    options: ReaderOptions
    read_labels: bool = True  # if False, the reader lists the images and ignores their annotations
    preferred_splits: Sequence[str] = ()  # a reader may skip all splits but the first of these that exists
    is_strict: bool = True  # if False, accept the default reading although another is possible
    notes: list[str] = field(default_factory=list)  # readers append a sentence on each file that they use
    unused_files: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Row:
    image: str  # a path, or a name that `FileTree.register` returned
    target: Target = ""
    split: str | None = None  # "train", "val", "test", or None if the data does not specify it
    group: str = ""
    file: str = ""  # the table or the container that has this row
    line: int = 0  # 0 unless the row is in a table
    annotator: str = ""

    @property
    def location(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else self.image


def is_reserved_name(name: str) -> bool:
    """Annotation tools and file servers use these names for images that belong to no class."""
    return bool(re.fullmatch(r"(?i)_*(unlabell?ed|no_label)_*|[#@](recycle|snapshot|recently-snapshot)", name))


def match_label(pattern: str, path: str) -> tuple[str, ...]:
    """Return the first group of `label_pattern`, or no label if it does not match `path`."""
    match = re.search(pattern, path.replace(os.sep, "/"))
    return (match[1],) if match and match[1] else ()
