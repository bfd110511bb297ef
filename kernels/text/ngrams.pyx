"""Maps the character n-grams of words to matrix rows, by one of three hash functions or a table."""

from cython.parallel cimport prange
from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from packed cimport MAX_NGRAM_CHARACTERS, StringIndex, find_string, get_address, get_string_index, skip_character

import numpy as np

cdef uint32_t NO_ROW = 0xFFFFFFFFU
ABSENT, MAX_NGRAM_LENGTH = NO_ROW, MAX_NGRAM_CHARACTERS


cdef class RowMapper:
    """Maps an n-gram to `hash_count` of `row_count` rows."""

    cdef uint64_t row_count
    cdef int hash_count
    # Whether these are hashed: the whole word; `<` and `>` as 1-grams; the n-grams of `</s>`.
    cdef bint has_whole_word, has_lone_brackets, has_end_token

    def __cinit__(self):
        self.hash_count, self.has_whole_word, self.has_lone_brackets, self.has_end_token = 1, False, True, True

    cdef void write_rows(self, const uint8_t* ngram, int64_t size, int length, uint32_t* rows) noexcept nogil:
        """Write `rows` (hash_count,) for an n-gram of `size` bytes and `length` characters."""


cdef class FinalfusionHash(RowMapper):
    """FNV-1a, 64 bits, over the length as u64 and then each code point as u32."""

    def __init__(self, uint64_t row_count):
        self.row_count = row_count

    cdef void write_rows(self, const uint8_t* ngram, int64_t size, int length, uint32_t* rows) noexcept nogil:
        cdef uint64_t state = update_fnv64(update_fnv64(0xCBF29CE484222325ULL, length), 0)
        cdef uint32_t code_point
        cdef int64_t offset = 0
        while offset < size:
            code_point = ngram[offset]
            if code_point >= 0xC0:
                code_point &= 0x1F if code_point < 0xE0 else 0x0F if code_point < 0xF0 else 0x07
            offset += 1
            while offset < size and ngram[offset] & 0xC0 == 0x80:
                code_point = code_point << 6 | ngram[offset] & 0x3F
                offset += 1
            state = update_fnv64(state, code_point)
        rows[0] = state & (self.row_count - 1)


cdef inline uint64_t update_fnv64(uint64_t state, uint32_t value) noexcept nogil:
    cdef uint64_t prime = 0x100000001B3ULL
    cdef int byte
    if value < 256:  # A zero byte only multiplies by `prime`, and the compiler folds the constants.
        return (state ^ value) * (prime * prime * prime * prime)
    for byte in range(4):
        state = (state ^ (value >> 8 * byte & 0xFF)) * prime
    return state


cdef class FastTextHash(RowMapper):
    """FNV-1a, 32 bits, over sign-extended UTF-8 bytes."""

    def __init__(self, uint64_t row_count, bint native):
        self.row_count = row_count
        self.has_lone_brackets = self.has_end_token = not native

    cdef void write_rows(self, const uint8_t* ngram, int64_t size, int length, uint32_t* rows) noexcept nogil:
        cdef uint32_t state = 2166136261U
        cdef int64_t i
        for i in range(size):
            state = (state ^ <uint32_t><int8_t>ngram[i]) * 16777619U
        rows[0] = state % <uint32_t>self.row_count


cdef class FloretHash(RowMapper):
    """The first `hash_count` 32-bit words of MurmurHash3_x64_128."""

    cdef uint32_t seed

    def __init__(self, uint64_t row_count, int hash_count, uint32_t seed):
        self.row_count, self.hash_count, self.seed = row_count, hash_count, seed
        self.has_whole_word, self.has_lone_brackets = True, False

    cdef void write_rows(self, const uint8_t* ngram, int64_t size, int length, uint32_t* rows) noexcept nogil:
        cdef uint32_t[4] hashes
        cdef int i
        compute_murmur3(ngram, size, self.seed, hashes)
        for i in range(self.hash_count):
            rows[i] = hashes[i] % self.row_count


cdef void compute_murmur3(const uint8_t* key, int64_t size, uint64_t seed, uint32_t* hashes) noexcept nogil:
    cdef uint64_t c1 = 0x87C37B91114253D5ULL, c2 = 0x4CF5AD432745937FULL, h1 = seed, h2 = seed
    cdef uint64_t[2] block
    cdef int64_t offset
    for offset in range(0, size, 16):
        block[0] = block[1] = 0
        memcpy(block, key + offset, min(16, size - offset))
        h1 ^= rotate_left(block[0] * c1, 31) * c2
        if size - offset >= 16:
            h1 = (rotate_left(h1, 27) + h2) * 5 + 0x52DCE729
        h2 ^= rotate_left(block[1] * c2, 33) * c1
        if size - offset >= 16:
            h2 = (rotate_left(h2, 31) + h1) * 5 + 0x38495AB5
    h1 = (h1 ^ <uint64_t>size) + (h2 ^ <uint64_t>size)
    h2 = finalize_hash((h2 ^ <uint64_t>size) + h1)
    block[0] = finalize_hash(h1) + h2
    block[1] = h2 + block[0]
    memcpy(hashes, block, 16)


