"""Packed byte strings: string i is data[bounds[i]:bounds[i + 1]], and `bounds` has shape (count + 1,)."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from cython.parallel cimport prange
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from packed cimport StringIndex, find_slot, find_string, get_address, get_string_index, hash_key

import numpy as np


cdef class Table:
    """A hash index from string to index. `repeats` lists the indices of duplicates of an earlier string."""

    cdef readonly object data, bounds, slots, seed, repeats
    cdef StringIndex index

    def __init__(self, data, bounds):
        cdef int64_t count = len(bounds) - 1, i, size
        cdef const uint8_t* key
        cdef uint64_t key_hash
        cdef uint64_t* slot
        self.data, self.bounds, self.repeats = data, bounds, []
        self.slots = np.zeros(2 << int((3 * count + 3) // 4).bit_length(), np.uint64)
        self.seed = abs(hash("salt"))  # Randomised per process, against crafted hash collisions.
        self.index = get_string_index(self)
        for i in range(count):
            key = self.index.text + self.index.bounds[i]
            size = self.index.bounds[i + 1] - self.index.bounds[i]
            key_hash = hash_key(&self.index, key, size)
            slot = find_slot(&self.index, key, size, key_hash)
            if slot[0]:
                self.repeats.append(i)
            else:
                slot[0] = (key_hash >> 32 << 32) | <uint64_t>(i + 1)

    def find(self, str word):
        """Return the first index of `word`, or -1, like `str.find`."""
        cdef bytes key = word.encode("utf-8", "surrogateescape")
        return find_string(&self.index, key, len(key))


def decode_strings(const uint8_t[::1] data, const int64_t[::1] bounds):
    cdef const char* text = <const char*>get_address(data)
    cdef int64_t i
    return [
        PyUnicode_DecodeUTF8(text + bounds[i], bounds[i + 1] - bounds[i], "surrogateescape")
        for i in range(bounds.shape[0] - 1)
    ]


def gather_strings(
    const uint8_t[::1] source,
    const int64_t[::1] starts,  # (count,): offsets in `source`
    const int64_t[::1] bounds,  # (count + 1,): offsets in the result
    int threads,
):
    """Return the packed bytes of the spans of `source` that begin at `starts`."""
    packed = np.empty(bounds[starts.shape[0]], np.uint8)
    cdef uint8_t* target = <uint8_t*>get_address(packed)
    cdef const uint8_t* text = get_address(source)
    cdef int64_t i
    for i in prange(starts.shape[0], nogil=True, num_threads=threads, schedule="static"):
        memcpy(target + bounds[i], text + starts[i], bounds[i + 1] - bounds[i])
    return packed


def join_with_affixes(
    const uint8_t[::1] data,
    const int64_t[::1] bounds,
    const uint8_t[:, :] prefixes,  # (count, prefix_size), with contiguous rows
    const uint8_t[:, :] suffixes,  # (count, suffix_size), with contiguous rows
):
    """Concatenate prefixes[i], string i and suffixes[i] for every i."""
    cdef int64_t count = bounds.shape[0] - 1, i, size
    cdef int64_t prefix_size = prefixes.shape[1], suffix_size = suffixes.shape[1]
    joined = np.empty(bounds[count] - bounds[0] + count * (prefix_size + suffix_size), np.uint8)
    cdef uint8_t* target = <uint8_t*>get_address(joined)
    cdef const uint8_t* text = get_address(data)
    with nogil:
        for i in range(count):
            size = bounds[i + 1] - bounds[i]
            if prefix_size:
                memcpy(target, &prefixes[i, 0], prefix_size)
            memcpy(target + prefix_size, text + bounds[i], size)
            if suffix_size:
                memcpy(target + prefix_size + size, &suffixes[i, 0], suffix_size)
            target += prefix_size + size + suffix_size
    return joined
