"""Find the label tables in a data set's directories, and merge their rows."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from vit.data.readers.base import NoLabelsError, Row, Source
from vit.data.readers.file_tree import get_stem
from vit.data.readers.split_names import get_content_words, parse_split, tokenize_name
from vit.data.readers.tables.columns import is_label_heading
from vit.data.readers.tables.dialects import TABLE_SUFFIXES, WORKBOOK_SUFFIXES, list_dialects, normalize_heading
from vit.data.readers.tables.path_column import NoImagesError
from vit.data.readers.tables.path_resolver import is_table_directory
from vit.data.readers.tables.table_file import TableFile
from vit.errors import VitError, some_of

_LABEL_WORDS = {"metadata", "classes", "annotations", "annotation", "gt", "ground", "truth"}
SUBMISSION = re.compile(r"(?i)submi(ssion|t)|sample.?sub")  # a competition's sample submission has dummy labels
_MAX_TABLES = 30  # a directory with more has a caption or a box file for each image


class SidecarTables:
    def __init__(self, source: Source, directories: list[str]) -> None:
        self._source, tree = source, source.tree
        self.skip_reasons: list[str] = []  # for each table that was tried and gave no labels
        self.descriptions: dict[str, str] = {}  # of how each table was read
        subdirectories = [path for directory in directories for path in tree.list_subdirectories(directory)]
        self.files: list[str] = []  # in order of priority
        for directory in dict.fromkeys([*directories, *filter(is_table_directory, subdirectories)]):
            files = tree.find_files(directory, TABLE_SUFFIXES)
            files = files if len(files) <= _MAX_TABLES else list(filter(has_standard_name, files))
            self.files += [file for file in files if not SUBMISSION.search(get_stem(file))]
        self.files.sort(key=lambda file: (_get_rank(file), _get_split(file) != "train", _is_val_or_test(file)))
        self.splits = set(filter(None, map(_get_split, self.files)))

    def find_label_tables(self) -> list[str]:
        """Return the tables with a standard name and a label column, if the name or the heading says `label`."""
        files = []
        for file in filter(has_standard_name, self.files):
            with suppress(VitError):
                dialects = [] if file.lower().endswith((".txt", ".lst")) else list_dialects(self._source.tree, file)
                keys = {normalize_heading(cell) for each in dialects for _, cells in each.sample[:5] for cell in cells}
                says_label = keys & {"label", "labels"} or "label" in get_stem(file).lower()
                if says_label and any(map(is_label_heading, keys)) and "score" not in keys:
                    files.append(file)
        return files

    def read_rows(self, files: Iterable[str]) -> list[Row]:
        """Return the rows of those `files` that label images. A row's split defaults to that in its table's name."""
        rows: list[Row] = []
        errors: dict[str, VitError] = {}
        ranks: dict[str, int] = {}  # of the best table for each split
        label_heading = None
        for file in files:
            split = _get_split(file)
            if _get_rank(file) > max(1, ranks.get(split or "train", 3)):
                continue
            try:  # a val or test table must have the training table's label column; its other columns are no labels
                table = TableFile(self._source, file, label_heading if _is_val_or_test(file) else None)
            except VitError as error:
                if not isinstance(error, NoImagesError | NoLabelsError) and self._is_required(file):
                    errors[file] = error
                self.skip_reasons.append(str(error))
                continue
            for row in table.rows:
                row.split = row.split or split
            if new_rows := _drop_listed_rows(table.rows, {row.image: row for row in rows}, "train" in ranks):
                label_heading = label_heading or table.label_heading
                ranks.setdefault(split or "train", _get_rank(file))
                rows += new_rows
                self.descriptions[file] = table.description
        # Ignore a table of other metadata, if its split has a table of labels.
        errors = {f: e for f, e in errors.items() if has_standard_name(f) or (_get_split(f) or "train") not in ranks}
        if errors:
            raise VitError(some_of(errors.values(), 3, "\n"))
        return rows

    def _is_required(self, file: str) -> bool:
        """Return False for a file whose errors are ignored, such as a README, or a workbook that has a CSV export."""
        if file.lower().endswith(WORKBOOK_SUFFIXES):
            return has_standard_name(file) and list(map(get_stem, self.files)).count(get_stem(file)) == 1
        return has_standard_name(file) or file.lower().endswith((".csv", ".tsv"))


def _drop_listed_rows(rows: list[Row], listed: dict[str, Row], has_train: bool) -> list[Row]:
    """Tables of single splits take precedence over a table of all images. Otherwise overlapping tables must agree."""
    overlap = [(row, listed[row.image]) for row in rows if row.image in listed]
    for row, earlier in overlap:
        if not _get_split(row.file) and _get_split(earlier.file):
            return [] if has_train else [row for row in rows if row.image not in listed]
        if (row.target, row.split) != (earlier.target, earlier.split):
            fix = "keep it in one" if row.split != earlier.split else "give one of them as the data, not the directory"
            raise VitError(f"{earlier.file} and {row.file} both list {row.image}: {fix}")
    return [row for row in rows if row.image not in listed]


def _get_split(file: str) -> str | None:
    return parse_split(get_stem(file))


def _is_val_or_test(file: str) -> bool:
    return (_get_split(file) or parse_split(os.path.basename(os.path.dirname(file)))) in ("val", "test")


def has_standard_name(file: str) -> bool:
    stem = get_stem(file)
    return bool(tokenize_name(stem)) and set(get_content_words(stem)) <= _LABEL_WORDS and not re.search(r"\d", stem)


def _get_rank(file: str) -> int:
    """Return 0 for `train.csv`, 1 for `labels.csv`, 2 for `train_boxes.csv`, and 3 for any other name."""
    return (0 if has_standard_name(file) else 2) + (0 if _get_split(file) else 1)
