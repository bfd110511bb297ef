"""The CPUs, memory and disk space available to this process."""

import math
import os
import shutil
from pathlib import Path

from gramsweep import cgroups
from gramsweep.affinity import restore_cpu_affinity
from gramsweep.errors import ResourceError, SettingsError


def get_available_cpus() -> int:
    """Return the number of CPUs that the affinity mask and the cgroup quotas allow."""
    restore_cpu_affinity()
    return math.ceil(min(os.process_cpu_count() or 1, cgroups.get_cpu_quota()))


def resolve_thread_count(requested_count: int | None) -> int:
    """Return `requested_count`, capped at the available CPUs. No result depends on the thread count."""
    if requested_count is not None and requested_count < 1:
        raise SettingsError(f"threads: must be at least 1, not {requested_count}")
    cpu_count = get_available_cpus()
    return min(requested_count or cpu_count, cpu_count)


def get_available_memory() -> int:
    """Return the bytes that this process can allocate under the system, cgroup and address space limits."""
    import psutil

    process = psutil.Process()
    available_bytes = min(psutil.virtual_memory().available, cgroups.get_remaining_memory())
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        available_bytes = min(available_bytes, limit - process.memory_info().vms)
    return max(0, int(available_bytes))


def require_memory(required_bytes: int, operation: str, hint: str) -> None:
    """Raise a `ResourceError` that names `operation` if less than `required_bytes` of memory is available."""
    _require_bytes(required_bytes, get_available_memory(), operation, "memory", hint)


def require_disk(path: Path, required_bytes: int, hint: str) -> None:
    """Raise a `ResourceError` if the file system of `path` has less than `required_bytes` free."""
    _require_bytes(required_bytes, shutil.disk_usage(path.resolve().parent).free, str(path), "disk", hint)


def _require_bytes(required_bytes: int, available_bytes: int, subject: str, resource: str, hint: str) -> None:
    if required_bytes > available_bytes:
        raise ResourceError(
            f"{subject} needs {required_bytes / 1e9:.2f} GB of {resource} "
            f"and {available_bytes / 1e9:.2f} GB is free; {hint}"
        )
