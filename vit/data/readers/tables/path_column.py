"""Infer a table's dialect, path column and header from its first lines: choose those under which cells name files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vit.data.readers.file_tree import has_image_suffix
from vit.data.readers.tables.dialects import TableDialect, normalize_heading
from vit.data.readers.tables.path_resolver import MatchRule, PathResolver
from vit.errors import VitError

_PATH_HEADING = re.compile(r"(data)?(image|img|file|photo|picture|f)?(path|name|file|filename|id|index|url)?")


class NoImagesError(VitError):
    """No column of the table names files."""


@dataclass(frozen=True)
class PathColumn:
    """A candidate for the column of paths."""

    dialect: TableDialect
    index: int
    header_index: int | None = None  # in `dialect.sample`
    rule: MatchRule = MatchRule()  # noqa: RUF009 (it is frozen)
    file_count: int = 0  # distinct files that the sample names

    @property
    def cells(self) -> list[str]:
        return [cells[self.index] if self.index < len(cells) else "" for _, cells in self.dialect.sample]

    @property
    def has_suffixes(self) -> bool:
        return any(map(has_image_suffix, self.cells))


def find_path_column(
    file: str, dialects: Sequence[TableDialect], resolver: PathResolver, option: str | int | None
) -> PathColumn:
    """`option` is the value of `path_column`."""
    if len(dialects) > 1 and dialects[0].sheet:
        dialects = [sheet for sheet in dialects if _match_files(_list_columns([sheet]), resolver)] or dialects[:1]
        if len(dialects) > 1:
            names = " and ".join(repr(dialect.sheet) for dialect in dialects)
            raise VitError(f"the sheets {names} of {file} each name images: merge them, or save one as a CSV file")
    if column := _find_by_heading(file, dialects, option):
        return next(iter(_match_files([column], resolver)), column)
    columns = [column for column in _list_columns(dialects) if option is None or str(option) == str(column.index + 1)]
    if option is not None and not columns:
        raise NoImagesError(f"{file} has no column {option!r} for --data.path_column")
    if not (matching := _match_files(columns, resolver)):
        if not any(len(column.cells) > 1 or column.has_suffixes for column in columns):
            raise NoImagesError(f"{file} has no rows of images")
        raise NoImagesError(
            f"no column of {file} names images in {resolver.root}: give their directory with --data.images"
        )
    best = _select_best_column(file, matching, resolver)
    return best if best.header_index is not None else replace(best, header_index=_find_header(best, resolver))


def _list_columns(dialects: Sequence[TableDialect]) -> list[PathColumn]:
    return [
        PathColumn(dialect, index, header_index=None if dialect.delimiter else 0)
        for dialect in dialects
        for index in range(max((len(cells) for _, cells in dialect.sample), default=0))
    ]


def _find_by_heading(file: str, dialects: Sequence[TableDialect], option: str | int | None) -> PathColumn | None:
    """Match the heading `option`, or else `path` in a header that also has `label`, even if the files are missing."""
    name = "path" if option is None else normalize_heading(str(option))
    for dialect in dialects if not name.isdecimal() else ():
        for index, (_, cells) in enumerate(dialect.sample):
            keys = list(map(normalize_heading, cells))
            if name in keys and (option is not None or "label" in keys):
                if keys.count(name) > 1:
                    raise VitError(f"{file} has two columns named {name}; keep one")
                return PathColumn(dialect, keys.index(name), index)
    return None


def _match_files(columns: list[PathColumn], resolver: PathResolver) -> list[PathColumn]:
    """Return the columns whose cells name files, best first, under the strictest rule that matches most cells."""
    distinct_cells = [set(column.cells) - {""} for column in columns]
    all_cells = set().union(*distinct_cells)
    best: list[PathColumn] = []
    for rule in resolver.iterate_rules(all_cells):
        files = {cell: paths[0] for cell in all_cells if (paths := resolver.find_matches(cell, rule))}
        matching = []
        for column, cells in zip(columns, distinct_cells, strict=True):
            hits = cells & files.keys()
            # If the files are numbered, the labels 0 and 1 also name files, but only two.
            is_diverse = 10 * len(cells) >= len(column.dialect.sample) and 2 * len(hits) >= len(cells)
            if hits and (is_diverse or len(columns) == 1 or any(map(has_image_suffix, hits))):
                matching.append(replace(column, rule=rule, file_count=len({files[cell] for cell in hits})))
        matching.sort(key=lambda column: -column.file_count)
        if matching and (not best or matching[0].file_count > best[0].file_count):
            best = matching
        if best and _is_conclusive(best[0]):
            break
    return best


def _is_conclusive(column: PathColumn) -> bool:
    """Matches of full file names are conclusive. Bare ids are not, while another column has full file names."""
    matches_most = 2 * column.file_count >= len(set(column.cells)) - 1
    if column.has_suffixes:
        return matches_most or not column.rule.is_suffix
    return matches_most and not any(map(has_image_suffix, column.dialect.sample[-1][1]))


def _select_best_column(file: str, columns: list[PathColumn], resolver: PathResolver) -> PathColumn:
    columns = [column for column in columns if column.has_suffixes] or columns
    best = max(columns, key=lambda column: (column.file_count, len(column.dialect.sample[-1][1]) > 1))
    ties = [
        column for column in columns if column.dialect is best.dialect and column.file_count >= 0.8 * best.file_count
    ]
    ties = [column for column in ties if _is_path_heading(column.cells[0])] or ties
    files = [[resolver.find_matches(cell, best.rule) for cell in column.cells[1:]] for column in ties]
    if any(paths != files[0] for paths in files):
        numbers = " and ".join(map(str, sorted(column.index + 1 for column in ties)))
        raise VitError(f"columns {numbers} of {file} each name images: choose with --data.path_column")
    return ties[0]


def _is_path_heading(cell: str) -> bool:
    return bool((key := normalize_heading(cell)) and _PATH_HEADING.fullmatch(key))


def _find_header(column: PathColumn, resolver: PathResolver) -> int | None:
    """The header precedes the first row that names an image, and follows any title rows."""
    cells, rows = column.cells, [row for _, row in column.dialect.sample]
    start = next(
        i for i, cell in enumerate(cells) if has_image_suffix(cell) or resolver.find_matches(cell, column.rule)
    )
    values = {pair for row in rows[start:] if row not in rows[:start] for pair in enumerate(row) if pair[1]}
    min_width = min(2, sum(map(bool, rows[start])))
    indices = [index for index in range(start) if sum(map(bool, rows[index])) >= min_width]
    if named := [index for index in indices if _is_path_heading(cells[index])]:
        return named[-1]
    # A row that shares a value with the data is a data row whose image is missing.
    indices = [i for i in indices if values.isdisjoint(enumerate(rows[i])) and not rows[i][0].startswith(("#", "sep="))]
    return max([index for index in indices if cells[index]] or indices, default=None)
