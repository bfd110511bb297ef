# Fixed-point scales and stochastic rounding.
#
# A weight is an int16 in units of 2^-exponent, and a factor in a mean or in damping is an int16 in units of
# 2^-FRACTION_BITS. A dither is a pseudo-random fraction in those units; adding it before rounding down makes the
# rounding unbiased.

from libc.math cimport floorf
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t, uint64_t
from simd cimport prefetch


cdef enum:
    FRACTION_BITS = 14
    DITHER_PERIOD = 256  # Within one period of the dither table, each column gets all 16 sixteenths.
    CACHE_LINE_COLUMNS = 32

cdef struct Matrix:
    int16_t* values  # Shape (rows, width).
    int64_t width  # The dimensions, rounded up to whole SIMD vectors.
    # Adam only.
    float* first_moments  # Shape (rows, width).
    float* second_moments  # Shape (rows, width).
    float* bias_corrections  # Shape (rows, 2): 1 - beta^steps for each moment.


cdef inline int16_t* get_row(Matrix matrix, uint32_t row) noexcept nogil:
    return matrix.values + row * matrix.width


cdef inline void prefetch_row(const int16_t* row, int64_t width) noexcept nogil:
    cdef const int16_t* stop = row + width
    while row < stop:
        prefetch(row, 0, 2)
        prefetch(row + CACHE_LINE_COLUMNS, 0, 2)
        row += 2 * CACHE_LINE_COLUMNS


cdef inline int get_dither_offset(uint64_t key, int item) noexcept nogil:
    """Return the offset in the dither table for a slot or lane. It does not depend on the thread."""
    return (key + item) * 16 % DITHER_PERIOD


cdef inline int32_t get_fine_dither(uint64_t key) noexcept nogil:
    """Return a random fraction of a sixteenth. Added to the table's sixteenths, it makes them uniform."""
    return key >> (64 - FRACTION_BITS + 4)


cdef inline int16_t round_stochastically(float value, int32_t dither) noexcept nogil:
    """Add `dither`, round down and saturate."""
    return <int32_t>floorf(min(max(value + dither * <float>(1.0 / (1 << FRACTION_BITS)), <float>-32767), <float>32767))
