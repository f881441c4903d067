"""Embeds labels and search texts with a model's text tower, and remembers them between runs."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from vit import __version__
from vit.errors import UsageError, VitError, some_of
from vit.infer.labels import DescribedClasses
from vit.model.tasks import TaskType
from vit.model.unknown import normalize_l2
from vit.utils.files import StrPath, atomic, cache_folder, fingerprint
from vit.weights.folder import config_file
from vit.weights.load import weight_files
from vit.weights.locate import local_path, locate
from vit.weights.model import Model
from vit.weights.text_tower import TextTower, has_text_tower, load_text_tower

log = logging.getLogger(__name__)

_CACHED_TEXTS = 5_000  # besides those of the latest call
_SLOW_TEXTS = 200


@dataclass(frozen=True)
class TextEmbedder:
    source: StrPath  # absolute, if it is a local folder
    weights: str  # a fingerprint of the files that the image tower was loaded from
    templates: tuple[str, ...] = ()  # the user's own
    exact: bool = False

    @classmethod
    def of(cls, model: StrPath, templates: tuple[str, ...] = (), exact: bool = False) -> Self | None:
        """None for weights with no text tower."""
        if not has_text_tower(model):
            return None
        return cls(local_path(model) or model, _weights_fingerprint(model), templates, exact)

    @cached_property
    def tower(self) -> TextTower:
        """Opened at first use, as it may have to download the tokenizer."""
        return load_text_tower(self.source, exact=self.exact)

    def with_head(self, model: Model, named: DescribedClasses, task: TaskType) -> Model:
        """The image tower `model` as an ordinary classifier of these classes."""
        if task.activation == "sigmoid" and self.tower.bias is None:
            raise UsageError(f"{self.source} was trained with a softmax, so it cannot be multi-label. Use siglip2")
        if named.nameless and not self.templates:
            log.warning(
                'These labels do not describe an image: %s. Add descriptions, as in "0: an intact tile".',
                some_of(map(repr, named.nameless)),
            )
        model = self.tower.head(model, named.classes, self.embed_classes(named))
        return replace(model, config=replace(model.config, task=task))

    def embed_classes(self, named: DescribedClasses) -> np.ndarray:
        """A unit vector for each class: the mean over the templates."""
        prompts = [prompt for each in named.prompts(self.templates) for prompt in each]
        vectors = self.embed(prompts)
        return normalize_l2(vectors.reshape(len(named.texts), -1, vectors.shape[-1]).mean(axis=1))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text. Only those that are not in the cache go through the tower."""
        if _weights_fingerprint(self.source) != self.weights:
            raise VitError(f"the files of {self.source} have changed since it was loaded: load it again to embed text")
        file = cache_folder() / "texts" / f"{fingerprint(self.tower.files, __version__, self.exact)}.npz"
        known = _read_cache(file)
        keys = [hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32] for text in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            if len(new) > _SLOW_TEXTS:
                log.info("Embedding %s prompts. They are cached, so the next run starts at once.", f"{len(new):,}")
            known |= dict(zip(new, self.tower.embed(list(new.values())), strict=True))
            _write_cache(file, {key: known[key] for key in [*list(known)[-_CACHED_TEXTS:], *keys]})
        return np.stack([known[key] for key in keys])


def _weights_fingerprint(model: StrPath) -> str:
    config = config_file(locate(model))
    return fingerprint([config, *weight_files(config)] if config else [])


def _read_cache(file: Path) -> dict[str, np.ndarray]:
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), file.open("rb") as opened:
        stored = np.load(opened)
        return dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
    return {}


def _write_cache(file: Path, vectors: dict[str, np.ndarray]) -> None:
    with suppress(OSError), atomic(file) as partial:  # a read-only or full disk only costs the next run its speed
        partial.touch(mode=0o600)  # the vectors reveal what was searched for
        with partial.open("wb") as opened:
            np.savez(opened, keys=list(vectors), vectors=list(vectors.values()))
