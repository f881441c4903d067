"""Distinguish near-copies from look-alikes: distinct images that share a pattern, such as a grid or a background.

A pattern makes every pair similar. Among such images, a pair is a near-copy only if it is much more similar than the
images' other neighbours are.
"""

from concurrent.futures import Executor

import numpy as np
import torch
from torch import Tensor

from vit.data.duplicates.alignment import (
    IDENTITY,
    apply_blur,
    apply_warp,
    compute_correlation,
    estimate_warp,
    normalize_contrast,
    refine_warp,
)
from vit.data.duplicates.groups import get_dominant_group_mask, label_components
from vit.data.duplicates.links import LINK_DTYPE, LOOK_ALIKE, MAX_BURST_SIZE
from vit.data.duplicates.matching import score_candidates
from vit.data.duplicates.search import Descriptors, InvertedFileIndex
from vit.nn.threads import one_core_each

_OTHER_CLASS_RANK = 3  # the nearer images of other classes may be mislabelled copies
_PATTERN_SIMILARITY = 0.75  # unrelated photos and textures stay below it
_MAX_DISSIMILARITY_RATIO = 0.25
_DESCRIPTOR_WIDTH = 64
_BLUR_SIGMA = 0.8  # pixels of a thumbnail; it removes the aliasing that a warp cannot compensate


def remove_look_alikes(links: np.ndarray, thumbnails: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return `links` without those that only a shared pattern explains.

    An image has a pattern if it resembles images of other classes, or nearly all images of its own class. The frames of
    one of several videos do neither, so they stay linked.
    """
    count, is_identical = len(labels), links["similarity"] == 1
    identical, similar = links[is_identical], links[~is_identical]
    if count <= MAX_BURST_SIZE or not len(similar):
        return links
    is_linked = np.isin(np.arange(count), [similar["first"], similar["second"]])
    components, contents = label_components(links, count), label_components(identical, count)
    is_dominant = (get_dominant_group_mask(components, labels) & (np.bincount(components) > MAX_BURST_SIZE))[components]
    with one_core_each() as threads:
        index = InvertedFileIndex(_compute_descriptors(thumbnails))
        others = _link_neighbours(index, thumbnails, is_linked, labels, _OTHER_CLASS_RANK, threads)
        is_shared = _get_ranked_similarities(others, count, _OTHER_CLASS_RANK) >= _PATTERN_SIMILARITY
        # A defect can hide the pattern from one image, so the majority of a component decides.
        is_shared = (2 * np.bincount(components, is_shared) >= np.bincount(components, is_linked))[components]
        has_pattern = is_linked & (is_shared | is_dominant)
        neighbours = _link_neighbours(index, thumbnails, has_pattern, contents, MAX_BURST_SIZE, threads)
    usual_similarities = _get_ranked_similarities(neighbours, count, MAX_BURST_SIZE)
    is_suspect = has_pattern[similar["first"]]
    neighbours = neighbours[components[neighbours["first"]] == components[neighbours["second"]]]
    candidates = np.concatenate([similar[is_suspect], neighbours])
    usual = np.maximum(usual_similarities[candidates["first"]], usual_similarities[candidates["second"]])
    is_copy = 1 - candidates["similarity"] < _MAX_DISSIMILARITY_RATIO * (1 - usual)
    # A pattern that only one class has may also be a video of a static scene, of which the split warns.
    look_alikes = candidates[~is_copy & ~is_shared[candidates["first"]] & labels.any()]
    look_alikes["similarity"] = LOOK_ALIKE
    return np.concatenate([identical, similar[~is_suspect], candidates[is_copy], look_alikes])


def _compute_descriptors(thumbnails: np.ndarray) -> Descriptors:
    """Project the detail of each thumbnail at random. The descriptors of the search are too coarse for a pattern."""
    projection = torch.randn(thumbnails[0].size, _DESCRIPTOR_WIDTH, generator=torch.Generator().manual_seed(0))
    details = (normalize_contrast(block.float(), 2.5, 4, 0.3) for block in torch.from_numpy(thumbnails).split(256))
    return Descriptors.from_embeddings(torch.cat([detail.flatten(1) @ projection for detail in details]))


def _link_neighbours(
    index: InvertedFileIndex,
    thumbnails: np.ndarray,
    mask: np.ndarray,
    groups: np.ndarray,
    count: int,
    threads: Executor,
) -> np.ndarray:
    """Link each image of `mask` to its `count` nearest neighbours outside its group."""
    if not mask.any():
        return np.zeros(0, LINK_DTYPE)
    pairs = index.find_nearest(torch.from_numpy(np.flatnonzero(mask)), torch.from_numpy(groups), count, threads)
    scores = score_candidates(torch.from_numpy(thumbnails), pairs, threads, _compute_pattern_similarity)
    columns = pairs.first, pairs.second, scores
    return np.rec.fromarrays([column.numpy() for column in columns], LINK_DTYPE)


def _compute_pattern_similarity(fixed: Tensor, moving: Tensor) -> Tensor:
    """Like `compute_similarity`, but it stays high for a fine or periodic pattern that is slightly shifted."""
    fixed, moving = apply_blur(fixed, _BLUR_SIGMA), apply_blur(moving, _BLUR_SIGMA)
    # Registration from coarse to fine follows each part's own shading, and can move a fine pattern out of phase.
    starts = estimate_warp(fixed, moving), IDENTITY.expand(len(fixed), 2, 3)
    warps = (refine_warp(fixed, moving, start, fixed.shape[-1], steps=2) for start in starts)
    return torch.maximum(*(compute_correlation(fixed, *apply_warp(moving, warp)) for warp in warps))


def _get_ranked_similarities(links: np.ndarray, count: int, rank: int) -> np.ndarray:
    """Return the `rank`-th highest similarity among the links of each of `count` images, or 0 if it has fewer."""
    images, similarities = np.concatenate([links["first"], links["second"]]), np.tile(links["similarity"], 2)
    ranked = np.append(similarities[np.lexsort((-similarities, images))], 0)
    degrees = np.bincount(images, minlength=count)
    return ranked[np.where(degrees >= rank, degrees.cumsum() - degrees + rank - 1, -1)]
