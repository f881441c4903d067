"""What prediction and training both need to know about a device."""

import numpy as np
import torch
from torch import Tensor

from vit.errors import UsageError
from vit.model.preprocessing import Preprocessing


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"the device {name!r} cannot be used; choose auto, cpu, cuda or mps ({cause})") from error


def has_fast_bf16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy from the host without waiting, where that is safe: MPS may read the source after it has been freed."""
    if device.type == "cuda" and tensor.is_cpu and torch.cuda.is_initialized():
        tensor = tensor.pin_memory()  # CUDA may wait for the device before it copies from ordinary memory
    return tensor.to(device, non_blocking=tensor.is_cpu and device.type != "mps")


def copy_to_device(array: np.ndarray, device: torch.device) -> Tensor:
    return send(torch.from_numpy(array), device)


def normalize(pixels: Tensor, settings: Preprocessing, *, exact: bool = True) -> Tensor:
    """(b, c, height, width) in 0..255 to the network's input. Bytes travel to the device, and grow there.

    `exact` rounds as torchvision does. Without it, the last bit may differ, and half the passes are saved.
    """
    if pixels.is_cpu:
        constants = torch.tensor([*settings.mean, *settings.std], dtype=torch.float32)
    else:  # filled on the device, so that a compiled graph has no copy from the host
        constants = torch.stack([pixels.new_full((), v, dtype=torch.float32) for v in (*settings.mean, *settings.std)])
    mean, std = constants.view(2, -1, 1, 1)
    if exact:
        return pixels.to(torch.float32, copy=True).div_(255).sub_(mean).div_(std)
    return pixels.to(torch.float32, copy=True).sub_(255 * mean).mul_(1 / (255 * std))
