"""A reading must explain every file. Take splits and groups from the remaining tables, and refuse other readings."""

import json
import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from vit.data.readers.base import NoLabelsError, Row, Source, Target
from vit.data.readers.file_tree import get_parent, get_stem, has_image_suffix, join_path
from vit.data.readers.split_names import get_content_words, parse_split, tokenize_name
from vit.data.readers.tables import columns
from vit.data.readers.tables.cells import is_number, normalize_label, parse_list
from vit.data.readers.tables.dialects import BINARY_SUFFIXES, TABLE_SUFFIXES, read_text
from vit.data.readers.tables.path_column import NoImagesError
from vit.data.readers.tables.path_resolver import normalize_name
from vit.data.readers.tables.sidecar_tables import SUBMISSION, has_standard_name
from vit.data.readers.tables.table_file import TableFile
from vit.errors import VitError, some_of
from vit.images.find import warn_of_videos

log = logging.getLogger(__name__)

_DOCUMENT = re.compile(r"(?i)read.?me|licen[cs]e|changelog")
_TEXT_SUFFIXES = (".yaml", ".yml", ".dat", ".data", ".list", ".arff")
_ARRAY_SUFFIXES = (".mat", ".npy", ".pkl")
_OPAQUE_NAME = re.compile(  # the first bytes of such a file need not name an image
    rf"(?i)({'|'.join(map(re.escape, BINARY_SUFFIXES))}|(annot|label|coco|instances)[^/]*json)$"
)
_SAMPLE_BYTES, _SAMPLE_LINES = 2**18, 300
_IGNORE_SPLITS = "pass --data.split_column none to ignore the stated splits"


def account_for_files(source: Source, rows: list[Row]) -> None:
    """`rows` are the reading of a directory or of one table. Set `source.unused_files`."""
    tree, is_directory = source.tree, source.tree.is_directory(source.path)
    if is_directory:
        files = list(tree.iterate_other_files(source.path))
        warn_of_videos(source.path, files)
    else:  # the user chose the labels, so only splits matter
        files = [] if parse_split(get_stem(source.path)) else tree.find_files(get_parent(source.path), TABLE_SUFFIXES)
        files = [file for file in files if _describes_splits(file) or (_is_split_list(file) and file.endswith(".txt"))]
    used = {os.path.normpath(file) for file in {row.file for row in rows}}
    if files := [file for file in files if os.path.normpath(file) not in used]:
        reading = _Reading(source, rows, is_directory)
        unused = [file for file in files if not reading.merge_table(file)]
        reading.apply_splits(unused)
        source.unused_files.extend(unused if is_directory else ())


