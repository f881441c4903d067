"""What the converters to ONNX and OpenVINO share."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from vit.infer.classifier import Classifier
from vit.storage.run_directory import RunDirectory
from vit.storage.unfinished import is_unfinished, set_unfinished, warn_if_unfinished
from vit.utils.files import StrPath
from vit.weights.load import load_model
from vit.weights.locate import local_path, resolve_model
from vit.weights.model import Model


def torch_model(model: Classifier | StrPath, purpose: str) -> Model:
    """On the CPU, with its positions as a table: converters resample differently. The caller's network is untouched."""
    if isinstance(model, Classifier):
        source = model.torch_model(purpose)
    else:
        source = load_model(model)
        if isinstance(path := resolve_model(model), Path):
            warn_if_unfinished(path)
    config, state = source.config, source.network.state_dict()
    architecture = replace(config.architecture, image_size=config.preprocessing.size)
    if architecture.positions != "rotary":
        architecture = replace(architecture, positions="learned")
        state["positions.table"] = source.network.positions.on_grid(architecture.grid, torch.device("cpu"))
    state = {name: tensor.cpu() for name, tensor in state.items()}
    return Model.assemble(replace(config, architecture=architecture), state)


def source_of(model: Classifier | StrPath) -> StrPath | None:
    """The name or path that the model was loaded from."""
    return model.source if isinstance(model, Classifier) else model


def copy_unfinished_marker(sources: Iterable[StrPath | None], output_directory: Path) -> None:
    """Mark the output as unfinished if any of the models or runs that it was made from is."""
    paths = [path for source in sources if source and (path := local_path(source))]
    if any(is_unfinished(path) or is_unfinished(RunDirectory(path).model) for path in paths):
        set_unfinished(output_directory, True)


@contextmanager
def quiet_tracing() -> Iterator[None]:
    """The converters warn about their own internals, which a user can do nothing about."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
