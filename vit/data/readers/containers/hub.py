"""A data set from the Hugging Face Hub, or one that `save_to_disk` wrote, through the `datasets` library."""

import logging
import os
import re
from collections.abc import Collection
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING

from vit.data.images import Container, Images
from vit.data.readers.base import Row, Source
from vit.data.readers.containers import arrow
from vit.data.readers.containers.shards import Shard, read_shard_rows
from vit.data.readers.directory import Layout
from vit.data.readers.file_tree import FileTree
from vit.data.readers.split_names import SPLIT_NAMES, parse_split
from vit.data.readers.tables.dialects import tabulate_records
from vit.errors import VitError, some_of
from vit.utils.extras import require

if TYPE_CHECKING:
    from datasets import Dataset

log = logging.getLogger(__name__)

_ID = re.compile(r"(hf://?datasets/|https://?huggingface\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?/?")
_FILE_NAME = re.compile(r"(?i).*\.(csv|tsv|txt|jsonl?|parquet|zip|tar|gz|xlsx)")


def is_hub_id(text: str) -> bool:
    """Return False for a mistyped path: one whose first directory exists, or that has a file extension."""
    match = _ID.fullmatch(text)
    return bool(match and (match[1] or not (os.path.exists(text.partition("/")[0]) or _FILE_NAME.fullmatch(text))))


def is_saved_dataset(directory: str) -> bool:
    markers = (["dataset_dict.json"], ["state.json", "dataset_info.json"])
    return any(all(os.path.isfile(os.path.join(directory, name)) for name in names) for names in markers)


def read_rows(source: Source) -> list[Row] | None:
    if not ((is_saved := is_saved_dataset(source.path)) or is_hub_id(source.path)):
        return None
    library = require("datasets", "datasets")
    try:
        if not is_saved:
            return _download_rows(source, library)
        loaded = library.load_from_disk(source.path)
        return _read_datasets(source, loaded if isinstance(loaded, dict) else {"all": loaded})
    except VitError:
        raise
    except Exception as error:  # the library propagates the errors of its network and file libraries
        if is_saved:
            raise VitError(f"{source.path} cannot be read as a saved data set: {error}") from error
        raise VitError(
            f"there is no data at {source.path}, and the Hugging Face Hub gave no data set of that name. For a gated "
            f"one, accept its terms and run `hf auth login`; write a configuration as OWNER/NAME:CONFIG.\n  {error}"
        ) from error


def _download_rows(source: Source, library: ModuleType) -> list[Row]:
    _, repository, config = _ID.findall(source.path)[0]
    builder = library.load_dataset_builder(repository, config or None)
    # `data_files` is None if the library is offline and uses its cache.
    all_files = {str(name): paths for name, paths in (builder.config.data_files or {}).items()}
    splits = _select_splits(source, all_files)
    files = {name: all_files[name] for name in splits}
    if files != all_files:  # `load_dataset(split=...)` would still download every split
        builder = library.load_dataset_builder(repository, config or None, data_files=files)
    try:
        builder.download_and_prepare(verification_mode=None if files == all_files else "no_checks")
    except library.exceptions.DatasetGenerationError:  # datasets 5.3 fails on class directories inside a zip
        archives = {path: split for name, split in splits.items() for path in files[name]}
        if not all(path.endswith(".zip") for path in archives):
            raise
        download = library.DownloadManager().download  # returns the cached file
        return [row for path, split in archives.items() for row in _read_zip(source, download(path), split)]
    return _read_datasets(source, {str(name): dataset for name, dataset in builder.as_dataset().items()})


def _read_zip(source: Source, archive: str, split: str | None) -> list[Row]:
    source.tree.mount_archive(archive)
    layout = Layout(replace(source, path=archive))
    if not source.read_labels or (split == "test" and not (layout.class_parents or layout.tables.files)):
        return [Row(image, None, split) for image in source.tree.iterate_images(archive)]
    return [row if layout.split_directories else replace(row, split=split) for row in layout.read_rows()]


def _read_datasets(source: Source, datasets: dict[str, "Dataset"]) -> list[Row]:
    shards = []
    for name, split in _select_splits(source, datasets).items():
        table, features = datasets[name].data.table, datasets[name].features.to_dict()
        column = arrow.find_image_column(table.schema, source.options.get("path_column"), source.path)
        paths = [_resolve_zip_url(source.tree, path) for path in arrow.get_image_paths(table.select([column]), column)]
        names = arrow.create_image_names(f"{source.path}/{name}", paths)
        images = DatasetImages(names, datasets[name].select_columns([column]), source.tree.open_images(paths))
        fields = tabulate_records(table.select(arrow.list_metadata_columns(table.schema)).to_pylist())
        shards.append(Shard(split, images, fields, arrow.get_class_names(features)))
    return read_shard_rows(source, shards)


class DatasetImages(Container):
    """The library memory-maps its Arrow files, and pickles them by path. A row without bytes is read from `files`."""

    def __init__(self, names: list[str], dataset: "Dataset", files: Images) -> None:
        super().__init__(names)
        self._dataset, self._files = dataset.with_format("arrow"), files

    def read_bytes(self, index: int) -> bytes:
        return arrow.get_image_bytes(self._dataset[int(index)].column(0)[0].as_py()) or self._files.read_bytes(index)

    def fingerprint(self) -> str:
        return self._dataset._fingerprint


def _resolve_zip_url(tree: FileTree, path: str) -> str:
    """The library leaves a downloaded zip packed, and refers to a member as `zip://MEMBER::ARCHIVE`."""
    if not (match := re.fullmatch(r"zip://(.+)::(.+)", path)):
        return path
    tree.mount_archive(match[2])
    if not tree.is_file(path := os.path.normpath(f"{match[2]}/{match[1]}")):
        raise VitError(f"the datasets library decodes the file names in {match[2]} wrongly: give that zip as the data")
    return path


def _select_splits(source: Source, names: Collection[str]) -> dict[str, str | None]:
    """Map the names of the splits to read to train, val or test. An exact name takes precedence."""
    selected = {name: SPLIT_NAMES[name] for name in names if name in SPLIT_NAMES}
    for name in names:
        if (split := parse_split(name)) and split not in selected.values():
            selected[name] = split
    if not selected and len(names) > 1:
        raise VitError(f"{source.path} has no split named train, validation or test. Its splits are {some_of(names)}")
    if preferred := next((split for split in source.preferred_splits if split in selected.values()), None):
        return {name: split for name, split in selected.items() if split == preferred}
    if selected and (skipped := [name for name in names if name not in selected]):
        log.info("Skipping the splits %s of %s.", some_of(skipped), source.path)
    return dict(selected) or dict.fromkeys(names)
