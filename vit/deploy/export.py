"""`vit.export`: a model as ONNX, or as a folder for timm or transformers."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch

from vit.data.duplicates.leakage import find_record
from vit.deploy.cards import write_card
from vit.deploy.to_onnx import write_full_onnx, write_onnx
from vit.deploy.tracing import copy_unfinished_marker, source_of, torch_model
from vit.errors import UsageError, VitError, some_of
from vit.infer.classifier import Classifier
from vit.model.config import ModelConfig
from vit.model.thresholds import compute_threshold_logits
from vit.storage import split_record
from vit.utils.files import StrPath, create_output_directory
from vit.weights.locate import ONNX
from vit.weights.model import Model
from vit.weights.to_timm import write_timm
from vit.weights.to_transformers import write_transformers

log = logging.getLogger(__name__)
Format = Literal["onnx", "onnx-full", "timm", "transformers"]
_WRITERS: dict[Format, Callable[[Model, Path], None]] = {
    "onnx": write_onnx,
    "onnx-full": write_full_onnx,
    "timm": write_timm,
    "transformers": write_transformers,
}


def export(model: Classifier | StrPath, *, format: Format, out: StrPath) -> Path:
    """Write a model in a format that runs without this package.

    Args:
        model: A `Classifier`, or any name or path that `vit.load` accepts.
        format: "onnx" is the network alone. "onnx-full" also resizes the image and makes the decision. "timm" and
            "transformers" write a folder for that library. Those two output only scores, so thresholds are folded into
            the head's bias, which keeps the decisions, and no image is flagged as unknown.
        out: A new or empty folder.

    Returns:
        The path to open with `vit.load` or with the other library: the `.onnx` file, or the folder.
    """
    if format not in _WRITERS:
        raise UsageError(f"format must be one of {', '.join(_WRITERS)}, not {format!r}")
    is_onnx = format in ("onnx", "onnx-full")
    with create_output_directory(out) as folder:
        loaded = torch_model(model, "export")
        _WRITERS[format](loaded if is_onnx else _for_library(loaded, format), folder)
        if format in ("onnx-full", "transformers"):
            write_card(format, loaded.config, folder)
        if record := find_record(source_of(model)):  # `evaluate` then leaves out the training images
            record.save(folder / split_record.FILE_NAME)
        copy_unfinished_marker([source_of(model)], folder)
    if not is_onnx:
        _report_differences(format, loaded.config)
    return Path(out).expanduser() / (ONNX if is_onnx else "")


def _for_library(model: Model, library: str) -> Model:
    """The temperature and the thresholds become part of the head, so that its plain scores give the same decisions."""
    config, state = model.config, model.network.state_dict()
    reading = {
        "a value range for images of more than 8 bits": config.preprocessing.value_range,
        "a choice of bands": config.preprocessing.bands,
    }
    if present := [name for name, value in reading.items() if value]:
        raise VitError(f"{library} cannot represent {some_of(present)}; export this model as onnx")
    if config.classes:
        offsets = torch.from_numpy(compute_threshold_logits(config.thresholds, len(config.classes)))
        state["head.weight"] = state["head.weight"] / config.temperature
        state["head.bias"] = state["head.bias"] / config.temperature - offsets
    return Model.assemble(replace(config.without_decisions(), temperature=1.0), state)


def _report_differences(library: str, config: ModelConfig) -> None:
    if config.thresholds:
        decision = "the top class" if config.task.exclusive else "each label that scores above 0.5"
        log.info(
            "The thresholds are folded into the head, so in %s %s is this model's decision. "
            "The scores therefore differ from those of `vit predict`.",
            *(library, decision),
        )
    if config.unknown:
        log.warning(
            "A %s model cannot flag an image as unknown, so this export classifies every image. "
            "Use --format onnx-full to keep the unknown rule.",
            library,
        )
