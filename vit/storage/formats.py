"""The version of each stored format. A release reads every version up to its own."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO
from zipfile import BadZipFile

import numpy as np

from vit.errors import VitError
from vit.storage.migrations import Json, get_implied_settings, migrate_settings

# What reading a damaged file raises. `VitError` is a `ValueError`.
PARSE_ERRORS = ValueError, KeyError, IndexError, TypeError, AttributeError, EOFError, BadZipFile


@dataclass(frozen=True)
class Format:
    name: str
    version: int

    def dumps(self, settings: Mapping[str, object]) -> str:
        return json.dumps({"format_version": self.version, **settings}, indent=1) + "\n"

    def parse(self, text: str | bytes) -> Json:
        """Return the settings in `text`, migrated to the current version."""
        settings = json.loads(text)
        if (version := settings.pop("format_version")) > self.version:
            raise VitError(
                f"it has {self.name} format version {version}, and this release reads up to {self.version}: upgrade vit"
            )
        return migrate_settings(self.name, version, settings)

    def write_npz(self, file: BinaryIO, settings: Mapping[str, object], arrays: Mapping[str, np.ndarray]) -> None:
        np.savez(file, allow_pickle=False, settings=self.dumps(settings), **arrays)

    def read_npz(self, file: BinaryIO) -> tuple[Json, dict[str, np.ndarray]]:
        """Return the migrated settings and the arrays. A damaged file raises one of `PARSE_ERRORS`."""
        with np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        text = arrays.pop("settings", None)
        return get_implied_settings(self.name) if text is None else self.parse(text.item()), arrays


MODEL = Format("model", 2)  # `config.json`, which checkpoints, ONNX files and optimized models also embed
RUN = Format("run", 2)
OPTIMIZED = Format("optimized", 2)
TRANSLATOR = Format("translator", 1)
EMBEDDINGS = Format("embeddings", 2)
SPLIT = Format("split", 2)
TEACHER = Format("teacher", 1)
