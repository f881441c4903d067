"""The duration of a training schedule: operation counts, scaled by a timing of real steps on this device."""

import copy
import math
import re
import tempfile
import time
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from vit.errors import UsageError
from vit.infer.torch_engine import TorchEngine
from vit.model.architecture import ViTConfig
from vit.model.settings import Size
from vit.nn.attention import fused_attention, plain_attention
from vit.train.classify.data import scale_size
from vit.train.classify.features import count_kept_patches
from vit.train.classify.model_init import resize_model, select_trainable_parameters
from vit.train.cluster import Cluster, count_passes
from vit.weights.model import Model

_DURATION_PART = r"(\d+(?:\.\d+)?) *(h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}
_TIMING_FRACTION, _MAX_TIMING_SECONDS = 0.02, 10  # of a time limit
_SETUP_SECONDS = 3.0  # to build the module, fit the head and plot the curves
_RULE_IMAGE_COUNT, _BLANK_FRAME_COUNT = 1000, 100  # that fitting the unknown rule embeds
_INFERENCE_COST = 2 / 3  # of an operation, relative to training, which also updates weights and stores activations


@dataclass
class TimeLimit:
    deadline: float  # on the clock of `time.monotonic`

    @classmethod
    def parse(cls, duration: str | float | None, start_time: float | None = None) -> Self | None:
        """`duration` is a number of seconds, or text such as 90s, 10m or 1h30m. It starts now by default."""
        if duration is None:
            return None
        seconds = duration if isinstance(duration, int | float) else 0.0
        if isinstance(duration, str) and re.fullmatch(f"(?:{_DURATION_PART})+", text := duration.strip().lower()):
            seconds = sum(float(number) * _UNIT_SECONDS[unit[0]] for number, unit in re.findall(_DURATION_PART, text))
        if not 0 < seconds < math.inf:
            raise UsageError(f"the time is {duration!r}; write it with a unit, such as 90s, 10m or 1h30m")
        return cls((time.monotonic() if start_time is None else start_time) + seconds)

    @property
    def remaining_seconds(self) -> float:
        return self.deadline - time.monotonic()


