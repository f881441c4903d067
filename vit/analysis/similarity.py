"""The nearest images to an image or a text, by cosine similarity."""

import heapq
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Unpack

import numpy as np

from vit.analysis.embedding_file import is_embedding_file, read_embeddings
from vit.data.options import InputOptions
from vit.errors import UsageError
from vit.images.inputs import ImageSource
from vit.infer.batches import Inputs, OnError, Outcome, successes, with_progress
from vit.infer.classifier import Classifier, check_top_k
from vit.infer.loading import load
from vit.model.unknown import normalize_l2
from vit.utils.files import StrPath


@dataclass(frozen=True)
class Match:
    """One result of `vit.similar`.

    Attributes:
        index: The position of the image among those that were searched.
        path: The image's path, or None if it was passed in memory.
        similarity: The cosine similarity to the query, from -1 to 1.
    """

    index: int
    path: str | None
    similarity: float


def similar(
    classifier: Classifier | StrPath,
    query: ImageSource = None,
    images: ImageSource = None,
    top_k: int = 5,
    *,
    text: str | None = None,
    on_error: OnError = None,
    **options: Unpack[InputOptions],
) -> list[Match]:
    """Find the images that are most similar to an image or to a text, and return them with the best first.

    Args:
        classifier: A `Classifier`, or any name or path that `vit.load` accepts. It cannot be an exported or optimized
            model.
        query: The image to search by. Give either this or `text`.
        images: The images to search, in any form that `Classifier.predict` accepts, or `.npz` files from `vit embed`.
        top_k: How many matches to return.
        text: A description to search by. This needs a model with a text encoder, such as `siglip2`.
        on_error: A function that is called with the path and the cause for each unreadable image, which is then
            skipped. Without it, such an image raises `ImageError`.
        options: The `--data.*` options of the command, needed only if `images` is ambiguous: see `InputOptions`.
    """
    check_top_k(top_k)
    if images is None or (query is None) == (text is None):
        raise UsageError('call either similar(model, query, images) or similar(model, text="...", images=...)')
    classifier = classifier if isinstance(classifier, Classifier) else load(classifier)
    wanted = _embed_image(classifier, query) if text is None else _embed_text(classifier, text)
    found = successes(_similarities(classifier, wanted, images, options), on_error)
    return [Match(*match) for match in heapq.nlargest(top_k, found, key=lambda match: match[2])]


def _embed_image(classifier: Classifier, query: ImageSource) -> np.ndarray:
    return normalize_l2(classifier.torch_engine("similar").features(np.stack([classifier.pixels(query)]))[0])


def _embed_text(classifier: Classifier, text: str) -> np.ndarray:
    if not classifier.text_embedder:
        raise UsageError(
            f"{classifier.source} has no text encoder. Search with siglip2 or another SigLIP or CLIP model"
        )
    if not text.strip():
        raise UsageError("the text to search for is empty")
    return classifier.text_embedder.embed([text])[0]


def _similarities(
    classifier: Classifier, wanted: np.ndarray, images: ImageSource, options: InputOptions
) -> Iterator[Outcome[float]]:
    def compute(pixels: np.ndarray) -> list[float]:
        return _cosines(classifier.torch_engine("similar").features(pixels), wanted)

    for stored, group in groupby(images if isinstance(images, list | tuple) else [images], is_embedding_file):
        if not stored:
            inputs = Inputs(list(group), **options)
            yield from with_progress(classifier.run(inputs, compute), inputs)
            continue
        for path in group:
            file = read_embeddings(path, classifier)
            yield from map(Outcome, map(os.fsdecode, file.paths.tolist()), _cosines(file.embeddings, wanted))


def _cosines(vectors: np.ndarray, wanted: np.ndarray) -> list[float]:
    """`einsum` copies nothing, and wakes no BLAS threads to compete with torch's."""
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors)).clip(1e-12)
    return (np.einsum("nd,d->n", vectors, wanted) / lengths).clip(-1, 1).tolist()
