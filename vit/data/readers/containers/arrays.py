"""Images as an array, and NumPy archives such as MedMNIST's, with an image array and a label array for each split."""

import hashlib
import io
import re
import zipfile

import numpy as np

from vit.data.images import Container
from vit.data.readers.base import Row, Source, Target
from vit.data.readers.split_names import parse_split
from vit.errors import VitError, some_of
from vit.model.classes import normalize_integer_name

_IMAGE_WORD = re.compile(r"(?<![a-z])(images?|x)(?![a-z])")


class ArrayImages(Container):
    def __init__(self, title: str, pixels: np.ndarray) -> None:
        super().__init__(f"{title}[{index}]" for index in range(len(pixels)))
        self.pixels = pixels

    def get_source(self, index: int) -> np.ndarray:
        return self.pixels[index]

    def read_bytes(self, index: int) -> bytes:
        return self.pixels[index].tobytes()

    def fingerprint(self) -> str:
        return hashlib.sha256(self.pixels.tobytes()).hexdigest()


def read_rows(source: Source) -> list[Row] | None:
    path, rows = source.path, list[Row]()
    if not (path.lower().endswith(".npz") and source.tree.is_file(path)):
        return None
    try:
        arrays = {name.lower(): array for name, array in np.load(io.BytesIO(source.tree.read_bytes(path))).items()}
    except (ValueError, EOFError, AttributeError, zipfile.BadZipFile) as error:  # pickled arrays are refused too
        raise VitError(f"{path} is not an archive of plain NumPy arrays") from error
    if not (keys := [key for key in arrays if _IMAGE_WORD.search(key)]):
        raise VitError(f"{path} has the arrays {some_of(arrays)}: name them as train_images and train_labels")
    for key in keys:
        pixels, names = arrays[key], (_IMAGE_WORD.sub(word, key) for word in ("labels", "label", "y"))
        labels = next((arrays[name] for name in names if name in arrays), None)
        targets = [""] * len(pixels) if labels is None else convert_labels(labels)
        if not (pixels.ndim == 3 or (pixels.ndim == 4 and pixels.shape[3] <= 4)) or len(targets) != len(pixels):
            raise VitError(
                f"{path}: {key} must have the shape (N, height, width) or (N, height, width, channels) and N labels, "
                f"got {pixels.shape} and {len(targets):,} labels"
            )
        images = source.tree.register(ArrayImages(f"{path}/{key}", pixels))
        rows += [Row(image, target, parse_split(key), file=path) for image, target in zip(images, targets, strict=True)]
    return rows


def convert_labels(labels: np.ndarray) -> list[Target]:
    """Accept a label for each image, or a matrix with a column of 0 and 1 for each class."""
    if labels.ndim == 2 and labels.shape[1] > 1 and np.isin(labels, (0, 1)).all():
        return [tuple(map(str, np.flatnonzero(row))) for row in labels]
    if labels.ndim == 0 or labels.size != len(labels):
        raise VitError(f"labels must be one value for each image, or a matrix of 0 and 1; got the shape {labels.shape}")
    texts = labels.ravel().astype(str).tolist()
    return [(text,) if labels.dtype.kind in "SU" else normalize_integer_name(text) for text in texts]
