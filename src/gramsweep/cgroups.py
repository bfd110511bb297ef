"""CPU and memory limits from Linux control groups, versions 1 and 2.

A process is subject to the limits of its own cgroup and of every ancestor. Slurm and systemd set limits on
nested cgroups; a container sees its limits at the mount point.
"""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PROC_DIRECTORY = Path("/proc/self")
_MEMORY_LIMIT_FILES = ("memory.max", "memory.high", "memory.limit_in_bytes")
# The entries of memory.stat that the kernel cannot reclaim, in version 1 and in version 2.
_V1_USAGE_KEYS = ("total_rss", "total_shmem")
_V2_USAGE_KEYS = ("anon", "shmem")


@cache
def get_cpu_quota() -> float:
    """Return the smallest CPU quota, in CPUs, or infinity if there is none."""
    quotas = (
        _read_integers(directory, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        for directory in _find_directories("cpu")
    )
    return min((quota[0] / quota[1] for quota in quotas if len(quota) == 2), default=math.inf)


def get_remaining_memory() -> float:
    """Return the bytes that can be allocated before a cgroup reaches its limit, or infinity."""
    remaining_bytes = (
        limit - _read_memory_usage(directory)
        for directory in _find_directories("memory")
        for limit in _read_integers(directory, *_MEMORY_LIMIT_FILES)
    )
    return min(remaining_bytes, default=math.inf)


def _read_memory_usage(directory: Path) -> int:
    statistics = dict(line.split() for line in _read_lines(directory / "memory.stat"))
    keys = _V1_USAGE_KEYS if "total_rss" in statistics else _V2_USAGE_KEYS
    return sum(int(statistics.get(key, 0)) for key in keys)


def _find_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of this process's cgroup and its ancestors that may configure `controller`."""
    cgroup_paths = {}
    for line in _read_lines(PROC_DIRECTORY / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            cgroup_paths["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _read_lines(PROC_DIRECTORY / "mountinfo"):
        _, _, _, root, mount_point, *_, filesystem, _, options = line.split(" ")
        if filesystem in cgroup_paths and (filesystem == "cgroup2" or controller in options.split(",")):
            # A container may mount a subtree, so a cgroup's path is relative to the mount's root.
            cgroup = cgroup_paths[filesystem]
            relative_path = cgroup.relative_to(root) if cgroup.is_relative_to(root) else Path()
            yield from (mount_point / ancestor for ancestor in (relative_path, *relative_path.parents))


def _read_integers(directory: Path, *filenames: str) -> list[int]:
    """Return the non-negative integers in the files. `max` and `-1`, which mean no limit, are omitted."""
    lines = (line for filename in filenames for line in _read_lines(directory / filename))
    return [int(field) for line in lines for field in line.split() if field.isdigit()]


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
