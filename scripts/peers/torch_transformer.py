"""`torch.nn.Transformer` with our weights: the reference of the parity test, and the peer of the benchmark."""

import torch
from torch import nn

from vit.nn.transformer import Transformer


def as_torch_transformer(network: Transformer) -> nn.Transformer:
    config = network.config
    shape = config.width, config.heads, config.depth, config.depth, config.mlp_width
    norms = {"layer_norm_eps": config.norm_eps, "norm_first": config.norm == "before"}
    reference = nn.Transformer(*shape, activation=config.activation, batch_first=True, **norms).eval()
    for side, attentions in (("encoder", ["attention"]), ("decoder", ["attention", "cross_attention"])):
        stack = getattr(reference, side)
        stack.norm.load_state_dict(getattr(network, f"{side}_norm").state_dict())
        for ours, theirs in zip(getattr(network, side).blocks, stack.layers, strict=True):
            for name, other in zip(attentions, ["self_attn", "multihead_attn"], strict=False):
                attention, packed = getattr(ours, name), getattr(theirs, other)
                layers = attention.query, attention.key, attention.value
                packed.in_proj_weight.data = torch.cat([layer.weight for layer in layers])
                packed.in_proj_bias.data = torch.cat([layer.bias for layer in layers])
                packed.out_proj.load_state_dict(attention.output.state_dict())
            theirs.linear1, theirs.linear2 = ours.mlp.up, ours.mlp.down
            layer_norms = [ours.attention_norm, *([ours.cross_norm] if side == "decoder" else []), ours.mlp_norm]
            for number, norm in enumerate(layer_norms, 1):
                getattr(theirs, f"norm{number}").load_state_dict(norm.state_dict())
    return reference
