"""Which images a run trained on and validated on, stored as hashes. It holds no pixels and no file names."""

import io
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from vit.errors import VitError
from vit.storage.formats import PARSE_ERRORS, SPLIT
from vit.utils.files import StrPath, atomic

FILE_NAME = "split.npz"
CHECKPOINT_KEY = "split_record"
SIGNATURE_SIZE = 32  # bytes
_create_empty_ids = partial(np.zeros, 0, np.uint64)


@dataclass(frozen=True, eq=False)
class SplitRecord:
    """Arrays of image ids. An id is a 64-bit hash of an image file's bytes (see `vit.data.duplicates.identity`).

    Attributes:
        trained: The training images of this run, and of the runs that its initial weights come from.
        validated: The validation images.
        groups: The near-copy group of each of `validated`.
        name_depths: For a very large data set, an id is instead a hash of this many trailing path components.
        leaked: The images of the user's validation split that have a near-copy in train.
        tuned: The images that `calibrate` or `optimize` fitted the model to.
        signatures: Perceptual signatures of the images in `trained`, in any order (`vit.data.duplicates.signatures`).
    """

    trained: np.ndarray = field(default_factory=_create_empty_ids)
    validated: np.ndarray = field(default_factory=_create_empty_ids)
    groups: np.ndarray = field(default_factory=_create_empty_ids)
    name_depths: tuple[int, ...] = ()
    leaked: np.ndarray = field(default_factory=_create_empty_ids)
    tuned: np.ndarray = field(default_factory=_create_empty_ids)
    signatures: np.ndarray = field(default_factory=partial(np.zeros, (0, SIGNATURE_SIZE), np.int8))

    def inherit_from(self, parent: "SplitRecord | None") -> Self:
        """Add the training images of `parent`, the record of the run that the initial weights come from."""
        if parent is None:
            return self
        name_depths = tuple(sorted({*self.name_depths, *parent.name_depths}))
        return replace(self, name_depths=name_depths).add_trained(parent.trained, parent.signatures)

    def add_trained(self, ids: np.ndarray, signatures: np.ndarray) -> Self:
        rows = np.concatenate([self.signatures, signatures]).view(f"V{SIGNATURE_SIZE}")  # faster than `axis=0`
        signatures = np.unique(rows).view(np.int8).reshape(-1, SIGNATURE_SIZE)
        return replace(self, trained=np.union1d(self.trained, ids), signatures=signatures)

    def add_tuned(self, ids: np.ndarray) -> Self:
        return replace(self, tuned=np.union1d(self.tuned, ids))

    def get_groups(self, ids: np.ndarray) -> np.ndarray:
        """Return the stored group of each of `ids`, or a new group for an image that was not validated on."""
        stored = dict(zip(self.validated.tolist(), self.groups.tolist(), strict=True))
        next_group = int(self.groups.max(initial=0)) + 1
        return np.array(
            [stored.get(image, next_group + index) for index, image in enumerate(ids.tolist())], dtype=np.int64
        )

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        SPLIT.write_npz(file, {"name_depths": self.name_depths}, arrays)
        return file.getvalue()

    def save(self, path: StrPath) -> None:
        with atomic(path) as partial_file:
            partial_file.write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: StrPath, content: bytes | None = None) -> Self:
        """`content` is the record, if it is embedded in the file at `path`."""
        try:
            settings, arrays = SPLIT.read_npz(io.BytesIO(content or Path(path).read_bytes()))
            required = {name: arrays.pop(name) for name in ("trained", "validated", "groups")}
            record = cls(name_depths=tuple(settings["name_depths"]), **required, **arrays)
            if record.validated.shape != record.groups.shape or record.signatures.shape[1:] != (SIGNATURE_SIZE,):
                raise ValueError("its arrays have inconsistent shapes")
        except (OSError, *PARSE_ERRORS) as error:
            cause = error if isinstance(error, VitError) else "it is missing or damaged"
            raise VitError(f"cannot read {path}, which lists the images that the model trained on: {cause}") from error
        return record
