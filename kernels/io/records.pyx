"""Finds the strings in the records of a binary file. A scan stops at the first incomplete record."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcpy
from packed cimport get_address

import numpy as np


def scan_prefixed(const uint8_t[::1] data, int64_t offset, int64_t max_count, int64_t trailer_size):
    """Scan records of a u32 length, a string and a trailer. Return the strings' (starts, stops)."""
    cdef const uint8_t* base = get_address(data)
    cdef int64_t end = data.shape[0], count = 0
    cdef uint32_t size
    max_count = min(max_count, (end - offset) // (4 + trailer_size))
    result = np.empty((2, max_count), np.int64)
    cdef int64_t[:, ::1] spans = result
    while count < max_count and offset + 4 <= end:
        memcpy(&size, base + offset, 4)
        offset += 4
        if offset + size + trailer_size > end:
            break
        spans[0, count], spans[1, count] = offset, offset + size
        offset += size + trailer_size
        count += 1
    return result[:, :count]


def scan_terminated(
    const uint8_t[::1] data, int64_t offset, int64_t max_count, uint8_t terminator, int64_t trailer_size
):
    """Scan records of a string, `terminator` and a trailer. Return the strings' (starts, stops).

    If `terminator` is a space, as in word2vec files, line ends between records are skipped.
    """
    cdef const uint8_t* base = get_address(data)
    cdef const uint8_t* stop
    cdef int64_t end = data.shape[0], count = 0
    max_count = min(max_count, (end - offset) // (1 + trailer_size))
    result = np.empty((2, max_count), np.int64)
    cdef int64_t[:, ::1] spans = result
    with nogil:
        while count < max_count:
            while terminator == c" " and offset < end and (base[offset] == c"\n" or base[offset] == c"\r"):
                offset += 1
            stop = <const uint8_t*>memchr(base + offset, terminator, end - offset)
            if stop == NULL or stop - base + 1 + trailer_size > end:
                break
            spans[0, count], spans[1, count] = offset, stop - base
            offset = stop - base + 1 + trailer_size
            count += 1
    return result[:, :count]
