import os
from types import SimpleNamespace

import pytest

from vit.utils.memory import get_memory_limit

GIB = 2**30
PHYSICAL_MEMORY = 64 * GIB
V1_UNLIMITED = 9223372036854771712


@pytest.fixture(autouse=True)
def _isolate_from_host(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=PHYSICAL_MEMORY))
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"memory.max": 2 * GIB}, 2 * GIB),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 3 * GIB, "other/memory.max": 1}, 3 * GIB),
        ("0::/job", {"job/memory.max": "max"}, PHYSICAL_MEMORY),
        ("5:cpu:/\n4:memory:/job/step", {"memory/job/step/memory.limit_in_bytes": 4 * GIB}, 4 * GIB),
        ("4:memory:/docker/id", {"memory/memory.limit_in_bytes": 5 * GIB}, 5 * GIB),
        ("4:memory:/", {"memory/memory.limit_in_bytes": V1_UNLIMITED}, PHYSICAL_MEMORY),
    ],
)
def test_memory_limit_is_the_minimum_over_the_cgroup_and_its_ancestors(tmp_path, membership, files, expected):
    for name, content in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert get_memory_limit(tmp_path, tmp_path / "membership") == expected


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"MEM_PER_NODE": "8192", "CPUS_ON_NODE": "4"}, 8 * GIB),
        ({"MEM_PER_CPU": "1024", "CPUS_ON_NODE": "6"}, 6 * GIB),
        ({"MEM_PER_GPU": "5120", "GPUS_ON_NODE": "2"}, 10 * GIB),
        ({"MEM_PER_NODE": "0"}, PHYSICAL_MEMORY),
        ({"MEM_PER_NODE": "1000000"}, PHYSICAL_MEMORY),
    ],
)
def test_memory_limit_follows_the_slurm_allocation_without_cgroups(tmp_path, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert get_memory_limit(tmp_path, tmp_path / "missing") == expected
