"""Find split directories and class directories, below any wrapper directories that unpacking has created."""

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise

from vit.data.readers.base import Row, is_reserved_name
from vit.data.readers.file_tree import FileTree, get_basename, join_path
from vit.data.readers.split_names import SPLIT_NAMES, SPLIT_WORDS, get_content_words, parse_split, tokenize_name
from vit.errors import VitError, some_of
from vit.images.find import NOT_A_CLASS
from vit.model.classes import normalize_unicode

log = logging.getLogger(__name__)

_UNLABELLED_WORD = re.compile(r"pred|predict|predictions?|unlabell?ed|unknown")
_MASK_NAME = re.compile(r"(?i)masks?|annotations?|segmentations?|segmentationclass|labels")


def list_wrappers(tree: FileTree, directory: str, classes: Collection[str] = ()) -> list[str]:
    """Return `directory`, then each subdirectory that alone contains all of its images. Stop above a class."""
    chain = [directory]
    while not tree.list_entries(chain[-1]).images and len(children := tree.list_image_directories(chain[-1])) == 1:
        if normalize_unicode(get_basename(children[0])) in classes:
            break
        chain += children
    return chain


def find_split_directories(tree: FileTree, root: str) -> tuple[list[str], dict[str, str]]:
    """Return the wrappers above the split directories (all wrappers if there are none), and each split's directory."""
    chain = list_wrappers(tree, root)
    inner_splits = set(map(parse_split, _get_class_names(tree, root)))
    # `training_data/` may be a wrapper around `train/` and `val/`. Otherwise, a split directory contains classes.
    wraps_splits = len(inner_splits) > 1 and "train" in inner_splits and None not in inner_splits
    for depth in reversed(range(len(chain))) if wraps_splits else range(len(chain)):
        splits = _match_split_directories(tree, chain[depth])
        if any(map(tree.has_images, splits.values())):
            return chain[: depth + 1], splits
    return chain, {}


def _match_split_directories(tree: FileTree, parent: str) -> dict[str, str]:
    """Return none if `parent` contains class directories, among which `train` may be the vehicle."""
    splits = _index_by_split(path for path in tree.list_subdirectories(parent) if _is_split_name(path))
    if len(splits) < 2:
        candidates = _find_compound_split_directories(tree, parent)
        splits |= _index_by_split(path for path in candidates if parse_split(get_basename(path)) not in splits)
    if len(splits) != 1:
        return splits
    ((split, directory),) = splits.items()
    siblings = [get_basename(path) for path in tree.list_image_directories(parent) if path != directory]
    is_flat = not tree.list_image_directories(directory)
    if is_flat and siblings and (split == "train" or get_basename(directory).lower() in SPLIT_WORDS):
        return {}
    if classes := [name for name in siblings if not _is_unlabelled_name(name) and parse_split(name) != split]:
        raise VitError(
            f"{directory} may be a split, or a class like {some_of(classes)}. If it is a split, move it out or give "
            "that directory as the data; if it is a class, rename it"
        )
    return splits


def _find_compound_split_directories(tree: FileTree, parent: str) -> list[str]:
    """Match `train_images`, or `seg_train` with `seg_test`, but not the classes `bullet_train` and `test_tube`."""
    names = {path: get_basename(path) for path in tree.list_subdirectories(parent)}
    splits = {path: split for path, name in names.items() if (split := parse_split(name)) and tree.has_images(path)}
    words = {path: get_content_words(names[path]) for path in splits}
    classes = {path: _get_class_names(tree, path) for path in splits}

    def has_counterpart(path: str) -> bool:
        others = (other for other in splits if splits[other] != splits[path])
        return any(words[other] == words[path] or len(classes[other].keys() & classes[path]) > 1 for other in others)

    certain = [path for path in splits if not words[path] or has_counterpart(path)]
    uncertain = [path for path in splits if splits[path] not in map(splits.get, certain)]
    # Accept the uncertain ones if every sibling is named for a split, and there is other evidence of splits.
    siblings = [names[path] for path in tree.list_image_directories(parent)] if uncertain else []
    are_all_splits = all(parse_split(name) or _is_unlabelled_name(name) for name in siblings)
    if are_all_splits and len(set(map(parse_split, siblings))) > 1 and (certain or any(classes.values())):
        return certain + uncertain
    return certain


def _get_class_names(tree: FileTree, directory: str) -> dict[str, str]:
    """Return the classes that `directory` would have if it were the data, each with its path."""
    return {get_basename(path): path for path in tree.list_image_directories(list_wrappers(tree, directory)[-1])}


def _index_by_split(directories: Iterable[str]) -> dict[str, str]:
    splits: dict[str, str] = {}
    for path in directories:
        if (first := splits.setdefault(parse_split(get_basename(path)) or "", path)) != path:
            raise VitError(f"there are two directories for one split, {first} and {path}: merge them, or move one away")
    return splits


def _is_split_name(path: str) -> bool:
    return get_basename(path).lower() in SPLIT_NAMES


def _is_unlabelled_name(name: str) -> bool:
    return any(map(_UNLABELLED_WORD.fullmatch, tokenize_name(name)))


