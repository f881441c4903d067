"""int8 through NNCF, for the layers that tolerate it."""

import contextlib
import io
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vit.deploy.networks import convert
from vit.deploy.tracing import quiet_tracing
from vit.model.config import ModelConfig
from vit.utils.extras import require
from vit.weights.model import Model

if TYPE_CHECKING:
    from openvino import Model as Network
    from openvino import Node

CALIBRATION_IMAGES = 64
_PROBING_IMAGES = 8


class Pointwise(nn.Module):
    """A linear layer as a 1x1 convolution. Without VNNI, OpenVINO's int8 is faster than fp32 only for those."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(layer.weight[..., None, None]), layer.bias

    def forward(self, tokens: Tensor) -> Tensor:
        return F.conv2d(tokens[:, None].permute(0, 3, 1, 2), self.weight, self.bias).permute(0, 2, 3, 1)[:, 0]


def _with_convolutions(model: Model) -> Model:
    model = Model.assemble(model.config.without_decisions(), model.network.state_dict())
    for name, layer in list(model.network.encoder.named_modules()):
        if isinstance(layer, nn.Linear):
            model.network.encoder.set_submodule(name, Pointwise(layer))
    return model


def quantize(model: Model, target: ModelConfig, pixels: np.ndarray) -> "Network":
    """The encoder's linear layers in int8. Attention, residuals, norms and outlier layers stay in floating point."""
    nncf = require("nncf", "openvino")
    network = convert(model if torch.cpu._is_vnni_supported() else _with_convolutions(model), target)
    layers = _linear_layers(network)
    # The patch embedding comes before the encoder's layers. Pooling, any projection and the head come after them.
    end = 1 + sum(isinstance(layer, nn.Linear) for layer in model.network.encoder.modules())
    inner = layers[1:end]
    kept = [layers[0], *layers[end:], *_outliers(network, inner, pixels[:_PROBING_IMAGES])]
    with quiet_tracing(), contextlib.redirect_stdout(io.StringIO()):  # its progress bars
        return nncf.quantize(
            network,
            nncf.Dataset(pixels[:, None]),
            subset_size=len(pixels),
            model_type=nncf.ModelType.TRANSFORMER,
            ignored_scope=nncf.IgnoredScope(
                names=[node.get_friendly_name() for node in kept], types=["ScaledDotProductAttention"], validate=False
            ),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                # 7-bit weights. With 8, sums overflow on a processor without VNNI, and the folder may move to one.
                overflow_fix=nncf.OverflowFix.ENABLE,
                smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=-1),  # it doubled the error
                disable_bias_correction=True,
            ),
        )


def _linear_layers(network: "Network") -> list["Node"]:
    """From the input to the output. A layer that does not see the image, like a learned query's, has no such order."""
    sees_image, layers = {node.get_name() for node in network.get_parameters()}, []
    for node in network.get_ordered_ops():
        if any(source.get_node().get_name() in sees_image for source in node.input_values()):
            sees_image.add(node.get_name())
            if node.get_type_name() in ("MatMul", "Convolution"):
                layers.append(node)
    return layers


def _outliers(network: "Network", layers: list["Node"], pixels: np.ndarray) -> list["Node"]:
    """A few tokens with huge values stretch a layer's 256 levels until ordinary tokens have few left."""
    openvino = require("openvino", "openvino")
    taps = openvino.Model([layer.input_value(0) for layer in layers], network.get_parameters()).clone()
    compiled = openvino.Core().compile_model(taps, "CPU")
    stretches = np.zeros(len(layers))
    for image in pixels:
        for index, inputs in enumerate(compiled(image[None]).to_tuple()):
            tokens = inputs[0] if inputs.ndim == 3 else inputs[0, :, 0].T
            stretches[index] += np.ptp(tokens) / (np.median(np.sqrt(np.mean(tokens**2, axis=1))) + 1e-6)
    worst = np.argsort(-stretches)[: len(layers) // 12]
    return [layers[index] for index in worst if stretches[index] > 1.5 * np.median(stretches)]
