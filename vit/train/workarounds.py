"""Everything that relies on Lightning's internals, or works around its behaviour. Check each when Lightning changes."""

import logging
import signal
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lightning
import torch
import torch.distributed as dist
from lightning.fabric.utilities.types import _PATH
from lightning.pytorch import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.plugins.environments import ClusterEnvironment
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.types import STEP_OUTPUT

from vit.errors import UsageError, VitError
from vit.utils.files import atomic

Checkpoint = dict[str, Any]  # Lightning's own type for it


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning writes through the system's temporary directory, which is not atomic across file systems."""

    def save_checkpoint(self, checkpoint: Checkpoint, path: _PATH, storage_options: object = None) -> None:
        with atomic(path) as temporary, temporary.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # how torch reports a full disk
                raise OSError(f"cannot write {path}: {error.__context__ or error}") from error

    def load_checkpoint(self, path: _PATH, map_location: object = None, weights_only: bool | None = None) -> Checkpoint:
        return torch.load(path, map_location="cpu", weights_only=True)


class EvaluationBatches[T]:
    """This rank's batches. Lightning would distribute a `DataLoader` among the ranks a second time."""

    def __init__(self, batches: Iterable[T], length: int) -> None:
        self.batches, self.length = batches, length

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[T]:
        return iter(self.batches)


class TrainingBatches[T]:
    """This rank's batches from the trainer's position. `iterate_epoch` takes the epoch and the first batch index."""

    def __init__(self, trainer: Trainer, iterate_epoch: Callable[[int, int], Iterable[T]], length: int) -> None:
        self.trainer, self.iterate_epoch, self.length = trainer, iterate_epoch, length

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[T]:
        # A generator, because Lightning creates the iterator before it restores its position.
        epoch = 0 if self.trainer.overfit_batches else self.trainer.current_epoch  # type: ignore[attr-defined]
        yield from self.iterate_epoch(epoch, self.trainer.fit_loop.epoch_loop.batch_progress.current.completed)

    def state_dict(self) -> Checkpoint:  # Lightning warns unless a loader has these two methods
        return {}

    def load_state_dict(self, state_dict: Checkpoint) -> None:
        pass


class ExactResume(Callback):
    """Makes Lightning's loop stop and restart only between optimizer steps, and tracks its position."""

    def __init__(self) -> None:
        self.step_ended = False  # with the latest batch
        self.epoch_ended = False
        self.is_paused = False  # a time limit or a callback requested a stop between validations
        self.is_stopping_early = False  # a callback requested it after a validation; `min_epochs` may delay it

    @property
    def is_paused_in_epoch(self) -> bool:
        """Lightning then validates and ends the epoch. An uninterrupted run does neither, so both are ignored."""
        return self.is_paused and not self.epoch_ended

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            trainer.strategy.checkpoint_io = AtomicCheckpointIO()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.is_paused = self.is_stopping_early = False
        # Lightning broadcasts SIGTERM at each batch, which synchronizes the GPU. `StopSignals` replaces that.
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
        if trainer.fit_loop.restarted_on_epoch_end:  # with max_steps, Lightning would count that epoch twice
            for epochs in (trainer.fit_loop.epoch_progress.current, trainer.fit_loop.epoch_progress.total):
                epochs.processed -= 1  # type: ignore[attr-defined]

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: STEP_OUTPUT, batch: object, batch_idx: int
    ) -> None:
        self.epoch_ended = trainer.is_last_batch or batch_idx + 1 == trainer.num_training_batches
        self.step_ended = self.epoch_ended or (batch_idx + 1) % trainer.accumulate_grad_batches == 0
        if not self.step_ended:
            trainer.should_stop = False  # half a step cannot be saved; a time limit repeats its request
        elif took_all_steps(trainer):  # the last weights are always validated
            trainer.check_val_every_n_epoch, trainer.should_stop = 1, True
        elif self.is_stopping_early:
            trainer.should_stop = True
        else:
            self.is_paused = trainer.should_stop

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and trainer.should_stop and not self.is_paused and not took_all_steps(trainer):
            self.is_stopping_early = True

    on_train_epoch_end = on_validation_end  # EarlyStopping acts in either hook

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: Checkpoint) -> None:
        checkpoint["callbacks"].pop("Timer", None)  # a time limit holds for each launch, not for their sum
        checkpoint["accumulate_grad_batches"] = trainer.accumulate_grad_batches
        if trainer.global_step == 0:
            del checkpoint["loops"]  # Lightning would resume these as if a batch had just ended


