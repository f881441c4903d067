"""The Transformer decoder: it writes one sequence while it reads another."""

import torch
from torch import Tensor, nn

from vit.model.architecture import StackConfig
from vit.nn.attention import Attend, Attention, Cache, fused_attention
from vit.nn.encoder import Block, Norm, Residual, Stack


class DecoderBlock(Block):
    """The encoder's block, with attention over the encoder's output, the memory, between its two halves."""

    def __init__(self, config: StackConfig, drop_path: float, norm_first: bool) -> None:
        super().__init__(config, drop_path, norm_first)
        self.cross_norm = Norm(config, norm_first)
        self.cross_attention = Attention(width=config.width, heads=config.heads)
        self.cross_residual = Residual(config, drop_path)

    def forward(
        self,
        tokens: Tensor,
        mask: Tensor,
        memory: Tensor | None,
        memory_mask: Tensor,
        cache: Cache | None,
        attend: Attend,
    ) -> Tensor:
        tokens = self.self_attend(tokens, mask, attend, cache=cache)
        gathered = self.cross_attention(self.cross_norm.before(tokens), memory, memory_mask, cache, attend)
        return self.feed_forward(self.cross_norm.after(self.cross_residual(tokens, gathered)))


class Decoder(Stack):
    def __init__(self, config: StackConfig, norm_first: bool) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(DecoderBlock(config, rate, norm_first) for rate in config.drop_path_rates)

    def forward(
        self,
        tokens: Tensor,
        memory: Tensor | None,
        memory_mask: Tensor,
        cache: Cache | None = None,
        start: int = 0,
        *,
        attend: Attend = fused_attention,
    ) -> Tensor:
        """`tokens` follow the `start` tokens in the cache. Once the cache has the memory, pass None for it."""
        places = torch.arange(start + tokens.shape[1], device=tokens.device)
        no_later = places <= places[start:, None]
        for block in self.blocks:
            tokens = self.run(block, tokens, no_later, memory, memory_mask, cache, attend)
        return tokens
