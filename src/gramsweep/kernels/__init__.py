"""Compiled Cython modules. Their sources are in kernels/ in the repository root."""

import os

from gramsweep.affinity import disable_openmp_binding

with disable_openmp_binding():
    from gramsweep.kernels.openmp import stop_threads

os.register_at_fork(before=stop_threads)
