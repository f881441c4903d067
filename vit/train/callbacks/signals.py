"""Turn Ctrl-C and a scheduler's signals into flags, which `RunKeeper` polls at the end of a step."""

import logging
import os
import signal
import subprocess
import threading
from collections.abc import Callable
from types import FrameType

from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import SLURMEnvironment

from vit.train.workarounds import get_cluster_environment

log = logging.getLogger(__name__)


class StopSignals:
    def __init__(self) -> None:
        self.stop = False
        self.requeue = False  # SLURM has announced its time limit
        self._requeue_signal: int | None = None
        self._previous_handlers: dict[int, Callable[[int, FrameType | None], object] | int | None] = {}

    def install(self, trainer: Trainer) -> None:
        self.stop = self.requeue = False
        numbers = {getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)}
        environment = get_cluster_environment(trainer)
        if isinstance(environment, SLURMEnvironment) and environment.auto_requeue and environment.requeue_signal:
            numbers.add(environment.requeue_signal)
            self._requeue_signal = environment.requeue_signal
        if threading.current_thread() is threading.main_thread():
            self._previous_handlers = {number: signal.signal(number, self._handle_signal) for number in numbers}

    def uninstall(self) -> None:
        while self._previous_handlers:
            signal.signal(*self._previous_handlers.popitem())

    def requeue_job(self) -> None:
        array_id, task_id = os.environ.get("SLURM_ARRAY_JOB_ID"), os.environ.get("SLURM_ARRAY_TASK_ID")
        job_id = f"{array_id}_{task_id}" if array_id else os.environ.get("SLURM_JOB_ID", "")
        try:
            subprocess.run(["scontrol", "requeue", job_id], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            log.warning("The SLURM job %s could not be requeued (%s). Submit it again.", job_id, error)

    def _handle_signal(self, number: int, frame: FrameType | None) -> None:
        if self.stop and number == signal.SIGINT:  # a second Ctrl-C stops immediately
            raise KeyboardInterrupt
        self.stop = True
        self.requeue |= number == self._requeue_signal
