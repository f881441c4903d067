"""The Transformer encoder: tokens in, tokens out. It knows nothing of images."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from vit.model.architecture import StackConfig
from vit.nn.attention import Attend, Attention, Cache, fused_attention
from vit.nn.swiglu import SwiGLU


class QuickGELU(nn.Module):
    """CLIP's approximation of GELU."""

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(1.702 * x)


ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "gelu": nn.GELU,
    "gelu_tanh": partial(nn.GELU, approximate="tanh"),
    "quick_gelu": QuickGELU,
    "relu": nn.ReLU,
}


class MLP(nn.Module):
    """Work on each token alone."""

    def __init__(self, config: StackConfig) -> None:
        super().__init__()
        self.up = nn.Linear(config.width, config.mlp_width)
        self.activation = ACTIVATIONS[config.activation]()
        self.dropout = nn.Dropout(config.dropout)
        self.down = nn.Linear(config.mlp_width, config.width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.down(self.dropout(self.activation(self.up(tokens))))


class Residual(nn.Module):
    """Add a branch's output to the tokens. Drop path skips the whole branch for some samples in training."""

    def __init__(self, config: StackConfig, drop_path: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.drop_path: float | Tensor | None = drop_path or None
        start = config.layer_scale
        self.scale = None if start is None else nn.Parameter(torch.full((config.width,), float(start)))

    def forward(self, tokens: Tensor, branch: Tensor) -> Tensor:
        branch = self.dropout(branch)
        if self.scale is not None:
            branch = branch * self.scale
        if self.training and self.drop_path is not None:
            kept = torch.rand(branch.shape[0], 1, 1, device=branch.device) >= self.drop_path
            branch = branch * (kept / (1 - self.drop_path))
        return tokens + branch


class Norm(nn.LayerNorm):
    """A LayerNorm that stands either before a branch (the ViT) or after its sum (the first Transformer)."""

    def __init__(self, config: StackConfig, first: bool) -> None:
        super().__init__(config.width, eps=config.norm_eps)
        self.first = first

    def before(self, tokens: Tensor) -> Tensor:
        return self(tokens) if self.first else tokens

    def after(self, tokens: Tensor) -> Tensor:
        return tokens if self.first else self(tokens)


class Block(nn.Module):
    """Self-attention and an MLP, each with a LayerNorm and with a residual connection around it."""

    def __init__(self, config: StackConfig, drop_path: float, norm_first: bool = True) -> None:
        super().__init__()
        self.attention_norm = Norm(config, norm_first)
        self.attention = Attention(width=config.width, heads=config.heads)
        self.attention_residual = Residual(config, drop_path)
        self.mlp_norm = Norm(config, norm_first)
        self.mlp = SwiGLU(config) if config.activation == "swiglu" else MLP(config)
        self.mlp_residual = Residual(config, drop_path)

    def self_attend(
        self, tokens: Tensor, mask: Tensor | None, attend: Attend, keep: int | None = None, cache: Cache | None = None
    ) -> Tensor:
        queries = context = self.attention_norm.before(tokens)
        if keep is not None:
            tokens, queries = tokens[:, :keep], context[:, :keep]
            mask = None if mask is None else mask[..., :keep, :]
        gathered = self.attention(queries, context, mask, cache, attend)
        return self.attention_norm.after(self.attention_residual(tokens, gathered))

    def feed_forward(self, tokens: Tensor) -> Tensor:
        return self.mlp_norm.after(self.mlp_residual(tokens, self.mlp(self.mlp_norm.before(tokens))))


class EncoderBlock(Block):
    def forward(
        self, tokens: Tensor, mask: Tensor | None = None, keep: int | None = None, attend: Attend = fused_attention
    ) -> Tensor:
        return self.feed_forward(self.self_attend(tokens, mask, attend, keep))


class Stack(nn.Module):
    """Blocks that run in turn. Set `checkpoint_activations` to save memory: the backward pass then reruns each."""

    checkpoint_activations = False
    run_block: Callable[..., Tensor] | None = None  # in training, a compiled function of (block, *inputs)

    def run(self, block: nn.Module, *inputs: object) -> Tensor:
        function = partial(self.run_block, block) if self.run_block and self.training else block
        if self.checkpoint_activations and torch.is_grad_enabled():
            return checkpoint(function, *inputs, use_reentrant=False)
        return function(*inputs)


class Encoder(Stack):
    def __init__(self, config: StackConfig, norm_first: bool = True) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(EncoderBlock(config, rate, norm_first) for rate in config.drop_path_rates)

    def forward(
        self,
        tokens: Tensor,
        mask: Tensor | None = None,
        keep: int | None = None,
        *,
        attend: Attend = fused_attention,
        start: int = 0,
        stop: int | None = None,
    ) -> Tensor:
        """Run `blocks[start:stop]`. With `keep`, the last of them computes only that many leading tokens."""
        blocks = list(self.blocks)[start:stop]
        for block in blocks:
            tokens = self.run(block, tokens, mask, keep if block is blocks[-1] else None, attend)
        return tokens
