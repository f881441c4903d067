"""A gated MLP (Shazeer, 2020)."""

import torch.nn.functional as F
from torch import Tensor, nn

from vit.model.architecture import StackConfig


class SwiGLU(nn.Module):
    """In place of a fixed activation, a second linear layer decides how much of each hidden value passes."""

    def __init__(self, config: StackConfig) -> None:
        super().__init__()
        self.gate = nn.Linear(config.width, config.mlp_width)
        self.up = nn.Linear(config.width, config.mlp_width)
        self.dropout = nn.Dropout(config.dropout)
        self.down = nn.Linear(config.mlp_width, config.width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.down(self.dropout(F.silu(self.gate(tokens)) * self.up(tokens)))
