"""Find the pairs of near-copies in a whole set of thumbnails."""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np
import torch
from scipy.cluster.hierarchy import DisjointSet
from torch import Tensor

from vit.data.duplicates.alignment import apply_warp, compute_similarity
from vit.data.duplicates.search import VIEWS, Candidates, Descriptors, InvertedFileIndex
from vit.nn.threads import one_core_each

_NEIGHBOUR_COUNT = 3
_MAX_SIMILARITY = 1 - 1e-4  # 1 is reserved for identical files, also after rounding to four decimals
_BLOCK_SIZE, _BATCH_SIZE = 128, 2048  # pairs per thread, and per early-stopping check
# In a larger set, the remaining candidates are skipped once the fraction of matches in a batch is too low.
_MAX_EXHAUSTIVE_IMAGES = 10_000
_MIN_HIT_RATE, _MIN_HIT_RATE_IF_QUICK = 0.005, 0.02
_SAMPLE_SIZE, _SKIPPED_NEIGHBOURS = 256, 5
# The near-copy threshold, as a function of the similarity between nearest neighbours of different classes.
# Unrelated photos reach about 0.2, inspection images 0.4, and outlines on a plain background (digits, clothes) more.
_BACKGROUND_SIMILARITIES, _THRESHOLDS = (0.2, 0.4, 0.55), (0.55, 0.7, 0.95)

Link = tuple[int, int, float]


def match_thumbnails(
    thumbnails: np.ndarray, content_indices: np.ndarray, labels: np.ndarray, embeddings: np.ndarray | None, quick: bool
) -> list[Link]:
    """Return enough links between near-copies to connect each group.

    Args:
        thumbnails: Greyscale uint8, (images, side, side).
        content_indices: Equal for identical files.
        labels: One class index for each image.
        embeddings: A network's features, as a second source of candidates.
        quick: Takes half the time, and misses more of the cropped copies.
    """
    images, nodes = torch.from_numpy(thumbnails), content_indices.tolist()
    components = DisjointSet(nodes)
    links: list[Link] = []
    min_hit_rate = 0 if len(images) <= _MAX_EXHAUSTIVE_IMAGES else _MIN_HIT_RATE_IF_QUICK if quick else _MIN_HIT_RATE
    with one_core_each() as threads:
        descriptors = [Descriptors.from_thumbnails(images, zoomed=not quick)]
        if embeddings is not None:
            descriptors.append(Descriptors.from_embeddings(torch.from_numpy(embeddings)))
        threshold = _estimate_threshold(images, descriptors[0], torch.from_numpy(labels), threads)
        for index in map(InvertedFileIndex, descriptors):
            queries = np.unique(content_indices, return_index=True)[1]
            while len(queries):
                groups = torch.tensor([components[node] for node in nodes])
                candidates = index.find_nearest(torch.from_numpy(queries), groups, _NEIGHBOUR_COUNT, threads)
                new_links = _filter_candidates(images, candidates, threshold, min_hit_rate, threads)
                for first, second, _ in new_links:
                    components.merge(nodes[first], nodes[second])
                links += new_links
                # Query the matched images again, as their next neighbours may match too.
                queries = np.unique([image for link in new_links for image in link[:2]])
    return links


def _filter_candidates(
    images: Tensor, candidates: Candidates, threshold: float, min_hit_rate: float, threads: Executor
) -> list[Link]:
    links: list[Link] = []
    for start in range(0, len(candidates), _BATCH_SIZE):
        batch = candidates[start : start + _BATCH_SIZE]
        scores = score_candidates(images, batch, threads)
        is_match = scores >= threshold
        links += zip(*(column[is_match].tolist() for column in (batch.first, batch.second, scores)), strict=True)
        if is_match.float().mean() < min_hit_rate:
            break
    return links


def score_candidates(
    images: Tensor, pairs: Candidates, threads: Executor, score: Callable[[Tensor, Tensor], Tensor] = compute_similarity
) -> Tensor:
    def score_block(start: int) -> Tensor:
        block = pairs[start : start + _BLOCK_SIZE]
        return score(apply_warp(images[block.first].float(), VIEWS[block.view])[0], images[block.second].float())

    return torch.cat([torch.zeros(0), *threads.map(score_block, range(0, len(pairs), _BLOCK_SIZE))]).clamp(
        max=_MAX_SIMILARITY
    )


def _estimate_threshold(images: Tensor, descriptors: Descriptors, labels: Tensor, threads: Executor) -> float:
    sample = torch.linspace(0, len(images) - 1, _SAMPLE_SIZE).long().unique()
    nearest = InvertedFileIndex(descriptors, exact=True).find_nearest(sample, labels, _SKIPPED_NEIGHBOURS + 1, threads)
    # The nearest neighbours may be mislabelled copies, so take each image's last one.
    last = {image: position for position, image in enumerate(nearest.first.tolist())}
    scores = score_candidates(images, nearest[torch.tensor(list(last.values()), dtype=torch.long)], threads)
    background = scores.quantile(0.75).item() if last else 0
    return float(np.interp(background, _BACKGROUND_SIMILARITIES, _THRESHOLDS))
