"""An image becomes a grid of tokens."""

from einops import rearrange
from torch import Tensor, nn


class PatchEmbedding(nn.Module):
    """Cut the image into square patches, flatten each, and project it to a token."""

    def __init__(self, *, patch_size: int, width: int) -> None:
        super().__init__()
        self.patch_size = patch_size
        self.projection = nn.Linear(3 * patch_size**2, width)

    def forward(self, images: Tensor) -> Tensor:
        size = self.patch_size
        height, width = images.shape[-2:]
        images = images[..., : height - height % size, : width - width % size]
        patches = rearrange(images, "b c (gh ph) (gw pw) -> b (gh gw) (c ph pw)", ph=size, pw=size)
        return self.projection(patches)