cdef inline uint64_t rotate_left(uint64_t value, int bits) noexcept nogil:
    return value << bits | value >> (64 - bits)


cdef inline uint64_t finalize_hash(uint64_t value) noexcept nogil:
    value = (value ^ value >> 33) * 0xFF51AFD7ED558CCDULL
    value = (value ^ value >> 33) * 0xC4CEB9FE1A85EC53ULL
    return value ^ value >> 33


cdef class TableLookup(RowMapper):
    """The n-gram's index in a `strings.Table`, or ABSENT."""

    cdef object table
    cdef StringIndex index

    def __init__(self, table):
        self.table, self.index = table, get_string_index(table)

    cdef void write_rows(self, const uint8_t* ngram, int64_t size, int length, uint32_t* rows) noexcept nogil:
        cdef int64_t row = find_string(&self.index, ngram, size)
        rows[0] = NO_ROW if row < 0 else row


cdef int64_t index_word(
    RowMapper mapper, const uint8_t* word, int64_t size, int minn, int maxn, uint32_t* rows
) noexcept nogil:
    """Return the row count of a bracketed word. Unless NULL, fill `rows` by offset, then descending length."""
    cdef int64_t[MAX_NGRAM_CHARACTERS + 1] ends  # End offset of the n-gram of each length.
    cdef int64_t start = 0, count = 0
    cdef int max_length, length
    if not mapper.has_end_token and size == 6 and memcmp(word, b"<</s>>", 6) == 0:
        return 0
    if mapper.has_whole_word:
        if rows:
            mapper.write_rows(word, size, 0, rows)
        count = mapper.hash_count
    while start < size:
        ends[0], max_length = start, 0
        while max_length < maxn and ends[max_length] < size:
            ends[max_length + 1] = skip_character(word, ends[max_length], size)
            max_length += 1
        for length in range(max_length, max(minn, 1) - 1, -1):
            if length > 1 or mapper.has_lone_brackets or (start > 0 and ends[1] < size):
                if rows:
                    mapper.write_rows(word + start, ends[length] - start, length, rows + count)
                count += mapper.hash_count
        start = skip_character(word, start, size)
    return count


def index_words(
    RowMapper mapper not None, const uint8_t[::1] data, const int64_t[::1] bounds,
    int minn, int maxn, int threads,
):
    """Return `offsets` (word_count + 1,) and `rows`: bracketed word i has rows[offsets[i]:offsets[i + 1]]."""
    if (minn < 1 and maxn > 0) or maxn > MAX_NGRAM_CHARACTERS:
        raise ValueError(f"minn={minn} and maxn={maxn} must be in 1..{MAX_NGRAM_CHARACTERS}")
    cdef const uint8_t* text = get_address(data)
    cdef int64_t count = bounds.shape[0] - 1, i
    cdef int64_t[::1] offsets = np.zeros(count + 1, np.int64)
    for i in prange(count, nogil=True, num_threads=threads, schedule="dynamic", chunksize=1024):
        offsets[i + 1] = index_word(mapper, text + bounds[i], bounds[i + 1] - bounds[i], minn, maxn, NULL)
    np.cumsum(offsets, out=offsets.base)
    indices = np.empty(offsets[count], np.uint32)
    cdef uint32_t[::1] rows = indices
    for i in prange(count, nogil=True, num_threads=threads, schedule="dynamic", chunksize=1024):
        if offsets[i] < offsets[i + 1]:
            index_word(mapper, text + bounds[i], bounds[i + 1] - bounds[i], minn, maxn, &rows[offsets[i]])
    return offsets.base, indices


def index_ngrams(RowMapper mapper not None, const uint8_t[::1] data, const int64_t[::1] bounds):
    """Return the rows of the given n-grams, of shape (ngram_count, hash_count)."""
    cdef const uint8_t* text = get_address(data)
    cdef int64_t i, offset
    cdef int length
    indices = np.empty((bounds.shape[0] - 1, mapper.hash_count), np.uint32)
    cdef uint32_t[:, ::1] rows = indices
    for i in range(rows.shape[0]):
        offset, length = bounds[i], 0
        while offset < bounds[i + 1]:
            offset, length = skip_character(text, offset, bounds[i + 1]), length + 1
        mapper.write_rows(text + bounds[i], bounds[i + 1] - bounds[i], length, &rows[i, 0])
    return indices
