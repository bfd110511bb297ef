"""Whole-matrix operations before and after training. A matrix is int16, with shape (rows, width)."""

from libc.stdint cimport int16_t, int64_t, uint32_t, uint64_t
from rng cimport generate_bits

import numpy as np


def generate_random_bits(uint64_t key, int64_t count):
    """Return the first `count` outputs of the generator with `key`."""
    cdef uint64_t[::1] bits = np.empty(count, np.uint64)
    cdef int64_t index
    for index in range(count):
        bits[index] = generate_bits(key, index + 1)
    return bits.base


def derive_key(uint64_t key, uint64_t index):
    return generate_bits(key, index)


def fill_uniform(int16_t[:, ::1] rows, int64_t first_row, int dims, uint64_t key, int bound):
    """Fill the first `dims` columns with integers from -bound to bound. `rows` starts at row `first_row`."""
    cdef uint32_t bits, row_bits, value_count = 2 * bound + 1
    cdef int64_t row
    cdef int column
    with nogil:
        for row in range(rows.shape[0]):
            row_bits = generate_bits(key, first_row + row + 1)
            for column in range(dims):
                # A 32-bit hash, which the compiler vectorises.
                bits = row_bits + <uint32_t>column * 0x9E3779B1U
                bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU
                bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U
                rows[row, column] = <int>((bits >> 16) * value_count >> 16) - bound


def find_extremes(const int16_t[::1] values):
    """Return the maximum absolute value and the number of saturated values."""
    cdef int16_t low = 0, high = 0
    cdef int64_t index, saturated_count = 0
    with nogil:
        for index in range(values.shape[0]):
            low, high = min(low, values[index]), max(high, values[index])
        if low == -32768 or high == 32767:
            for index in range(values.shape[0]):
                saturated_count += values[index] == -32768 or values[index] == 32767
    return max(-<int>low, <int>high), saturated_count


def average_bags(
    const int16_t[:, ::1] matrix, const int64_t[::1] bag_offsets, const uint32_t[::1] rows,
    const uint32_t[::1] multiplicities, float weight_unit, float[:, ::1] means,
):
    """Write to means[i] the mean of rows[bag_offsets[i]:bag_offsets[i + 1]], each weighted by its multiplicity."""
    cdef int dims = means.shape[1], column
    cdef int64_t word, index
    cdef const int16_t* row
    cdef float* mean
    cdef float total_weight, weight
    with nogil:
        for word in range(means.shape[0]):
            mean, total_weight = &means[word, 0], 0
            for column in range(dims):
                mean[column] = 0
            for index in range(bag_offsets[word], bag_offsets[word + 1]):
                row, weight = &matrix[rows[index], 0], multiplicities[rows[index]]
                total_weight += weight
                for column in range(dims):
                    mean[column] += weight * row[column]
            for column in range(dims):
                mean[column] *= weight_unit / total_weight
