"""Multi-head scaled dot-product attention."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

Cache = dict[nn.Module, tuple[Tensor, Tensor]]  # each attention's keys and values so far, as (b, m, d)
# Queries (b, h, n, e), keys and values (b, h, m, e) and a mask, to the gathered values (b, h, n, e).
Attend = Callable[[Tensor, Tensor, Tensor, Tensor | None], Tensor]


def attention_weights(queries: Tensor, keys: Tensor, mask: Tensor | None) -> Tensor:
    """(b, h, n, m): the share of each value that each query receives."""
    similarity = (queries * queries.shape[-1] ** -0.5) @ keys.mT
    if mask is not None:
        similarity = similarity.masked_fill(~mask, float("-inf"))
    return similarity.softmax(dim=-1)


def plain_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    return attention_weights(queries, keys, mask) @ values


def fused_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """torch's kernel for the same formula. It never stores the weights."""
    return F.scaled_dot_product_attention(queries, keys, values, mask)


class Attention(nn.Module):
    """Each token asks a query, and gathers the values of the context's tokens whose keys resemble it."""

    def __init__(self, *, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(
        self,
        tokens: Tensor,
        context: Tensor | None,
        mask: Tensor | None = None,
        cache: Cache | None = None,
        attend: Attend = fused_attention,
    ) -> Tensor:
        """`mask` broadcasts to (b, h, n, m) and is True where a token may look."""
        queries, keys, values = (
            rearrange(projected, "b n (h e) -> b h n e", h=self.heads)
            for projected in self.project(tokens, context, cache)
        )
        return self.output(rearrange(attend(queries, keys, values, mask), "b h n e -> b n (h e)"))

    def project(self, tokens: Tensor, context: Tensor | None, cache: Cache | None) -> tuple[Tensor, ...]:
        """Queries, keys and values. In training, self-attention computes all three in one matrix product."""
        layers = self.query, self.key, self.value
        if self.training and context is tokens and cache is None and all(map(_is_plain_linear, layers)):
            weight, bias = torch.cat([layer.weight for layer in layers]), torch.cat([layer.bias for layer in layers])
            return F.linear(tokens, weight, bias).chunk(3, dim=-1)
        return self.query(tokens), *self.keys_and_values(context, cache)

    def keys_and_values(self, context: Tensor | None, cache: Cache | None) -> tuple[Tensor, Tensor]:
        """Those in the cache, followed by those of any new context, which join the cache."""
        if cache is None:
            return self.key(context), self.value(context)
        if context is not None:
            keys, values = self.key(context), self.value(context)
            if self in cache:
                keys, values = torch.cat([cache[self][0], keys], dim=1), torch.cat([cache[self][1], values], dim=1)
            cache[self] = keys, values
        return cache[self]


def _is_plain_linear(layer: nn.Module) -> bool:
    """An adapter such as LoRA, or a layer with hooks, has to be called itself."""
    hooks = layer._forward_pre_hooks, layer._forward_hooks, layer._backward_pre_hooks, layer._backward_hooks
    return type(layer) is nn.Linear and not any(hooks)
