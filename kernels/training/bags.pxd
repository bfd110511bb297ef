# Means of int16 rows, and sums of their updates. All sums are exact integers.
#
# A `..._columns` function processes groups of `vectors` SIMD vectors from `column` on, as many as fit, and returns
# the column that it reached. `vectors` is a constant at each call, so the compiler keeps the sums in registers.

from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t, uint32_t
from fixed_point cimport FRACTION_BITS, Matrix, get_row
from simd cimport (
    VECTOR_COLUMNS, Int16Vector, Int32Vector, add_products, add_saturating, broadcast_int32, broadcast_pair,
    interleave_high, interleave_low, load_int16, load_int32, pack_shifted, store_int16,
)


# Two input rows of a bag. If a bag's row count is odd, its last row is repeated with weight 0, and not trainable.
cdef struct SourcePair:
    uint32_t rows[2]
    int16_t weights[2]  # In units of 2^-FRACTION_BITS. They sum to 1 over the bag.
    uint16_t is_trainable[2]

cdef struct Bag:
    const SourcePair* source_pairs
    int32_t source_pair_count
    # Its mean is this row of `Loader.means`, which without subwords is the input matrix itself.
    uint32_t mean_row
    bint computes_mean  # False without subwords, or if the partition's batch has had the word already.

# row += damping * sum(updates[indices]), rounded stochastically.
cdef struct UpdateSum:
    int16_t* row
    const int16_t* updates
    const uint32_t* indices
    int count
    int64_t width
    int16_t damping[2]  # The factor, in units of 2^-FRACTION_BITS, and 0.
    const int32_t* dithers
    int32_t fine_dither


cdef inline int64_t average_columns(
    int16_t* mean, Matrix matrix, const SourcePair* pairs, int pair_count, int64_t column, int vectors
) noexcept nogil:
    cdef Int32Vector low[5]
    cdef Int32Vector high[5]
    cdef const int16_t* first
    cdef const int16_t* second
    cdef Int16Vector weights, x, y
    cdef int64_t pair
    cdef int v
    while column + vectors * VECTOR_COLUMNS <= matrix.width:
        for v in range(vectors):
            low[v] = high[v] = broadcast_int32(1 << (FRACTION_BITS - 1))
        for pair in range(pair_count):
            first = get_row(matrix, pairs[pair].rows[0]) + column
            second = get_row(matrix, pairs[pair].rows[1]) + column
            weights = broadcast_pair(pairs[pair].weights)
            for v in range(vectors):
                x, y = load_int16(first + v * VECTOR_COLUMNS), load_int16(second + v * VECTOR_COLUMNS)
                low[v] = add_products(low[v], interleave_low(x, y), weights)
                high[v] = add_products(high[v], interleave_high(x, y), weights)
        for v in range(vectors):
            store_int16(mean + column + v * VECTOR_COLUMNS, pack_shifted(low[v], high[v], FRACTION_BITS))
        column += vectors * VECTOR_COLUMNS
    return column


cdef inline void average_rows(int16_t* mean, Matrix matrix, const SourcePair* pairs, int pair_count) noexcept nogil:
    cdef int64_t column = average_columns(mean, matrix, pairs, pair_count, 0, 5)
    column = average_columns(mean, matrix, pairs, pair_count, column, 4)
    column = average_columns(mean, matrix, pairs, pair_count, column, 3)
    column = average_columns(mean, matrix, pairs, pair_count, column, 2)
    average_columns(mean, matrix, pairs, pair_count, column, 1)


cdef inline int64_t add_update_columns(const UpdateSum* terms, int64_t column, int vectors) noexcept nogil:
    cdef Int16Vector totals[10]
    cdef Int16Vector damping = broadcast_pair(terms.damping)
    cdef Int32Vector dithers
    cdef const int16_t* update
    cdef int16_t* row
    cdef int index, v
    while column + vectors * VECTOR_COLUMNS <= terms.width:
        update, row = terms.updates + terms.indices[0] * terms.width + column, terms.row + column
        for v in range(vectors):
            totals[v] = load_int16(update + v * VECTOR_COLUMNS)
        for index in range(1, terms.count):
            update = terms.updates + terms.indices[index] * terms.width + column
            for v in range(vectors):
                totals[v] = add_saturating(totals[v], load_int16(update + v * VECTOR_COLUMNS))
        if terms.damping[0] != 1 << FRACTION_BITS:
            for v in range(vectors):
                dithers = load_int32(terms.dithers + (column >> 1) + v * VECTOR_COLUMNS // 2, terms.fine_dither)
                totals[v] = pack_shifted(
                    add_products(dithers, interleave_low(totals[v], totals[v]), damping),
                    add_products(dithers, interleave_high(totals[v], totals[v]), damping),
                    FRACTION_BITS,
                )
        for v in range(vectors):
            store_int16(row + v * VECTOR_COLUMNS, add_saturating(load_int16(row + v * VECTOR_COLUMNS), totals[v]))
        column += vectors * VECTOR_COLUMNS
    return column


cdef inline void add_updates(const UpdateSum* terms) noexcept nogil:
    cdef int64_t column = add_update_columns(terms, 0, 10)
    column = add_update_columns(terms, column, 8)
    column = add_update_columns(terms, column, 6)
    column = add_update_columns(terms, column, 4)
    add_update_columns(terms, column, 2)
