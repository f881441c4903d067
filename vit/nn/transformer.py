"""The encoder-decoder Transformer of "Attention Is All You Need": token numbers in, the next token's logits out."""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from vit.model.architecture import TransformerConfig
from vit.nn.attention import Attend, Cache, fused_attention
from vit.nn.decoder import Decoder
from vit.nn.encoder import Encoder
from vit.nn.positions import sinusoids

PAD, START, END, UNKNOWN = range(4)


class Transformer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config = config
        # As in the paper, one table embeds both languages and is also the last linear layer.
        self.embeddings = nn.Parameter(torch.empty(config.vocabulary, config.width))
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = Encoder(config, norm_first=config.norm == "before")
        self.encoder_norm = nn.LayerNorm(config.width, eps=config.norm_eps)
        self.decoder = Decoder(config, norm_first=config.norm == "before")
        self.decoder_norm = nn.LayerNorm(config.width, eps=config.norm_eps)
        if not self.embeddings.is_meta:
            nn.init.normal_(self.embeddings, std=config.width**-0.5)

    def forward(self, source: Tensor, target: Tensor, *, attend: Attend = fused_attention) -> Tensor:
        """(b, m) and (b, n), padded on the right, to logits (b, n, vocabulary)."""
        return self.decode(target, *self.encode(source, attend=attend), attend=attend)

    def embed(self, numbers: Tensor, start: int = 0) -> Tensor:
        places = torch.arange(start, start + numbers.shape[1], device=numbers.device)
        tokens = F.embedding(numbers, self.embeddings) * self.config.width**0.5
        return self.dropout(tokens + sinusoids(places, self.config.width))

    def encode(self, source: Tensor, *, attend: Attend = fused_attention) -> tuple[Tensor, Tensor]:
        """The memory, and the mask that hides its padding."""
        mask = rearrange(source != PAD, "b m -> b 1 1 m")
        return self.encoder_norm(self.encoder(self.embed(source), mask, attend=attend)), mask

    def decode(
        self,
        target: Tensor,
        memory: Tensor | None,
        memory_mask: Tensor,
        cache: Cache | None = None,
        start: int = 0,
        *,
        attend: Attend = fused_attention,
    ) -> Tensor:
        tokens = self.decoder(self.embed(target, start), memory, memory_mask, cache, start, attend=attend)
        return self.decoder_norm(tokens) @ self.embeddings.T
