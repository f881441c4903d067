"""The processes of a run, the device of each, and the gradient accumulation that fits its memory."""

import copy
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

import torch
import torch.distributed as dist
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import SLURMEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy

from vit.errors import UsageError, VitError
from vit.nn.hardware import has_fast_bf16
from vit.train import workarounds
from vit.train.config import DataConfig, ModuleConfig, RunConfig, TrainerConfig, convert_option_errors
from vit.utils.memory import get_memory_limit

log = logging.getLogger(__name__)
_TOPOLOGY = "accelerator", "strategy", "devices", "num_nodes", "plugins"
_STRATEGIES = "auto", "ddp", "ddp_find_unused_parameters_true", "ddp_find_unused_parameters_false"


@dataclass(frozen=True)
class Cluster:
    trainer: Trainer
    trainer_options: dict[str, object] = field(default_factory=dict)  # those that the device and the launcher decide

    @classmethod
    def from_config(cls, config: TrainerConfig) -> Self:
        """Resolve the devices and the precision before anything else is built."""
        if isinstance(strategy := config.extra["strategy"], str) and strategy not in _STRATEGIES:
            raise UsageError(f"the strategy {strategy} is not supported; use auto or ddp")

        def build_trainer(options: dict[str, object]) -> Trainer:
            topology = copy.deepcopy({name: config.extra[name] for name in _TOPOLOGY})  # a strategy serves one trainer
            with convert_option_errors():
                return Trainer(logger=False, enable_checkpointing=False, **topology | options)  # type: ignore[arg-type]

        trainer = build_trainer({})
        options: dict[str, object] = {"precision": config.precision or _select_precision(trainer.strategy.root_device)}
        launched = _get_launcher_topology(trainer)
        for name, requested in (("devices", trainer.num_devices), ("num_nodes", trainer.num_nodes)):
            if launched.get(name, requested) != requested:
                if config.is_explicit(name) and config.extra[name] != "auto":
                    raise UsageError(
                        f"trainer.{name} is {requested}, but the launcher (SLURM or torchrun) implies "
                        f"{launched[name]}. Start one process for each device, or remove trainer.{name}"
                    )
                options[name] = launched[name]
        cluster = cls(build_trainer(options), options)
        cluster.check_supported()
        return cluster

    def check_supported(self) -> None:
        strategy, precision = self.trainer.strategy, self.trainer.precision
        if not isinstance(strategy, SingleDeviceStrategy) and type(strategy) is not DDPStrategy:
            raise UsageError(f"the strategy {type(strategy).__name__} is not supported; use auto or ddp")
        if precision not in ("32-true", "bf16-mixed", "16-mixed"):
            raise UsageError(f"the precision {precision} is not supported; use 32-true, bf16-mixed or 16-mixed")
        if (device_count := self.trainer.num_nodes * self.trainer.num_devices) != self.world_size:
            raise UsageError(
                f"devices times num_nodes is {device_count}, but the launcher's world size is {self.world_size}. "
                "Start one process for each device"
            )

    @contextmanager
    def connect(self) -> Iterator[None]:
        """Start the other ranks, unless a launcher has, and initialize the process group."""
        owns_group = self.world_size > 1 and not dist.is_initialized()
        if owns_group:
            workarounds.connect_ranks(self.trainer)
        try:
            yield
        except BaseException:
            # NCCL's shutdown can deadlock before the error is printed. Lightning shuts it down at exit.
            owns_group = owns_group and self.device.type != "cuda"
            raise
        finally:
            if owns_group and dist.is_initialized():
                dist.destroy_process_group()

    @property
    def world_size(self) -> int:
        return self.trainer.world_size

    @property
    def is_main(self) -> bool:
        return self.trainer.is_global_zero

    @property
    def device(self) -> torch.device:
        return self.trainer.strategy.root_device

    @property
    def is_fp32(self) -> bool:
        return self.trainer.precision == "32-true"

    @property
    def memory_bytes(self) -> int:
        """The total for one process. Free memory would make plans nondeterministic."""
        if self.device.type == "cuda":
            return torch.cuda.get_device_properties(self.device).total_memory
        return get_memory_limit() // self.trainer.num_devices

    def run_on_main[T](self, function: Callable[[], T]) -> T:
        """Call `function` on rank 0, and broadcast its result or its error."""
        if self.world_size == 1:
            return function()
        result: T | Exception | None = None
        if self.is_main:
            try:
                result = function()
            except (VitError, OSError) as error:
                result = error
        result = self.trainer.strategy.broadcast(result)
        if isinstance(result, Exception):
            raise result
        return result  # type: ignore[return-value]

    def reduce_mean(self, *values: float) -> list[float]:
        if self.world_size == 1:
            return list(values)
        return self.trainer.strategy.reduce(torch.tensor(values, dtype=torch.float, device=self.device)).tolist()

    def gather[T](self, item: T) -> list[T]:
        """Return every rank's `item`."""
        items = [item] * self.world_size
        if self.world_size > 1 and dist.is_initialized():  # --print_config starts no other rank
            dist.all_gather_object(items, item)
        return items


