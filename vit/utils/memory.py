"""The process's memory limit, and the settings of its C allocator."""

import ctypes
import os
import platform
from contextlib import suppress
from pathlib import Path

from vit.utils.cgroups import CGROUP_MEMBERSHIP, CGROUP_MOUNT, find_cgroup_directories


def get_memory_limit(mount: Path = CGROUP_MOUNT, membership: Path = CGROUP_MEMBERSHIP) -> int:
    """Return the bytes that this job's processes on this node may use in total.

    That is the minimum of the physical memory, the limits of the process's cgroup and its ancestors, and the SLURM
    allocation, which some clusters enforce without cgroups.
    """
    import psutil

    limits: list[int] = [psutil.virtual_memory().total]
    for directory in find_cgroup_directories("memory", mount, membership):
        for file_name in ("memory.max", "memory.limit_in_bytes"):  # v2, v1
            with suppress(OSError, ValueError):  # the file is missing, or holds "max"
                limits.append(int((directory / file_name).read_text()))
    slurm_mebibytes = (
        _get_slurm_value("MEM_PER_NODE")  # 0 requests all of the node's memory
        or _get_slurm_value("MEM_PER_CPU") * _get_slurm_value("CPUS_ON_NODE")
        or _get_slurm_value("MEM_PER_GPU") * _get_slurm_value("GPUS_ON_NODE")
    )
    if slurm_mebibytes:
        limits.append(slurm_mebibytes * 2**20)
    return min(limits)


def _get_slurm_value(name: str) -> int:
    """Return the integer in the environment variable `SLURM_{name}`, or 0 if it holds none."""
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def keep_freed_memory() -> None:
    """Stop glibc from unmapping each step's freed tensors, whose pages the next step would have to fault in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # as in malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)  # the maximum that glibc accepts