class _Reading:
    def __init__(self, source: Source, rows: list[Row], is_directory: bool) -> None:
        self._source, self._rows, options = source, rows, source.options
        self._is_directory = is_directory
        self._images = {row.image: row for row in rows}
        self._stems = set(map(_get_name_key, self._images))
        self._labels = set(map(_format_target, {row.target for row in rows}))
        self._label_files = list(dict.fromkeys(row.file for row in rows if row.file))
        is_explicit = any(options.get(name) for name in ("label_column", "class_depth", "label_pattern"))
        self._compares_labels = is_directory and source.is_strict and not is_explicit
        self._stated_splits = {row.split for row in rows} - {None, "train"}
        self._needs_splits = options.get("split_column") != "none" and len(self._stated_splits) < 2
        self._splits: dict[str, Row] = {}  # the row that states each image's split

    def merge_table(self, file: str) -> bool:
        """Return True if `file` supplied splits or groups."""
        if not file.lower().endswith(_TEXT_SUFFIXES + TABLE_SUFFIXES) or not (table_file := self._try_table(file)):
            return False
        table, options = table_file.table, self._source.options
        rows = [Row(row.image, file=file, line=row.line) for row in table_file.rows]
        if "score" in table.keys or not any(row.image in self._images for row in rows):  # a model's predictions
            return False
        unused = [column for column in range(len(table.columns)) if column != table_file.path_index]
        parts = columns.read_splits_and_groups(table, rows, unused, options, needs_label=False)
        if _describes_splits(file) and not rows[0].split:
            return False
        matching = [column for column in unused if self._matches_labels(rows, table.columns[column])]
        if self._compares_labels:
            self._check_labels(table_file, unused, matching)
        columns.check_group_columns(table, rows, [column for column in unused if column not in matching], self._source)
        is_list = self._needs_splits and _is_split_list(file) and get_stem(file) not in self._labels
        for row in (row for row in rows if row.image in self._images):
            self._images[row.image].group = self._images[row.image].group or row.group
            row.split = row.split or (_get_list_split(file) if is_list else None)
            if self._needs_splits and row.split and self._splits.setdefault(row.image, row).split != row.split:
                other = self._splits[row.image].file
                raise VitError(f"{other} and {file} put {row.image} in two splits: move one away, or {_IGNORE_SPLITS}")
        if parts := parts or ["a list of one split's images"] * is_list:
            self._source.notes.append(f"Reading {file}: {'; '.join(parts)}.")
        return bool(parts)

    def _try_table(self, file: str) -> TableFile | None:
        """Return None unless `file` is a table of images. Raise if it may contain labels but cannot be read."""
        stem, name_count = get_stem(file), 0
        is_sidecar = _get_name_key(file) in self._stems and not has_standard_name(file)  # one image's caption or boxes
        if is_sidecar or _DOCUMENT.search(stem) or SUBMISSION.search(stem):
            return None
        is_label_file = has_standard_name(file) and not _is_split_list(file)
        try:
            if (count := self._count_image_names(file)) is not None or _OPAQUE_NAME.search(file):
                name_count = count or 0
                return self._open_table(file)
            if is_label_file:
                read_text(self._source.tree, file)  # raises if it is not even text
        except VitError as error:
            is_explained = stem in map(get_stem, self._label_files) or _describes_splits(file)
            has_labels = name_count > 2 or (is_label_file and not isinstance(error, NoImagesError))
            if self._compares_labels and has_labels and not is_explained:
                raise self._create_error(f"{file}, which cannot be read", error) from error
        return None

    def apply_splits(self, unused: list[str]) -> None:
        """An image that no list names stays a training image. Remove from `unused` the files that are used."""
        for file in list(filter(_describes_splits, unused)):
            has_splits = self._splits or self._stated_splits
            if self._needs_splits and not has_splits and (self._is_directory or self._count_image_names(file)):
                self._read_numbered_splits(file, unused)
        for row in self._rows:
            row.group = row.group or self._images[row.image].group
            stated = self._splits.get(row.image, row).split
            row.split = stated if row.split in (None, "train") and stated not in self._stated_splits else row.split

    def _read_numbered_splits(self, file: str, unused: list[str]) -> None:
        """CUB-200 maps ids to paths in `images.txt`, and ids to a training flag in `train_test_split.txt`."""
        tree, index_file = self._source.tree, join_path(get_parent(file), "images.txt")
        with suppress(OSError, ValueError, KeyError):
            flags = dict(map(str.split, read_text(tree, file).strip().splitlines()))
            index = self._open_table(index_file)
            splits = [{"1": "train", "0": "test"}[flags[number]] for number in index.table.columns[0]]
            self._splits = {row.image: Row(row.image, split=name) for row, name in zip(index.rows, splits, strict=True)}
            unused[:] = [name for name in unused if name not in (file, index_file)]
            self._source.notes.append(f"Reading {file}: splits of the ids in {index_file}.")
        if not self._splits and self._source.is_strict:
            raise VitError(
                f"{file} seems to state splits, in a form that cannot be read: list each split's images in "
                f"train.txt, val.txt and test.txt, or {_IGNORE_SPLITS}"
            )

    def _count_image_names(self, file: str) -> int | None:
        """Count the data's images that the start of `file` names. Return None if it has no image name at all."""
        content = self._source.tree.read_bytes(file)[:_SAMPLE_BYTES]
        tokens = set(re.findall(r"""[^\s,;|"'/\\<>:=]+""", content.decode(json.detect_encoding(content), "replace")))
        names = {t for t in tokens if (_get_name_key(t) if has_image_suffix(t) else normalize_name(t)) in self._stems}
        if 2 * len(names) < min(len(self._images), _SAMPLE_LINES) and not _is_split_list(file):
            names = {name for name in names if not (name.isdecimal() or name.isalpha())}  # as in a list of classes
        return len(names) if names or any(map(has_image_suffix, tokens)) else None

    def _open_table(self, file: str) -> TableFile:
        """Its images may be anywhere in the data. Its labels, if they can be read, resolve ambiguous file names."""
        source = replace(self._source, options={"images": self._source.options.get("images")})
        with suppress(VitError):
            return TableFile(source, file)
        with suppress(NoImagesError):
            return TableFile(replace(source, read_labels=False), file)
        root = source.path if source.tree.is_directory(source.path) else None
        return TableFile(replace(source, options={"images": root}, read_labels=False), file)

    def _matches_labels(self, rows: list[Row], targets: Sequence[Target]) -> bool:
        """Return True if `targets` are the labels of the reading, or other names or numbers for them."""
        listed = ((self._images.get(row.image), target) for row, target in zip(rows, targets, strict=True))
        pairs = {(_format_target(row.target), _format_target(target)) for row, target in listed if row and target}
        ours, theirs = {label for label, _ in pairs}, {label for _, label in pairs}
        if all(label == other for label, other in pairs):
            return bool(pairs)
        if self._label_files and not any(all(map(is_number, names)) for names in (ours, theirs)):
            return False  # of two tables with different names, either may be the intended one
        # If each image has a label of its own, any column of distinct values corresponds to the labels.
        return len(pairs) == len(ours) == len(theirs) < len(rows) and theirs.isdisjoint(self._labels)

    def _check_labels(self, table_file: TableFile, unused: list[int], matching: list[int]) -> None:
        table, file = table_file.table, table_file.file
        has_label_heading = any(columns.is_label_heading(table.keys[column]) for column in unused)
        if matching and not has_label_heading:
            return
        try:
            targets, origin = columns.read_targets(table, columns.infer_label_columns(table, unused), "negative")
        except VitError as error:
            is_metadata = matching or isinstance(error, NoLabelsError) or (self._label_files and not has_label_heading)
            if table.header and not is_metadata:  # a file of boxes has no header
                raise self._create_error(file, error) from error
            return
        if not self._matches_labels(table_file.rows, targets):
            raise self._create_error(f"{origin} of {file}")

    def _create_error(self, alternative: str, cause: VitError | None = None) -> VitError:
        if self._label_files:
            reading = f"those in {some_of(self._label_files)}: give that table as the data, or pass --data.label_column"
        else:
            names = some_of(dict.fromkeys(repr(_format_target(row.target)) for row in self._rows))
            reading = f"the directory names {names}: pass --data.class_depth 1"
        return VitError(
            f"{self._source.path} has two readings. The labels may be\n  {reading}\n"
            f"  or those in {alternative}: give that file as the data" + (f"\n  ({cause})" if cause else "")
        )


