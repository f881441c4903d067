"""Linux control groups, through which Docker, Kubernetes and SLURM limit a process's resources."""

from pathlib import Path

CGROUP_MOUNT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def find_cgroup_directories(controller: str, mount: Path, membership: Path) -> list[Path]:
    """Return the directories of this process's cgroup and its ancestors, for v2 and for the v1 `controller`.

    Some may not exist: a container can mount its own cgroup as the root while `membership` has the host's path.
    """
    if not membership.exists():
        return []
    directories = []
    for line in membership.read_text().splitlines():
        _, controllers, cgroup_path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # the v2 line lists no controllers
            cgroup = Path(cgroup_path.lstrip("/"))
            directories += [mount / controllers / level for level in (cgroup, *cgroup.parents)]
    return directories
