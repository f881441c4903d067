"""From the rows of any reader to labelled data: parse the targets, merge repeated images, and number the classes."""

import logging
import re
from collections import Counter, defaultdict

import numpy as np

from vit.data import checks
from vit.data.labelled import LabelledData, Split
from vit.data.readers.base import Row, Source, is_reserved_name
from vit.data.readers.tables.cells import NO_SEPARATOR, parse_cells
from vit.errors import VitError, some_of
from vit.model.classes import create_classes, normalize_unicode
from vit.model.tasks import MULTI_LABEL, SINGLE_LABEL

log = logging.getLogger(__name__)

_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"}

type Labels = tuple[str, ...]  # the class names of one image


def parse_targets(rows: list[Row], separator: str | None) -> list[Labels]:
    first_rows = {row.target: row for row in reversed(rows)}
    cells = [target for target in first_rows if isinstance(target, str)]
    parsed = parse_cells(cells, separator, first_rows[cells[-1]].file) if cells else {}
    labels = {key: parsed[key] if isinstance(key, str) else tuple(sorted(set(key or ()))) for key in first_rows}
    spellings: dict[str, str] = {}
    for row in sorted((row for row in first_rows.values() if row.line), key=lambda row: row.line):
        for label in labels[row.target]:
            if (other := spellings.setdefault(label.casefold(), label)) != label:
                raise VitError(
                    f"{row.location}: the labels {label!r} and {other!r} differ only in letter case; use one"
                )
            if label in _SPREADSHEET_ERRORS:
                raise VitError(f"{row.location}: the label is the spreadsheet error {label}; fix or delete the row")
    return [labels[row.target] for row in rows]


def build_labelled_data(rows: list[Row], source: Source) -> LabelledData:
    if not rows:
        raise VitError("the data contains no images")
    tree, separator, task_name = source.tree, source.options.get("label_separator"), source.options.get("task")
    is_checked = source.is_strict and not task_name
    if is_checked:
        checks.check_discrete_targets(rows)
    file_rows = [row for row in rows if not row.file and row.target]  # labelled by their paths
    if task_name == MULTI_LABEL.name:
        for first, *copies in checks.find_copies(file_rows, tree):
            for row in copies:
                row.image = first.image
    elif is_checked:
        checks.check_shared_images(file_rows, tree)
    separator = separator or (NO_SEPARATOR if task_name == SINGLE_LABEL.name else None)
    try:
        pairs = list(zip(rows, parse_targets(rows, separator), strict=True))
    except VitError:
        if source.is_strict:
            raise
        pairs = list(zip(rows, parse_targets(rows, NO_SEPARATOR), strict=True))  # as when the stored run began
    reserved = {names for names in {names for _, names in pairs} if len(names) == 1 and is_reserved_name(names[0])}
    pairs = [(row, names) for row, names in pairs if row.target is not None and names not in reserved]
    first_rows, labels, irregular_rows = _merge_rows(_take_votes(pairs))
    if not any(labels.values()):
        raise VitError(f"{rows[0].location} has no label, and neither does any other row")
    if len(pairs) < len(rows):
        log.info("Skipping %s images that are marked as unlabelled or uncertain.", f"{len(rows) - len(pairs):,}")
    split_images = defaultdict(list)
    for image, row in first_rows.items():
        split_images[row.split or "train"].append(image)
    if "test" in split_images and not any(labels[image] for image in split_images["test"]):
        log.info("Skipping the test images, which have no labels.")
        for image in split_images.pop("test"):
            del irregular_rows[image], labels[image]
    if task_name == SINGLE_LABEL.name and (irregular := next(iter(irregular_rows.values()), None)):
        raise VitError(f"task is single-label, but {irregular.location} has {len(labels[irregular.image])} labels")
    if is_checked:
        checks.check_class_sizes(labels.values())
    if irregular_rows and not task_name and separator in (None, NO_SEPARATOR):
        _check_label_counts(list(irregular_rows.values()), labels)
    class_ids = _list_class_ids({split: {labels[image] for image in images} for split, images in split_images.items()})
    class_indices = {name: index for index, name in enumerate(class_ids)}
    indices = {names: [class_indices[normalize_unicode(name)] for name in names] for names in set(labels.values())}
    task = MULTI_LABEL if irregular_rows or task_name == MULTI_LABEL.name else SINGLE_LABEL
    splits = {}
    for split, images in split_images.items():
        if first_rows[images[0]].line:
            images.sort()  # so that the order of a table's rows has no effect
        numbers: dict[str, int] = {}
        has_groups = any(first_rows[image].group for image in images)
        keys = (first_rows[image].group.casefold() or image for image in images)
        groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys]) if has_groups else None
        encoded = task.encode_labels([indices[labels[image]] for image in images], len(class_ids))
        splits[split] = Split(tree.open_images(images), np.arange(len(images)), encoded, groups)
    return LabelledData(create_classes(class_ids), splits)


