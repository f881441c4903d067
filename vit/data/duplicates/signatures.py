"""Perceptual signatures, by which a split record recognises resized, recompressed and re-tagged training images.

A signature is 32 random projections of a thumbnail's low frequencies, one byte each. That is too little to recover the
picture. Runs store signatures, so their computation must never change.
"""

from functools import cache

import numpy as np
from scipy.fft import dct

from vit.data.duplicates.identity import load_or_compute
from vit.data.duplicates.links import MAX_BURST_SIZE, SEARCH_SIDE, ConcatenatedSplits
from vit.storage.split_record import SIGNATURE_SIZE

_FREQUENCY_COUNT = 8  # on each axis; resampling and compression change the higher ones
_NORM = 200  # of a signature: int8 then covers 3.6 standard deviations of a component
_MAX_DISTANCE_RATIO = 0.3  # between a copy's distance from its original, and from the first image beyond its burst
_BLOCK_SIZE = 2**22  # elements per matrix product


def compute_signatures(images: ConcatenatedSplits) -> np.ndarray:
    """Return an int8 array (images, `SIGNATURE_SIZE`). The row of a blank or unreadable image is zero."""

    def project_thumbnails() -> np.ndarray:
        pixels = images.thumbnails.reshape(len(images), SEARCH_SIDE**2)
        blocks = np.array_split(pixels, 1 + pixels.size // _BLOCK_SIZE)
        vectors = np.concatenate([block @ _get_projection_matrix() for block in blocks])
        vectors *= _NORM / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
        vectors[np.ptp(pixels, axis=1) <= 1] = 0
        return vectors.round().clip(-127, 127).astype(np.int8)

    return load_or_compute("signatures", images.splits, project_thumbnails, images.bands)


def match_signatures(queries: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """Return True for each of `queries` that is a copy of an image in `stored`.

    This is Lowe's ratio test. Distinct parts that share a pattern are near many signatures, and a copy near few.
    """
    keys, is_copy = stored[stored.any(axis=1)].astype(np.float32), np.zeros(len(queries), bool)
    if not len(keys):
        return is_copy
    key_squares, step = np.square(keys).sum(axis=1), max(1, _BLOCK_SIZE // len(keys))
    for start in range(0, len(queries), step):
        block = queries[start : start + step].astype(np.float32)
        squares = -2 * block @ keys.T  # exact, because all values are integers below 2**24
        squares += key_squares
        query_squares = np.square(block).sum(axis=1)
        # Adding one quantization step rejects a match that rounding alone could cause.
        radii = (np.sqrt(squares.min(axis=1) + query_squares) + 1) / _MAX_DISTANCE_RATIO
        rows = np.flatnonzero((radii < _NORM) & (query_squares > 0))
        neighbour_counts = (squares[rows] < (radii**2 - query_squares)[rows, None]).sum(axis=1)
        is_copy[start + rows] = neighbour_counts <= np.clip(len(keys) - 1, 1, MAX_BURST_SIZE)
    return is_copy


@cache
def _get_projection_matrix() -> np.ndarray:
    """Each cosine is weighted by its frequency, which flattens a photo's spectrum and removes its mean brightness."""
    frequencies = np.arange(_FREQUENCY_COUNT)
    cosines = dct(np.eye(SEARCH_SIDE), axis=0, norm="ortho")[frequencies]
    basis = np.kron(cosines, cosines).T * np.hypot(frequencies[:, None], frequencies).ravel()
    # RandomState's stream is frozen, so the signs are the same under any later NumPy.
    return basis @ (2 * np.random.RandomState(0).randint(2, size=(_FREQUENCY_COUNT**2, SIGNATURE_SIZE)) - 1)
