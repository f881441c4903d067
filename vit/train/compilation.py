"""Compile one block and reuse it for the whole depth, so that compile time does not grow with the depth."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from vit.nn.encoder import Residual, Stack


@contextmanager
def compile_blocks(network: nn.Module, *, dynamic: bool | None) -> Iterator[None]:
    """In training mode, run every block of `network` through one compiled function. `dynamic` is `torch.compile`'s."""
    stacks = [module for module in network.modules() if isinstance(module, Stack)]
    rates = {module: module.drop_path for module in network.modules() if isinstance(module, Residual)}
    for stack in stacks:
        stack.run_block = torch.compile(_run_block, dynamic=dynamic)
    if any(rates.values()):  # a float would be a constant, and each block would be compiled for its own
        for residual, rate in rates.items():
            residual.drop_path = torch.tensor(rate or 0.0, device=next(network.parameters()).device)
    try:
        yield
    finally:  # a compiled function cannot be copied or pickled
        for stack in stacks:
            stack.run_block = None
        for residual, rate in rates.items():
            residual.drop_path = rate


def _run_block(block: nn.Module, *inputs: object) -> Tensor:
    return block(*inputs)
