"""Make batches ahead of the network, on threads or in a DataLoader's processes.

Threads start at once, and suffice where little time is spent in Python. Processes take over for a GPU that is fed from
files, and for a user's transform, which draws from the global generators that threads would share.
"""

import math
import mmap
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from vit.data.dataset import Batch, BatchSpec, ImageDataset
from vit.errors import VitError
from vit.utils.parallel import cores_per_process, map_ahead

_PREFETCH_FACTOR = 2
_MIN_IMAGES_FOR_PROCESSES = 10_000  # threads load fewer in about the time that it takes to start the processes


def default_workers(device: torch.device, local_processes: int = 1) -> int:
    """Loading threads for one of the `local_processes` that train on this machine."""
    cores = cores_per_process(local_processes)
    # On a CPU, loading competes with the network for the same cores.
    return cores // 8 if device.type == "cpu" else min(16, max(1, cores - 1))


class BatchLoader:
    """The batches that `specs` describe, in order. They are the same for any number of `workers`."""

    def __init__(
        self, dataset: ImageDataset, specs: Sequence[BatchSpec], *, workers: int = 0, pin_memory: bool = False
    ) -> None:
        self.dataset, self.specs, self.workers, self.pin_memory = dataset, specs, workers, pin_memory

    def __len__(self) -> int:
        return len(self.specs)

    def __iter__(self) -> Iterator[Batch]:
        device_index = torch.cuda.current_device() if self.pin_memory else None

        def load_batch(spec: BatchSpec) -> Batch:
            return _pin_batch(self.dataset[spec], device_index)

        if not self.workers or all(map(self.dataset.is_made_on_device, self.specs)):
            return map(load_batch, self.specs)
        can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
        if self.dataset.transform is not None and any(spec.seed is not None for spec in self.specs):
            return self._load_in_processes(device_index) if can_fork else map(load_batch, self.specs)
        is_large = sum(len(spec.indices) for spec in self.specs) >= _MIN_IMAGES_FOR_PROCESSES
        if can_fork and self.pin_memory and is_large:
            return self._load_in_processes(device_index)
        return map_ahead(load_batch, self.specs, self.workers + 1, self.workers)

    def _load_in_processes(self, device_index: int | None) -> Iterator[Batch]:
        # The batches in the DataLoader's queue, and those that are being copied out, each need a slot.
        slots = _SharedSlots(self.dataset, self.specs, slot_count=(_PREFETCH_FACTOR * self.workers) + 4)
        loader = DataLoader(
            slots,
            batch_size=None,
            sampler=range(len(self)),
            num_workers=min(self.workers, len(self)),
            collate_fn=lambda message: message,
            worker_init_fn=_leave_signals_to_parent,
            multiprocessing_context="fork",
            generator=torch.Generator(),  # or it draws from the global one
            prefetch_factor=_PREFETCH_FACTOR,
        )
        return map_ahead(partial(slots.read_batch, device_index), enumerate(loader), 2, threads=2)


type _Message = tuple[tuple[int, ...], np.dtype, np.ndarray, np.ndarray] | VitError  # shape, dtype, labels, indices


class _SharedSlots(Dataset[_Message]):
    """Passes pixels to the parent in anonymous shared memory. Tensors would need /dev/shm, which containers limit."""

    def __init__(self, dataset: ImageDataset, specs: Sequence[BatchSpec], slot_count: int) -> None:
        self.dataset, self.specs = dataset, specs
        value_count = max(3 * len(spec.indices) * math.prod(spec.size or dataset.preprocessing.size) for spec in specs)
        slot_bytes = value_count * (1 if dataset.transform is None else 4)
        self.slots = [mmap.mmap(-1, slot_bytes) for _ in range(min(slot_count, len(specs)))]

    def __getitem__(self, batch_index: int) -> _Message:
        """In a worker."""
        try:
            batch = self.dataset[self.specs[batch_index]]
        except VitError as error:  # a DataLoader would add a traceback to its message
            return error
        pixels = batch.pixels.numpy()
        self._view_slot(batch_index, pixels.shape, pixels.dtype)[...] = pixels
        return pixels.shape, pixels.dtype, batch.labels.numpy(), batch.indices.numpy()

    def read_batch(self, device_index: int | None, numbered_message: tuple[int, _Message]) -> Batch:
        """In the parent."""
        batch_index, message = numbered_message
        if isinstance(message, VitError):
            raise message
        shape, dtype, labels, indices = message
        pixels = self._view_slot(batch_index, shape, dtype)
        pixels = pixels.copy() if device_index is None else pixels  # pinning copies too
        seed = self.specs[batch_index].seed
        batch = Batch(torch.from_numpy(pixels), torch.from_numpy(labels), torch.from_numpy(indices), seed)
        return _pin_batch(batch, device_index)

    def _view_slot(self, batch_index: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        return np.ndarray(shape, dtype, self.slots[batch_index % len(self.slots)])


def _leave_signals_to_parent(worker_index: int) -> None:
    """A terminal or a scheduler signals every process of a job. Workers must last until the trainer has saved."""

    def exit_on_parents_sigterm() -> None:
        while signal.sigwaitinfo([signal.SIGTERM]).si_pid != os.getppid():
            pass
        os._exit(0)

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
    threading.Thread(target=exit_on_parents_sigterm, daemon=True).start()


def _pin_batch(batch: Batch, device_index: int | None) -> Batch:
    """A copy in page-locked memory, from which the transfer to that CUDA device is asynchronous."""

    def pin_tensor(tensor: Tensor) -> Tensor:
        if not tensor.is_cpu:
            return tensor
        pinned = torch.empty_like(tensor, pin_memory=True)
        pinned.numpy()[...] = tensor.numpy()  # torch would start a thread pool for each loading thread
        return pinned

    if device_index is None:
        return batch
    with torch.cuda.device(device_index):  # a new thread starts on the first device
        return Batch(pin_tensor(batch.pixels), pin_tensor(batch.labels), pin_tensor(batch.indices), batch.seed)
