"""The callbacks that write a run directory and guard its folds, so that an interrupted run can always resume."""

import logging
import time

from lightning.pytorch import Callback, LightningModule, Trainer, callbacks
from lightning.pytorch.utilities.types import STEP_OUTPUT

from vit.errors import UsageError, VitError
from vit.storage.run_directory import RunDirectory
from vit.storage.unfinished import is_unfinished, set_unfinished
from vit.train.base_module import CLEAN_SUFFIX, get_training_module
from vit.train.callbacks.metrics_log import MetricsLog
from vit.train.callbacks.signals import StopSignals
from vit.train.cluster import Cluster
from vit.train.workarounds import Checkpoint, ExactResume, get_data_module, took_all_steps
from vit.utils.files import StrPath
from vit.weights.folder import WEIGHTS

log = logging.getLogger(__name__)
_SIGNAL_POLL_INTERVAL = 20  # steps; polling across ranks synchronizes their GPUs
_MIN_ACCELERATOR_INTERVAL = 30  # seconds; on a GPU, a checkpoint can take as long as an epoch


class RunKeeper(ExactResume, callbacks.Checkpoint):
    """A Lightning callback that writes a run directory, as `vit fit` does.

    It keeps `checkpoints/last.ckpt`, the best weights in `model/`, `metrics.csv` and `curves.png` up to date. It writes
    a checkpoint after each epoch, at regular intervals within an epoch, and on SIGTERM, SIGUSR1 or Ctrl-C.

    Args:
        folder: The run directory.
        minutes: The interval between checkpoints within an epoch.
    """

    best_model_path = ""  # Lightning reads it; the best weights are a model directory, not a checkpoint

    def __init__(self, folder: StrPath, minutes: float = 5) -> None:
        super().__init__()
        self.directory, self.minutes = RunDirectory.from_path(folder), minutes
        self.signals, self.metrics_log = StopSignals(), MetricsLog(self.directory)
        self.best_metrics: dict[str, float] | None = None  # with their step
        self.best_details: dict[str, float] = {}  # the module's `validation_details` at that step
        self.stopped_early = False  # by a callback that monitors validation, such as EarlyStopping
        self._saved_time = time.monotonic()
        self._saved_step = self._validated_step = self._first_step = -1

    def state_dict(self) -> Checkpoint:
        state = {"best": self.best_metrics, "best_details": self.best_details, "stopped_early": self.stopped_early}
        return self.metrics_log.state_dict() | state

    def load_state_dict(self, state_dict: Checkpoint) -> None:
        self.metrics_log.load_state_dict(state_dict)
        self.best_metrics, self.best_details = state_dict["best"], state_dict.get("best_details", {})
        self.stopped_early = state_dict.get("stopped_early", False)

    def is_complete(self, trainer: Trainer) -> bool:
        return self.stopped_early or took_all_steps(trainer)

    def has_finished_model(self) -> bool:
        return (self.directory.model / WEIGHTS).exists() and not is_unfinished(self.directory.model)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        def initialize_directory() -> None:
            if trainer.ckpt_path is None and self.directory.has_weights():
                raise VitError(f"{self.directory.path} already holds a run: resume it, or choose another directory")
            if not self.directory.has_weights():
                self.directory.write_manifest(get_training_module(trainer).name)
            if write_run_files := getattr(get_data_module(trainer), "write_run_files", None):
                write_run_files(self.directory)

        Cluster(trainer).run_on_main(initialize_directory)
        self._first_step = -1

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_start(trainer, pl_module)
        self.signals.install(trainer)
        self._saved_time, self._first_step = time.monotonic(), trainer.global_step
        self.is_stopping_early = self.stopped_early
        trainer.should_stop |= self.stopped_early
        self._save_initial_state(trainer)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: STEP_OUTPUT, batch: object, batch_idx: int
    ) -> None:
        super().on_train_batch_end(trainer, pl_module, outputs, batch, batch_idx)
        self.metrics_log.add_batch(trainer, outputs, self.step_ended, self.epoch_ended)
        if not self.step_ended or self.epoch_ended:  # an epoch is saved after its validation
            return
        polling_blocks = trainer.world_size > 1 and pl_module.device.type != "cpu"
        if polling_blocks and trainer.global_step % _SIGNAL_POLL_INTERVAL and not self.is_paused:
            return
        self._save_checkpoint_if(trainer, self.is_paused or time.monotonic() - self._saved_time >= 60 * self.minutes)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_validation_end(trainer, pl_module)
        metrics = {name: float(value) for name, value in trainer.callback_metrics.items() if name.startswith("val_")}
        if metrics and trainer.state.fn == "fit" and not trainer.sanity_checking and not self.is_paused_in_epoch:
            self.metrics_log.add_row(trainer, metrics)
            self._validated_step = trainer.global_step
            if self._update_best(trainer, metrics):
                self._save_model(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        if self.is_paused_in_epoch:
            return
        self.stopped_early = self.is_stopping_early and not took_all_steps(trainer)
        is_required = self._validated_step > self._saved_step or trainer.should_stop or self.is_complete(trainer)
        interval = (
            0 if is_required or pl_module.device.type == "cpu" else min(_MIN_ACCELERATOR_INTERVAL, 60 * self.minutes)
        )
        self._save_checkpoint_if(trainer, time.monotonic() - self._saved_time >= interval)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.signals.uninstall()  # before Lightning restores the handlers that it replaced

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.signals.uninstall()

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save_initial_state(trainer)  # Lightning skips `on_train_start` if there is no step to take
        took_steps = 0 <= self._first_step < trainer.global_step
        if self.best_metrics is None and (took_steps or not Cluster(trainer).run_on_main(self.has_finished_model)):
            self._save_model(trainer)
        self.metrics_log.write(trainer, plots=True)
        get_training_module(trainer).run_final_stage(self)

    def _save_initial_state(self, trainer: Trainer) -> None:
        has_weights = Cluster(trainer).run_on_main((self.directory.model / WEIGHTS).exists)
        if trainer.global_step == 0 and self._saved_step != 0:
            if metrics := get_training_module(trainer).initial_metrics:
                self.metrics_log.add_row(trainer, metrics)
                self._update_best(trainer, metrics)
            self._save_checkpoint(trainer)  # first: a directory with a model and no checkpoint cannot be resumed
        if self.best_metrics and not has_weights:
            if self.best_metrics["step"] == trainer.global_step:
                self._save_model(trainer)
            else:
                log.warning("The best weights are missing from %s, so later ones replace them.", self.directory.model)
                self.best_metrics, self.best_details = None, {}

    def _update_best(self, trainer: Trainer, metrics: dict[str, float]) -> bool:
        """Return whether `metrics` are the best so far."""
        module = get_training_module(trainer)
        if (monitor := module.get_monitor()) not in metrics:
            raise UsageError(f"validation logs no {monitor}: set the module's `monitor` to a metric that it logs")

        def get_rank(scores: dict[str, float]) -> tuple[float, float]:
            return scores.get(monitor + CLEAN_SUFFIX, scores[monitor]), -scores.get("val_loss", 0)

        is_best = self.best_metrics is None or module.keeps_last or get_rank(metrics) > get_rank(self.best_metrics)
        if is_best:
            self.best_metrics, self.best_details = {**metrics, "step": trainer.global_step}, module.validation_details
        return is_best

    def _save_model(self, trainer: Trainer) -> None:
        module = get_training_module(trainer)
        self.metrics_log.check_weights(trainer)

        def save() -> None:
            # The last step's weights stay in the module and the checkpoint, so the final stage saves them, once.
            if not (module.has_final_stage and took_all_steps(trainer)) or self.has_finished_model():
                set_unfinished(self.directory.model, True)
                module.save_model(self.directory.model)

        Cluster(trainer).run_on_main(save)

    def _save_checkpoint(self, trainer: Trainer) -> None:
        self.metrics_log.check_weights(trainer)
        trainer.save_checkpoint(self.directory.checkpoint, weights_only=False)
        self.metrics_log.write(trainer)
        self._saved_time, self._saved_step = time.monotonic(), trainer.global_step

    def _save_checkpoint_if(self, trainer: Trainer, is_due: bool) -> None:
        """Save if any rank is due or has received a signal. After a signal, stop the run."""
        stop, requeue, due = Cluster(trainer).reduce_mean(self.signals.stop, self.signals.requeue, is_due)
        if stop or due:
            if self.epoch_ended and not trainer.enable_validation:
                self._save_model(trainer)
            self._save_checkpoint(trainer)
        if stop:
            if requeue and trainer.is_global_zero:
                self.signals.requeue_job()
            path = self.directory.path
            raise VitError(f"stopped and saved at step {trainer.global_step}. Continue with --resume {path}")


class FoldGuard(Callback):
    """Stops a fold of cross-validation on a signal. The finished folds are stored, so it writes no checkpoint."""

    def __init__(self) -> None:
        self.signals = StopSignals()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.signals.install(trainer)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: STEP_OUTPUT, batch: object, batch_idx: int
    ) -> None:
        stop, requeue = Cluster(trainer).reduce_mean(self.signals.stop, self.signals.requeue)
        if stop:
            if requeue and trainer.is_global_zero:
                self.signals.requeue_job()
            raise VitError("stopped during cross-validation. Continue with --resume RUN, which repeats only this fold")

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.signals.uninstall()
        if not all(weight.isfinite().all() for weight in pl_module.parameters()):
            raise VitError("the weights became NaN or infinite in a fold: start again with a lower --model.lr")

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.signals.uninstall()
