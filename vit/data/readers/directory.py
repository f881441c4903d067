"""A directory or an archive of images, labelled by the names of its subdirectories or by its sidecar tables."""

import logging
import os
from collections import Counter
from contextlib import suppress

from vit.data.readers.base import NoLabelsError, Row, Source, match_label
from vit.data.readers.class_directories import (
    check_class_directories,
    find_class_parent,
    find_mask_directories,
    find_split_directories,
    list_wrappers,
    read_class_rows,
)
from vit.data.readers.file_tree import COMPRESSED_SUFFIXES, get_basename, join_path, refuse_compressed_files
from vit.data.readers.split_names import parse_split, tokenize_name
from vit.data.readers.tables.sidecar_tables import SidecarTables
from vit.data.readers.unused_files import account_for_files
from vit.errors import VitError, some_of
from vit.model.classes import normalize_unicode

log = logging.getLogger(__name__)

_BATCH_WORDS = {"image", "images", "img", "imgs", "part", "batch", "shard", "chunk", "folder"}
_MIN_PURITY = 0.9


def read_rows(source: Source) -> list[Row] | None:
    tree, root = source.tree, source.path
    if not tree.is_directory(root):
        return None
    if source.options.get("images") is None and not tree.has_images(root):
        tree.mount_archives(root)
        if not tree.has_images(root):
            refuse_compressed_files(tree.find_files(root, COMPRESSED_SUFFIXES, depth=1))
    return Layout(source).read_rows() if source.read_labels else list(map(Row, tree.iterate_images(root)))


