"""The optimizers and the learning-rate schedule."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.optimizer import Optimizer, ParamsT

from vit.errors import UsageError
from vit.nn.hardware import has_fast_bf16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ParameterGroupKey:
    """How a parameter is optimized."""

    lr_scale: float
    decays: bool  # true of matrices, and not of biases, norms, positions and learned tokens
    muon: bool


@dataclass(frozen=True, kw_only=True)
class Optimization:
    """`Task.__init__` describes each field."""

    optimizer: Literal["adamw", "muon"]
    lr: float
    weight_decay: float
    betas: tuple[float, float]
    momentum: float
    warmup: float
    schedule: Literal["cosine", "linear"]

    def __post_init__(self) -> None:
        if min(self.lr, self.weight_decay, self.warmup) < 0:
            raise UsageError("lr, weight_decay and warmup cannot be negative")
        if not all(0 <= beta < 1 for beta in (*self.betas, self.momentum)):
            raise UsageError("betas and momentum must be from 0 to below 1")

    def build_optimizer(self, parameters: Mapping[ParameterGroupKey, Sequence[Tensor]], scaled_loss: bool) -> Optimizer:
        groups = [
            {
                "params": weights,
                "lr": self.lr * key.lr_scale,
                "weight_decay": self.weight_decay if key.decays else 0.0,
                "muon": key.muon,
            }
            for key, weights in parameters.items()
        ]
        # A fused step undoes fp16's loss scaling itself, which is too late for clipping and for Muon.
        # Without `foreach`, the unfused step would launch a dozen kernels for each parameter.
        fused, foreach = (None, True) if scaled_loss else (True, None)
        if self.optimizer == "muon":
            return Muon(groups, betas=self.betas, momentum=self.momentum, fused=fused, foreach=foreach)
        return torch.optim.AdamW(groups, betas=self.betas, fused=fused, foreach=foreach)

    def build_schedule(self, optimizer: Optimizer, steps: float) -> LambdaLR:
        if not 0 <= steps < math.inf:
            raise UsageError(
                "the schedule needs the run's length: set trainer.max_steps, or trainer.max_epochs if the "
                "training loader has a length"
            )
        warmup = round(self.warmup * steps if self.warmup < 1 else self.warmup)
        if self.warmup >= 1 and 0 < steps <= warmup:  # the recipe was written for more data
            log.warning(
                "The warm-up (%d steps) is longer than the run (%d), so it is cut to a tenth of it.", warmup, steps
            )
            warmup = round(steps / 10)
        return LambdaLR(
            optimizer, partial(compute_lr_factor, warmup=warmup, total=int(steps), cosine=self.schedule == "cosine")
        )


def compute_lr_factor(step: int, *, warmup: int, total: int, cosine: bool) -> float:
    """The fraction of the peak learning rate at this optimizer step."""
    if step < warmup:
        return (step + 1) / warmup
    done = min(1, (step - warmup) / max(1, total - warmup))
    return (1 + math.cos(math.pi * done)) / 2 if cosine else 1 - done


def orthogonalize(matrices: Tensor, *, use_bf16: bool) -> Tensor:
    """Bring every singular value of each matrix near 1, by Jordan's five Newton-Schulz steps."""
    tall = matrices.shape[-2] > matrices.shape[-1]
    x = matrices.mT if tall else matrices
    x = x / x.norm(dim=(-2, -1), keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if use_bf16 else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.mT if tall else x).to(matrices.dtype, memory_format=torch.contiguous_format, copy=True)


class Muon(torch.optim.AdamW):
    """Muon for the groups marked `muon`, AdamW for the rest. Its updates have AdamW's size, so one rate serves both.

    The Muons of torch and timm take one matrix at a time and always work in bf16, which a CPU
    without it has to emulate. This one takes all the matrices of a shape together.
    """

    def __init__(
        self,
        params: ParamsT,
        *,
        lr: float = 1e-3,
        weight_decay: float = 0.01,
        betas: tuple[float, float] = (0.9, 0.999),
        momentum: float = 0.95,
        fused: bool | None = None,
        foreach: bool | None = None,
    ) -> None:
        super().__init__(params, lr, betas, weight_decay=weight_decay, fused=fused, foreach=foreach)
        self.momentum = momentum

    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        loss = closure() if closure else None
        gradients: dict[Tensor, Tensor] = {}
        with torch.no_grad():
            for group in self.param_groups:
                if group.get("muon"):
                    weights = [weight for weight in group["params"] if weight.grad is not None]
                    gradients |= {weight: weight.grad for weight in weights}
                    use_bf16 = has_fast_bf16(group["params"][0].device)
                    self._update(weights, group["lr"], group["weight_decay"], use_bf16)
        for weight in gradients:
            weight.grad = None  # so that AdamW skips it
        super().step()
        for weight, gradient in gradients.items():
            weight.grad = gradient
        return loss

    def _update(self, matrices: list[Tensor], lr: float | Tensor, weight_decay: float, use_bf16: bool) -> None:
        by_shape = defaultdict(list)
        for weight in matrices:
            by_shape[weight.shape].append(weight)
            if not self.state[weight]:  # AdamW expects a step in every state that it loads
                self.state[weight].update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        for shape, weights in by_shape.items():
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - self.momentum)
            nesterov_momenta = torch.stack(gradients).lerp_(torch.stack(momenta), self.momentum)
            updates = orthogonalize(nesterov_momenta, use_bf16=use_bf16)
            torch._foreach_mul_(weights, 1 - lr * weight_decay)
            torch._foreach_sub_(weights, updates.mul_(lr * 0.2 * math.sqrt(max(shape))).unbind())
