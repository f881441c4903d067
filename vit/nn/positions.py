"""Attention ignores order, so each token is told where it stands."""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from vit.model.architecture import ViTConfig
from vit.model.settings import Size
from vit.nn.attention import Attend


def sinusoids(places: Tensor, width: int) -> Tensor:
    """The sines, then the cosines, of each place at frequencies from 1 down to 1/10,000."""
    frequencies = 10_000 ** -torch.linspace(0, 1, width // 2, device=places.device)
    angles = places[..., None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def sincos_2d(grid: Size, width: int, device: torch.device) -> Tensor:
    """(gh, gw, d): half of the width encodes the column and half the row."""
    rows, columns = torch.meshgrid(*(torch.arange(side, device=device) for side in grid), indexing="ij")
    return torch.cat([sinusoids(columns, width // 2), sinusoids(rows, width // 2)], dim=-1)


class Positions(nn.Module):
    """Add a vector to each patch's token, or concatenate one, that depends on its place in the grid."""

    def __init__(self, config: ViTConfig) -> None:
        super().__init__()
        self.config = config
        learned = config.positions == "learned"
        self.table = nn.Parameter(torch.empty(*config.grid, config.position_width)) if learned else None

    def on_grid(self, grid: Size, device: torch.device) -> Tensor:
        """(gh, gw, d) for any grid. The positions of another grid are resampled as if they were a picture."""
        table = sincos_2d(self.config.grid, self.config.position_width, device) if self.table is None else self.table
        if grid == self.config.grid:
            return table
        table = table.cpu() if table.is_mps else table  # MPS may lack this operation's gradient
        picture = rearrange(table, "gh gw d -> 1 d gh gw")
        antialias, corners = self.config.resampling == "antialiased", self.config.resampling == "corners"
        picture = F.interpolate(picture, grid, mode="bicubic", antialias=antialias, align_corners=corners)
        return rearrange(picture, "1 d gh gw -> gh gw d").to(device)

    def forward(self, tokens: Tensor, grid: Size) -> Tensor:
        positions = rearrange(self.on_grid(grid, tokens.device), "gh gw d -> 1 (gh gw) d")
        if self.config.position_mode == "add":
            return tokens + positions
        return torch.cat([tokens, positions.expand(tokens.shape[0], -1, -1)], dim=-1)

    def in_attention(self, attend: Attend, grid: Size, device: torch.device) -> Attend:
        """These positions are already in the tokens. Rotary ones act here instead."""
        return attend
