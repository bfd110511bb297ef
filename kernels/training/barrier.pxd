# A barrier for the threads of one parallel block. It shares no counter, and yields the CPU after a short spin.

from libc.stdint cimport int64_t


cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    #define omp_get_num_threads() 1
    #define omp_get_thread_num() 0
    #endif
    """
    int omp_get_num_threads()
    int omp_get_thread_num()
    enum:
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"
    int64_t atomic_load "__atomic_load_n"(int64_t* address, int order)
    void atomic_store "__atomic_store_n"(int64_t* address, int64_t value, int order)

cdef enum:
    COUNTER_STRIDE = 16  # Each thread counts the barriers that it has reached in two cache lines of its own.
    MAX_SPINS = 10000  # A few microseconds, about the cost of a context switch.

cdef struct Thread:
    int64_t* barrier_counters  # Shape (count, COUNTER_STRIDE).
    int index
    int count


cdef inline void wait_at_barrier(Thread thread) noexcept nogil:
    cdef int64_t barrier_count = thread.barrier_counters[thread.index * COUNTER_STRIDE] + 1
    cdef int other, spin_count = 0
    atomic_store(&thread.barrier_counters[thread.index * COUNTER_STRIDE], barrier_count, RELEASE)
    for other in range(thread.count):
        while atomic_load(&thread.barrier_counters[other * COUNTER_STRIDE], ACQUIRE) < barrier_count:
            if spin_count < MAX_SPINS:
                spin_count += 1
            else:
                sched_yield()
