"""The text tower of CLIP and SigLIP: the ViT's encoder, run on words."""

import torch
from torch import Tensor, nn

from vit.model.architecture import TextConfig
from vit.nn.attention import Attend, fused_attention
from vit.nn.encoder import Encoder


class TextEncoder(nn.Module):
    """Token numbers (b, n) to one vector a text, in the space of the image features."""

    def __init__(self, config: TextConfig) -> None:
        super().__init__()
        self.config = config
        self.embeddings = nn.Parameter(torch.zeros(config.vocabulary, config.width))
        self.positions = nn.Parameter(torch.zeros(config.length, config.width))
        self.encoder = Encoder(config)
        self.norm = nn.LayerNorm(config.width, eps=config.norm_eps)
        self.projection = nn.Linear(config.width, config.projection_width)

    def forward(self, numbers: Tensor, ends: Tensor, *, attend: Attend = fused_attention) -> Tensor:
        """The token at `ends` (b,) stands for each text, as the class token does for an image."""
        count = numbers.shape[1]
        # The encoder ignores order. With that token first, the last block can skip all the others.
        order = (ends[:, None] + torch.arange(count, device=numbers.device)) % count
        tokens = self.embeddings[numbers.gather(1, order)] + self.positions[order]
        mask = (order[:, None, :] <= order[:, :, None])[:, None] if self.config.causal else None
        return self.projection(self.norm(self.encoder(tokens, mask, keep=1, attend=attend)[:, 0]))
