"""The Vision Transformer: patches, positions and a class token, the encoder, pooling, a head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vit.model.architecture import ViTConfig
from vit.model.settings import Size
from vit.nn.attention import Attend, fused_attention
from vit.nn.encoder import Encoder
from vit.nn.initialization import initialize
from vit.nn.patches import PatchEmbedding
from vit.nn.pooling import AttentionPooling, Pooling
from vit.nn.positions import Positions
from vit.nn.projection import Projection
from vit.nn.rotary import RotaryPositions


class ViT(nn.Module):
    """Normalised images (b, c, height, width) to logits, or to features if there is no head."""

    def __init__(self, config: ViTConfig) -> None:
        super().__init__()
        self.config = config
        width, eps = config.width, config.norm_eps
        self.patches = PatchEmbedding(patch_size=config.patch_size, width=config.patch_width)
        self.positions = RotaryPositions(config) if config.positions == "rotary" else Positions(config)
        # The class token, then any registers. Being learned and always first, they need no position.
        self.prefix = nn.Parameter(torch.empty(config.prefix_tokens, width)) if config.prefix_tokens else None
        self.dropout = nn.Dropout(config.dropout)
        self.input_norm = nn.LayerNorm(width, eps=eps) if config.norm_before_encoder else nn.Identity()
        self.encoder = Encoder(config)
        self.norm = nn.LayerNorm(width, eps=eps) if config.final_norm else nn.Identity()
        self.pool = AttentionPooling(config) if config.pooling == "attention" else Pooling(config)
        self.projection = Projection(config)
        self.head = nn.Linear(config.feature_width, config.num_classes) if config.num_classes else nn.Identity()
        if not self.patches.projection.weight.is_meta:  # on the meta device, stored weights are about to come
            initialize(self, self.prefix, self.positions.table)

    def forward(self, images: Tensor, *, attend: Attend = fused_attention) -> Tensor:
        tokens = self.encode(self.tokens(images), self.grid(images), attend=attend)
        return self.head(self.summarize(tokens, attend))

    def grid(self, images: Tensor) -> Size:
        return self.config.grid_for((images.shape[-2], images.shape[-1]))

    def tokens(self, images: Tensor) -> Tensor:
        tokens = self.positions(self.patches(images), self.grid(images))
        if self.prefix is not None:
            tokens = torch.cat([self.prefix.expand(tokens.shape[0], -1, -1), tokens], dim=1)
        return self.input_norm(self.dropout(tokens))

    def encode(self, tokens: Tensor, grid: Size, *, attend: Attend = fused_attention, **blocks: int | None) -> Tensor:
        """`blocks` are the encoder's `start`, `stop` and `keep`."""
        return self.encoder(tokens, attend=self.positions.in_attention(attend, grid, tokens.device), **blocks)

    def summarize(self, tokens: Tensor, attend: Attend) -> Tensor:
        if self.config.norm_after_pooling:
            return self.projection(self.norm(self.pool(tokens, attend)))
        return self.projection(self.pool(self.norm(tokens), attend))

    def features(self, images: Tensor, *, attend: Attend = fused_attention) -> Tensor:
        """One vector an image: what the head sees. Unlike `forward`, it skips the tokens that pooling ignores."""
        return self.features_from(self.tokens(images), self.grid(images), attend=attend)

    def features_from(self, tokens: Tensor, grid: Size, start: int = 0, *, attend: Attend = fused_attention) -> Tensor:
        """The features, given the tokens that enter block `start`."""
        return self.summarize(self.encode(tokens, grid, attend=attend, start=start, keep=self.pool.reads), attend)

    def forward_features(self, images: Tensor) -> Tensor:
        """All tokens (b, n, d), after the last norm unless that follows the pooling."""
        tokens = self.encode(self.tokens(images), self.grid(images))
        return tokens if self.config.norm_after_pooling else self.norm(tokens)

    def forward_intermediates(self, images: Tensor, indices: Sequence[int]) -> list[Tensor]:
        """The tokens (b, n, d) that these blocks return. Negative indices count from the last block."""
        stops = [range(self.config.depth)[index] + 1 for index in indices]
        after = {0: self.tokens(images)}
        for stop in sorted(set(stops)):
            after[stop] = self.encode(after[max(after)], self.grid(images), start=max(after), stop=stop)
        return [after[stop] for stop in stops]

    def layers(self) -> list[list[nn.Parameter]]:
        """The parameters from input to output, for freezing and layer decay: embeddings, each block, the rest."""
        first, last = (
            (self.patches, self.positions, self.input_norm),
            (self.norm, self.pool, self.projection, self.head),
        )
        parts = [first, *([block] for block in self.encoder.blocks), last]
        layers = [[weight for module in part for weight in module.parameters()] for part in parts]
        return [[*self.parameters(recurse=False), *layers[0]], *layers[1:]]
