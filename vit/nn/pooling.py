"""Many tokens become one vector."""

import torch
from torch import Tensor, nn

from vit.model.architecture import ViTConfig
from vit.nn.attention import Attend, Attention, fused_attention
from vit.nn.encoder import MLP


class Pooling(nn.Module):
    """Take the class token, the mean of the patches, or two such vectors side by side."""

    def __init__(self, config: ViTConfig) -> None:
        super().__init__()
        self.parts, self.prefix_tokens = config.pooling.split("+"), config.prefix_tokens
        self.reads = None if "mean" in self.parts else len(self.parts)  # how many leading tokens; None for all

    def forward(self, tokens: Tensor, attend: Attend = fused_attention) -> Tensor:
        vectors = [
            tokens[:, self.prefix_tokens :].mean(dim=1) if part == "mean" else tokens[:, index]
            for index, part in enumerate(self.parts)
        ]
        return torch.cat(vectors, dim=-1)


class AttentionPooling(nn.Module):
    """SigLIP's pooling: one learned query attends to the patches, and an MLP works on what it gathered."""

    reads = None

    def __init__(self, config: ViTConfig) -> None:
        super().__init__()
        self.prefix_tokens = config.prefix_tokens
        self.probe = nn.Parameter(torch.zeros(1, 1, config.width))
        self.attention = Attention(width=config.width, heads=config.heads)
        self.norm = nn.LayerNorm(config.width, eps=config.norm_eps)
        self.mlp = MLP(config)

    def forward(self, tokens: Tensor, attend: Attend = fused_attention) -> Tensor:
        probe, patches = self.probe.expand(tokens.shape[0], -1, -1), tokens[:, self.prefix_tokens :]
        gathered = self.attention(probe, patches, attend=attend).to(tokens.dtype)
        return (gathered + self.mlp(self.norm(gathered)))[:, 0]