def _select_precision(device: torch.device) -> str:
    return "bf16-mixed" if has_fast_bf16(device) else "16-mixed" if device.type == "cuda" else "32-true"


def _get_launcher_topology(trainer: Trainer) -> dict[str, int]:
    """Return `devices` and `num_nodes` as torchrun or SLURM started them. Empty without either launcher."""
    environment = workarounds.get_cluster_environment(trainer)
    if isinstance(environment, TorchElasticEnvironment):
        device_count = int(os.environ["LOCAL_WORLD_SIZE"])
    elif isinstance(environment, SLURMEnvironment):
        device_count = int(os.environ.get("SLURM_NTASKS_PER_NODE", 1))  # Lightning requires it for several tasks
    else:
        return {}
    device_count = min(device_count, environment.world_size())
    return {"devices": device_count, "num_nodes": environment.world_size() // device_count}


def set_accumulation(config: RunConfig[ModuleConfig, DataConfig], cluster: Cluster, bytes_per_sample: int) -> None:
    """Set `batch_size` and `accumulate_grad_batches` so that their product is `global_batch_size`, if that is set."""
    data, trainer, total = config.data, config.trainer, config.step_size
    if data.global_batch_size is None:
        return
    if data.is_explicit("batch_size") or trainer.is_explicit("accumulate_grad_batches"):
        factor = data.batch_size if data.is_explicit("batch_size") else trainer.accumulate_grad_batches
        if factor < 1 or total % factor:
            raise UsageError(
                f"{factor} does not divide the global_batch_size, {total}; or give both data.batch_size and "
                "trainer.accumulate_grad_batches"
            )
        data.set_defaults(batch_size=total // factor)
        trainer.set_defaults(accumulate_grad_batches=total // factor)
        data.global_batch_size = None  # so that a resumed run keeps the user's choice
        return
    if total < 1 or total % cluster.world_size:
        raise UsageError(f"global_batch_size must be a positive multiple of the {cluster.world_size} processes")
    per_device = total // cluster.world_size
    passes = max(cluster.gather(count_passes(per_device, bytes_per_sample, cluster.memory_bytes)))
    if passes > 1:
        message = "To fit in memory, a batch of %d is accumulated over %d passes of %d on each device."
        log.info(message, total, passes, per_device // passes)
    data.batch_size, trainer.accumulate_grad_batches = total // passes, passes


def count_passes(sample_count: int, bytes_per_sample: int, memory_bytes: int) -> int:
    """Return the smallest divisor of `sample_count` at which the activations fit in half of the memory."""
    divisors = (passes for passes in range(1, sample_count + 1) if sample_count % passes == 0)
    return next((n for n in divisors if sample_count // n * bytes_per_sample <= memory_bytes / 2), sample_count)
