"""The weights that a new ViT starts from."""

from torch import Tensor, nn


def initialize(network: nn.Module, *learned_tokens: Tensor | None) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)
    for tokens in learned_tokens:
        if tokens is not None:
            nn.init.normal_(tokens, std=0.02)
