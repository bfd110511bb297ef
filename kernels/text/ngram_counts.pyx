"""Exact counts of character n-grams.

A suffix is the longest n-gram that starts at an offset; every n-gram is a prefix of one. Sorting the suffixes
makes equal n-grams adjacent, in byte order. Suffixes are first partitioned into buckets by their leading bytes,
so that threads sort and count buckets that share no n-gram.
"""

from cython.parallel cimport prange
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp

from packed cimport MAX_NGRAM_CHARACTERS, get_address, skip_character

import numpy as np

cdef enum:
    BUCKET_COUNT = 65536


cdef struct Suffix:
    uint64_t head  # The first eight bytes, big-endian, which decide most comparisons.
    const uint8_t* text
    uint32_t size
    uint32_t word  # Index of the word that contains the suffix.


cdef int compare_suffixes(const void* first, const void* second) noexcept nogil:
    cdef const Suffix* a = <const Suffix*>first
    cdef const Suffix* b = <const Suffix*>second
    cdef int order = (a.head > b.head) - (a.head < b.head)
    if not order and min(a.size, b.size) > 8:
        order = memcmp(a.text + 8, b.text + 8, min(a.size, b.size) - 8)
    return order if order else (a.size > b.size) - (a.size < b.size)


cdef inline uint8_t get_byte(const Suffix* suffix, int64_t offset) noexcept nogil:
    return suffix.head >> (56 - 8 * offset) & 0xFF if offset < 8 else suffix.text[offset]


cdef void partition_suffixes(
    const uint8_t* text, const int64_t[::1] bounds, int minn, int maxn, int64_t[::1] cursors, Suffix* suffixes
) noexcept nogil:
    """Increment `cursors` (BUCKET_COUNT,) once per suffix. Unless `suffixes` is NULL, store it at the cursor."""
    cdef int64_t word, start, stop, end, i
    cdef int length, bucket
    cdef uint64_t head
    for word in range(bounds.shape[0] - 1):
        start = stop = bounds[word]
        end, length = bounds[word + 1], 0
        while True:
            while length < maxn and stop < end:
                stop, length = skip_character(text, stop, end), length + 1
            if length < minn:
                break
            bucket = text[start] << 8 | (text[start + 1] if minn > 1 else 0)
            if suffixes:
                head = 0
                for i in range(min(8, stop - start)):
                    head |= <uint64_t>text[start + i] << (56 - 8 * i)
                suffixes[cursors[bucket]] = Suffix(head, text + start, stop - start, word)
            cursors[bucket] += 1
            start, length = skip_character(text, start, end), length - 1


cdef struct NgramCounts:
    const uint8_t* text
    const int64_t* weights  # (word_count,)
    int64_t* starts         # (ngram_count,): offsets in `text`
    int64_t* sizes          # (ngram_count,): bytes
    int64_t* counts         # (ngram_count,): sums of `weights`


cdef int64_t count_sorted(
    const Suffix* suffixes, int64_t count, int minn, int64_t ngram_id, const NgramCounts* result
) noexcept nogil:
    """Number the distinct n-grams of sorted `suffixes` from `ngram_id` on, and return the next id.

    Unless `result` is NULL, store their spans and counts.
    """
    cdef int64_t[MAX_NGRAM_CHARACTERS + 1] ids, sizes  # The last n-gram of each length.
    cdef int64_t i, size, common_size = 0
    cdef int length, previous_length = 0
    cdef const Suffix* suffix
    for i in range(count):
        suffix, common_size, length = suffixes + i, 0, 0
        while i and common_size < min(suffix.size, suffixes[i - 1].size):
            if get_byte(suffix, common_size) != get_byte(suffixes + i - 1, common_size):
                break
            common_size += 1
        for size in range(1, suffix.size + 1):
            if size < suffix.size and get_byte(suffix, size) & 0xC0 == 0x80:
                continue
            length += 1
            if length < minn:
                continue
            if size > common_size or length > previous_length or size != sizes[length]:
                ids[length], sizes[length] = ngram_id, size
                if result:
                    result.starts[ngram_id], result.sizes[ngram_id] = suffix.text - result.text, size
                ngram_id += 1
            if result:
                result.counts[ids[length]] += result.weights[suffix.word]
        previous_length = length
    return ngram_id


def count_ngrams(
    const uint8_t[::1] data,
    const int64_t[::1] bounds,   # (word_count + 1,)
    const int64_t[::1] weights,  # (word_count,)
    int minn, int maxn, int threads,
):
    """Return the distinct n-grams of bracketed words in byte order: (3, ngram_count) starts, sizes, counts."""
    if not 1 <= minn <= maxn <= MAX_NGRAM_CHARACTERS:
        raise ValueError(f"minn={minn} and maxn={maxn} must be in 1..{MAX_NGRAM_CHARACTERS}")
    cdef const uint8_t* text = get_address(data)
    cdef int64_t[::1] edges = np.zeros(BUCKET_COUNT + 1, np.int64)  # Offsets in `suffixes`.
    cdef int64_t[::1] first_ids = np.zeros(BUCKET_COUNT + 1, np.int64)
    cdef int bucket
    partition_suffixes(text, bounds, minn, maxn, edges[1:], NULL)
    edges = np.cumsum(edges)
    storage = np.empty(edges[BUCKET_COUNT] * sizeof(Suffix), np.uint8)
    cdef Suffix* suffixes = <Suffix*>get_address(storage)
    partition_suffixes(text, bounds, minn, maxn, edges.copy(), suffixes)
    for bucket in prange(BUCKET_COUNT, nogil=True, num_threads=threads, schedule="dynamic"):
        qsort(suffixes + edges[bucket], edges[bucket + 1] - edges[bucket], sizeof(Suffix), compare_suffixes)
        first_ids[bucket + 1] = count_sorted(suffixes + edges[bucket], edges[bucket + 1] - edges[bucket], minn, 0, NULL)
    first_ids = np.cumsum(first_ids)
    ngrams = np.zeros((3, first_ids[BUCKET_COUNT]), np.int64)
    if not ngrams.size:
        return ngrams
    cdef int64_t[:, ::1] output = ngrams
    cdef NgramCounts result = NgramCounts(text, &weights[0], &output[0, 0], &output[1, 0], &output[2, 0])
    for bucket in prange(BUCKET_COUNT, nogil=True, num_threads=threads, schedule="dynamic"):
        count_sorted(suffixes + edges[bucket], edges[bucket + 1] - edges[bucket], minn, first_ids[bucket], &result)
    return ngrams
