"""A user's own transform: a torchvision or albumentations pipeline, or any callable that takes a PIL image."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from vit.errors import ImageError, UsageError
from vit.images.read import read_image

Transform = Callable[..., object]


class _Seedable(Protocol):
    def set_random_seed(self, seed: int) -> None: ...


def apply_transform(transform: Transform, pixels: np.ndarray) -> Image.Image | Tensor:
    """A picture, or a finished float tensor (3, height, width)."""
    by_keyword = _is_albumentations(transform)
    result = transform(image=np.array(pixels)) if by_keyword else transform(Image.fromarray(pixels))
    if isinstance(result, Mapping):
        result = result.get("image")
    if isinstance(result, np.ndarray) and result.dtype.kind == "f" and result.ndim == 3:
        result = torch.from_numpy(result.copy())
        result = result.permute(2, 0, 1) if result.shape[2] == 3 else result
    if isinstance(result, Tensor) and result.is_floating_point():
        return result.as_subclass(Tensor).detach().float()
    try:
        return read_image(result)
    except ImageError as error:
        raise UsageError(f"the transform must return a PIL image or a float tensor: {error}") from error


@contextmanager
def seed_generators(transform: Transform, seed: int) -> Iterator[None]:
    """Seed the generators that transforms draw from, and restore the global ones afterwards.

    They belong to the whole process, so no other thread may draw from them meanwhile.
    """
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed)
            if "albumentations" in sys.modules:  # each of its pipelines has generators of its own
                for index, pipeline in enumerate(_find_pipelines(transform)):
                    pipeline.set_random_seed(seed + index)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _is_albumentations(value: object) -> bool:
    return any(kind.__module__.startswith("albumentations.") for kind in type(value).__mro__)


def _find_pipelines(value: object, depth: int = 5) -> Iterator[_Seedable]:
    """The albumentations pipelines that `value` is or wraps, as a function or a class of the user's may."""
    if _is_albumentations(value) and hasattr(value, "set_random_seed"):
        yield value
    elif depth:
        for part in _list_referents(value):
            yield from _find_pipelines(part, depth - 1)


def _list_referents(value: object) -> list[object]:
    if isinstance(value, list | tuple | dict):
        return list(value.values() if isinstance(value, dict) else value)[:100]
    if inspect.isfunction(value):
        names = inspect.getclosurevars(value)
        return [*names.nonlocals.values(), *names.globals.values(), *(value.__defaults__ or ())]
    if inspect.ismethod(value):
        return [value.__self__]
    if isinstance(value, partial):
        return [value.func, *value.args, *value.keywords.values()]
    return [] if inspect.ismodule(value) or inspect.isclass(value) else list(getattr(value, "__dict__", {}).values())
