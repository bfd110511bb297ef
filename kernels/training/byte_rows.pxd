# Copies of int16 rows in 8 bits, which halve the instructions of a tile's matrix products, and their dot products.
#
# Each row is scaled to a fixed norm, so a dot product fits in 16 bits. At 300 dimensions the rounding changes a row by
# about 5%, which is far below the sampling noise of a gradient.

from libc.math cimport sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t
from simd cimport (
    VECTOR_COLUMNS, Int8Vector, Int16Vector, Int32Vector, add_byte_offset, add_byte_products, add_products,
    broadcast_int16, broadcast_int32, load_int8, load_int16, multiply_rounding, pack_bytes, shift_right,
    store_byte_totals, store_int8, store_totals,
)
from tile cimport QUAD


cdef enum:
    MAX_HIDDEN_NORM = 126
    MAX_OUTPUT_NORM = 89  # Any two columns then sum to at most 128, as `add_byte_products` requires.
    NORM_SHIFT = 3  # Keeps a squared norm within 32 bits.

# Row i is close to values[i] * scales[i], in weight units.
cdef struct ByteRows:
    int8_t* values  # Shape (rows, width).
    float* scales
    int32_t* offset_scores  # What `add_byte_offset` on the other factor adds to a dot product with each row.


cdef inline void compute_multipliers(
    const int16_t** rows, int64_t width, float norm, int32_t* multipliers
) noexcept nogil:
    """Write the factors, in units of 2^-15, that scale four rows to at most `norm`."""
    cdef Int32Vector totals[QUAD]
    cdef int32_t squares[QUAD]
    cdef Int16Vector x
    cdef int64_t vector
    cdef int32_t multiplier
    cdef int index
    for index in range(QUAD):
        totals[index] = broadcast_int32(0)
    for vector in range(width // VECTOR_COLUMNS):
        for index in range(QUAD):
            x = shift_right(load_int16(rows[index] + vector * VECTOR_COLUMNS), NORM_SHIFT)
            totals[index] = add_products(totals[index], x, x)
    store_totals(squares, totals[0], totals[1], totals[2], totals[3])
    for index in range(QUAD):
        # The added constant covers the bits that the shift drops.
        multiplier = <int32_t>(norm * (32768 >> NORM_SHIFT) / (sqrtf(<uint32_t>squares[index]) + <float>1.5))
        multipliers[index] = min(max(multiplier, -32767), 32767)


cdef inline void quantise_quad(
    ByteRows target, int first_row, const int16_t** rows, int64_t width, const int32_t* multipliers
) noexcept nogil:
    cdef Int8Vector offset = add_byte_offset(pack_bytes(broadcast_int16(0), broadcast_int16(0))), values
    cdef Int32Vector totals[QUAD]
    cdef Int16Vector factors[QUAD]
    cdef const int16_t* sources[QUAD]
    cdef int64_t column = 0
    cdef int index
    for index in range(QUAD):
        totals[index], factors[index] = broadcast_int32(0), broadcast_int16(multipliers[index])
        target.scales[first_row + index], sources[index] = <float>32768 / multipliers[index], rows[index]
    while column < width:
        for index in range(QUAD):
            values = pack_bytes(
                multiply_rounding(load_int16(sources[index] + column), factors[index]),
                multiply_rounding(load_int16(sources[index] + column + VECTOR_COLUMNS), factors[index]),
            )
            store_int8(target.values + (first_row + index) * width + column, values)
            totals[index] = add_byte_products(totals[index], offset, values)
        column += 2 * VECTOR_COLUMNS
    store_byte_totals(target.offset_scores + first_row, totals[0], totals[1], totals[2], totals[3])


cdef inline void quantise_rows(
    ByteRows target, const int16_t** rows, int start, int stop, int64_t width, float norm
) noexcept nogil:
    """Convert rows[start:stop], in whole quads. A negative `norm` negates them."""
    cdef int32_t multipliers[2][QUAD]
    cdef int quad_count = (stop - start + QUAD - 1) // QUAD, quad, row
    # The next quad's norms are computed first, which hides the latency of the square root and the division.
    for quad in range(-1, quad_count):
        row = start + quad * QUAD
        if quad + 1 < quad_count:
            compute_multipliers(rows + row + QUAD, width, norm, multipliers[~quad & 1])
        if quad >= 0:
            quantise_quad(target, row, rows + row, width, multipliers[quad & 1])


cdef inline void add_row_offsets(int8_t* target, const int8_t* rows, int64_t size) noexcept nogil:
    cdef int64_t vector
    for vector in range(size // (2 * VECTOR_COLUMNS)):
        store_int8(target + 2 * vector * VECTOR_COLUMNS, add_byte_offset(load_int8(rows + 2 * vector * VECTOR_COLUMNS)))


cdef inline void compute_dot_products(
    int32_t* first_results, int32_t* second_results, const int8_t* first, const int8_t* second, const int8_t* rows,
    int64_t width,
) noexcept nogil:
    """Multiply `first` and `second`, which have the byte offset, with four consecutive rows."""
    cdef Int32Vector first_totals[QUAD]
    cdef Int32Vector second_totals[QUAD]
    cdef Int8Vector x, y, row
    cdef int64_t column = 0
    cdef int index
    for index in range(QUAD):
        first_totals[index] = second_totals[index] = broadcast_int32(0)
    while True:
        x, y = load_int8(first + column), load_int8(second + column)
        for index in range(QUAD):
            row = load_int8(rows + index * width + column)
            first_totals[index] = add_byte_products(first_totals[index], x, row)
            second_totals[index] = add_byte_products(second_totals[index], y, row)
        column += 2 * VECTOR_COLUMNS
        if column == width:
            break
    store_byte_totals(first_results, first_totals[0], first_totals[1], first_totals[2], first_totals[3])
    store_byte_totals(second_results, second_totals[0], second_totals[1], second_totals[2], second_totals[3])