@dataclass(frozen=True)
class Workload:
    train_count: int
    val_count: int
    step_size: int
    world_size: int = 1
    fold_count: int = 0  # of cross-validation, before the fit on all images

    @property
    def steps_per_epoch(self) -> int:
        return max(1, self.train_count // self.step_size)


@dataclass(frozen=True)
class DeviceTiming:
    """Seconds for each unit of work. With the defaults, the unit of cost is one operation of training."""

    inference: float = _INFERENCE_COST  # per operation
    training: float = 1.0  # per operation
    block_write: float = 0.0  # per block's weights in a checkpoint
    image_read: float = 0.0
    setup: float = 0.0


@dataclass(frozen=True)
class Schedule:
    """What is trained, at which input size, and for how many steps."""

    architecture: ViTConfig
    size: Size
    ramp: tuple[float, ...] = (1.0,)
    frozen_block_count: int = 0
    caches_tokens: bool = False
    patch_dropout: float = 0.0
    lora_rank: int = 0
    step_count: int = 0

    @property
    def trained_fraction(self) -> float:
        return 1 - self.frozen_block_count / self.architecture.depth if self.step_count else 0.0

    @property
    def is_augmented(self) -> bool:
        return self.step_count > 0 and not self.caches_tokens

    @property
    def mean_size(self) -> Size:
        """The size with the ramp's mean number of patches."""
        return scale_size(self.size, math.sqrt(np.square(self.ramp).mean()), self.architecture.patch_size)

    def count_training_operations(self) -> float:
        """Return those of one image's forward and backward pass."""
        trained = count_operations(self.architecture, self.mean_size, self.frozen_block_count, self.patch_dropout)
        forward = trained if self.caches_tokens else count_operations(self.architecture, self.mean_size)
        return forward + (1.3 if self.lora_rank else 2) * trained

    def estimate_cost(self, workload: Workload, timing: DeviceTiming) -> float:
        """Return the cost from the end of planning to the saved model."""
        image_count, depth = workload.train_count + workload.val_count, self.architecture.depth
        epoch_count = math.ceil(self.step_count / workload.steps_per_epoch)
        inference = (image_count + _BLANK_FRAME_COUNT) * count_operations(self.architecture, self.size)
        if self.step_count:  # the trained weights are validated, and then embed images for the unknown rule
            first_block = self.frozen_block_count * self.caches_tokens
            repeated_count = min(workload.train_count, _RULE_IMAGE_COUNT) + 2 * workload.val_count
            repeated_count += workload.fold_count * min(workload.train_count, _RULE_IMAGE_COUNT)
            inference += repeated_count * count_operations(self.architecture, self.size, first_block)
        training = self.step_count * min(workload.step_size, workload.train_count) * self.count_training_operations()
        training *= max(1, workload.fold_count)  # each image is in the training set of all folds but one
        written_blocks = 3 * depth + epoch_count * (3 * depth - 2 * self.frozen_block_count)  # with Adam's moments
        compute = (inference * timing.inference + training * timing.training) / workload.world_size
        return compute + written_blocks * timing.block_write + image_count * timing.image_read + timing.setup

    def fit_steps_to_budget(self, budget: float, workload: Workload, timing: DeviceTiming) -> Self:
        def estimate_cost(step_count: int) -> float:
            return replace(self, step_count=step_count).estimate_cost(workload, timing)

        return replace(self, step_count=bisect_right(range(1, 10**8), budget, key=estimate_cost))


def count_tokens(architecture: ViTConfig, size: Size, patch_dropout: float = 0) -> int:
    return count_kept_patches(math.prod(architecture.grid_for(size)), patch_dropout) + architecture.prefix_tokens


def count_operations(architecture: ViTConfig, size: Size, first_block: int = 0, patch_dropout: float = 0) -> float:
    """Return the floating-point operations of one image's forward pass, from `first_block` on."""
    token_count, width = count_tokens(architecture, size, patch_dropout), architecture.width
    block = 2 * token_count * width * (4 * width + 2 * architecture.mlp_width + 2 * token_count)
    # Attention pooling needs only keys and values, and so does the last block below a class token.
    extra = {"attention": 1 / 6, "class": -5 / 6}.get(architecture.pooling, 0)
    return block * (architecture.depth - first_block + extra if first_block < architecture.depth else 1 / 6)


def estimate_activation_bytes(architecture: ViTConfig, size: Size, cluster: Cluster, is_checkpointed: bool) -> int:
    """Return the memory that one image keeps for the backward pass."""
    token_count, width, depth = math.prod(architecture.grid_for(size)), architecture.width, architecture.depth
    if cluster.device.type == "cuda":  # its fused attention keeps no attention weights
        block = token_count * width * (72 if cluster.is_fp32 else 40)
    else:
        block = 4 * token_count * (18 * width + 2 * architecture.heads * token_count)
    return 2 * block + 4 * depth * token_count * width if is_checkpointed else depth * block


def measure_timing(
    model: Model, schedule: Schedule, workload: Workload, cluster: Cluster, time_limit: TimeLimit | None
) -> DeviceTiming:
    """Time `model` on `schedule`. If that has no steps, the speed of training is extrapolated from inference."""
    seconds = min(_MAX_TIMING_SECONDS, _TIMING_FRACTION * time_limit.remaining_seconds) if time_limit else 0
    model, device = resize_model(model, schedule.size), cluster.device
    engine = TorchEngine(model, device=str(device), exact=cluster.is_fp32)
    pixels = np.zeros((engine.batch_size, *schedule.size, 3), np.uint8)
    inference = time_calls(lambda: engine.features(pixels), seconds / 2 if schedule.step_count else 0)
    inference /= len(pixels) * count_operations(schedule.architecture, schedule.size)
    with tempfile.TemporaryFile() as file:
        block_write = time_calls(lambda: torch.save(model.network.encoder.blocks[0].state_dict(), file))
    timing = DeviceTiming(inference, inference / _INFERENCE_COST, block_write, setup=_SETUP_SECONDS)
    if not schedule.step_count:
        return timing

    network = copy.deepcopy(model.network).train()
    select_trainable_parameters(network, schedule.frozen_block_count, schedule.lora_rank)
    parameters = [parameter for parameter in network.to(device).parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=0, fused=True)
    image_count = max(1, min(workload.step_size, workload.train_count) // workload.world_size)
    image_bytes = estimate_activation_bytes(schedule.architecture, schedule.size, cluster, is_checkpointed=False)
    image_count //= count_passes(image_count, image_bytes, cluster.memory_bytes)
    images = torch.randn(image_count, 3, *schedule.mean_size, device=device)
    token_count = count_tokens(schedule.architecture, schedule.size, schedule.patch_dropout)
    tokens = torch.randn(image_count, token_count, schedule.architecture.width, device=device)
    attend = plain_attention if device.type == "cpu" and not cluster.is_fp32 else fused_attention
    dtype = torch.float16 if cluster.trainer.precision == "16-mixed" else torch.bfloat16

    def run_step(images: Tensor) -> Tensor:
        with torch.autocast(device.type, dtype, enabled=not cluster.is_fp32):
            if schedule.caches_tokens:
                features = network.features_from(
                    tokens, network.grid(images), schedule.frozen_block_count, attend=attend
                )
            else:
                features = network.features(images, attend=attend)
        features.float().square().mean().backward()
        norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return norm

    step_seconds = time_calls(lambda: run_step(images).item(), seconds)
    return replace(timing, training=step_seconds / (image_count * schedule.count_training_operations()))


def time_calls(
    function: Callable[[], object], seconds: float = 0, warmup_count: int = 1, min_call_count: int = 1
) -> float:
    """Return the mean duration of the calls that fit in `seconds`, and of at least `min_call_count`."""
    for _ in range(warmup_count):
        function()
    start_time, call_count = time.perf_counter(), 0
    while call_count < min_call_count or time.perf_counter() - start_time < seconds:
        function()
        call_count += 1
    return (time.perf_counter() - start_time) / call_count


def format_duration(seconds: float) -> str:
    if seconds > 5400:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds > 90 else f"{max(2, round(seconds))} seconds"
