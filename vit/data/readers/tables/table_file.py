"""Read a table, a workbook or an annotation file that lists image paths."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from vit.data.readers.base import NoLabelsError, Row, Source, Target, match_label
from vit.data.readers.file_tree import has_image_suffix
from vit.data.readers.split_names import parse_split
from vit.data.readers.tables.cells import is_number, normalize_label
from vit.data.readers.tables.columns import (
    Table,
    check_group_columns,
    infer_label_columns,
    read_splits_and_groups,
    read_targets,
    resolve_label_option,
)
from vit.data.readers.tables.dialects import Line, list_dialects
from vit.data.readers.tables.path_column import find_path_column
from vit.data.readers.tables.path_resolver import PathResolver
from vit.errors import VitError, some_of
from vit.model.classes import normalize_integer_name

log = logging.getLogger(__name__)


class TableFile:
    """The rows of `file` in their order, and a description of how they were read."""

    def __init__(self, source: Source, file: str, default_label_column: str | None = None) -> None:
        self.file, self._source, options = file, source, source.options
        self._resolver = PathResolver(source.tree, file, os.fspath(options.get("images") or ""))
        self._paths = find_path_column(
            file, list_dialects(source.tree, file), self._resolver, options.get("path_column")
        )
        self.path_index = self._paths.index
        self.table, self.rows = self._parse()
        self._check_quotes(self.path_index)
        if row := next((row for row in self.rows if not row.image), None):
            raise VitError(f"{row.location} has no path: fill it in, or delete the row")
        self.label_heading: str | None = None
        parts = (
            self._read_annotations(options.get("label_column") or default_label_column) if source.read_labels else []
        )
        self._resolve_paths()
        images = f"images in column {self.table.format_columns([self.path_index])}"
        if self._paths.rule.is_suffix:
            images += f", found in {some_of(sorted({os.path.dirname(row.image) for row in self.rows}), 2)}"
        self.description = f"Reading {file}: {'; '.join([images, *parts])}."

    def _parse(self) -> tuple[Table, list[Row]]:
        dialect, header_index = self._paths.dialect, self._paths.header_index
        header = None if header_index is None else dialect.sample[header_index][1]
        lines = list(self._iterate_data_lines([cell.lower() for cell in header or ()]))
        if not lines:
            raise VitError(f"{self.file} has no rows below its header")
        records = [cells for _, cells in lines]
        if dialect.delimiter == " ":
            header, records = _rejoin_labels(header, records, self.path_index)
        for (number, _), cells in zip(lines, records, strict=True):
            if header and any(cells[len(header) :]):
                raise VitError(
                    f"{self.file}, line {number} has more cells than the header; "
                    f"put quotes around a value with a {dialect.delimiter!r}"
                )
        columns = list(zip_longest(*records, fillvalue=""))
        width = len(header or columns)
        table = Table(self.file, header, (columns + [("",) * len(records)] * width)[:width])
        paths = table.columns[self.path_index]
        return table, [Row(path, file=self.file, line=number) for path, (number, _) in zip(paths, lines, strict=True)]

    def _iterate_data_lines(self, header: list[str]) -> Iterator[Line]:
        """Skip titles, comments, and the repeated header of concatenated files."""
        column, header_index = self.path_index, self._paths.header_index
        in_body = header_index is not None
        for number, cells in islice(self._paths.dialect.iterate_lines(), (header_index or 0) + in_body, None):
            path = cells[column] if column < len(cells) else ""
            is_comment = (not in_body or cells[0].startswith("#")) and not any(cells[1:]) and not has_image_suffix(path)
            if is_comment and not self._resolver.find_matches(path, self._paths.rule):
                continue
            if not (header and cells[0].lower() == header[0] and [cell.lower() for cell in cells] == header):
                in_body = True
                yield number, cells

    def _read_annotations(self, label_column: str | int | None) -> list[str]:
        table, pattern = self.table, self._source.options.get("label_pattern")
        columns = resolve_label_option(table, label_column)
        unused = [index for index in range(len(table.columns)) if index not in (self.path_index, *columns)]
        descriptions = read_splits_and_groups(table, self.rows, unused, self._source.options, not (columns or pattern))
        try:
            if pattern:
                targets: Sequence[Target] = [match_label(pattern, row.image) or "" for row in self.rows]
                origin = "the paths"
            else:
                targets, origin = self._read_label_columns(columns := columns or infer_label_columns(table, unused))
        except NoLabelsError:
            parents = [re.split(r"[/\\]", f"/{row.image}")[-2] for row in self.rows]
            if len(set(parents)) < 2 or not all(parents) or all(map(parse_split, set(parents))):
                raise
            targets, origin = [(normalize_label(name),) for name in parents], "the names of the images' directories"
        if parse_split(os.path.basename(self.file)) in (None, "train"):
            check_group_columns(table, self.rows, [column for column in unused if column not in columns], self._source)
        for row, target in zip(self.rows, targets, strict=True):
            row.target = target
        return [f"labels in {origin}", *descriptions]

    def _read_label_columns(self, columns: list[int]) -> tuple[Sequence[Target], str]:
        for column in columns:
            self._check_quotes(column)
        if self.table.header and len(columns) == 1:
            self.label_heading = self.table.header[columns[0]]
        targets, origin = read_targets(self.table, columns, self._source.options.get("uncertain_label"))
        if not {"path", "label"} <= set(self.table.keys):  # runs store the class names of such tables, even `1.0`
            integers = {
                target: normalize_integer_name(target) if isinstance(target, str) else target for target in set(targets)
            }
            targets = [integers[target] for target in targets]
        return targets, origin

    def _check_quotes(self, column: int) -> None:
        for row, cell in zip(self.rows, self.table.columns[column], strict=True):
            if "\n" in cell and not cell.startswith(("[", "{")):
                raise VitError(f"{row.location} continues on the next line: a quote may be left open")

    def _resolve_paths(self) -> None:
        """A missing file keeps its path, and is reported later as unreadable."""
        rule, cells = self._paths.rule, self.table.columns[self.path_index]
        files = self._resolver.resolve_rows(self.rows, rule, parse_split(os.path.basename(self.file)) or "train")
        resolved = {(cell, file) for cell, file in zip(cells, files, strict=True) if file}
        if resolved and (rule.stripped_parts or rule.is_url):
            [(file, count)] = Counter(file for _, file in resolved).most_common(1)
            if count > 1:
                raise VitError(
                    f"different paths in {self.file} end alike, and would all be {file}: "
                    "keep the directories that the table names, and give their parent with --data.images"
                )
        if missing := [row for row, file in zip(self.rows, files, strict=True) if not file]:
            min_score = min((_score_file_name(cell) for cell, _ in resolved), default=0)
            if row := next((row for row in missing if _score_file_name(row.image) < min_score), None):
                raise VitError(f"{row.location}: {row.image!r} is not an image; delete the row")
            names = dict.fromkeys(repr(row.image) for row in missing)
            message = "%s names %d files that are not in %s (--data.images): %s"
            log.warning(message, self.file, len(names), self._resolver.root, some_of(names, 3))
        for row, file in zip(self.rows, files, strict=True):
            row.image = file or self._resolver.get_literal_path(row.image)


def _score_file_name(cell: str) -> int:
    """Return how much a cell resembles a file name. A row of totals scores lower than all the other rows."""
    return 2 if re.search(r"\.\w{2,5}$", cell) else 1 if re.search(r"\d", cell) else 0


def _rejoin_labels(
    header: list[str] | None, records: list[list[str]], path_column: int
) -> tuple[list[str] | None, list[list[str]]]:
    """In a space-delimited list, the cells after the path may be one label that contains spaces."""
    lengths, start = set(map(len, records)), path_column + 1
    if header and lengths == {len(header) + 1} and path_column == 0 and len(header) > 2:
        return ["", *header], records  # the path column has no heading
    has_numbers = any(map(is_number, {cell for cells in records for cell in cells[start:]}))
    is_one_label = len(header) == start + 1 if header else len(lengths) > 1 or not has_numbers
    if is_one_label and not (len(records[0]) > start + 1 and parse_split(records[0][-1])):
        return header, [[*cells[:start], " ".join(cells[start:])] for cells in records]
    return header, records
