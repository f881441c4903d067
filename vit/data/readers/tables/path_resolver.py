"""Resolve the cells of a table's path column to image files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote

from vit.data.readers.base import Row
from vit.data.readers.file_tree import FileTree, get_basename, get_parent, get_stem, has_image_suffix, join_path
from vit.data.readers.split_names import parse_split
from vit.errors import VitError, some_of
from vit.model.classes import normalize_unicode

_MAX_STRIPPED_PARTS = 12
_MASK_PATH = re.compile(r"(?i)\b(masks?|trimaps|segmentations?)[/\\]")
_TABLE_DIRECTORY = re.compile(r"(?i)meta(data)?|anno(t|ts|tations?)?|labels?|lists?|splits?|image_?sets|csvs?|tables?")


@dataclass(frozen=True)
class MatchRule:
    """How all the cells of a column map to files. By default, a cell is a path relative to the table."""

    is_suffix: bool = False  # the cell is the end of a path
    stripped_parts: int = 0  # leading directories that exist only on the machine that wrote the table
    is_url: bool = False  # a labelling tool may also have prefixed the file name with a hash


def is_table_directory(directory: str) -> bool:
    """Return True for a name such as `annotations`, whose images are in sibling directories."""
    return bool(_TABLE_DIRECTORY.fullmatch(get_basename(directory)))


class PathResolver:
    def __init__(self, tree: FileTree, table_file: str, image_directory: str | None) -> None:
        self.tree, self.base = tree, image_directory or get_parent(table_file)
        has_only_tables = is_table_directory(self.base) and not tree.list_entries(self.base).images
        self.root = get_parent(self.base) if has_only_tables and not image_directory else self.base
        self._resolve_directory = cache(self._resolve_directory_uncached)
        self._get_index = cache(self._build_index)

    def iterate_rules(self, cells: Iterable[str]) -> Iterator[MatchRule]:
        """Yield the strictest rule first."""
        yield MatchRule()
        if not self.tree.has_images(self.root):
            self.tree.mount_archives(self.root)
        for count in range(min(_MAX_STRIPPED_PARTS, max((len(_split_path(cell)) for cell in cells), default=0))):
            yield from (MatchRule(True, count, is_url) for is_url in (False, True))

    def get_literal_path(self, cell: str) -> str:
        return os.path.normpath(os.path.join(self.base, cell.replace("\\", "/")))

    def find_matches(self, cell: str, rule: MatchRule) -> list[str]:
        if not cell or "\0" in cell:
            return []
        if not rule.is_suffix:
            return self._match_literal_path(self.get_literal_path(cell))
        parts = _split_path(unquote(cell) if rule.is_url else cell)[rule.stripped_parts :]
        if rule.is_url and parts:
            parts[-1] = re.sub(r"^[0-9a-f]{8}-|\?.*", "", parts[-1])
        return _search_index(self._get_index(self.root, len(parts)), parts) if parts else []

    def resolve_rows(self, rows: Sequence[Row], rule: MatchRule, default_split: str) -> list[str]:
        """Return the file that each row's `image` names, or "" if there is none. Its split and label break ties."""
        matches = [self.find_matches(row.image, rule) for row in rows]
        if all(len(paths) < 2 for paths in matches):
            return [paths[0] if paths else "" for paths in matches]
        # If train/7.jpg and test/7.jpg both exist, a missing train/8.jpg must not resolve to test/8.jpg.
        directories = {os.path.dirname(path) for paths in matches for path in paths}
        splits = {directory: self._get_directory_split(directory) for directory in directories}
        present_splits, files = set(splits.values()), []
        for row, paths in zip(rows, matches, strict=True):
            if len(present_splits) > 1:
                split = split if (split := row.split or default_split) in present_splits else "train"
                paths = [path for path in paths if splits[os.path.dirname(path)] == split]
            paths = [path for path in paths if "".join(row.target or ()) in path.split(os.sep)] or paths
            paths = [path for path in paths if not _MASK_PATH.search(path.removeprefix(self.root))] or paths
            if len(paths) > 1:
                raise VitError(
                    f"{row.location} matches several files: {some_of(paths, 3)}. "
                    "Name the directory of its images with --data.images, or write full paths in the table"
                )
            files.append(paths[0] if paths else "")
        return files

    def _get_directory_split(self, directory: str) -> str:
        return next(filter(None, map(parse_split, os.path.relpath(directory or ".", self.root).split(os.sep))), "train")

    def _match_literal_path(self, path: str) -> list[str]:
        parent, name = os.path.split(path)
        directory, names = self._resolve_directory(parent or ".")
        if not directory:
            return []
        if name in names:
            return [join_path(directory, name)]
        if has_image_suffix(name) and self.tree.is_file(path):  # a hidden file, or a case-insensitive file system
            return [path]
        return _search_index(self._get_index(directory, 0), [name])

    def _resolve_directory_uncached(self, directory: str) -> tuple[str | None, set[str]]:
        """Return the directory's spelling on disk, or None if it is missing, and the names of its images."""
        if self.tree.is_directory(directory):
            return directory, set(self.tree.list_entries(directory).images)
        parent, name = os.path.split(directory)
        if name and directory.count(os.sep) < 100 and (actual := self._resolve_directory(parent or ".")[0]):
            siblings = self.tree.list_entries(actual).directories
            if len(matches := [other for other in siblings if normalize_name(other) == normalize_name(name)]) == 1:
                return self._resolve_directory(join_path(actual, matches[0]))
        return None, set()

    def _build_index(self, directory: str, depth: int) -> dict[str, list[str]]:
        """Index images by the last `depth` parts of their paths, with and without the extension. 0: do not recurse."""
        index, prefix, ancestors = defaultdict(list), join_path(directory, ""), _split_path(os.path.abspath(directory))
        children = (prefix + name for name in self.tree.list_entries(directory).images)
        for path in self.tree.iterate_images(directory) if depth else children:
            parts = path.split(os.sep) if depth < 2 else ancestors + _split_path(path.removeprefix(prefix))
            suffix = "/".join(parts[-max(1, depth) :])
            for key in {normalize_name(suffix), normalize_name(suffix.rpartition(".")[0] or suffix)}:
                index[key].append(path)
        return index


def _search_index(index: dict[str, list[str]], parts: list[str]) -> list[str]:
    paths = index.get(normalize_name("/".join(parts)), [])
    if len(paths) > 1:  # 7.jpg and 07.jpg, or a.jpg and A.jpg: prefer the exact spelling
        return [path for path in paths if parts[-1] in (os.path.basename(path), get_stem(path))] or paths
    return paths


def _split_path(cell: str) -> list[str]:
    """Label Studio writes a local file as `/data/local-files/?d=photos/1.jpg`."""
    return [part for part in re.split(r"[/\\]|\?d=", cell) if part not in ("", ".", "..")]


def normalize_name(name: str) -> str:
    """Windows ignores case, macOS decomposes accents, and a spreadsheet saves the id 007 as 7 or 7.0."""
    if name[:1].isdigit() and (number := re.fullmatch(r"0*(\d+)(?:[.,]0+)?", name)):
        return number[1]
    return normalize_unicode(name).casefold()
