"""Parquet files that contain the images, as Hugging Face publishes data sets.

Parquet can only be read one row group at a time, which is a hundred images or a whole file for each shuffled image.
So the first read of an image copies all images of its file, still encoded, into a flat file in the cache.
"""

import json
import os
import shutil
import struct
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from vit.data.images import Container, Files
from vit.data.readers.base import Row, Source
from vit.data.readers.containers import arrow
from vit.data.readers.containers.shards import Shard, assign_shard_splits, find_shard_files, read_shard_rows
from vit.data.readers.tables.dialects import open_parquet, tabulate_records
from vit.errors import VitError
from vit.utils.files import atomic, cache_folder, fingerprint, remove_partial_files

_CACHE_TTL_SECONDS = 30 * 24 * 3600


def read_rows(source: Source) -> list[Row] | None:
    files = list(filter(_has_images, find_shard_files(source, ".parquet")))
    shards = [_read_shard(source, *item) for item in assign_shard_splits(source.path, files).items()]
    return read_shard_rows(source, shards) if shards else None


def _has_images(file: str) -> bool:
    """A Parquet file without images is a table of paths, which another reader handles."""
    with open_parquet(file) as parquet:
        return bool(arrow.list_image_columns(parquet.schema_arrow))


def _read_shard(source: Source, file: str, split: str | None) -> Shard:
    with open_parquet(file) as parquet:
        schema = parquet.schema_arrow
        column = arrow.find_image_column(schema, source.options.get("path_column"), file)
        paths = arrow.get_image_paths(parquet.read([f"{column}.path"]), column) or [""] * parquet.metadata.num_rows
        fields = tabulate_records(parquet.read(arrow.list_metadata_columns(schema)).to_pylist())
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features")
    return Shard(split, ParquetImages(file, column, paths), fields, arrow.get_class_names(features or {}))


class ParquetImages(Container):
    """The cached flat file has the offset of each image, followed by the images."""

    def __init__(self, file: str, column: str, paths: list[str]) -> None:
        super().__init__(arrow.create_image_names(file, paths))
        self._file, self._column, self._paths = os.path.abspath(file), column, Files(paths)
        self._directory = cache_folder() / "parquet" / f"{fingerprint([], self._file, column)}-{fingerprint([file])}"
        with suppress(OSError):
            os.utime(self._directory)

    def read_bytes(self, index: int) -> bytes:
        try:
            if not (self._directory / "images").exists():  # also if the cache was deleted during a run
                self._write_flat_file()
            with (self._directory / "images").open("rb") as file:
                file.seek(8 * index)
                start, stop = struct.unpack("<qq", file.read(16))
                file.seek(start)
                content = file.read(stop - start)
        except VitError:
            raise
        except (OSError, ValueError) as error:  # not a VitError, which would count as one unreadable image
            raise OSError(
                f"cannot copy the images of {self._file} to {self._directory.parent} ({error}): "
                "check the file, or set VIT_CACHE to a directory on a larger disk"
            ) from error
        if not content and (path := self._paths.get_name(index)):  # `to_parquet` stores only the path of a local file
            return Files([os.path.join(os.path.dirname(self._file), path)]).read_bytes(0)
        return content

    def fingerprint(self) -> str:
        return fingerprint([self._file], self._column)

    def _write_flat_file(self) -> None:
        self._directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._directory.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._directory / ".lock"):  # one thread or process copies, and the others wait for it
            if (target := self._directory / "images").exists():
                return
            remove_partial_files(self._directory)
            self._evict_stale_copies()
            if shutil.disk_usage(self._directory).free < 1.1 * os.path.getsize(self._file):
                raise OSError("the disk is full")
            with atomic(target) as partial, partial.open("wb") as file, open_parquet(self._file) as parquet:
                offsets = [file.seek(8 * (len(self) + 1))]
                for batch in parquet.iter_batches(64, columns=[self._column], use_threads=False):
                    for value in batch.column(0).to_pylist():
                        offsets.append(offsets[-1] + file.write(arrow.get_image_bytes(value)))
                file.seek(0)
                file.write(np.array(offsets, dtype="<i8").tobytes())

    def _evict_stale_copies(self) -> None:
        """Delete the copies of this file's earlier versions, and those that have expired."""
        for other in set(self._directory.parent.glob(f"{self._directory.name.partition('-')[0]}-*")) - {
            self._directory
        }:
            shutil.rmtree(other, ignore_errors=True)
        evict_expired_copies(self._directory.parent)


def evict_expired_copies(parent: Path) -> None:
    for directory in parent.iterdir():
        with suppress(OSError):
            if time.time() - directory.stat().st_mtime > _CACHE_TTL_SECONDS:
                shutil.rmtree(directory)
