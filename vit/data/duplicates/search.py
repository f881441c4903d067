"""Approximate nearest-neighbour search for candidate pairs of near-copies."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from vit.data.duplicates.alignment import IDENTITY, apply_warp, downsample, normalize_contrast

_GRID_SIDE = 8  # a descriptor is the contrast-normalized image at this resolution
_ZOOMS = (1, 0.85)
_ORIENTATIONS = torch.stack(
    [IDENTITY[order] * torch.tensor([[x], [y]]) for order in ([0, 1], [1, 0]) for x in (1, -1) for y in (1, -1)]
)
# The warps under which a query is searched: all flips and 90-degree rotations, of the image and of its centre crop.
VIEWS = torch.cat([zoom * _ORIENTATIONS for zoom in _ZOOMS])
_BLOCK_SIZE = 2**22  # similarities per matrix product
_MAX_EXACT_IMAGES = 3000


@dataclass(frozen=True)
class Descriptors:
    """Unit vectors that change little with colour, exposure or a small shift."""

    vectors: Tensor  # (images, zooms, width)
    permutations: Tensor  # (orientations, width): a flip or a rotation only permutes a vector

    @classmethod
    def from_thumbnails(cls, thumbnails: Tensor, zoomed: bool) -> Self:
        """`zoomed` finds deeper crops, and doubles the search."""
        window = torch.hann_window(_GRID_SIDE + 2, periodic=False)[1:-1].sqrt()  # a crop changes the edges most
        zooms = _ZOOMS if zoomed else _ZOOMS[:1]
        vectors = torch.empty(len(thumbnails), len(zooms), _GRID_SIDE**2)
        for images, output in zip(thumbnails.split(256), vectors.split(256), strict=True):
            downsampled = downsample(images.float(), 2 * _GRID_SIDE)
            for index, zoom in enumerate(zooms):
                cropped = apply_warp(downsampled, (zoom * IDENTITY).expand(len(downsampled), 2, 3))[0]
                grid = downsample(normalize_contrast(cropped, 3.5, 7, 0.3), _GRID_SIDE) * window * window[:, None]
                output[:, index] = F.normalize(grid.flatten(1))
        positions = torch.arange(_GRID_SIDE**2).float().view(_GRID_SIDE, -1).expand(len(_ORIENTATIONS), -1, -1)
        permutations = apply_warp(positions, _ORIENTATIONS)[0].round().long().flatten(1)
        # Partial whitening attenuates the components that all images of this set share.
        moments = vectors[:, 0].T @ vectors[:, 0] / len(vectors)
        variances, axes = torch.linalg.eigh(torch.stack([moments[order][:, order] for order in permutations]).mean(0))
        whitening = axes * (variances + 0.1 / _GRID_SIDE**2) ** -0.25 @ axes.T
        for output in vectors.split(4096):
            output[:] = F.normalize(output @ whitening, dim=-1)
        return cls(vectors, permutations)

    @classmethod
    def from_embeddings(cls, embeddings: Tensor) -> Self:
        """Use a network's features, which cover only `VIEWS[0]`."""
        centred = embeddings - embeddings.mean(dim=0)
        return cls(F.normalize(centred, out=centred)[:, None], torch.arange(embeddings.shape[1])[None])

    def get_views(self, images: Tensor) -> Tensor:
        """Return a tensor of shape (images, views, width)."""
        return self.vectors[images][:, :, self.permutations].flatten(1, 2)


@dataclass(frozen=True)
class Candidates:
    """Pairs in which the image `first`, under the warp `VIEWS[view]`, may equal the image `second`."""

    first: Tensor
    view: Tensor
    second: Tensor
    cosine: Tensor

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, selection: Tensor | slice) -> "Candidates":
        return Candidates(self.first[selection], self.view[selection], self.second[selection], self.cosine[selection])


