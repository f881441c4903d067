"""The columns of an Arrow table, from a Parquet file or a Hugging Face data set."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from vit.errors import VitError, some_of

if TYPE_CHECKING:
    import pyarrow


def list_image_columns(schema: "pyarrow.Schema") -> list[str]:
    """Return the columns of type `binary`, or of type `struct<bytes, path>`."""
    return [
        field.name
        for field in schema
        if str(field.type).endswith("binary")
        or (str(field.type).startswith("struct<") and field.type.get_field_index("bytes") >= 0)
    ]


def find_image_column(schema: "pyarrow.Schema", path_column: str | int | None, location: str) -> str:
    if not (names := list_image_columns(schema)):
        raise VitError(f"{location} has no column of images; its columns are {some_of(schema.names, 12)}")
    if path_column is None:
        matches = [name for name in names if name.lower() in ("image", "img")] or names
    else:
        matches = [name for name in names if str(path_column) in (name, str(schema.names.index(name) + 1))]
    if len(matches) != 1:
        raise VitError(f"{location} has images in {some_of(map(repr, names))}: choose one with --data.path_column")
    return matches[0]


def list_metadata_columns(schema: "pyarrow.Schema") -> list[str]:
    """Return the columns that may be labels: no bytes, nested lists or lists of floats, such as pixels or boxes."""
    types = {field.name: str(field.type) for field in schema}
    return [name for name, text in types.items() if not re.search(r"binary|list<.*(list<|float)|float.*list<", text)]


def get_image_paths(table: "pyarrow.Table", column: str) -> list[str]:
    """Return the path that is stored with each image, or "". `table` need not contain the image bytes."""
    table, name = table.flatten(), f"{column}.path"
    return [path or "" for path in table[name].to_pylist()] if name in table.column_names else [""] * len(table)


def get_image_bytes(value: dict[str, bytes | None] | bytes | None) -> bytes:
    return (value["bytes"] if isinstance(value, dict) else value) or b""


def create_image_names(prefix: str, paths: Sequence[str]) -> list[str]:
    """Name an image by its row index and its original file name."""
    return [f"{prefix}/{row}/{os.path.basename(path)}".removesuffix("/") for row, path in enumerate(paths)]


def get_class_names(features: Mapping[str, object]) -> dict[str, list[str]]:
    """Return the names of each Hugging Face feature that is a ClassLabel or a list of them."""

    def get_names(feature: object) -> list[str]:
        if isinstance(feature, dict):
            return list(map(str, feature.get("names") or ())) or get_names(feature.get("feature"))
        return get_names(feature[0]) if isinstance(feature, list) and feature else []

    return {field: names for field, feature in features.items() if (names := get_names(feature))}
