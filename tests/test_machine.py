import math
import os
import subprocess
import sys

import pytest

from gramsweep import cgroups, machine
from gramsweep.errors import ResourceError

V2_MOUNT = "42 36 0:38 {root} {directory} rw,relatime shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"
V1_MOUNTS = (
    "37 36 0:33 {root} {directory}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "39 36 0:35 {root} {directory}/cpuset rw - cgroup cgroup rw,cpuset\n"
    "40 36 0:36 {root} {directory}/memory rw - cgroup cgroup rw,memory\n"
)
V1_UNLIMITED = "9223372036854771712"
BINDING_PROBE = """
import os, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
for name in sys.argv[1:]:
    __import__(name)
import gramsweep
from gramsweep.machine import get_available_cpus

cpu_count = get_available_cpus()
gramsweep.train([["a", "b", "c"]] * 100, dims=4, subwords="none", epochs=1)
pool_mask = ThreadPoolExecutor(1).submit(os.sched_getaffinity, 0).result()
masks = [pool_mask, *(os.sched_getaffinity(int(thread_id)) for thread_id in os.listdir("/proc/self/task"))]
print(cpu_count, len(pool_mask), min(map(len, masks)))
"""


@pytest.fixture
def create_cgroups(tmp_path, monkeypatch):
    """Return a function that writes a mock /proc/self and cgroup file system."""

    def write_files(memberships, mounts, files, root="/"):
        mountinfo = mounts.format(root=root, directory=tmp_path)
        for name, text in {"proc/cgroup": memberships, "proc/mountinfo": mountinfo, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(cgroups, "PROC_DIRECTORY", tmp_path / "proc")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    cgroups.get_cpu_quota.cache_clear()
    yield write_files
    cgroups.get_cpu_quota.cache_clear()


def test_nested_v2_cgroups_give_the_tightest_limits(create_cgroups):
    files = {
        "slurm/cpu.max": "800000 100000\n",
        "slurm/memory.max": "9000000\n",
        "slurm/job/cpu.max": "250000 100000\n",
        "slurm/job/memory.max": "5000000\n",
        "slurm/job/memory.stat": "anon 900000\nfile 4000000\nshmem 100000\n",
        "slurm/job/step/cpu.max": "max 100000\n",
        "slurm/job/step/memory.max": "max\n",
        "slurm/other/memory.max": "1\n",
    }
    create_cgroups("0::/slurm/job/step\n", V2_MOUNT, files)
    assert (machine.get_available_cpus(), machine.get_available_memory()) == (3, 4_000_000)
    assert [machine.resolve_thread_count(count) for count in (None, 2, 16)] == [3, 2, 3]
    with pytest.raises(ResourceError, match=r"training needs 1.00 GB of memory and 0.00 GB is free; hint"):
        machine.require_memory(10**9, "training", "hint")


def test_nested_v1_cgroups_give_the_tightest_limits(create_cgroups):
    files = {
        "cpu,cpuacct/a/cpu.cfs_quota_us": "400000\n",
        "cpu,cpuacct/a/cpu.cfs_period_us": "100000\n",
        "cpu,cpuacct/a/b/cpu.cfs_quota_us": "-1\n",
        "cpu,cpuacct/a/b/cpu.cfs_period_us": "100000\n",
        "memory/c/memory.limit_in_bytes": "5000000\n",
        "memory/c/memory.stat": "rss 0\nshmem 7\ntotal_rss 2000000\ntotal_shmem 0\ntotal_cache 3000000\n",
        "memory/c/d/memory.limit_in_bytes": V1_UNLIMITED,
    }
    create_cgroups("4:memory:/c/d\n3:cpuset:/\n1:cpu,cpuacct:/a/b\n0::/\n", V1_MOUNTS + V2_MOUNT, files)
    assert (machine.get_available_cpus(), machine.get_available_memory()) == (4, 3_000_000)


@pytest.mark.parametrize(("path", "root"), [("/", "/"), ("/docker/abc", "/docker/abc"), ("/host", "/docker")])
def test_container_limits_are_read_at_the_mount_point(create_cgroups, path, root):
    files = {"cpu.max": "50000 100000\n", "memory.max": "max\n", "memory.high": "7000000\n"}
    create_cgroups(f"0::{path}\n", V2_MOUNT, files, root)
    assert (machine.get_available_cpus(), machine.get_available_memory()) == (1, 7_000_000)


def test_system_without_cgroups_has_no_limit(create_cgroups):
    assert (machine.get_available_cpus(), cgroups.get_remaining_memory()) == (64, math.inf)


@pytest.mark.skipif(sys.platform != "linux" or os.process_cpu_count() < 2, reason="needs Linux and two CPUs")
@pytest.mark.parametrize(
    ("variable", "value", "modules"),
    [
        ("OMP_PROC_BIND", "true", ["gramsweep.kernels"]),
        ("OMP_PLACES", "threads", ["gramsweep.kernels"]),
        ("OMP_PROC_BIND", "spread", ["gramsweep.kernels", "sklearn"]),
        ("OMP_PLACES", "cores", ["sklearn", "gramsweep.kernels"]),
    ],
)
def test_openmp_binding_does_not_reduce_the_cpus(variable, value, modules):
    command = [sys.executable, "-c", BINDING_PROBE, *modules]
    output = subprocess.check_output(command, env=os.environ | {variable: value}, text=True)
    cpu_count, pool_mask_size, min_mask_size = map(int, output.split())
    assert (cpu_count, pool_mask_size) == (machine.get_available_cpus(), len(os.sched_getaffinity(0)))
    # Threads that scikit-learn's dependencies start while it has pinned the main thread stay pinned.
    assert min_mask_size == pool_mask_size or "sklearn" in modules
