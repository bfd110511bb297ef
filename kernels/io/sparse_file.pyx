"""Writes a matrix as a sparse file. A model has tens of thousands of holes, too many for a Python loop."""

from cpython.exc cimport PyErr_SetFromErrno
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, memcpy, memset
from posix.unistd cimport pwrite

import numpy as np

cpdef enum:
    PAGE = 4096
    # Each hole costs the file system a write and an extent, which can make a file slow to replace.
    MIN_HOLE_PAGES = 2

cdef enum:
    BUFFER_BYTES = 1 << 19  # Fits in the L2 cache.


def write_sparse_rows(
    int descriptor, const float[:, :] matrix, const int64_t[::1] positions, int64_t offset
):
    """Write matrix[positions[i]] as row i of a matrix at byte `offset`, leaving runs of zero rows as holes.

    Position -1 is a zero row. The file must have no data in that range yet. Rows are gathered into a buffer,
    which is written whenever it is full or a hole follows, so holes take no time.
    """
    cdef int64_t row_bytes = matrix.shape[1] * sizeof(float), row, row_offset, next_start, padded_stop
    cdef int64_t start = offset, stop = offset  # The buffer holds the bytes [start, stop) of the file.
    cdef const uint8_t* values
    cdef uint8_t[::1] buffer = np.empty(BUFFER_BYTES + row_bytes + PAGE, np.uint8)
    cdef uint8_t[::1] zeros = np.zeros(row_bytes, np.uint8)
    if matrix.shape[0] and matrix.shape[1] > 1 and matrix.strides[1] != sizeof(float):
        raise ValueError("the rows of matrix must be contiguous")
    with nogil:
        for row in range(positions.shape[0]):
            if positions[row] < 0:
                continue
            values, row_offset = <const uint8_t*>&matrix[positions[row], 0], offset + row * row_bytes
            if not memcmp(values, &zeros[0], row_bytes):
                continue
            if row_offset // PAGE - (stop + PAGE - 1) // PAGE >= MIN_HOLE_PAGES or row_offset - start > BUFFER_BYTES:
                # Writes of whole pages are faster, so pad with the zeros that precede and follow.
                next_start = max(row_offset // PAGE * PAGE, stop)
                padded_stop = min((stop + PAGE - 1) // PAGE * PAGE, next_start) if stop > start else stop
                memset(&buffer[stop - start], 0, padded_stop - stop)
                write_all(descriptor, &buffer[0], padded_stop - start, start)
                start = stop = next_start
            memset(&buffer[stop - start], 0, row_offset - stop)
            memcpy(&buffer[row_offset - start], values, row_bytes)
            stop = row_offset + row_bytes
        write_all(descriptor, &buffer[0], stop - start, start)


cdef int write_all(int descriptor, const uint8_t* data, int64_t size, int64_t offset) except -1 nogil:
    cdef int64_t total = 0, written
    while total < size:
        written = pwrite(descriptor, data + total, size - total, offset + total)
        if written < 0 and errno != EINTR:
            with gil:
                PyErr_SetFromErrno(OSError)
        total += max(written, 0)
    return 0
