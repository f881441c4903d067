"""The reader options. Each is a keyword in Python and `--data.NAME` on the command line, and is declared only here."""

import re
from collections.abc import Mapping
from typing import TypedDict, cast

from vit.errors import UsageError
from vit.utils.files import StrPath


class _CommonOptions(TypedDict, total=False):
    path_column: str | int | None
    label_column: str | int | None
    label_separator: str | None
    group_column: str | int | None
    split_column: str | int | None
    uncertain_label: str | None
    class_depth: int | None
    label_pattern: str | None
    encoding: str | None
    task: str | None


class ReaderOptions(_CommonOptions, total=False):
    """Options that resolve ambiguous data. None is the same as omitting an option.

    Args:
        path_column: The table's column of image paths, by name or by number from 1.
        label_column: The table's column of labels, by name or by number from 1.
        label_separator: The separator between labels in a cell, such as '|'; 'none' never splits a cell.
        group_column: The column whose equal values stay in one split, such as a patient's id; 'none' uses no column.
        split_column: The column that says train, val or test; 'none' ignores split columns and split lists.
        uncertain_label: What -1 means in columns of 0 and 1: positive, negative, or skip to leave out the image.
        class_depth: The level of the class directories, from 1. Tables then supply no labels.
        label_pattern: A regular expression. Its first group, searched in an image's relative path, is the label.
        encoding: The encoding of a table, or of the file names in an archive, such as cp932, gbk or cp866.
        task: Either single-label or multi-label. By default it follows from the labels.
        images: The directory or .zip that contains the images that the table names.
    """

    images: StrPath | None


class InputOptions(_CommonOptions, total=False):
    """`ReaderOptions` for functions whose input is named `images`: that option is named `image_folder` here."""

    image_folder: StrPath | None


def to_reader_options(options: InputOptions) -> ReaderOptions:
    return cast(ReaderOptions, {"images" if name == "image_folder" else name: value for name, value in options.items()})


def to_input_options(options: ReaderOptions) -> InputOptions:
    return cast(InputOptions, {"image_folder" if name == "images" else name: value for name, value in options.items()})


def select_reader_options(settings: Mapping[str, object], prefix: str = "") -> ReaderOptions:
    """Return the reader options that are set in `settings`, whose keys start with `prefix`."""
    values = {name: settings.get(prefix + name) for name in ReaderOptions.__annotations__}
    return cast(ReaderOptions, {name: value for name, value in values.items() if value is not None})


def check_option_names(options: Mapping[str, object], declared: type = ReaderOptions) -> None:
    if unknown := options.keys() - declared.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def check_option_values(options: ReaderOptions) -> None:
    if (task := options.get("task")) not in (None, "single-label", "multi-label"):
        raise UsageError(f"--task {task} is not supported: task must be single-label or multi-label")
    if (policy := options.get("uncertain_label")) not in (None, "positive", "negative", "skip"):
        raise UsageError(f"--data.uncertain_label must be positive, negative or skip, got {policy!r}")
    if (depth := options.get("class_depth")) is not None and not (isinstance(depth, int) and depth > 0):
        raise UsageError(f"--data.class_depth must be an integer from 1, got {depth!r}")
    encoding, pattern = options.get("encoding"), options.get("label_pattern")
    try:
        "a".encode(encoding or "utf-8")
        if pattern is not None and not re.compile(pattern).groups:
            raise re.error("it has no group in parentheses")
    except re.error as error:
        raise UsageError(f"--data.label_pattern {pattern!r} is invalid: {error}") from error
    except LookupError as error:
        raise UsageError(f"--data.encoding must be a text encoding, such as cp932, got {encoding!r}") from error