def find_class_parent(tree: FileTree, directory: str, classes: Collection[str] = ()) -> str | None:
    """Return the directory at or below `directory` whose subdirectories are the classes, or None if there is none."""
    chain = list_wrappers(tree, directory, classes)
    children = tree.list_image_directories(chain[-1])
    if len(children) > 1 or (children and not tree.list_entries(chain[-1]).images):
        return chain[-1]
    for parent, child in pairwise(chain):  # a single class, unless it has a generic name such as `images`
        name = get_basename(child)
        if not tokenize_name(name) or (
            get_content_words(name) and not (parse_split(name) or _is_unlabelled_name(name))
        ):
            return parent
    return chain[-1] if children else None


def read_class_rows(tree: FileTree, parent: str, split: str, class_depth: int = 1) -> list[Row]:
    """An image above `class_depth` has the class of its own directory. `CLASS/test/` states a split."""
    if images := tree.list_entries(parent).images:
        raise VitError(
            f"{parent} has images outside any class directory; move them into one, or away: {some_of(images)}"
        )
    rows, empty_directories, mask_directories = [], [], []
    for directory in tree.list_subdirectories(parent):
        entries, name = tree.list_entries(directory), get_basename(directory)
        if NOT_A_CLASS in entries.other_files or is_reserved_name(name):
            cause = "its name is reserved" if is_reserved_name(name) else f"it contains the file {NOT_A_CLASS}"
            log.info("Skipping %s, because %s.", directory, cause)
            continue
        mask_directories += (masks := find_mask_directories(_get_class_names(tree, directory)))
        mask_prefixes, start = tuple(join_path(path, "") for path in masks), len(directory) + 1
        has_splits = not entries.images and all(map(_is_split_name, tree.list_image_directories(directory)))
        for path in tree.iterate_images(directory):
            if not path.startswith(mask_prefixes):
                names = [name, *path[start:].split(os.sep)[:-1]]
                row_split = parse_split(names[1]) if has_splits and split == "train" else split
                rows.append(Row(path, (names[:class_depth][-1],), row_split))
        if not (entries.images or entries.directories):  # not `runs/`, which has subdirectories
            empty_directories.append(directory)
    if mask_directories:
        log.info("Skipping the masks in %s.", some_of(mask_directories, 3))
    if empty_directories:
        log.warning("Skipping class directories that contain no images: %s", some_of(empty_directories, 20))
    return rows


def check_class_directories(tree: FileTree, parent: str, rows: list[Row]) -> None:
    """Refuse classes that are masks or data sets of their own, or whose subdirectories may be the classes."""
    labels = {row.target for row in rows}
    classes = {get_basename(path): path for path in tree.list_image_directories(parent)}
    children = {name: _get_class_names(tree, path) for name, path in classes.items() if (name,) in labels}
    if find_mask_directories(classes):
        raise VitError(
            f"{parent} contains images and their masks, which are not classes: "
            "give the parent of the class directories, or a table of labels"
        )
    own_sets = [classes[name] for name, paths in children.items() if _is_data_set(tree, paths, {*classes} - {name})]
    if own_sets:
        raise VitError(
            f"{'each of ' * (len(own_sets) > 1)}{some_of(own_sets)} is a separate data set, not a class: "
            "give one as the data, move it away, or choose the level of the classes with --data.class_depth"
        )
    start = len(join_path(parent, ""))
    counts = Counter(tuple(row.image[start:].split(os.sep)[:-1]) for row in rows)
    for depth in range(1, max(map(len, counts), default=0)):
        nested = {
            path: count for path, count in counts.items() if path[depth:] and _is_informative(path[depth], path[0])
        }
        subdirectories = {(path[0], path[depth]) for path in nested}
        undivided = {path[0] for path in counts if path not in nested}
        has_divided_class = any(
            n > 1 and name not in undivided for name, n in Counter(a for a, _ in subdirectories).items()
        )
        names = sorted({name for _, name in subdirectories})
        if has_divided_class or (len(names) > 1 and 2 * sum(nested.values()) > len(rows)):
            raise VitError(
                f"{parent} has two readings. The classes may be\n"
                f"  {some_of(map(repr, children))}: pass --data.class_depth 1\n"
                f"  or their subdirectories {some_of(map(repr, names))}: pass --data.class_depth {depth + 1}"
            )


def _is_informative(name: str, class_name: str) -> bool:
    """Return False for a level that cannot be a class, such as `cat/images/`, `cat/cat_photos/` or `cat/test/`."""
    return not tokenize_name(name) or not set(get_content_words(name)) <= set(tokenize_name(class_name))


def _is_data_set(tree: FileTree, children: dict[str, str], other_classes: set[str]) -> bool:
    directories = (tree.list_image_directories(path) for path in children.values() if _is_split_name(path))
    split_classes = [set(map(get_basename, paths)) for paths in directories]
    has_splits = len(split_classes) > 1 and any(len(names) > 1 for names in split_classes)
    return bool(has_splits and set.intersection(*split_classes)) or len(children.keys() & other_classes) > 1


def find_mask_directories(siblings: dict[str, str]) -> list[str]:
    """Match `masks/` only if `images/` is its sibling. `siblings` maps names to paths."""
    has_images = any(name.lower() in ("images", "jpegimages") for name in siblings)
    return [path for name, path in siblings.items() if has_images and _MASK_NAME.fullmatch(name)]
