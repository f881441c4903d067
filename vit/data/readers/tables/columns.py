"""Find the columns of labels, splits and groups, in a table file or in the fields of a container."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from vit.data.options import ReaderOptions
from vit.data.readers.base import NoLabelsError, Row, Source, Target
from vit.data.readers.split_names import get_content_words, parse_split
from vit.data.readers.tables.cells import is_number, normalize_label
from vit.data.readers.tables.dialects import normalize_heading
from vit.errors import VitError, some_of
from vit.model.classes import normalize_integer_name

_LABEL_HEADINGS = (  # in order of priority
    re.compile(r"label"),
    re.compile(r"(fine|finding|json|image)?(labels?|class|classes|cls|category|categories)(names?|ids?|idx|index)?"),
    re.compile(r"(json)?(targets?|tags?|choices?)|annotations"),
)
_IGNORED_HEADING = re.compile(r"unnamed\d*|index|id|(json)?(key|url|width|height|filename)|notes?|remarks?|comments?")
_ID = r"(id|uid|instanceuid|no|nr|num|number|code|key|name)"
_GROUP_HEADING = re.compile(rf"(json|data|meta)?((patient|participant|group){_ID}?|(subject|lesion){_ID})")
_POSSIBLE_GROUP_HEADING = re.compile(  # with few values, `site` or `lesion` may be an attribute and not an identity
    rf"(json|data|meta)?(subject|person|specimen|lesion|study|series|site|hospital|seq|sequence|video|case|slide|session){_ID}?"
)
_MIN_GROUPS = 10
_ANNOTATOR_HEADING = re.compile(r"(annotator|rater|labell?er|worker|completedby)(id)?")
_SPLIT_HEADING = re.compile(r"(json|data|meta)?(split|subset|set|partition|phase|stage|usage)")
_SPLIT_FLAGS = {  # the split if the cell is true, and if it is false
    **dict.fromkeys(("isval", "isvalid", "isvalidation"), ("val", "train")),
    **dict.fromkeys(("istest", "istesting"), ("test", "train")),
    **dict.fromkeys(("istrain", "istraining", "istrainingimage"), ("train", "test")),
}
_TRUE = {"1", "true", "yes", "y", "x"}
_BOOLEANS = _TRUE | {"0", "false", "no", "n", ""}


@dataclass(frozen=True)
class Table:
    """Columns of text. Other code refers to a column by its index."""

    name: str
    header: list[str] | None
    columns: Sequence[Sequence[str]]

    @cached_property
    def keys(self) -> list[str]:
        return list(map(normalize_heading, self.header or [""] * len(self.columns)))

    def format_columns(self, columns: Sequence[int], limit: int = 12) -> str:
        """Name the columns for a message, as the options accept them."""
        return some_of((repr(self.header[i]) if self.header and self.header[i] else i + 1 for i in columns), limit)

    def is_numeric(self, column: int) -> bool:
        return all(is_number(cell) for cell in set(self.columns[column]) if cell)

    def get_distinct_values(self, column: int) -> set[str]:
        return set(map(_normalize_value, set(self.columns[column])))


def is_label_heading(key: str) -> bool:
    return any(pattern.fullmatch(key) for pattern in _LABEL_HEADINGS)


def _normalize_value(cell: str) -> str:
    return normalize_integer_name(cell.lower())


def resolve_label_option(table: Table, label_column: str | int | None) -> list[int]:
    """Return the columns that `label_column` lists, each by name or else by number from 1."""
    if label_column is None:
        return []
    columns = []
    for name in [str(label_column)] if label_column in (table.header or ()) else str(label_column).split(","):
        if (name := name.strip()) in (table.header or ()):
            columns.append((table.header or []).index(name))
        elif (key := normalize_heading(name)) and key in table.keys:
            columns.append(table.keys.index(key))
        elif name.isdecimal() and 1 <= int(name) <= len(table.columns):
            columns.append(int(name) - 1)
        else:
            titles = table.format_columns(range(len(table.columns)))
            raise NoLabelsError(
                f"{table.name} has no column {name!r} for --data.label_column; its columns are {titles}"
            )
    return columns


def read_splits_and_groups(
    table: Table, rows: list[Row], unused: list[int], options: ReaderOptions, needs_label: bool
) -> list[str]:
    """Set `split`, `group` and `annotator` of the rows, remove their columns from `unused`, and describe those.

    If `needs_label`, the last unused column is left for the labels.
    """
    descriptions, option = [], options.get("split_column")
    inferred = _find_split_column(table, unused, needs_label) if len({row.split for row in rows}) == 1 else None
    if (column := _find_option_column(table, option) if option else inferred) is not None:
        _read_splits(table, rows, column)
        descriptions.append(f"splits in column {table.format_columns([column])}")
    unused[:] = [other for other in unused if other not in (column, inferred)]
    for column in [column for column in unused if _ANNOTATOR_HEADING.fullmatch(table.keys[column])][:1]:
        if len(unused) > needs_label:
            for row, cell in zip(rows, table.columns[column], strict=True):
                row.annotator = cell
            unused.remove(column)
    option = options.get("group_column")
    identifiers = [column for column in unused if _is_group_column(table, column)]
    if needs_label and all(column in identifiers or _is_ignored(table, column) for column in unused):
        # A subject or a site may be the label, but a patient is not.
        pattern = "patient|participant|lesion" + "|^group$" * (len(unused) > 1)
        identifiers = [i for i in identifiers if re.search(pattern, table.keys[i]) and table.keys[i] != "lesion"]
    if (
        column := _find_option_column(table, option) if option else _select_group_column(table, identifiers)
    ) is not None:
        for row, cell in zip(rows, table.columns[column], strict=True):
            row.group = normalize_integer_name(cell)
        descriptions.append(f"groups in column {table.format_columns([column])}")
    if needs_label and not option:  # a site or a person may also be the label
        identifiers = [other for other in identifiers if _GROUP_HEADING.fullmatch(table.keys[other])]
    unused[:] = [other for other in unused if other not in identifiers and not (option and other == column)]
    return descriptions


def _find_option_column(table: Table, option: str | int | None) -> int | None:
    """Return None if this table lacks the column, which another table of the data may have."""
    with suppress(NoLabelsError):
        return next(iter(resolve_label_option(table, None if option == "none" else option)), None)
    return None


def _has_repeats(table: Table, column: int) -> bool:
    cells = list(filter(None, table.columns[column]))
    return len(set(cells)) < len(cells)


def _is_group_column(table: Table, column: int) -> bool:
    key = table.keys[column]
    is_identifier = _GROUP_HEADING.fullmatch(key) or (
        _POSSIBLE_GROUP_HEADING.fullmatch(key) and len(set(table.columns[column])) >= _MIN_GROUPS
    )
    return key == "group" or bool(is_identifier and not table.get_distinct_values(column) <= _BOOLEANS)


def _select_group_column(table: Table, columns: list[int]) -> int | None:
    """Prefer `group`, and then the column whose groups contain those of the others, as patients contain lesions."""
    columns = [i for i in columns if table.keys[i] == "group"][:1] or [i for i in columns if _has_repeats(table, i)]
    for column in columns:
        pairs = (
            {pair for pair in zip(table.columns[i], table.columns[column], strict=True) if pair[0]} for i in columns
        )
        if all(len(each) == len(dict(each)) and all(group for _, group in each) for each in pairs):
            return column
    if columns:
        raise _create_group_error(table, columns)
    return None


def check_group_columns(table: Table, rows: list[Row], unused: list[int], source: Source) -> None:
    """Ask about an unused column that may identify groups, unless the data states its groups or validation split."""
    columns = [i for i in unused if _POSSIBLE_GROUP_HEADING.fullmatch(table.keys[i]) and _has_repeats(table, i)]
    columns = [column for column in columns if len(set(table.columns[column])) > 1]
    is_settled = source.options.get("group_column") or any(row.group or row.split == "val" for row in rows)
    if columns and source.is_strict and not is_settled:
        raise _create_group_error(table, columns)


def _create_group_error(table: Table, columns: list[int]) -> VitError:
    return VitError(
        f"column {table.format_columns(columns)} of {table.name} may identify images that must stay in one split: "
        "name the column with --data.group_column, or pass --data.group_column none"
    )


def _read_splits(table: Table, rows: list[Row], column: int) -> None:
    flag_splits = _SPLIT_FLAGS.get(table.keys[column])
    splits = {cell: parse_split(cell) for cell in set(table.columns[column])}
    for cell in splits:
        if flag_splits and (value := _normalize_value(cell)) in _BOOLEANS:
            splits[cell] = flag_splits[value not in _TRUE]
    for row, cell in zip(rows, table.columns[column], strict=True):
        if not splits[cell]:
            expected = "true or false" if flag_splits else "train, val or test"
            raise VitError(f"{row.location}: the split is {cell!r}; write {expected}, or pass --data.split_column none")
        row.split = splits[cell]


def _find_split_column(table: Table, unused: list[int], needs_label: bool) -> int | None:
    for headings in (["split"], _SPLIT_FLAGS):
        if columns := [column for column in unused if table.keys[column] in headings]:
            return columns[0]
    for column in unused if len(unused) > needs_label else ():
        values = set(table.columns[column])
        if _SPLIT_HEADING.fullmatch(table.keys[column]) and any(map(parse_split, values)):
            return column
        are_splits = all(parse_split(value) and not get_content_words(value) for value in values)
        if are_splits and "train" in map(parse_split, values) and not is_label_heading(table.keys[column]):
            return column
    return None


def read_targets(table: Table, columns: list[int], uncertain_label: str | None) -> tuple[Sequence[Target], str]:
    """Return the target of each row, and a description of the label columns."""
    titles = table.format_columns(columns, 5)
    if len(columns) == 1:
        return table.columns[columns[0]], f"column {titles}"
    rows = list(zip(*(table.columns[column] for column in columns), strict=True))
    if not _are_one_hot(table, columns):
        return [json.dumps(row) for row in rows], f"columns {titles}"
    values = {cell: _normalize_value(cell) for column in columns for cell in set(table.columns[column])}
    if not uncertain_label and "-1" in values.values() and {"0", ""} & set(values.values()):
        raise VitError(
            f"the columns {titles} of {table.name} contain -1, which means uncertain: pass --data.uncertain_label "
            "positive or negative, or skip to leave out those images. An empty cell is negative"
        )
    uncertain_cells = {cell for cell in values if values[cell] == "-1"}
    true_cells = {cell for cell in values if values[cell] in _TRUE}
    true_cells |= uncertain_cells if uncertain_label == "positive" else set()
    names = [normalize_label(table.header[column]) if table.header else str(i) for i, column in enumerate(columns)]
    targets = [
        tuple(name for name, cell in zip(names, row, strict=True) if name and cell in true_cells)
        if uncertain_label != "skip" or uncertain_cells.isdisjoint(row)
        else None
        for row in rows
    ]
    return targets, f"one-hot columns {titles}"


def infer_label_columns(table: Table, unused: list[int]) -> list[int]:
    keys = table.keys
    if keys.count("label") > 1:
        raise VitError(f"{table.name} has two columns named label; keep one, and repeat a row to add a label")
    candidates = [column for column in unused if any(table.columns[column]) and not _is_ignored(table, column)]
    if "label" not in keys and len(candidates) > 1 and _are_one_hot(table, candidates):
        # `target` next to `is_blurred` is the label, but `target` among mutually exclusive columns is a class.
        has_label_heading = any(is_label_heading(keys[column]) for column in candidates)
        targets, _ = read_targets(table, candidates, "negative")
        if not has_label_heading or all(len(target or ()) == 1 for target in targets):
            return candidates
    for pattern in _LABEL_HEADINGS:
        if columns := [column for column in unused if pattern.fullmatch(keys[column])]:
            return [_select_equivalent_column(table, columns)]
    candidates = candidates or [column for column in unused if keys[column] == "id"]  # of a person or an animal
    if not candidates:
        raise NoLabelsError(f"{table.name} has no column of labels: add one, or name it with --data.label_column")
    _check_one_hot_values(table, candidates)
    if not table.header and not table.is_numeric(candidates[0]) and all(map(table.is_numeric, candidates[1:])):
        candidates = candidates[:1]  # a class, followed by a bounding box
    column = _select_equivalent_column(table, candidates)
    cells = table.columns[column]
    is_continuous = table.is_numeric(column) and any("." in cell for cell in cells)  # refused later, by name
    if (len(cells) > 10 or keys[column] == "id") and not is_continuous and len(set(cells)) > 0.9 * len(cells):
        raise NoLabelsError(
            f"{table.name} has no column of labels: nearly every row has a distinct value in column "
            f"{table.format_columns([column])}. If those are the classes, pass --data.label_column {column + 1}"
        )
    return [column]


def _select_equivalent_column(table: Table, columns: list[int]) -> int:
    """Columns that partition the rows identically are one label, as an id and as a name. Prefer the name."""
    cells = [table.columns[column] for column in columns]
    if {len(set(values)) for values in cells} != {len(set(zip(*cells, strict=True)))}:
        raise VitError(
            f"the labels of {table.name} may be in column {table.format_columns(columns)}: choose with "
            "--data.label_column, which also takes several columns with commas between them"
        )
    return min(columns, key=table.is_numeric)


def _is_ignored(table: Table, column: int) -> bool:
    cells, key = table.columns[column], table.keys[column]
    if not key:  # a row index
        return column == 0 and len(set(cells)) == len(cells) > 2 and table.is_numeric(column)
    if _IGNORED_HEADING.fullmatch(key):  # among one-hot columns, "key" or "note" is a class
        return table.get_distinct_values(column) != {"0", "1"}
    return key in ("fold", "kfold")


def _are_one_hot(table: Table, columns: list[int]) -> bool:
    if not table.header and len(columns) == 2 and table.columns[columns[0]] == table.columns[columns[1]]:
        return False  # one label, repeated
    return set().union(*map(table.get_distinct_values, columns)) <= _BOOLEANS | {"-1"}


def _check_one_hot_values(table: Table, columns: list[int]) -> None:
    """If the columns are one-hot except for a few cells, name such a cell instead of asking for the label column."""
    invalid = {i: [cell for cell in table.columns[i] if _normalize_value(cell) not in _BOOLEANS] for i in columns}
    column = max(invalid, key=lambda column: len(invalid[column]))
    if len(columns) > 2 and 0 < 5 * len(invalid[column]) < len(table.columns[column]):
        raise VitError(
            f"{table.name} has {invalid[column][0]!r} in column {table.format_columns([column])}, among one-hot "
            "columns: write 0 or 1, or delete the row"
        )
