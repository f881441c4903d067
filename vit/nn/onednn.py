"""Faster inference on a CPU. It replaces layers in a copy of a network, and is no part of the idea."""

import torch
from torch import Tensor, nn

from vit.nn.attention import Attend, fused_attention, plain_attention
from vit.nn.encoder import MLP

_MOST_PLAIN_TOKENS = 1024
_CACHED_SIMILARITIES = 500_000


class OneDNNLinear(nn.Module):
    """A linear layer, and the GELU after it if there is one, as a single oneDNN call."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, gelu: nn.GELU | None = None) -> None:
        super().__init__()
        self.dtype = dtype
        self.bias = layer.bias.detach().to(dtype)
        self.weight = layer.weight.detach()
        if dtype != self.weight.dtype:  # it is copied anyway, so copy it into the kernel's own layout
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.to(dtype), 1024)
        self.activation: tuple[str, list[float], str] = ("gelu", [], gelu.approximate) if gelu else ("none", [], "")

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.to(self.dtype).contiguous()
        return torch.ops.mkldnn._linear_pointwise(tokens, self.weight, self.bias, *self.activation)


def onednn_is_faster() -> bool:
    """torch's default products leave AVX-512 unused on AMD processors. With AVX2 they are the faster."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def replace_linear_layers(part: nn.Module, dtype: torch.dtype) -> None:
    """Make every linear layer inside `part` multiply in `dtype`."""
    for module in list(part.modules()):
        if isinstance(module, MLP) and isinstance(module.activation, nn.GELU):
            module.add_module("up", OneDNNLinear(module.up, dtype, module.activation))
            module.activation = nn.Identity()
        for name, layer in list(module.named_children()):
            if isinstance(layer, nn.Linear):
                module.add_module(name, OneDNNLinear(layer, dtype))


def attend_by_image(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """In bf16, plain products are twice as fast as the fused kernel, if their similarities stay in the cache."""
    if mask is not None or keys.shape[-2] > _MOST_PLAIN_TOKENS:
        return fused_attention(queries, keys, values, mask)
    count = max(1, _CACHED_SIMILARITIES // (queries.shape[1] * queries.shape[2] * keys.shape[2]))  # images at a time
    groups = zip(queries.split(count), keys.split(count), values.split(count), strict=True)
    return torch.cat([plain_attention(*group, None) for group in groups])


def fastest_attention(device: torch.device, bf16: bool) -> Attend:
    """What to pass as `attend` for prediction."""
    return attend_by_image if bf16 and device.type == "cpu" else fused_attention
