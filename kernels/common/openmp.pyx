"""Keeps OpenMP usable in a forked child process, which inherits none of its parent's threads."""


cdef extern from * nogil:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define release_thread_pool() omp_pause_resource_all(omp_pause_soft)
    #else
    #define release_thread_pool() ((void)0)
    #endif
    """
    void release_thread_pool()


def stop_threads():
    """Terminate the calling thread's idle OpenMP threads. The next parallel region starts new ones."""
    release_thread_pool()