def rescale_progress(checkpoint: Checkpoint, before: int, after: int) -> None:
    """Lightning counts batches. With another accumulation, the same step is reached after another number of them."""
    if before != after and "loops" in checkpoint:
        progress = checkpoint["loops"]["fit_loop"]["epoch_loop.batch_progress"]
        for counters in (progress["total"], progress["current"]):
            # A checkpoint from `on_train_batch_end` has that batch as processed, and not yet as completed.
            processed = counters["processed"]
            counters.update({name: processed // before * after + count - processed for name, count in counters.items()})


def took_all_steps(trainer: Trainer) -> bool:
    """Lightning's estimate counts one epoch even when `max_epochs` is 0."""
    return trainer.max_epochs == 0 or trainer.global_step >= trainer.estimated_stepping_batches >= 0


def skip_validation(trainer: Trainer) -> None:
    """A data module has no other way to declare that it has no validation split."""
    trainer.limit_val_batches = 0


def skip_training(trainer: Trainer) -> None:
    """`Trainer.max_steps` has no setter."""
    trainer.fit_loop.epoch_loop.max_steps = 0


def get_cluster_environment(trainer: Trainer) -> ClusterEnvironment:
    """A single-device strategy does not expose the environment that Lightning detected."""
    return trainer._accelerator_connector.cluster_environment


def connect_ranks(trainer: Trainer) -> None:
    """What `Trainer.fit` does first. A later trainer finds the processes running and connected, and uses them."""
    strategy = trainer.strategy
    assert isinstance(strategy, DDPStrategy)
    assert strategy.launcher is not None
    if strategy.process_group_backend is None and not dist.is_nccl_available():  # as on Windows
        strategy._process_group_backend = "gloo"
    strategy.launcher.launch(strategy.setup_environment, trainer=trainer)


@contextmanager
def silence_lightning() -> Iterator[None]:
    """Suppress Lightning's banners and inapplicable warnings, and convert its errors to `VitError`."""
    loggers = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    sigint_handler = signal.getsignal(signal.SIGINT)
    with warnings.catch_warnings():
        for pattern in (
            r"(?s).*(JsonargparseDeprecationWarning|was deprecated in v4)",
            r"The number of training batches \(\d+\) is smaller than the logging interval",
            r"`isinstance\(treespec, LeafSpec\)` is deprecated",
            r"Using `DistributedSampler` with the dataloaders",
            r"Be aware that when using `ckpt_path`, callbacks used to create the checkpoint",
        ):
            warnings.filterwarnings("ignore", pattern)
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        except MisconfigurationException as error:
            raise UsageError(str(error)) from error
        except SystemExit as stop:
            if not isinstance(stop.__context__, KeyboardInterrupt):
                raise
            signal.signal(signal.SIGINT, sigint_handler)  # Lightning has disabled SIGINT, and would exit the process
            raise KeyboardInterrupt from None
        except torch.OutOfMemoryError as error:
            raise VitError(
                "the device ran out of memory: halve --data.batch_size and double --trainer.accumulate_grad_batches, "
                "or pass --model.checkpoint_activations true. A run can be resumed with either change"
            ) from error
        except (ValueError, RuntimeError, KeyError) as error:
            if not _is_raised_by_lightning(error):
                raise
            raise UsageError(str(error.args[0]).strip()) from error
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def _is_raised_by_lightning(error: Exception) -> bool:
    """Lightning rejects some settings with built-in exception types, and only after the run has started."""
    origin = traceback.extract_tb(error.__traceback__)[-1]
    in_lightning = Path(origin.filename).is_relative_to(Path(lightning.__file__).parent)
    return in_lightning and bool(error.args) and (origin.line or "").startswith("raise ")


def is_logging_step(trainer: Trainer) -> bool:
    return trainer.global_step % max(1, trainer.log_every_n_steps) == 0  # type: ignore[attr-defined]


def get_data_module(trainer: Trainer) -> LightningDataModule | None:
    """Return that of the current call. `trainer.datamodule` stays set when a later call is given loaders."""
    hooks = trainer._data_connector._datahook_selector
    return hooks.datamodule if hooks else None


def is_fitting(module: LightningModule) -> bool:
    """`module.trainer` raises when there is none, as in `load_from_checkpoint`."""
    return module._trainer is not None and module.trainer.state.fn == "fit"
