"""Images and texts are compared in one space, by the angle between their vectors."""

import torch.nn.functional as F
from torch import Tensor, nn

from vit.model.architecture import ViTConfig


class Projection(nn.Module):
    """Carry the pooled vector into that space, and give it length 1: a dot product is then a cosine."""

    def __init__(self, config: ViTConfig) -> None:
        super().__init__()
        self.linear = nn.Linear(config.pooled_width, config.feature_width) if config.projection_width else nn.Identity()
        self.normalize = config.normalize_features

    def forward(self, pooled: Tensor) -> Tensor:
        features = self.linear(pooled)
        return F.normalize(features, dim=-1) if self.normalize else features