class Layout:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tree, self.root, self.options = tree, root, options = source.tree, source.path, source.options
        self.requires_table = any(options.get(name) for name in ("path_column", "label_column", "images"))
        self.wrappers, self.split_directories = find_split_directories(tree, root)
        self.directories = self.split_directories or {"train": root}
        self.class_parents: dict[str, str] = {}  # for each split that has class directories
        self.classes: set[str] = set()
        for split in sorted(self.directories, key=lambda split: split != "train"):
            if parent := find_class_parent(tree, self.directories[split], self.classes):
                self.class_parents[split] = parent
                self.classes = self.classes or {
                    normalize_unicode(get_basename(p)) for p in tree.list_image_directories(parent)
                }
        split_wrappers = [wrapper for path in self.split_directories.values() for wrapper in list_wrappers(tree, path)]
        self.tables = SidecarTables(source, [*self.wrappers, *split_wrappers])

    def read_rows(self) -> list[Row]:
        if pattern := self.options.get("label_pattern"):
            account_for_files(self.source, rows := self._match_paths(pattern))
            return rows
        class_depth = self.options.get("class_depth")
        rows = self._read_all_tables() if not class_depth and self._prefers_tables() else []
        if not rows and self.requires_table:
            raise VitError(f"the --data options are for a table, and {self.root} has none with labels{self._reasons}")
        rows = rows or self._read_tables_of_flat_splits()
        splits = {row.split for row in rows if row.target or row.split != "test"}
        self._report_table_rows(rows, splits)
        parents = {split: parent for split, parent in self.class_parents.items() if split not in splits}
        parents = parents if self.split_directories or not rows else {}
        class_rows = {
            split: read_class_rows(self.tree, path, split, class_depth or 1) for split, path in parents.items()
        }
        if parents:
            paths = ", ".join(f"{split} in {path}" for split, path in parents.items())
            self.source.notes.append(f"Reading class directories: {paths}.")
        self._check_unused_directories(splits | parents.keys())
        if rows := rows + [row for each in class_rows.values() for row in each]:
            account_for_files(self.source, rows)
        for split in list(parents)[:1] if self.source.is_strict and not class_depth else ():  # train, if it exists
            check_class_directories(self.tree, parents[split], class_rows[split])
        return rows

    def _match_paths(self, pattern: str) -> list[Row]:
        prefix, rows = join_path(self.root, ""), []
        for split, directory in self.directories.items():
            for path in self.tree.iterate_images(directory):
                rows.append(Row(path, match_label(pattern, path.removeprefix(prefix)), split))
        if paths := [row.image.removeprefix(prefix) for row in rows if not row.target and row.split != "test"]:
            raise VitError(f"--data.label_pattern {pattern} does not match {some_of(paths, 3)}")
        self.source.notes.append(f"Reading {self.root}: labels in the paths, by the pattern {pattern}.")
        return rows

    def _report_table_rows(self, rows: list[Row], splits: set[str | None]) -> None:
        for file in dict.fromkeys(row.file for row in rows):
            self.source.notes.append(self.tables.descriptions[file])
        listed = {row.image for row in rows}
        for directory in (path for split, path in self.directories.items() if split in splits):
            if unlisted := [path for path in self.tree.iterate_images(directory) if path not in listed]:
                log.warning("Skipping %d images that no table lists: %s", len(unlisted), some_of(unlisted, 3))

    def _check_unused_directories(self, splits: set[str | None]) -> None:
        if not splits and not self.tree.has_images(self.root):
            example = join_path(self.root, "CLASS/photo.jpg")
            raise VitError(f"{self.root} has no class directories with images: arrange it as {example}{self._reasons}")
        required = (path for split, path in self.split_directories.items() if split not in {*splits, "test"})
        if unlabelled := next(filter(self.tree.has_images, required), None if splits else self.root):
            raise NoLabelsError(
                f"the images in {unlabelled} have no labels: sort them into class directories, list them in a CSV, "
                "or for ImageNet put LOC_val_solution.csv in the parent directory. For names such as cat.12.jpg, pass "
                rf"--data.label_pattern '([^/]+?)[._-]?\d+\.\w+$'{self._reasons}"
            )
        used = [path for split, path in self.directories.items() if split in splits]
        unused = [path for path in self.tree.list_image_directories(self.wrappers[-1]) if path not in used]
        if self.split_directories and unused:
            log.info("Skipping %s, which is not a labelled train, val or test split.", some_of(unused))

    @property
    def _reasons(self) -> str:
        return "".join(f"\n  {reason}" for reason in list(dict.fromkeys(self.tables.skip_reasons))[:5])

    def _prefers_tables(self) -> bool:
        """Directory names are the labels, unless the directories are evidently not classes."""
        parent = next(iter(self.class_parents.values()), None)
        if not (self.tables.files and parent) or self.requires_table:
            return bool(self.tables.files)
        if ("train" in self.directories and "train" not in self.class_parents) or self.tree.list_entries(parent).images:
            return True
        has_masks = find_mask_directories({name: name for name in self.classes})
        if len(self.classes) < 2 or has_masks or _are_batch_names(self.classes):
            return True
        if not self.split_directories and parent != self.root and len(self.tables.splits) > 1:
            return True  # images/CLASS/, and a list of files for each split
        return self._has_own_classes(self.tables.find_label_tables(), parent)

    def _has_own_classes(self, files: list[str], parent: str) -> bool:
        """Return True if the tables label most images of `parent`, with classes that are mixed in its directories."""
        prefix, pairs = join_path(parent, ""), []
        with suppress(VitError):  # reported by `account_for_files`
            rows = [row for row in self.tables.read_rows(files) if row.image.startswith(prefix)]
            pairs = [(row.image.removeprefix(prefix).partition(os.sep)[0], str(row.target)) for row in rows]
        names = {name.casefold() for name in self.classes}
        if 2 * sum(target.casefold() in names for _, target in pairs) >= len(pairs):
            return False
        return _compute_purity(pairs) < _MIN_PURITY and not self.tree.has_images(parent, 2 * len(pairs))

    def _read_all_tables(self) -> list[Row]:
        rows = self.tables.read_rows(self.tables.files)
        for row in rows:
            row.split = row.split or self._get_directory_split(row.image)
        return rows if any(row.target for row in rows) else []

    def _read_tables_of_flat_splits(self) -> list[Row]:
        """For Tiny-ImageNet, whose training images are in class directories and whose validation images are listed."""
        flat_splits = set(self.split_directories) - set(self.class_parents)
        if not flat_splits or not self.class_parents:
            return []
        files = [file for file in self.tables.files if parse_split(os.path.basename(file)) in (None, *flat_splits)]
        try:
            rows = self.tables.read_rows(files)
        except VitError as error:
            if flat_splits != {"test"}:
                raise
            log.info("%s", error)
            return []
        rows = [row for row in rows if self._get_directory_split(row.image) in flat_splits]
        names_classes = False
        for row in rows:
            row.split = self._get_directory_split(row.image)
            if isinstance(row.target, str) and normalize_unicode(row.target) in self.classes:
                row.target, names_classes = (row.target,), True  # so that it is not split at a separator
        if rows and not names_classes:
            # The tables number the classes that the directories name, so only the tables can label both splits.
            all_rows = self._read_all_tables() if "train" in self.tables.splits else []
            if any(row.split == "train" for row in all_rows):
                return all_rows
        return rows if names_classes or (flat_splits != {"test"} and any(row.target for row in rows)) else []

    def _get_directory_split(self, image: str) -> str:
        splits = (split for split, path in self.split_directories.items() if image.startswith(join_path(path, "")))
        return next(splits, "train")


def _are_batch_names(names: set[str]) -> bool:
    """`images_001` and `images_002` are parts of one large data set."""
    words = {tuple(word for word in tokenize_name(name) if len(word) > 1) for name in names}
    return len(words) == 1 and bool(_BATCH_WORDS.intersection(*words))


def _compute_purity(pairs: list[tuple[str, str]]) -> float:
    """Return the fraction of (key, value) pairs that have the most common value of their key."""
    max_counts = {key: count for (key, _), count in reversed(Counter(pairs).most_common())}
    return sum(max_counts.values()) / len(pairs)
