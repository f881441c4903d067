"""Context managers for the process-wide state that a run changes. The calling program gets it back."""

import logging
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@contextmanager
def use_training_device(device: torch.device) -> Iterator[None]:
    """Enable TF32 on CUDA, and restore the generators that each training step reseeds."""
    enables_tf32 = device.type == "cuda" and torch.get_float32_matmul_precision() == "highest"
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if is_cpu else [device], device_type="cuda" if is_cpu else device.type):
        if enables_tf32:
            torch.set_float32_matmul_precision("high")
        try:
            yield
        finally:
            if enables_tf32:
                torch.set_float32_matmul_precision("highest")


@contextmanager
def restore_process_settings() -> Iterator[None]:
    """Undo what a `Trainer` and its launcher change: the environment, the thread count and the kernel selection."""
    environment, thread_count = dict(os.environ), torch.get_num_threads()
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only, benchmark = torch.is_deterministic_algorithms_warn_only_enabled(), torch.backends.cudnn.benchmark
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        torch.set_num_threads(thread_count)
        torch.backends.cudnn.benchmark = benchmark
        if torch.are_deterministic_algorithms_enabled() != deterministic:
            torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)


@contextmanager
def configure_logging(is_main: bool) -> Iterator[None]:
    """Log from rank 0 only, and to standard error unless the program has configured logging."""
    logger = logging.getLogger("vit")
    level, handler = logger.level, logging.StreamHandler(sys.stderr)
    if not is_main:
        logger.setLevel(logging.ERROR)
    elif not logger.hasHandlers():
        logger.addHandler(handler)
        logger.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
