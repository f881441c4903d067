"""The copy of a network that prediction runs."""

import copy

import torch
from torch import nn

from vit.nn.onednn import onednn_is_faster, replace_linear_layers
from vit.nn.vit import ViT
from vit.weights.detach import detach_each, detached


def tuned_copy(network: ViT, dtype: torch.dtype) -> ViT:
    """A copy in evaluation mode, which shares the weights that it does not convert."""
    return _tune(copy.deepcopy(network, memo={id(weight): weight for weight in network.parameters()}), dtype)


def tuned_from_file(network: ViT, dtype: torch.dtype) -> ViT:
    """Tune, in place, a network that is still mapped from its file. Only one block at a time is held in fp32."""
    if _uses_onednn(network, dtype):
        for block in detach_each(network.encoder.blocks):
            replace_linear_layers(block, dtype)
    return _tune(detached(network), dtype)


def _tune(network: ViT, dtype: torch.dtype) -> ViT:
    """The encoder and the pooling multiply in `dtype`. The other weights stay in fp32."""
    if _uses_onednn(network, dtype):
        replace_linear_layers(network.patches, torch.float32)
        replace_linear_layers(network.encoder, dtype)
        replace_linear_layers(network.pool, dtype)
    elif dtype != torch.float32:  # on a GPU, where autocast would otherwise convert the weights in every call
        for layer in (*network.encoder.modules(), *network.pool.modules()):
            if isinstance(layer, nn.Linear):
                layer.weight = nn.Parameter(layer.weight.detach().to(dtype), requires_grad=False)
                layer.bias = nn.Parameter(layer.bias.detach().to(dtype), requires_grad=False)
    return network.eval()


def _uses_onednn(network: ViT, dtype: torch.dtype) -> bool:
    return next(network.parameters()).is_cpu and (dtype == torch.bfloat16 or onednn_is_faster())
