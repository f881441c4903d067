"""WebDataset tar shards, in which `0001.jpg` has its label in `0001.cls` or `0001.json`."""

import json
import os
import re
from collections import defaultdict
from typing import NamedTuple

from vit.data.readers.base import Row, Source
from vit.data.readers.containers.archives import Archive, ArchiveEntry, list_tar_entries
from vit.data.readers.containers.shards import Shard, assign_shard_splits, find_shard_files, read_shard_rows
from vit.data.readers.file_tree import get_parent, has_image_suffix, join_path
from vit.data.readers.tables.cells import is_number
from vit.data.readers.tables.dialects import read_text, tabulate_records
from vit.errors import VitError, some_of

_CLASS_FILES = ("classes.txt", "classnames.txt", "class_names.txt", "synsets.txt")


class Sample(NamedTuple):
    """The members that share a key, by extension."""

    images: dict[str, ArchiveEntry]
    texts: dict[str, str]


def read_rows(source: Source) -> list[Row] | None:
    files = find_shard_files(source, ".tar")
    if not are_shards(files):
        return None
    return read_shard_rows(
        source, [_read_shard(source, *item) for item in assign_shard_splits(source.path, files).items()]
    )


def are_shards(files: list[str]) -> bool:
    """Shards are numbered, or have a label file for most images. Other tar files are read as directories."""
    if len(files) > 1 and any(
        re.search(r"(^|[-_.]|shard|train|val|test)\d+\.tar$", os.path.basename(f)) for f in files
    ):
        return True
    return any(
        2 * sum(bool(each.texts) for each in samples) > len(samples) for samples in map(_list_samples, files[:3])
    )


def _read_shard(source: Source, file: str, split: str | None) -> Shard:
    entries, records, extension = {}, [], source.options.get("path_column")
    for images, texts in _list_samples(file):
        if extension not in images and (len(images) > 1 or extension is not None):
            raise VitError(f"a sample of {file} has the images {some_of(images)}: choose one with --data.path_column")
        entry = images[str(extension or min(images))]
        if (name := f"{file}/{entry.name.removeprefix('./')}") in entries:
            raise VitError(f"{file} contains {entry.name} twice: give each sample of a shard a unique key")
        entries[name] = entry
        try:
            records.append({key: json.loads(text) if key.endswith("json") else text for key, text in texts.items()})
        except ValueError as error:
            raise VitError(f"the .json file of {name} is not valid JSON ({error})") from error
    fields = tabulate_records(records)
    index_fields = [field for field in ("cls", "json.label") if all(map(is_number, fields.get(field, [""])))]
    candidates = (join_path(path, name) for path in (get_parent(file), source.path) for name in _CLASS_FILES)
    class_file = next(filter(source.tree.is_file, candidates), None)
    names = read_text(source.tree, class_file).strip().splitlines() if class_file else []
    return Shard(split, Archive(file, entries), fields, dict.fromkeys(index_fields[:1] if names else (), names))


def _list_samples(file: str) -> list[Sample]:
    """A key ends at the first dot of a name, or at the last one if the members are named like `a.1.jpg`."""
    entries = [entry for entry in list_tar_entries(file) if not entry.name.rpartition("/")[2].startswith(".")]
    images = [entry for entry in entries if has_image_suffix(entry.name)]
    texts = [entry for entry in entries if entry.text is not None]
    text_stems = {entry.name.rpartition(".")[0] for entry in texts}
    use_last_dot = not texts or all(entry.name.rpartition(".")[0] in text_stems for entry in images)
    samples: dict[str, Sample] = defaultdict(lambda: Sample({}, {}))
    for entry in images + texts:
        dot = entry.name.rfind(".") if use_last_dot else entry.name.find(".", entry.name.rfind("/") + 1)
        key, extension = entry.name[:dot], entry.name[dot + 1 :]
        if entry.text is not None:
            samples[key].texts[extension] = entry.text
        elif samples[key].images.setdefault(extension, entry) is not entry:
            samples[f"{key} {len(samples)}"].images[extension] = entry  # a repeated name, which `_read_shard` refuses
    return [sample for sample in samples.values() if sample.images]
