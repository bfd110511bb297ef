"""Arithmetic on matrix rows. One thread computes each row, so results do not depend on `threads`."""

from cython.parallel cimport prange
from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    LANE_COUNT = 8


cdef double compute_norm(const float* row, int64_t dims) noexcept nogil:
    cdef double[LANE_COUNT] sums
    cdef double total = 0
    cdef int64_t block, i
    memset(sums, 0, sizeof(sums))
    for block in range(dims // LANE_COUNT):
        for i in range(LANE_COUNT):
            sums[i] += <double>row[block * LANE_COUNT + i] * row[block * LANE_COUNT + i]
    for i in range(dims // LANE_COUNT * LANE_COUNT, dims):
        total += <double>row[i] * row[i]
    for i in range(LANE_COUNT):
        total += sums[i]
    return sqrt(total)


cdef float normalise_row(float* row, int64_t dims) noexcept nogil:
    cdef float norm = <float>compute_norm(row, dims)
    cdef int64_t i
    if norm > 0:
        for i in range(dims):
            row[i] /= norm
    return norm


def normalise_rows(float[:, ::1] matrix, int threads):
    """Scale the rows of `matrix` to unit length in place, and return their norms. Zero rows stay zero."""
    norms = np.empty(matrix.shape[0], np.float32)
    cdef float[::1] norm_view = norms
    cdef int64_t row
    for row in prange(matrix.shape[0], nogil=True, num_threads=threads, schedule="static"):
        norm_view[row] = normalise_row(&matrix[row, 0], matrix.shape[1])
    return norms


cdef inline void add_row(float* total, const float* row, int64_t dims) noexcept nogil:
    cdef int64_t i
    for i in range(dims):
        total[i] += row[i]


def sum_rows(
    const float[:, :] matrix, const int64_t[::1] offsets, const int64_t[::1] rows,
    float[:, ::1] out, int threads,
):
    """Write the sum of matrix[rows[offsets[i]:offsets[i + 1]]] to out[i]. Row -1 is zero."""
    cdef int64_t dims = out.shape[1], i, position
    if matrix.shape[1] != dims or (matrix.shape[0] and dims > 1 and matrix.strides[1] != sizeof(float)):
        raise ValueError("each row must be contiguous and as wide as the result")
    for i in prange(out.shape[0], nogil=True, num_threads=threads, schedule="dynamic", chunksize=256):
        if offsets[i] < offsets[i + 1] and rows[offsets[i]] >= 0:
            memcpy(&out[i, 0], &matrix[rows[offsets[i]], 0], dims * sizeof(float))
        else:
            memset(&out[i, 0], 0, dims * sizeof(float))
        for position in range(offsets[i] + 1, offsets[i + 1]):
            if rows[position] >= 0:
                add_row(&out[i, 0], &matrix[rows[position], 0], dims)