class InvertedFileIndex:
    """Images are assigned to k-means cells, and a query searches only its nearest cell."""

    def __init__(self, descriptors: Descriptors, exact: bool = False) -> None:
        self.descriptors = descriptors
        self.vectors = descriptors.vectors[:, 0]
        count = len(self.vectors)
        self.centroids = _fit_k_means(self.vectors, 1 if exact or count <= _MAX_EXACT_IMAGES else math.isqrt(count))
        # A copy may be in an adjacent cell, so each image is assigned to several.
        cells = _find_top_k(self.vectors, self.centroids, min(3, len(self.centroids)))[1]
        self.members = [indices // cells.shape[1] for indices in _group_indices(cells.flatten(), len(self.centroids))]

    def find_nearest(self, query_indices: Tensor, groups: Tensor, count: int, threads: Executor) -> Candidates:
        """Return up to `count` neighbours of each query outside its group, as unique pairs by decreasing cosine."""
        results = threads.map(lambda block: self._search_block(block, groups, count), query_indices.split(4096))
        pairs = Candidates(*(torch.cat(column) for column in zip(*results, strict=True)))
        pairs = pairs[pairs.cosine.argsort(descending=True, stable=True)]
        keys = torch.minimum(pairs.first, pairs.second) * len(groups) + torch.maximum(pairs.first, pairs.second)
        keys, order = keys.sort(stable=True)
        return pairs[order[keys.diff(prepend=keys[:1] - 1) != 0].sort().values]

    def _search_block(self, query_indices: Tensor, groups: Tensor, count: int) -> tuple[Tensor, ...]:
        queries = self.descriptors.get_views(query_indices).flatten(0, 1)
        views = len(queries) // len(query_indices)
        query_groups = groups[query_indices].repeat_interleave(views)
        cosines = torch.full((len(queries), count), -2.0)
        neighbours = torch.zeros_like(cosines, dtype=torch.long)
        cells = _find_top_k(queries, self.centroids, 1)[1][:, 0]
        for rows, members in zip(_group_indices(cells, len(self.centroids)), self.members, strict=True):
            if len(rows) and (k := min(count, len(members))):
                cell_groups = query_groups[rows], groups[members]
                best, indices = _find_top_k(queries[rows], self.vectors[members], k, cell_groups)
                cosines[rows, :k], neighbours[rows, :k] = best, members[indices]
        cosines, slots = cosines.view(len(query_indices), -1).topk(count)
        first, second = query_indices[:, None].expand_as(slots), neighbours.view(len(slots), -1).gather(1, slots)
        return tuple(column[cosines > -2] for column in (first, slots // count, second, cosines))


def _find_top_k(
    queries: Tensor, keys: Tensor, count: int, groups: tuple[Tensor, Tensor] | None = None
) -> tuple[Tensor, Tensor]:
    """Return the `count` highest cosines of each query, and their keys. A key in the query's own group scores -2."""
    best, indices = torch.empty(len(queries), count), torch.empty(len(queries), count, dtype=torch.long)
    step = max(1, _BLOCK_SIZE // len(keys))
    for start in range(0, len(queries), step):
        rows = slice(start, start + step)
        cosines = (queries[rows] @ keys.T).numpy()
        if groups:
            cosines[groups[0][rows, None].numpy() == groups[1].numpy()] = -2
        row_indices = torch.arange(len(cosines)).numpy()
        for rank in range(count):  # several times faster than `topk`, for a small `count`
            top = cosines.argmax(axis=1)
            indices[rows, rank], best[rows, rank] = torch.from_numpy(top), torch.from_numpy(cosines[row_indices, top])
            cosines[row_indices, top] = -2
    return best, indices


def _fit_k_means(vectors: Tensor, count: int) -> Tensor:
    sample = vectors[torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))[: 40 * count]]
    centroids = sample[:count]
    for _ in range(4):
        centroids = F.normalize(centroids.index_add(0, _find_top_k(sample, centroids, 1)[1][:, 0], sample))
    return centroids


def _group_indices(values: Tensor, count: int) -> tuple[Tensor, ...]:
    """Return the indices at which each value in `range(count)` occurs."""
    return values.argsort(stable=True).split(values.bincount(minlength=count).tolist())
