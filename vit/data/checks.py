"""Sanity checks on the rows of any reader. An explicit `task` overrides each of them."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress

from vit.data.readers.base import Row
from vit.data.readers.file_tree import FileTree
from vit.data.readers.tables.cells import is_number
from vit.errors import VitError, some_of

_MAX_DISCRETE_VALUES = 10  # such as ratings in half stars
_MAX_HASHED_IMAGES = 3000
_MIN_SHARED_FRACTION, _MIN_SHARED_COUNT = 0.1, 5  # fewer are labelling errors, which `vit audit` lists


def check_discrete_targets(rows: list[Row]) -> None:
    cells = {row.target for row in rows if isinstance(row.target, str) and row.target.lower() not in ("", "nan", "na")}
    fractions = sorted(cell for cell in cells if re.search(r"[.,]\d*[1-9]|[eE]-", cell))
    if fractions and all(map(is_number, cells)) and len(cells) > min(_MAX_DISCRETE_VALUES, len(rows) / 2):
        raise VitError(
            f"the labels of {rows[0].file} are continuous numbers, such as {some_of(fractions, 3)}. That needs "
            "--task regression, which is not supported: bin the values into classes, or pass --task single-label "
            "to make each value a class"
        )


def check_class_sizes(labels: Collection[tuple[str, ...]]) -> None:
    """A long-tailed data set also has classes of one image, but no gap between them and the other classes."""
    counts = Counter(name for names in labels for name in names)
    singletons, others = [name for name in counts if counts[name] == 1], [n for n in counts.values() if n > 1]
    if singletons and others and min(others) >= 50 and max(others) >= 500:
        raise VitError(
            f"the class {some_of(map(repr, singletons))} has one image, and the others have at least {min(others):,}: "
            "correct or remove it, or keep it by passing --task single-label or --task multi-label"
        )


def check_shared_images(rows: list[Row], tree: FileTree) -> None:
    """In a large data set, compare only a sample of the files whose names occur in several classes."""
    buckets = defaultdict(list)
    for row in rows:
        buckets[row.image.rpartition("/")[2] if len(rows) > _MAX_HASHED_IMAGES else ""].append(row)
    sample = list(buckets.values())[:: 1 + len(rows) // _MAX_HASHED_IMAGES]
    candidates = [row for bucket in sample if len(bucket) > 1 for row in bucket][:_MAX_HASHED_IMAGES]
    shared = [copies for copies in find_copies(candidates, tree) if len({row.target for row in copies}) > 1]
    if len(shared) >= max(_MIN_SHARED_COUNT, _MIN_SHARED_FRACTION * sum(map(len, sample))):
        raise VitError(
            f"{'at least ' * (len(candidates) < len(rows))}{len(shared):,} images are in several classes, such as "
            f"{some_of((row.image for row in shared[0]), 3, ' = ')}. Pass --task multi-label to give each all of its "
            "classes, or --task single-label to keep the copies as they are"
        )


def find_copies(rows: list[Row], tree: FileTree) -> list[list[Row]]:
    """Return the groups of identical files within a split. Only files of equal size are read."""
    sizes, digests = defaultdict(list), defaultdict(list)
    for row in rows:
        with suppress(OSError, KeyError):  # an unreadable file is reported when it is decoded
            sizes[row.split, tree.get_size(row.image)].append(row)
    for row in (row for bucket in sizes.values() if len({row.target for row in bucket}) > 1 for row in bucket):
        with suppress(VitError):
            digests[row.split, hashlib.sha256(tree.read_bytes(row.image)).digest()].append(row)
    return [copies for copies in digests.values() if len(copies) > 1]
