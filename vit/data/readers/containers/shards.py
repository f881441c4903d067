"""Convert the shards of a container format to rows. Their fields are read as the columns of a table."""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from vit.data.images import Container
from vit.data.readers.base import Row, Source, Target
from vit.data.readers.split_names import parse_split
from vit.data.readers.tables.cells import normalize_label
from vit.data.readers.tables.columns import (
    Table,
    check_group_columns,
    infer_label_columns,
    read_splits_and_groups,
    read_targets,
    resolve_label_option,
)
from vit.errors import VitError, some_of
from vit.model.classes import get_imagenet_classes, normalize_integer_name

log = logging.getLogger(__name__)

SHARD_DEPTH = 3
_MAX_PREVIEW_IMAGES = 10  # a directory of shards may also contain the figures of a README


@dataclass(frozen=True)
class Shard:
    split: str | None
    images: Container
    fields: Mapping[str, Sequence[str]]
    class_names: Mapping[str, Sequence[str]]  # for the fields that contain class indices


def find_shard_files(source: Source, suffix: str) -> list[str]:
    tree, path = source.tree, source.path
    if not os.path.isdir(path):
        if tree.is_directory(path) and not tree.has_images(path) and tree.find_files(path, (suffix,), SHARD_DEPTH):
            raise VitError(f"{path} contains {suffix} files, which cannot be read inside an archive: unpack it first")
        return [path] if path.lower().endswith(suffix) and os.path.isfile(path) else []
    if tree.has_images(path, _MAX_PREVIEW_IMAGES + 1):
        return []
    files = filter(os.path.isfile, tree.find_files(path, (suffix,), SHARD_DEPTH))
    return [file for file in files if re.search(r"-\d+(-\w+)?\.\w+$", file) or not tree.has_images(path)]


def assign_shard_splits(root: str, files: Sequence[str]) -> dict[str, str | None]:
    """Return the files to read, each with the split in its own name, or else in its directory's."""
    splits = {}
    for file in files:
        names = os.path.relpath(file, root).split(os.sep) if file != root else []
        splits[file] = next(filter(None, map(parse_split, reversed(names))), None)
    if "train" in splits.values() and (skipped := [file for file, split in splits.items() if split is None]):
        log.info("Skipping %s, because the name does not say train, val or test.", some_of(skipped))
        splits = {file: split for file, split in splits.items() if split}
    for split in set(splits.values()):
        parents = sorted({os.path.dirname(file) for file in splits if splits[file] == split})
        if len(parents) > 1:
            raise VitError(f"{root} has {split or 'its'} shards in several directories: give one of {some_of(parents)}")
    return splits


def read_shard_rows(source: Source, shards: Sequence[Shard]) -> list[Row]:
    rows = [
        Row(name, "", shard.split, file=source.path) for shard in shards for name in source.tree.register(shard.images)
    ]
    if not source.read_labels:
        return rows
    header = list(dict.fromkeys(field for shard in shards for field in shard.fields))
    cells = [
        [cell for each in shards for cell in each.fields.get(field) or [""] * len(each.images)] for field in header
    ]
    table = Table(source.path, header, cells)
    class_fields = {field for shard in shards for field in shard.class_names if field in header} - {"group"}
    default_field = class_fields.pop() if len(class_fields) == 1 else None
    columns = resolve_label_option(table, source.options.get("label_column") or default_field)
    unused = [column for column in range(len(header)) if column not in columns]
    descriptions = read_splits_and_groups(table, rows, unused, source.options, needs_label=not columns)
    columns = columns or infer_label_columns(table, unused)
    check_group_columns(table, rows, [column for column in unused if column not in columns], source)
    targets, origin = read_targets(table, columns, source.options.get("uncertain_label"))
    field, start = header[columns[0]] if len(columns) == 1 else "", 0
    for shard in shards:
        stop = start + len(shard.images)
        decoded: dict[Target, Target] = {"-1": None} if shard.split == "test" else {}
        if names := shard.class_names.get(field):
            class_ids = _get_class_ids(tuple(names))
            decoded = {
                cell: _decode_indices(cell, class_ids, source.path) for cell in set(shard.fields.get(field, ())) if cell
            }
        for row, target in zip(rows[start:stop], targets[start:stop], strict=True):
            row.target = decoded.get(target, target)
        start = stop
    source.notes.append(f"Reading {source.path}: {'; '.join([f'labels in {origin}', *descriptions])}.")
    return rows


def _decode_indices(cell: str, class_ids: Sequence[str], location: str) -> Target:
    """Convert a class index, or a list of them, to names. Hugging Face writes -1 for an unlabelled image."""
    if (text := normalize_integer_name(cell)) == "-1":
        return None
    indices = json.loads(text) if text.startswith("[") else [text]
    if not all(str(index).isdecimal() and int(index) < len(class_ids) for index in indices):
        raise VitError(f"{location} has the label {cell}, but its {len(class_ids):,} class names are numbered from 0")
    return tuple(class_ids[int(index)] for index in indices)


@lru_cache(maxsize=4)
def _get_class_ids(names: tuple[str, ...]) -> Sequence[str]:
    """Map ImageNet's names to its synsets, and make repeated names unique."""
    if len(names) == 1000:
        known = get_imagenet_classes()
        if sum(entry.label.split(",")[0] == name.split(",")[0] for entry, name in zip(known, names, strict=True)) > 900:
            return [entry.id for entry in known]
    counts = Counter(names)
    return [normalize_label(name if counts[name] == 1 else f"{name} ({index})") for index, name in enumerate(names)]
