"""Keeps OpenMP thread binding from confining the process to one CPU.

If one of `_BINDING_VARIABLES` is set, an OpenMP runtime pins the thread that loads it to the first place (a
set of CPUs). Python threads and child processes inherit that mask. Binding would also pin the OpenMP threads
of concurrent jobs to the same CPUs.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY")
_restored_cpus: set[int] = set()


@contextmanager
def disable_openmp_binding() -> Iterator[None]:
    """Hide the binding variables from an OpenMP runtime that is loaded inside the block."""
    restore_cpu_affinity()
    hidden_variables = {name: os.environ.pop(name) for name in _BINDING_VARIABLES if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden_variables)


def restore_cpu_affinity() -> None:
    """Unpin the calling thread if another library's OpenMP runtime, such as scikit-learn's, has pinned it."""
    if not hasattr(os, "sched_setaffinity") or not any(name in os.environ for name in _BINDING_VARIABLES):
        return
    cpus = os.sched_getaffinity(0)
    if cpus == _restored_cpus:  # Listing the loaded libraries takes longer than a nearest-neighbour query.
        return
    import ctypes

    from threadpoolctl import ThreadpoolController

    # A runtime's places lie within the mask that the process had when that runtime was loaded.
    for controller in ThreadpoolController().select(user_api="openmp").lib_controllers:
        runtime = controller.dynlib
        for place_index in range(runtime.omp_get_num_places()):
            place_cpus = (ctypes.c_int * runtime.omp_get_place_num_procs(place_index))()
            runtime.omp_get_place_proc_ids(place_index, place_cpus)
            cpus.update(place_cpus)
    os.sched_setaffinity(0, cpus)
    _restored_cpus.update(cpus)
