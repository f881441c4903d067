"""A torch model as an OpenVINO network."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from vit.deploy.tracing import quiet_tracing
from vit.errors import VitError
from vit.model.classes import match_classes
from vit.model.config import ModelConfig
from vit.nn.hardware import normalize
from vit.utils.extras import require
from vit.weights.model import Model

if TYPE_CHECKING:
    import openvino


class FromPixels(nn.Module):
    """Runs `model` on the pixels that were prepared for `target`, the model being optimized.

    It returns logits in the target's class order and scale, and the features that an unknown rule needs.
    """

    def __init__(self, model: Model, target: ModelConfig) -> None:
        super().__init__()
        self.network, self.preprocessing = model.network, model.config.preprocessing
        self.order = torch.tensor(draft_order(model.config, target))
        self.scale = target.temperature / model.config.temperature

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        images = rearrange(pixels.float(), "b height width c -> b c height width")
        if images.shape[-2:] != self.preprocessing.size:
            images = F.interpolate(images, self.preprocessing.size, mode="bilinear")
        features = self.network.features(normalize(images, self.preprocessing))
        return self.network.head(features).index_select(1, self.order) * self.scale, features


def draft_order(draft: ModelConfig, target: ModelConfig) -> list[int]:
    """The draft's index for each of the target's classes."""
    if len(draft.classes) != len(target.classes):
        raise VitError(
            f"the draft needs the model's classes, but it has {len(draft.classes):,} and the model has "
            f"{len(target.classes):,}"
        )
    if draft.task != target.task:
        raise VitError(f"the draft must be {target.task.name} like the model, but it is {draft.task.name}")
    if draft.classes == target.classes:
        return list(range(len(target.classes)))
    try:
        return match_classes(target.classes, draft.classes)
    except VitError as error:
        raise VitError(f"the draft needs the model's classes. In the draft, {error}") from error


def convert(model: Model, target: ModelConfig) -> "openvino.Model":
    example = torch.zeros(1, *target.preprocessing.size, 3, dtype=torch.uint8)
    with quiet_tracing():
        program = torch.export.export(FromPixels(model, target).eval(), (example,))
        return require("openvino", "openvino").convert_model(program, input=list(example.shape))


def save_network(network: "openvino.Model", file: Path) -> None:
    try:
        require("openvino", "openvino").save_model(network, file, compress_to_fp16=False)
    except RuntimeError as error:  # OpenVINO reports a failed write as "iostream error", with no errno
        weight_bytes = sum(node.get_byte_size() for node in network.get_ops() if node.get_type_name() == "Constant")
        raise VitError(
            f"cannot write {weight_bytes / 1e6:,.1f} MB of weights to the disk of --out, which has "
            f"{shutil.disk_usage(file.parent).free / 1e6:,.1f} MB free. Free some space or disk quota, or choose "
            f"another --out (OpenVINO: {str(error).strip().splitlines()[-1]})"
        ) from error
