"""Mimetic initialisation (Trockman and Kolter, 2023): start attention where trained networks end up.

Tokens then attend to their neighbours from the first step, which a small data set is slow to teach.
"""

import torch
from torch import Tensor

from vit.nn.attention import Attention
from vit.nn.positions import sincos_2d
from vit.nn.vit import ViT


@torch.no_grad()
def initialize_mimetic(network: ViT) -> None:
    width = network.config.width
    for attention in network.modules():
        if isinstance(attention, Attention):
            heads = [_factors(width, 0.7, 0.7, width // attention.heads) for _ in range(attention.heads)]
            attention.query.weight.copy_(torch.cat([left.T for left, _ in heads]))
            attention.key.weight.copy_(torch.cat([right for _, right in heads]))
            output, value = _factors(width, 0.4, -0.4, width)
            attention.output.weight.copy_(output)
            attention.value.weight.copy_(value)
    if (table := network.positions.table) is not None:
        table.copy_(sincos_2d(network.config.grid, table.shape[-1], table.device))
    projection = network.patches.projection.weight
    projection.normal_(std=projection.shape[1] ** -0.5)  # as loud as those positions
    projection.copy_(projection @ _whitening(network.config.patch_size))


def _whitening(patch_size: int) -> Tensor:
    """A photo's neighbouring pixels, and its colours, correlate by about 0.9. Undone, edges count as much as shade."""
    places = torch.arange(patch_size)
    along = 0.9 ** (places[:, None] - places).abs()
    variances, directions = torch.linalg.eigh(torch.kron(0.9 + 0.1 * torch.eye(3), torch.kron(along, along)))
    gains = (variances + 0.01).rsqrt()
    return (directions * gains).T / (variances * gains**2).mean().sqrt()


def _factors(width: int, noise: float, identity: float, rank: int) -> tuple[Tensor, Tensor]:
    """Two matrices of this rank whose product is closest to a noisy multiple of the identity."""
    left, values, right = torch.linalg.svd(noise * torch.randn(width, width) / width**0.5 + identity * torch.eye(width))
    root = values[:rank].sqrt()
    return left[:, :rank] * root, root[:, None] * right[:rank]
