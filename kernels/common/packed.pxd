# Packed byte strings: string i is text[bounds[i]:bounds[i + 1]].

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp


cdef enum:
    MAX_NGRAM_CHARACTERS = 64


cdef inline const uint8_t* get_address(const uint8_t[::1] data) noexcept nogil:
    return &data[0] if data.shape[0] else NULL


cdef inline int64_t skip_character(const uint8_t* text, int64_t offset, int64_t end) noexcept nogil:
    """Return the offset after one byte and its UTF-8 continuation bytes. Invalid UTF-8 is accepted."""
    offset += 1
    while offset < end and text[offset] & 0xC0 == 0x80:
        offset += 1
    return offset


# An open-addressing hash index over packed strings, with linear probing.
cdef struct StringIndex:
    const uint8_t* text
    const int64_t* bounds  # (string_count + 1,)
    uint64_t* slots        # (mask + 1,): high 32 bits of the hash, then the string's index + 1; 0 if empty
    uint64_t mask
    uint64_t seed


cdef inline StringIndex get_string_index(table) except *:
    """Return pointers into a `strings.Table`, which must outlive the result."""
    cdef const int64_t[::1] bounds = table.bounds
    cdef uint64_t[::1] slots = table.slots
    return StringIndex(get_address(table.data), &bounds[0], &slots[0], slots.shape[0] - 1, table.seed)


cdef inline uint64_t hash_key(const StringIndex* index, const uint8_t* key, int64_t size) noexcept nogil:
    cdef uint64_t golden_ratio = 0x9E3779B97F4A7C15ULL, state = index.seed + size, block = 0
    cdef int64_t i
    for i in range(size):
        block = block << 8 | key[i]
        if i & 7 == 7 or i == size - 1:
            state = (state ^ block) * golden_ratio
            state ^= state >> 32
    state *= golden_ratio
    return state ^ state >> 32


cdef inline uint64_t* find_slot(
    const StringIndex* index, const uint8_t* key, int64_t size, uint64_t key_hash
) noexcept nogil:
    """Return the slot that contains `key`, or the empty slot in which to insert it."""
    cdef uint64_t slot = key_hash & index.mask
    cdef const int64_t* span
    while index.slots[slot]:
        if index.slots[slot] >> 32 == key_hash >> 32:
            span = index.bounds + <uint32_t>index.slots[slot] - 1
            if span[1] - span[0] == size and memcmp(index.text + span[0], key, size) == 0:
                break
        slot = (slot + 1) & index.mask
    return index.slots + slot


cdef inline int64_t find_string(const StringIndex* index, const uint8_t* key, int64_t size) noexcept nogil:
    """Return the index of the first string equal to `key`, or -1."""
    return <int64_t><uint32_t>find_slot(index, key, size, hash_key(index, key, size))[0] - 1