def _take_votes(pairs: list[tuple[Row, Labels]]) -> list[tuple[Row, Labels]]:
    """Give an image with several annotators its most frequent label, or for multi-label data its majority labels."""
    votes: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row, names in pairs:
        if row.annotator and names:
            votes[row.image][row.annotator].update(names)
    is_multi_label = any(len(names) > 1 for ballots in votes.values() for names in ballots.values())
    winners, ties = {}, dict[str, None]()
    for image, ballots in votes.items():
        counts = Counter(name for names in ballots.values() for name in names)
        min_count = len(ballots) / 2 if is_multi_label else max(counts.values())
        winners[image] = tuple(sorted(name for name in counts if counts[name] >= min_count))
        if min_count in counts.values() if is_multi_label else len(winners[image]) > 1:
            ties[image] = None
    if ties:
        log.warning("Skipping %s images on which the annotators are tied: %s", f"{len(ties):,}", some_of(ties, 20))
    return [(row, winners.get(row.image, names)) for row, names in pairs if row.image not in ties]


def _merge_rows(pairs: list[tuple[Row, Labels]]) -> tuple[dict[str, Row], dict[str, Labels], dict[str, Row]]:
    """Return each image's first row and its labels, and the last row of each image that has several labels or none."""
    first_rows: dict[str, Row] = {}
    labels: dict[str, Labels] = {}
    irregular_rows: dict[str, Row] = {}
    group_splits: dict[str, str | None] = {}
    for row, names in pairs:
        if row.group and group_splits.setdefault(row.group.casefold(), row.split) != row.split:
            raise VitError(
                f"{row.location}: the group {row.group!r} is in two splits; keep all of its images in one, "
                "or pass --data.group_column none"
            )
        if (first := first_rows.setdefault(row.image, row)) is not row:
            if (first.split, first.group.casefold()) != (row.split, row.group.casefold()):
                raise VitError(f"{row.location}: {first.location} puts {row.image} in another split or group")
            names = tuple(sorted({*labels[row.image], *names}))
        labels[row.image] = names
        if len(names) != 1:
            irregular_rows[row.image] = row
    return first_rows, labels, {image: row for image, row in irregular_rows.items() if len(labels[image]) != 1}


def _check_label_counts(irregular_rows: list[Row], labels: dict[str, Labels]) -> None:
    """A few erroneous rows must not turn single-label data into multi-label data."""
    rows = [row for row in irregular_rows if labels[row.image]] or irregular_rows
    row, are_outliers = rows[0], len(labels) > 4 and len(rows) <= max(1, len(labels) // 100)
    advice = "If the data is multi-label, say so with --task multi-label, or with --data.label_separator"
    if labels[row.image] and are_outliers:
        raise VitError(
            f"{row.location} gives {row.image} the labels {' and '.join(map(repr, labels[row.image]))}, but only "
            f"{len(rows):,} of {len(labels):,} images has more than one: correct the row. {advice}"
        )
    # One-hot columns state "no class" explicitly, whereas an empty cell may be an omission.
    if not labels[row.image] and (are_outliers or any(isinstance(row.target, str) for row in rows)):
        others = f", and neither do {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise VitError(f"{row.location} has no label{others}: fill it in, or delete the row. {advice}")


def _list_class_ids(split_labels: dict[str, set[Labels]]) -> list[str]:
    names = {
        split: {normalize_unicode(name) for names in labels for name in names} for split, labels in split_labels.items()
    }
    class_ids = names.get("train") or set().union(*names.values())
    for split in names:
        if (unknown := sorted(names[split] - class_ids)) and len(class_ids) == 1:
            raise VitError(
                f"train has only one class, {min(class_ids)!r}, and {split} also has {some_of(map(repr, unknown))}. "
                "That needs --task anomaly, which is not supported: add training images for each class"
            )
        if unknown:
            raise VitError(
                f"{split} has classes that train lacks: {some_of(map(repr, unknown))}. "
                "Check their spelling, add training images for them, or remove them"
            )
    are_integers = all(re.fullmatch(r"-?[0-9]{1,18}", name) for name in class_ids)
    return sorted(class_ids, key=lambda name: (int(name) if are_integers else 0, name))
