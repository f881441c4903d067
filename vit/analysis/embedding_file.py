"""Write a classifier's embeddings, and read them back only for a classifier that computes the same ones."""

import os
from collections.abc import Iterable

import numpy as np

from vit.errors import ImageError, VitError
from vit.images.inputs import ImageSource, is_path
from vit.infer.classifier import Classifier
from vit.model.unknown import normalize_l2
from vit.storage.embeddings import StoredEmbeddings
from vit.utils.files import StrPath, atomic

_SAME_MODEL_COSINE = 0.995  # bf16 changes an embedding less than this


def is_embedding_file(source: ImageSource) -> bool:
    return is_path(source) and os.fspath(source).lower().endswith(".npz")


def write_embeddings(path: StrPath, classifier: Classifier, rows: Iterable[tuple[int, str | None, np.ndarray]]) -> int:
    """Return the image count. `rows` is not consumed unless `path` can be written."""
    refuse_existing(path)
    with atomic(path) as partial, partial.open("wb") as file:
        image_paths, vectors = [], bytearray()
        for _, image_path, vector in rows:
            image_paths.append(image_path)
            vectors += vector.tobytes()
        config = classifier.config
        StoredEmbeddings(
            np.array(image_paths, str),
            np.frombuffer(vectors, np.float32).reshape(len(image_paths), config.architecture.feature_width),
            model=str(classifier.source),
            backbone=classifier.torch_engine("embed").backbone_id(),
            bands=config.preprocessing.bands,
            value_range=config.preprocessing.value_range,
        ).write(file)
        refuse_existing(path)  # another job may have written it meanwhile
    return len(image_paths)


def refuse_existing(path: StrPath) -> None:
    if os.path.lexists(os.path.expanduser(path)):
        raise VitError(f"{path} exists already, and nothing is overwritten: delete it, or choose another --out")


def read_embeddings(path: StrPath, classifier: Classifier) -> StoredEmbeddings:
    """Refuse another model's vectors, which can have the same width and would give a meaningless ranking."""
    stored, preprocessing = StoredEmbeddings.read(path), classifier.config.preprocessing
    if stored.backbone is None:
        if not _is_reproduced_by(stored, classifier):
            raise VitError(
                f"{path} does not say which model made it, and {classifier.source} does not give the same "
                "embeddings for its images. Name that model with --model, or embed the images again"
            )
    elif stored.backbone != classifier.torch_engine("similar").backbone_id():
        other = f"other weights named {stored.model}" if stored.model == str(classifier.source) else stored.model
        raise VitError(
            f"{path} was made by another model ({other}), so it cannot be searched with {classifier.source}. "
            f"Name that model with --model, or embed the images again with --model {classifier.source}"
        )
    elif tuple(stored.bands or ()) != (preprocessing.bands or ()):
        option = f"--data.bands {','.join(map(str, stored.bands))}" if stored.bands else "no --data.bands"
        raise VitError(
            f"{path} was made from other bands of the images. Search it with --model {stored.model} and "
            f"{option}, or embed the images again"
        )
    elif tuple(stored.value_range or ()) != (preprocessing.value_range or ()):
        raise VitError(
            f"{path} was made by a model with another range of pixel values. "
            f"Search it with --model {stored.model}, or embed the images again"
        )
    return stored


def _is_reproduced_by(stored: StoredEmbeddings, classifier: Classifier) -> bool:
    """Compare the embedding of the first readable image."""
    for path, expected in zip(stored.paths.tolist(), stored.embeddings, strict=True):
        try:
            actual = classifier.embed(path)
        except ImageError:
            continue
        return actual.shape == expected.shape and normalize_l2(actual) @ normalize_l2(expected) > _SAME_MODEL_COSINE
    return False
