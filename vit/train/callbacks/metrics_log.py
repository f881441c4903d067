"""Write `metrics.csv` and `curves.png`, and detect divergence. The rows are stored in the checkpoint."""

import csv
import logging
import math
import time
from collections.abc import Mapping

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.utilities.types import STEP_OUTPUT
from torch import Tensor

from vit.errors import VitError
from vit.storage.run_directory import RunDirectory
from vit.train.cluster import Cluster
from vit.train.workarounds import Checkpoint, is_logging_step
from vit.utils.files import atomic

log = logging.getLogger(__name__)
_PLOT_INTERVAL_SECONDS = 60


class MetricsLog:
    def __init__(self, directory: RunDirectory) -> None:
        self.directory = directory
        self.rows: list[dict[str, float]] = []
        self._start_time = self._plot_time = time.monotonic()
        self._loss_sum: Tensor | float = 0.0
        self._loss_count, self._has_warned = 0, False

    def state_dict(self) -> Checkpoint:
        return {"rows": self.rows, "seconds": time.monotonic() - self._start_time}

    def load_state_dict(self, state_dict: Checkpoint) -> None:
        self.rows, self._start_time = state_dict["rows"], time.monotonic() - state_dict["seconds"]

    def add_batch(self, trainer: Trainer, outputs: STEP_OUTPUT, step_ended: bool, epoch_ended: bool) -> None:
        if isinstance(outputs, dict) and "loss" in outputs:  # a step may skip its batch
            self._loss_sum += outputs["loss"] * trainer.accumulate_grad_batches
            self._loss_count += 1
        if step_ended and (epoch_ended or trainer.should_stop or is_logging_step(trainer)):
            (loss,) = Cluster(trainer).reduce_mean(float(self._loss_sum) / max(1, self._loss_count))  # synchronizes
            lr = max(float(group["lr"]) for group in trainer.optimizers[0].param_groups)
            self.add_row(trainer, {"lr": lr, "train_loss": loss})
            self._loss_sum, self._loss_count = 0.0, 0

    def add_row(self, trainer: Trainer, metrics: Mapping[str, float]) -> None:
        if not all(math.isfinite(metrics.get(name, 0)) for name in ("train_loss", "val_loss")):
            raise self._create_divergence_error(trainer)
        step = trainer.global_step
        if not self.rows or self.rows[-1]["step"] != step:
            self.rows.append({"step": step, "epoch": trainer.current_epoch + 1 if step else 0})
        self.rows[-1].update(seconds=round(time.monotonic() - self._start_time, 1), **metrics)

    def check_weights(self, trainer: Trainer) -> None:
        if not torch.stack([weight.isfinite().all() for weight in trainer.lightning_module.parameters()]).all():
            raise self._create_divergence_error(trainer)

    def write(self, trainer: Trainer, plots: bool = False) -> None:
        """A file that a spreadsheet has locked does not end the run."""
        if not (trainer.is_global_zero and self.rows):
            return
        columns = list(dict.fromkeys(["step", "epoch", "seconds", *(name for row in self.rows for name in row)]))
        try:
            with atomic(self.directory.metrics_file) as temporary, temporary.open("w", newline="") as file:
                writer = csv.DictWriter(file, columns, lineterminator="\n")
                writer.writeheader()
                writer.writerows(self.rows)
            if plots or time.monotonic() - self._plot_time > _PLOT_INTERVAL_SECONDS:
                self._plot_curves(columns)
                self._plot_time = time.monotonic()
        except OSError as error:
            if not self._has_warned:
                log.warning("%s. If another program has it open, it is updated once that program closes it.", error)
            self._has_warned = True

    def _plot_curves(self, columns: list[str]) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        panels = {
            "Loss": [name for name in columns if name.endswith("_loss")],
            "Validation": [name for name in columns if name.startswith("val_") and name != "val_loss"],
            "Learning rate": [name for name in columns if name == "lr"],
        }
        panels = {title: names for title, names in panels.items() if names}
        figure = Figure(figsize=(4.2 * len(panels), 3.4), layout="constrained")
        for axes, (title, names) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            for name in names:
                steps, values = zip(*((row["step"], row[name]) for row in self.rows if name in row), strict=True)
                line_style = "--" if "balanced" in name else "-"
                axes.plot(steps, values, line_style, label=name, marker="." if len(steps) < 50 else None)
            axes.set(title=title, xlabel="step")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.grid(alpha=0.3)
            axes.legend(frameon=False)
        with atomic(self.directory.curves_file) as temporary:
            figure.savefig(temporary, format="png", dpi=110)

    def _create_divergence_error(self, trainer: Trainer) -> VitError:
        return VitError(
            f"the loss or the weights became NaN or infinite by step {trainer.global_step}. "
            f"{self.directory.checkpoint} is the last good checkpoint; start again with a lower --model.lr or with "
            "--trainer.gradient_clip_val 1"
        )
