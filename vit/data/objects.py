"""Write labelled images that are Python objects to the cache, in a format that a reader opens.

A run can then store a path to its data, and its other processes, a resumed run and `calibrate` all read that path.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vit.data.options import ReaderOptions
from vit.data.readers.containers.arrays import convert_labels
from vit.data.readers.containers.parquet import evict_expired_copies
from vit.errors import UsageError
from vit.images.find import SUFFIXES
from vit.images.inputs import ImageSource, is_file, is_path, open_file
from vit.images.read import read_image
from vit.utils.files import StrPath, cache_folder

# A DataFrame, a pair (images, labels), a torch Dataset or a datasets.Dataset. Their libraries are optional.
type DataObject = Any
type DataInput = StrPath | DataObject


def is_data_object(data: DataInput) -> bool:
    """Return False for a path, and for a list or tuple of paths."""
    return not (is_path(data) or (isinstance(data, list | tuple) and all(map(is_path, data))))


def store_data(data: DataInput, options: ReaderOptions) -> StrPath:
    """Return `data` if it is a path, and otherwise the path of its copy, which is the same for equal data."""
    if is_path(data):
        return data
    parent = cache_folder() / "objects"
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    evict_expired_copies(parent)
    with tempfile.TemporaryDirectory(dir=parent) as temporary:
        (directory := Path(temporary, "data")).mkdir()
        name, digest = _write_object(data, directory, options), hashlib.sha256()
        for path in sorted(filter(Path.is_file, directory.rglob("*"))):
            with path.open("rb") as file:
                digest.update(os.fsencode(path.relative_to(directory)) + hashlib.file_digest(file, "sha256").digest())
        target = parent / digest.hexdigest()[:24]
        if not (target / name).exists():
            shutil.rmtree(target, ignore_errors=True)
        with suppress(OSError):  # equal data is already there
            directory.rename(target)
    os.utime(target)
    return target / name


def _write_object(data: DataObject, directory: Path, options: ReaderOptions) -> str:
    """Return the name of the file or the subdirectory to read."""
    if hasattr(data, "save_to_disk"):  # a Dataset or a DatasetDict, which keeps its class names and splits
        data.save_to_disk(str(directory / "dataset"))
        return "dataset"
    if hasattr(data, "columns"):
        has_index = any(getattr(getattr(data, "index", None), "names", ()))
        frame = data.reset_index() if has_index and not set(data.index.names) & set(data.columns) else data
        return _write_table({str(name): frame[name].to_list() for name in frame.columns}, directory, options)
    images, labels = data if isinstance(data, tuple | list) and len(data) == 2 else _unpack_dataset(data)
    if is_path(images) or not (hasattr(images, "__len__") and hasattr(labels, "__len__")):
        raise UsageError(f"images and labels must be sequences, got {type(images).__name__}, {type(labels).__name__}")
    if len(images) != len(labels):
        raise UsageError(f"images and labels must have equal lengths, got {len(images):,} and {len(labels):,}")
    is_matrix = getattr(labels, "ndim", 1) > 1
    if isinstance(images, np.ndarray) and images.ndim > 2 and (is_matrix or np.isscalar(next(iter(labels), None))):
        np.savez(directory / "arrays.npz", images=images, labels=np.array(np.asarray(labels).tolist()))
        return "arrays.npz"
    targets = convert_labels(np.asarray(labels)) if is_matrix else map(_convert_value, labels)
    cells = [[target] if isinstance(target, str) and target and not is_matrix else target for target in targets]
    return _write_table({"image": images, "label": cells}, directory, options)


def _unpack_dataset(dataset: DataObject) -> tuple[list[ImageSource], list[object]]:
    """Take the files of an `ImageFolder`, without its transform. Any other Dataset must yield (image, label)."""
    base, indices = dataset, None
    while hasattr(base, "indices") and hasattr(base, "dataset"):  # a Subset, as from `random_split`
        base, indices = base.dataset, [base.indices[index] for index in indices or range(len(base))]
    try:
        has_files = hasattr(base, "class_to_idx") and hasattr(base, "samples") and not base.target_transform
        samples = base.samples if has_files else base
        items = [samples[index] for index in indices or range(len(samples))]
        images, labels = [image for image, _ in items], [_convert_value(label) for _, label in items]
    except (TypeError, ValueError, KeyError) as error:
        raise UsageError(
            "data must be a path, a DataFrame, a pair (images, labels), a datasets.Dataset, or a torch Dataset of "
            f"(image, label); got a {type(dataset).__name__} ({error})"
        ) from error
    names = {} if getattr(base, "target_transform", None) else dict(enumerate(getattr(base, "classes", ())))
    return images, [names.get(label, label) if isinstance(label, int) else label for label in labels]


def _write_table(columns: Mapping[str, Iterable[object]], directory: Path, options: ReaderOptions) -> str:
    """A path is relative to the working directory, unless the option `images` is set."""

    def convert_cell(value: ImageSource, name: str) -> object:
        value = value["bytes"] or value["path"] if isinstance(value, dict) and "bytes" in value else value
        if is_path(value):
            path = os.path.expanduser(value)
            is_local = not options.get("images") and path.lower().endswith(SUFFIXES) and os.path.isfile(path)
            return os.path.abspath(path) if is_local or isinstance(value, os.PathLike) else value
        if is_file(value):
            with open_file(value) as file:
                (directory / f"{name}.png").write_bytes(file.read())  # the format is detected from the content
        elif isinstance(value, Image.Image) or getattr(value, "ndim", 0) > 1:
            read_image(value).save(directory / f"{name}.png", compress_level=1)
        else:
            return _convert_value(value)
        return f"{name}.png"

    cells = [
        [convert_cell(value, f"{row:08}-{number}") for row, value in enumerate(values)]
        for number, values in enumerate(columns.values())
    ]
    records = [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
    (directory / "table.json").write_text(json.dumps(records, default=str))
    return "table.json"


def _convert_value(value: DataObject) -> object:
    """Convert a NumPy or torch value to a built-in one, a set to a list, and pandas' missing values to None."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    return None if type(value).__name__ in ("NAType", "NaTType") else value
