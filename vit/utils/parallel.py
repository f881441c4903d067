"""Work on threads, in order and in bounded memory. Pillow's decoders release the interpreter's lock."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from vit.utils.cgroups import CGROUP_MEMBERSHIP, CGROUP_MOUNT, find_cgroup_directories


def usable_cores() -> int:
    """The cores that this process may run on, within the CPU quota of its container."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


def cores_per_process(local_processes: int) -> int:
    """This process's share of the cores, when it is one of `local_processes` that train on this machine."""
    cores = usable_cores()
    if int(os.environ.get("SLURM_NTASKS", 1)) > 1 and "LOCAL_WORLD_SIZE" not in os.environ:
        # Each process is a task of srun, and is usually bound to its own cores already.
        on_node = int(os.environ.get("SLURM_CPUS_ON_NODE", cores * local_processes))
        return max(1, min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK", on_node // local_processes))))
    return max(1, cores // local_processes)


@cache
def cpu_quota(mount: Path = CGROUP_MOUNT, membership: Path = CGROUP_MEMBERSHIP) -> float:
    """Return the cgroup CPU quota in cores, as set by `docker run --cpus` or Kubernetes."""
    limits = [math.inf]
    for directory in find_cgroup_directories("cpu", mount, membership):
        for file_names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # v2, v1
            with suppress(OSError, ValueError):  # the file is missing, or holds "max"
                quota, period = map(int, " ".join((directory / name).read_text() for name in file_names).split())
                limits.append(quota / period if quota > 0 else math.inf)
    return min(limits)


def map_ahead[T, R](work: Callable[[T], R], inputs: Iterable[T], ahead: int, threads: int | None = None) -> Iterator[R]:
    """Threaded `map` with at most `ahead` pending results."""
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads or min(16, usable_cores()))
    try:
        for entry in inputs:
            pending.append(pool.submit(work, entry))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
