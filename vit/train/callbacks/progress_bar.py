"""One progress bar for the whole run, on standard error."""

import sys
import time
from collections.abc import Mapping, Sequence, Sized
from typing import NoReturn, SupportsFloat

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.utilities.types import STEP_OUTPUT
from tqdm import tqdm

from vit.utils.progress import progress_bar

_FORMAT = "{desc}{percentage:3.0f}%|{bar:20}| step {n}/{total}, {elapsed} elapsed, {remaining} left{postfix}"


def format_metrics(metrics: Mapping[str, SupportsFloat]) -> str:
    return "  ".join(f"{name} {float(value):.4f}" for name, value in metrics.items() if name.startswith("val_"))


class RunProgressBar(ProgressBar):
    def __init__(self, unit: str = "images") -> None:
        super().__init__()
        self.unit = unit
        self.enabled = True
        self.bar: tqdm[NoReturn] | None = None

    def disable(self) -> None:
        self.enabled = False

    def enable(self) -> None:
        self.enabled = True

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.sample_count, self.start_time = 0, time.monotonic()
        if self.enabled:
            total, done = trainer.estimated_stepping_batches, trainer.global_step
            self.bar = progress_bar(total, initial=done, bar_format=_FORMAT, smoothing=0)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: STEP_OUTPUT, batch: Sequence[Sized], batch_idx: int
    ) -> None:
        if self.bar is not None and not self.bar.disable:
            self.sample_count += len(batch[0]) * trainer.world_size
            self.bar.set_description(f"Epoch {trainer.current_epoch + 1}", refresh=False)
            rate = self.sample_count / (time.monotonic() - self.start_time)
            self.bar.set_postfix_str(f"{rate:,.0f} {self.unit}/s", refresh=False)
            self.bar.update(trainer.global_step - self.bar.n)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.bar is not None:
            self.bar.write(f"Epoch {trainer.current_epoch + 1}: {format_metrics(trainer.callback_metrics)}", sys.stderr)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.bar is not None:
            self.bar.close()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.on_train_end(trainer, pl_module)
