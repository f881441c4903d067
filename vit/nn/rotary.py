"""Rotary positions (Su et al., 2021) on a grid, as DINOv3 has them."""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from vit.model.settings import Size
from vit.nn.attention import Attend
from vit.nn.positions import Positions


class RotaryPositions(Positions):
    """Add nothing to the tokens. Turn each query and key by angles that grow with its patch's row and column.

    A dot product depends only on the angle between two vectors, so attention sees how far apart two patches are.
    """

    def forward(self, tokens: Tensor, grid: Size) -> Tensor:
        return tokens

    def in_attention(self, attend: Attend, grid: Size, device: torch.device) -> Attend:
        angles = self.angles(grid, device)
        cos, sin = angles.cos(), angles.sin()

        def rotate(vectors: Tensor) -> Tensor:
            count = vectors.shape[-2]  # the last block may have only the leading queries
            x, y = vectors.chunk(2, dim=-1)
            turned = [x * cos[:count] - y * sin[:count], y * cos[:count] + x * sin[:count]]
            return torch.cat(turned, dim=-1).to(vectors.dtype)

        return lambda queries, keys, values, mask: attend(rotate(queries), rotate(keys), values, mask)

    def angles(self, grid: Size, device: torch.device) -> Tensor:
        """(n, e / 2). The image spans -1 to 1 at any size, and the tokens before the patches are not turned."""
        count = self.config.width // self.config.heads // 4
        frequencies = 2 * torch.pi / self.config.rotary_base ** (torch.arange(count, device=device) / count)
        centres = [(2 * torch.arange(side, device=device) + 1) / side - 1 for side in grid]
        coordinates = torch.stack(torch.meshgrid(*centres, indexing="ij"), dim=-1)
        angles = rearrange(coordinates[..., None] * frequencies, "gh gw yx f -> (gh gw) (yx f)")
        return F.pad(angles, (0, 0, self.config.prefix_tokens, 0))
