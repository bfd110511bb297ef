"""Maintains the k highest scores of each query over successive blocks of candidates."""

from libc.stdint cimport int64_t

cdef enum:
    GROUP_SIZE = 64


cdef inline bint is_worse(float score, int64_t row, float other_score, int64_t other_row) noexcept nogil:
    return score < other_score or (score == other_score and row > other_row)


cdef void replace_worst(float* scores, int64_t* rows, int64_t k, float score, int64_t row) noexcept nogil:
    cdef int64_t parent = 0, child = 1
    while child < k:
        if child + 1 < k and is_worse(scores[child + 1], rows[child + 1], scores[child], rows[child]):
            child += 1
        if not is_worse(scores[child], rows[child], score, row):
            break
        scores[parent], rows[parent] = scores[child], rows[child]
        parent, child = child, 2 * child + 1
    scores[parent], rows[parent] = score, row


cdef inline bint has_score_above(const float* scores, float threshold) noexcept nogil:
    cdef int match_count = 0, i
    for i in range(GROUP_SIZE):  # No early exit, so that the compiler vectorises the loop.
        match_count += scores[i] > threshold
    return match_count


def update_top_k(const float[:, ::1] block, int64_t first_row, float[:, ::1] scores, int64_t[:, ::1] rows):
    """Merge block[query, i], the score of row `first_row + i`, into `scores` and `rows` (query_count, k).

    Each query's entries are a min-heap, initialised to -inf. Ties keep the lower row index.
    """
    cdef int64_t width = block.shape[1], k = scores.shape[1], query, group, start, i
    with nogil:
        for query in range(block.shape[0]):
            for group in range((width + GROUP_SIZE - 1) // GROUP_SIZE):
                start = group * GROUP_SIZE
                if start + GROUP_SIZE <= width and not has_score_above(&block[query, start], scores[query, 0]):
                    continue
                for i in range(start, min(start + GROUP_SIZE, width)):
                    if block[query, i] > scores[query, 0]:
                        replace_worst(&scores[query, 0], &rows[query, 0], k, block[query, i], first_row + i)
