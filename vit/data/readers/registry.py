"""The list of readers. Each returns the rows of a source, or None if the source is not in its format."""

from collections.abc import Callable

from vit.data.readers import cifar, directory, imagenet
from vit.data.readers.base import Row, Source
from vit.data.readers.containers import arrays, hub, parquet, webdataset
from vit.data.readers.file_tree import ARCHIVE_SUFFIXES
from vit.data.readers.tables.dialects import TABLE_SUFFIXES
from vit.data.readers.tables.table_file import TableFile
from vit.data.readers.unused_files import account_for_files


def read_table_rows(source: Source) -> list[Row]:
    table_file = TableFile(source, source.path)
    source.notes.append(table_file.description)
    if source.read_labels:
        account_for_files(source, table_file.rows)
    return table_file.rows


READERS: list[Callable[[Source], list[Row] | None]] = [  # the most specific format first
    hub.read_rows,
    cifar.read_rows,
    imagenet.read_rows,
    arrays.read_rows,
    parquet.read_rows,
    webdataset.read_rows,
    directory.read_rows,
    read_table_rows,
]
COLLECTION_SUFFIXES = (*TABLE_SUFFIXES, *ARCHIVE_SUFFIXES, ".npz")  # `predict` passes such a file to the readers


def read_rows(source: Source) -> list[Row]:
    return next(rows for read in READERS if (rows := read(source)) is not None)
