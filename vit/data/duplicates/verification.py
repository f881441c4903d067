"""Distinguish a copy, which is safe to delete, from a look-alike, which may have content that the other image lacks.

A thumbnail cannot show a scratch on one of two similar parts, so both files are decoded again at a higher resolution.
"""

from collections import Counter
from itertools import batched, chain, combinations

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from vit.data.duplicates.alignment import (
    apply_blur,
    apply_warp,
    compute_correlation,
    downsample,
    estimate_warp,
    refine_warp,
)
from vit.data.duplicates.groups import list_components
from vit.data.duplicates.links import LINK_DTYPE, MIN_REPORTED_SIMILARITY, SEARCH_SIDE, ConcatenatedSplits
from vit.errors import VitError
from vit.nn.threads import one_core_each
from vit.utils.progress import progress

_BLOCK_SIZE = 16  # pairs
_MAX_EXHAUSTIVE_GROUP_SIZE = 8
_MAX_SIDE = 384
# Each limit is above the effect of resizing, cropping and JPEG quality 25, and below that of a second exposure.
_MAX_ROTATION = 0.01  # radians
_MAX_COLOUR_CHANGE = 8  # in [0, 255], for the mean of any channel in any cell of a 4 x 4 grid
_MAX_DIFFERENCE, _MAX_PEAK_RATIO = 4.5, 7  # per pixel, relative to the expected and to the RMS difference
_MIN_NOISE_CORRELATION = 0.6

Pair = tuple[int, int]


