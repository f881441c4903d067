"""torch's CPU threads: work that stays on one core each, and a pool that survives a fork."""

import ctypes
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor

# `torch.set_num_threads` also sets the count that every new thread of the program starts with. The functions
# of OpenMP and MKL, which torch links, affect only the calling thread.
_runtime = ctypes.CDLL(torch._C.__file__)
_SOFT_PAUSE = 1  # omp_pause_soft: end the worker threads, and keep the settings


def split_across_cores[T](compute: Callable[[Tensor], T], batch: Tensor) -> list[T]:
    """Cores that each have their own images never wait for one another, nor for a core that is decoding."""
    cores = torch.get_num_threads()
    if cores == 1 or len(batch) < 2 * cores or not hasattr(_runtime, "omp_set_num_threads"):
        return [compute(batch)]
    with ThreadPoolExecutor(cores, initializer=use_cores, initargs=(1,)) as pool:
        return list(pool.map(compute, batch.tensor_split(cores)))


def use_cores(count: int) -> None:
    """For the calling thread alone."""
    torch.get_num_threads()  # a thread takes torch's default at its first call, which would undo the lines below
    for setter in ("omp_set_num_threads", "MKL_Set_Num_Threads_Local"):
        if hasattr(_runtime, setter):
            getattr(_runtime, setter)(count)


@contextmanager
def one_core_each() -> Iterator[Executor]:
    """For many small operations: the caller and each thread of the pool use one core.

    Spread over cores, each operation waits for the slowest of them, which on a busy machine takes 30 times as long.
    """
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(cores, 16), initializer=use_cores, initargs=(1,))
    use_cores(1)
    try:
        yield pool
    finally:
        use_cores(cores)
        pool.shutdown(cancel_futures=True)


# With GNU OpenMP, a forked child waits forever for its parent's worker threads. If they are ended before the fork,
# each process starts new ones when it needs them. An older OpenMP cannot do that, so there the child uses none.
if hasattr(os, "register_at_fork"):
    if hasattr(_runtime, "omp_pause_resource_all"):
        os.register_at_fork(before=lambda: _runtime.omp_pause_resource_all(_SOFT_PAUSE))
    else:
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
