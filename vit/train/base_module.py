"""The base class of the Lightning modules: optimizer, schedule, EMA, seeding and compilation."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.core.optimizer import LightningOptimizer
from lightning.pytorch.utilities.types import LRSchedulerConfigType, OptimizerLRScheduler
from timm.utils import ModelEmaV3
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from vit.errors import UsageError, some_of
from vit.nn.attention import Attend, fused_attention, plain_attention
from vit.nn.encoder import Stack
from vit.storage.migrations import migrate_state_dict
from vit.storage.unfinished import set_unfinished
from vit.train import workarounds
from vit.train.cluster import Cluster
from vit.train.compilation import compile_blocks
from vit.train.config import ModuleConfig
from vit.train.optimizers import Optimization, ParameterGroupKey
from vit.train.process_state import use_training_device
from vit.train.workarounds import Checkpoint
from vit.utils.seeds import seed_of

if TYPE_CHECKING:
    from vit.train.callbacks.keeper import RunKeeper

CLEAN_SUFFIX = "_clean"  # marks a metric that excludes the near-copies of training images


class TrainingModule[Network: nn.Module, Settings: ModuleConfig](LightningModule):
    """A subclass passes its network to `set_network`, and defines its steps, `score_epoch` and `save_model`."""

    name: ClassVar[str]  # stored in the run directory
    matrix_owners: ClassVar[tuple[type[nn.Module], ...]] = (nn.Linear,)  # their 2-D parameters get weight decay
    static_shapes: ClassVar[bool] = False  # compile once for each shape, instead of once for all shapes
    has_final_stage: ClassVar[bool] = False  # a stage after `Trainer.fit` writes the final model
    derived_arguments: ClassVar[tuple[str, ...]] = ()  # a pipeline supplies these, so they are not options
    network: Network
    monitor = ""  # the validation metric that selects the best weights; higher is better
    keeps_last = False  # save the latest validated weights, whatever they scored

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.save_hyperparameters(ignore=["weights", "classes", "settings"])
        self.hparams.update({name: value for name, value in settings.get_fields().items() if name != "weights"})
        self.settings = settings
        self.optimization = Optimization(
            **{field.name: getattr(settings, field.name) for field in fields(Optimization)}
        )
        self.ema: ModelEmaV3 | None = None
        self.create_optimizer: Callable[[object], Optimizer] | None = None  # as in `RunConfig`
        self.create_scheduler: Callable[[object], LRScheduler] | None = None
        self.initial_metrics: dict[str, float] = {}  # of the weights before the first step, if they were validated
        self.validation_details: dict[str, float] = {}  # of the latest validation; `RunKeeper` keeps the best one's
        self.stored_accumulation: int | None = None  # for a checkpoint that does not store its own
        self._compiled_network: Callable[..., Tensor] | None = None
        self._training_contexts = ExitStack()

    def run_network(self, network: Network, *inputs: Tensor, attend: Attend) -> Tensor:
        return network(*inputs, attend=attend)

    def compute_loss(self, *inputs: Tensor) -> Tensor:
        """The training loss, as a pure function of a batch's tensors. `run_training_step` calls it."""
        raise NotImplementedError

    def score_epoch(self, split: str, loader: object) -> dict[str, float]:
        """Return the metrics of the validation or test epoch that just ended. They must be equal on all ranks."""
        raise NotImplementedError

    def save_model(self, directory: Path) -> None:
        """Write `eval_network` as a model directory."""
        raise NotImplementedError

    def run_final_stage(self, keeper: "RunKeeper") -> None:
        """`keeper` calls this on every rank when training has ended."""
        if self.trainer.is_global_zero:
            set_unfinished(keeper.directory.model, False)

    def get_monitor(self) -> str:
        return self.monitor

    def get_lr_scales(self) -> Mapping[nn.Parameter, float]:
        return {}

    @property
    def lr(self) -> float:
        """The peak learning rate. Lightning's `lr_find` sets it by this name."""
        return self.optimization.lr

    @lr.setter
    def lr(self, value: float) -> None:
        self.optimization = replace(self.optimization, lr=value)
        self.hparams["lr"] = value

    @property
    def eval_network(self) -> Network:
        """The network that is validated and saved."""
        return cast(Network, self.ema.module) if self.ema else self.network

    def set_network(self, network: Network) -> None:
        self.network = network
        if self.settings.average:
            # The decay starts at 0 and grows, so a short run's average is not mostly its random start.
            self.ema = ModelEmaV3(network, self.settings.average, use_warmup=True).requires_grad_(False)
        for stack in network.modules():
            if isinstance(stack, Stack):
                stack.checkpoint_activations = self.settings.checkpoint_activations

    def forward(self, *inputs: Tensor) -> Tensor:
        """In training mode the network that is being trained, and otherwise `eval_network`."""
        if not self.training:
            return self.run_network(self.eval_network, *inputs, attend=fused_attention)
        # The fused kernel's bf16 backward pass is slow on a CPU.
        attend = plain_attention if self.device.type == "cpu" and torch.is_autocast_enabled("cpu") else fused_attention
        return (self._compiled_network or self.run_network)(self.network, *inputs, attend=attend)

    def configure_callbacks(self) -> Callback:
        return _CleanupOnException()

    def setup(self, stage: str) -> None:
        Cluster(self.trainer).check_supported()

    def on_fit_start(self) -> None:
        self.train()  # Lightning keeps whichever mode it finds

    def on_train_start(self) -> None:
        self._training_contexts.enter_context(use_training_device(self.device))
        mode, dynamic = self.settings.compile, False if self.static_shapes else None
        if isinstance(mode, str):  # these modes use CUDA graphs, and one graph cannot serve several blocks' weights
            self._compiled_network = torch.compile(self.run_network, mode=mode, dynamic=dynamic)
        elif mode:
            self._training_contexts.enter_context(compile_blocks(self.network, dynamic=dynamic))

    def on_train_end(self) -> None:
        self._training_contexts.close()
        self._compiled_network = None  # it cannot be copied or pickled

    def run_training_step(self, *inputs: Tensor) -> Tensor:
        loss = self.compute_loss(*inputs)
        if self.trainer.loggers:
            self.log("train_loss", loss, batch_size=len(inputs[0]))
        return loss

    def test_step(self, batch: object, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        # The ranks hold equal values, which any other reduction would round.
        self.log_dict(self.score_epoch("val", self.trainer.val_dataloaders), sync_dist=True, reduce_fx="max")

    def on_test_epoch_end(self) -> None:
        self.log_dict(self.score_epoch("test", self.trainer.test_dataloaders), sync_dist=True, reduce_fx="max")

    def on_train_batch_start(self, batch: object, batch_idx: int) -> None:
        seed = seed_of(self.settings.seed, self.current_epoch, batch_idx, self.global_rank, 1)
        torch.default_generator.manual_seed(seed)
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(seed)
        if self._compiled_network:
            torch.compiler.cudagraph_mark_step_begin()

    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: Optimizer) -> None:
        if not self._compiled_network or self.trainer.accumulate_grad_batches == 1:
            return optimizer.zero_grad()
        # A `grad` of None would alias a CUDA graph's output, which the next accumulated pass overwrites.
        for weight in self.network.parameters():
            if weight.requires_grad and weight.grad is None:
                weight.grad = torch.zeros_like(weight)
        optimizer.zero_grad(set_to_none=False)

    def group_parameters(self) -> dict[ParameterGroupKey, list[nn.Parameter]]:
        modules = list(self.network.modules())
        in_blocks = {weight for module in modules if isinstance(module, Stack) for weight in module.parameters()}
        owners = (module for module in modules if isinstance(module, self.matrix_owners))
        matrices = {weight for owner in owners for weight in owner.parameters(recurse=False) if weight.ndim == 2}
        scales, muon, groups = self.get_lr_scales(), self.optimization.optimizer == "muon", defaultdict(list)
        for weight in self.parameters():  # a subclass may have some outside the network
            if weight.requires_grad:
                matrix = weight in matrices
                uses_muon = muon and matrix and weight in in_blocks
                groups[ParameterGroupKey(scales.get(weight, 1.0), matrix, uses_muon)].append(weight)
        return groups

    def configure_optimizers(self) -> OptimizerLRScheduler:
        parameters = self.group_parameters()
        if self.create_optimizer:
            optimizer = self.create_optimizer([{"params": weights} for weights in parameters.values()])
            for group, key in zip(optimizer.param_groups, parameters, strict=True):
                group["lr"] *= key.lr_scale
        else:
            optimizer = self.optimization.build_optimizer(parameters, self.trainer.precision == "16-mixed")
        schedule: LRSchedulerConfigType
        if self.create_scheduler:
            scheduler = self.create_scheduler(optimizer)
            schedule = {"scheduler": scheduler, "monitor": getattr(scheduler, "monitor", None)}
        elif self.create_optimizer:
            return optimizer
        else:
            steps = self.trainer.estimated_stepping_batches
            schedule = {"scheduler": self.optimization.build_schedule(optimizer, steps), "interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def configure_gradient_clipping(
        self, optimizer: Optimizer, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Lightning refuses to clip for a fused optimizer."""
        if gradient_clip_val:
            clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip(self.parameters(), gradient_clip_val)

    def optimizer_step(
        self,
        epoch: int,
        batch_idx: int,
        optimizer: Optimizer | LightningOptimizer,
        optimizer_closure: Callable[[], object] | None = None,
    ) -> None:
        super().optimizer_step(epoch, batch_idx, optimizer, optimizer_closure)
        if self.ema:
            self.ema.update(self.network, step=self.global_step)

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoint["hyper_parameters"] = _select_serializable(self.hparams)

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        migrate_state_dict(checkpoint["state_dict"])
        if workarounds.is_fitting(self):
            self._check_same_optimization(checkpoint.get("hyper_parameters", {}))
            now = self.trainer.accumulate_grad_batches
            before = checkpoint.get("accumulate_grad_batches") or self.stored_accumulation or now
            workarounds.rescale_progress(checkpoint, before, now)

    def _check_same_optimization(self, stored: Mapping[str, object]) -> None:
        """The optimizer's state is about to replace these settings."""
        current = _select_serializable(asdict(self.optimization))
        if changed := [name for name, value in current.items() if stored.get(name, value) != value]:
            raise UsageError(
                f"{some_of(changed)} cannot change in the middle of a run. "
                "To continue with other settings, give the checkpoint as the weights of a new run"
            )


class _CleanupOnException(Callback):
    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        TrainingModule.on_train_end(get_training_module(trainer))


def get_training_module(trainer: Trainer) -> TrainingModule[nn.Module, ModuleConfig]:
    module = trainer.lightning_module
    if not isinstance(module, TrainingModule):
        raise UsageError(f"RunKeeper needs a ClassifierModule or a subclass of it, not a {type(module).__name__}")
    return module


def _select_serializable(settings: Mapping[str, object]) -> dict[str, object]:
    """Return the settings that a checkpoint can store and still load with `weights_only=True`."""
    plain = {}
    for name, value in settings.items():
        with suppress(TypeError, ValueError):
            plain[name] = value if isinstance(value, Tensor) else json.loads(json.dumps(value, default=os.fspath))
    return plain
