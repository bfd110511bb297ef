# A counter-based generator: each output is a function of a key and an index, so threads share no state.

from libc.stdint cimport uint32_t, uint64_t


cdef inline uint64_t generate_bits(uint64_t key, uint64_t index) noexcept nogil:
    """Return output `index` of the SplitMix64 generator whose initial state is `key`."""
    cdef uint64_t bits = key + index * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint32_t reduce_to_range(uint32_t bits, uint32_t limit) noexcept nogil:
    """Map 32 uniform random bits to 0 .. limit - 1."""
    return (<uint64_t>bits * limit) >> 32
