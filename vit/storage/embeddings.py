"""The `.npz` file that `vit embed` writes."""

import os
from dataclasses import dataclass
from typing import BinaryIO, Self

import numpy as np

from vit.errors import VitError
from vit.storage.formats import EMBEDDINGS, PARSE_ERRORS
from vit.utils.files import StrPath


@dataclass(frozen=True)
class StoredEmbeddings:
    paths: np.ndarray  # (images,)
    embeddings: np.ndarray  # (images, width)
    model: str | None = None  # as the user named it
    backbone: str | None = None  # see `TorchEngine.backbone_id`; None if the file does not identify its model
    bands: tuple[int, ...] | None = None
    value_range: tuple[float, float] | None = None

    def write(self, file: BinaryIO) -> None:
        arrays = {"paths": self.paths, "embeddings": self.embeddings}
        EMBEDDINGS.write_npz(file, {name: value for name, value in vars(self).items() if name not in arrays}, arrays)

    @classmethod
    def read(cls, path: StrPath) -> Self:
        try:
            with open(os.path.expanduser(path), "rb") as file:
                settings, arrays = EMBEDDINGS.read_npz(file)
            paths, embeddings = arrays["paths"], arrays["embeddings"].astype(np.float32, copy=False)
            if embeddings.ndim != 2 or paths.shape != embeddings.shape[:1] or not np.isfinite(embeddings).all():
                raise ValueError("embeddings must be finite, with one row for each of paths")
            return cls(paths, embeddings, **settings)
        except VitError as error:
            raise VitError(f"cannot read {path}: {error}") from error
        except PARSE_ERRORS as error:
            raise VitError(f"{path} is damaged, or was not written by `vit embed`") from error