def _get_name_key(path: str) -> str:
    """Return the last word of the file's stem."""
    return normalize_name(get_stem(path).rpartition(" ")[2])


@lru_cache(maxsize=4096)
def _format_target(target: Target) -> str:
    names = target if isinstance(target, tuple) else parse_list(str(target)) or [str(target)]
    return normalize_label("|".join(sorted(names)))


def _get_list_split(file: str) -> str | None:
    """`trainval.txt` and `train_boxes.txt` have no split, because a `val.txt` may overlap them."""
    stem = re.sub(r"(?i)h[eo]ld.?out", "test", get_stem(file))
    return None if (split := parse_split(stem)) == "train" and get_content_words(stem) else split


def _is_split_list(file: str) -> bool:
    return bool(_get_list_split(file) or re.search(r"(?i)train.?val", get_stem(file))) and not _describes_splits(file)


def _describes_splits(file: str) -> bool:
    """Return True for a file that assigns images to several splits, and for a split in a format that has no reader."""
    stem, words = get_stem(file), set(tokenize_name(get_stem(file)))
    if file.lower().endswith(_ARRAY_SUFFIXES) and not get_content_words(stem) and parse_split(stem) in ("val", "test"):
        return True
    has_words = (
        "partition" in words or words >= {"train", "test"} or (words & {"split", "splits"} and not parse_split(stem))
    )
    return bool(has_words) and file.lower().endswith(TABLE_SUFFIXES + _ARRAY_SUFFIXES)