def verify_copies(images: ConcatenatedSplits, thumbnails: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return links between the near-copies that are one picture: identical, resized, recompressed or lightly cropped.

    Small changes accumulate along a chain, as in a time-lapse, so each copy must match the centre of its group.
    """
    identical = links[links["similarity"] == 1]
    originals = dict(identical[["second", "first"]].tolist())  # one file represents all that are identical to it
    candidates = _list_candidates(links[links["similarity"] >= MIN_REPORTED_SIMILARITY], originals)
    scores: dict[Pair, float] = {}

    def select_copies(pairs: set[Pair]) -> set[Pair]:
        scores.update(_score_pairs(images, thumbnails, sorted(pairs - scores.keys())))
        return {pair for pair in pairs if scores[pair]}

    # A centre that matches one of its candidates is compared with its whole group. If that has only copies, these
    # n - 1 comparisons suffice. The other candidates are compared only among the images that remain.
    centre_pairs = _connect_to_centres(candidates)
    matched = set(chain.from_iterable(select_copies(centre_pairs & candidates)))
    copies = select_copies(set(filter(matched.intersection, centre_pairs)))
    grouped = set(chain.from_iterable(copies))
    copies |= select_copies(_connect_to_centres(select_copies(set(filter(grouped.isdisjoint, candidates)))))
    return np.concatenate([identical, np.array([(*pair, scores[pair]) for pair in sorted(copies)], LINK_DTYPE)])


def _list_candidates(links: np.ndarray, originals: dict[int, int]) -> set[Pair]:
    """Two copies may be linked only through a look-alike, so every pair of a small group is a candidate."""
    pairs = ([originals.get(index, index) for index in pair] for pair in links[["first", "second"]].tolist())
    candidates = {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}
    for members, _ in list_components(links):
        if len(distinct := [index for index in members if index not in originals]) <= _MAX_EXHAUSTIVE_GROUP_SIZE:
            candidates.update(combinations(distinct, 2))
    return candidates


def _connect_to_centres(pairs: set[Pair]) -> set[Pair]:
    """Pair each image with the image of the highest degree in its connected component."""
    degrees = Counter(chain.from_iterable(pairs))
    components = list_components(np.array([(*pair, 1) for pair in pairs], LINK_DTYPE))
    stars = ((max(members, key=degrees.__getitem__), members) for members, _ in components)
    return {(min(centre, i), max(centre, i)) for centre, members in stars for i in members if i != centre}


def _score_pairs(images: ConcatenatedSplits, thumbnails: np.ndarray, pairs: list[Pair]) -> dict[Pair, float]:
    """Return the similarity of each pair, or 0 if the images are not copies."""

    def score_block(block: tuple[Pair, ...]) -> list[float]:
        first, second = torch.from_numpy(thumbnails[np.transpose(block)]).float()
        warped, valid_mask = apply_warp(second, estimate_warp(first, second))
        scores = compute_correlation(first, warped, valid_mask).clamp(max=0.999)
        # Mirrored, rotated and brighter versions are rejected on their thumbnails, without reading the files again.
        scores[scores < MIN_REPORTED_SIMILARITY] = 0
        scores[_compute_max_mean_difference((first - warped) * valid_mask) > 1.5 * _MAX_COLOUR_CHANGE] = 0
        results = zip(block, scores.tolist(), strict=True)
        return [score if score and _are_copies(images, pair) else 0 for pair, score in results]

    blocks = list(batched(pairs, _BLOCK_SIZE))
    with one_core_each() as threads:
        results = progress(threads.map(score_block, blocks), blocks.__len__, "Comparing", "blocks")
        return dict(zip(pairs, chain.from_iterable(results), strict=True))


def _is_nested(warp: Tensor, side: int) -> bool:
    """Return True if one image is contained in the other, as with a crop but not with a camera pan."""
    overhang = torch.cat([warp.diagonal() + warp[:, 2], warp.diagonal() - warp[:, 2]]) - 1  # at each of the four edges
    tolerance = 0.01 + 1 / side
    return bool((overhang <= tolerance).all() or (overhang >= -tolerance).all())


def _compute_max_mean_difference(differences: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(differences, 4).abs().amax(dim=(1, 2))


def _are_copies(images: ConcatenatedSplits, pair: Pair) -> bool:
    try:
        decoded = [images.read_image(index, _MAX_SIDE) for index in pair]
    except VitError:  # the file has changed since its thumbnail was read
        return False
    return is_same_picture(*(image.reduce(max(1, min(image.size) // (2 * _MAX_SIDE))) for image in decoded))


def is_same_picture(first: Image.Image, second: Image.Image) -> bool:
    small, large = sorted((first, second), key=lambda image: image.width * image.height)
    side = max(SEARCH_SIDE, min(_MAX_SIDE, *small.size))
    fixed, moving = _to_ycbcr(small, side), _to_ycbcr(large, side)
    warp = estimate_warp(downsample(fixed[:1], SEARCH_SIDE), downsample(moving[:1], SEARCH_SIDE))
    for level in sorted({min(64, side), min(128, side)}):
        warp = refine_warp(fixed[:1], moving[:1], warp, level, steps=3)
    warped, valid_mask = apply_warp(moving, warp.expand(3, 2, 3))
    valid_mask = F.pad((apply_blur(valid_mask[0], 1) > 0.99).float()[2:-2, 2:-2], (2, 2, 2, 2))
    rotation = max(abs(warp[0, 0, 1]), abs(warp[0, 1, 0]))
    colour_change = _compute_max_mean_difference((fixed - warped) * valid_mask).max()
    if rotation > _MAX_ROTATION or colour_change > _MAX_COLOUR_CHANGE or not _is_nested(warp[0], side):
        return False
    return _has_same_detail(fixed[0], warped[0], valid_mask)


def _has_same_detail(first: Tensor, second: Tensor, valid_mask: Tensor) -> bool:
    first_detail, second_detail = ((grey - apply_blur(grey, 1.5)) * valid_mask for grey in (first, second))
    variances, area = apply_blur(torch.stack([first_detail, second_detail]).square(), 3), valid_mask.sum()
    min_variance = variances.amin(dim=0)
    # Resampling leaves differences along the edges that both images have, so normalize by the edge strength.
    difference = apply_blur((first - second) * valid_mask, 1).abs() / (2 + 0.5 * min_variance.sqrt())
    rms_difference = (difference.square().sum() / area).sqrt().item() + 0.1
    # Two exposures have independent sensor noise, whereas a copy's noise is correlated with its original's.
    weights, floor = valid_mask / (variances.sum(dim=0) + 2), 0.05 * area
    covariance = (apply_blur(first_detail * second_detail, 3) * weights).sum() + floor
    shares_noise = covariance / ((min_variance * weights).sum() + floor) >= _MIN_NOISE_CORRELATION
    return bool(shares_noise and difference.max() <= min(_MAX_DIFFERENCE, _MAX_PEAK_RATIO * rms_difference))


def _to_ycbcr(image: Image.Image, side: int) -> Tensor:
    pixels = np.array(image.convert("YCbCr").resize((side, side), Image.Resampling.BILINEAR))
    return torch.from_numpy(pixels).permute(2, 0, 1).float()
