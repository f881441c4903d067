"""The rule that flags out-of-distribution images. `fit_unknown.py` fits it."""

import base64
from dataclasses import dataclass, field, fields, replace
from functools import partial
from types import ModuleType
from typing import Self, TypeVar

import numpy as np

from vit.errors import VitError
from vit.model.settings import check_number

Array = TypeVar("Array")  # a NumPy array, or with `xp=torch` a tensor
_EPSILON = 1e-5  # keeps every distance above 0
_create_empty_array = partial(np.zeros, 0, np.float32)


@dataclass(frozen=True, kw_only=True, eq=False)
class UnknownRule:
    """Mahalanobis distance from unit-length features to the nearest class mean (Müller and Hein, 2025)."""

    origin: np.ndarray = field(repr=False)  # (width,)
    whitening: np.ndarray = field(repr=False)  # (width, width): makes Mahalanobis distances Euclidean
    centres: np.ndarray = field(repr=False)  # (classes, width), whitened
    share: float = 0.01  # the intended fraction of flagged in-distribution images
    limit: float = 1.0  # the distance above which an image is unknown
    quantiles: np.ndarray = field(default_factory=_create_empty_array, repr=False)  # of in-distribution distances
    # A linear classifier of whitened features, for blank and noise frames.
    blank_direction: np.ndarray = field(default_factory=_create_empty_array, repr=False)
    blank_bias: float = 0.0

    def __post_init__(self) -> None:
        check_number("the unknown rule's share", self.share, 0, 1)
        check_number("the unknown rule's limit", self.limit, 0, 1e30)
        check_number("the unknown rule's blank_bias", self.blank_bias, -1e30, 1e30)
        if not all(np.isfinite(array).all() for array in self._get_arrays().values()):
            raise VitError("the unknown rule has NaN or infinite values")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnknownRule) and self.to_stored() == other.to_stored()

    def __hash__(self) -> int:
        return hash((self.share, self.limit))

    def compute_novelty(self, features: Array, xp: ModuleType = np) -> Array:
        """Return each image's distance divided by `limit`. Above 1, the image is unknown."""
        points = self.whiten(features, xp)
        novelty = xp.divide(self.compute_distance(points, xp), self.limit)
        if not len(self.blank_direction):
            return novelty
        blank = xp.sum(points * xp.asarray(self.blank_direction), -1) + self.blank_bias > 0
        return xp.where(blank, novelty + 2, novelty)

    def whiten(self, features: Array, xp: ModuleType = np) -> Array:
        return (normalize_l2(features, xp) - xp.asarray(self.origin)) @ xp.asarray(self.whitening)

    def compute_distance(self, points: Array, xp: ModuleType = np) -> Array:
        """Return the squared distance from whitened features to the nearest class mean."""
        centre_squares = xp.asarray(np.einsum("cw,cw->c", self.centres, self.centres))
        nearest = xp.amin(centre_squares - 2 * (points @ xp.asarray(self.centres.T)), -1)
        return xp.sum(xp.square(points), -1) + nearest + _EPSILON

    def rescale_limit(self, novelty: np.ndarray, reference: np.ndarray) -> Self:
        """Adapt `limit` to a quantized network's `novelty`, given the original's as `reference`."""
        upper = np.linspace(0.8, 0.99, 20)
        ratio = np.median(np.quantile(novelty, upper) / np.quantile(reference, upper).clip(1e-12))
        return replace(self, limit=self.limit * float(ratio))

    def encode_arrays(self) -> str:
        from safetensors.numpy import save

        return base64.b64encode(
            save({name: np.ascontiguousarray(a) for name, a in self._get_arrays().items()})
        ).decode()

    def to_stored(self, arrays: bool = True) -> dict[str, float | str]:
        numbers = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.type is float}
        return numbers | ({"arrays": self.encode_arrays()} if arrays else {})

    @classmethod
    def from_stored(cls, arrays: str, **numbers: float) -> Self:
        from safetensors import SafetensorError
        from safetensors.numpy import load

        try:
            return cls(**numbers, **load(base64.b64decode(arrays)))  # type: ignore[arg-type]
        except SafetensorError as error:
            raise VitError("its unknown rule is damaged") from error

    def _get_arrays(self) -> dict[str, np.ndarray]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.type is np.ndarray}


def normalize_l2[Array](features: Array, xp: ModuleType = np) -> Array:
    return features / xp.sqrt(xp.sum(xp.square(features), -1) + 1e-12)[..., None]
