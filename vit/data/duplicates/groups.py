"""Connect the links between near-copies into groups, each of which must stay in one split."""

import re
from collections.abc import Hashable, Iterable

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vit.data.duplicates.links import (
    LINK_DTYPE,
    LOOK_ALIKE,
    MAX_BURST_SIZE,
    MIN_REPORTED_SIMILARITY,
    ConcatenatedSplits,
    find_links,
    link_identical_files,
)

_MAX_CLASS_FRACTION = 0.9  # a group with a larger fraction of its class leaves too few images for validation
_BURST_SIMILARITY = 0.85  # such a group of up to `MAX_BURST_SIZE` is never divided, even if it is the whole class
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9a-f]{32}\.\w+")


def label_components(links: np.ndarray, count: int) -> np.ndarray:
    """Return the index of the connected component of each of `count` images."""
    graph = coo_array((np.ones(len(links)), (links["first"], links["second"])), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def list_components(links: np.ndarray) -> list[tuple[list[int], float]]:
    """Return the sorted members of each component, and the minimum similarity in its maximum spanning tree."""
    components = DisjointSet(np.union1d(links["first"], links["second"]).tolist())
    min_similarity = {}
    for first, second, similarity in np.sort(links, order="similarity")[::-1].tolist():
        if components.merge(first, second):
            min_similarity[components[first]] = similarity
    return sorted((sorted(members), min_similarity[components[min(members)]]) for members in components.subsets())


def find_groups(images: ConcatenatedSplits) -> np.ndarray:
    """Return a group id for each image."""
    return assign_groups(images, find_group_links(images))


def find_group_links(images: ConcatenatedSplits) -> np.ndarray:
    """The data's own groups, such as a table's group column, replace the search for near-copies."""
    return link_identical_files(images.ids) if images.has_groups else find_links(images)


def assign_groups(images: ConcatenatedSplits, links: np.ndarray) -> np.ndarray:
    """Return a group id for each image, from `links` and from the data's explicit groups."""
    labels, links = (
        images.primary_labels,
        np.concatenate([links[links["similarity"] != LOOK_ALIKE], _create_explicit_links(images)]),
    )
    groups = label_components(links, len(images))
    sizes = np.bincount(groups)[groups[links["first"]]]
    is_required = (links["similarity"] == 1) | ((sizes <= MAX_BURST_SIZE) & (links["similarity"] >= _BURST_SIMILARITY))
    is_removable = get_dominant_group_mask(groups, labels)[groups[links["first"]]] & ~is_required
    if not is_removable.any():
        return groups
    # The class is a single video. Merge by decreasing similarity, into subgroups that can be held out.
    max_sizes = np.minimum(sizes // 2, np.maximum(2 * MAX_BURST_SIZE, sizes // 40))
    subgroups = DisjointSet(range(len(images)))
    for index in np.lexsort((-links["similarity"], is_removable)):
        first, second, _ = links[index].item()
        if not is_removable[index] or subgroups.subset_size(first) + subgroups.subset_size(second) <= max_sizes[index]:
            subgroups.merge(first, second)
    return np.unique([subgroups[index] for index in range(len(images))], return_inverse=True)[1]


def get_near_copy_mask(mask: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return True for each image outside `mask` that has a reportable near-copy inside it."""
    groups = label_components(links[links["similarity"] >= MIN_REPORTED_SIMILARITY], len(mask))
    return np.isin(groups, groups[mask]) & ~mask


def get_dominant_group_mask(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return True for each group that contains nearly all images of its majority class."""
    counts = coo_array((np.ones(len(groups)), (groups, labels))).tocsr()
    class_sizes = np.bincount(labels)[counts.argmax(axis=1).ravel()]
    return counts.max(axis=1).toarray().ravel() > _MAX_CLASS_FRACTION * class_sizes


def _create_explicit_links(images: ConcatenatedSplits) -> np.ndarray:
    """Link images by a table's `group` column, and by Roboflow's file names, which identify augmented copies."""
    group_keys = (
        None if split.groups is None else (number, split.groups[row])
        for number, split in enumerate(images.splits)
        for row in range(len(split))
    )
    matches = (_ROBOFLOW_COPY.fullmatch(images.get_name(index)) for index in range(len(images)))
    source_names = (match and match[1] for match in matches)
    return np.array(_link_equal_keys(group_keys, 1) + _link_equal_keys(source_names, _BURST_SIMILARITY), LINK_DTYPE)


def _link_equal_keys(keys: Iterable[Hashable], similarity: float) -> list[tuple[int, int, float]]:
    first_indices: dict[Hashable, int] = {}
    pairs = ((first_indices.setdefault(key, index), index) for index, key in enumerate(keys) if key is not None)
    return [(first, index, similarity) for first, index in pairs if first != index]
