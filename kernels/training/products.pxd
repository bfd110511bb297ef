# Adds weighted sums of byte rows to int16 rows. All sums are exact integers.

from libc.stdint cimport int8_t, int16_t, int64_t
from loading cimport Loader, advance_loading
from simd cimport (
    GROUP_ROWS, VECTOR_COLUMNS, ColumnSums, Int8Vector, Int16Vector, add_group_products, add_saturating, add_wrapping,
    broadcast_group, broadcast_int16, broadcast_sums, interleave_group, load_int16, multiply_wrapping, shift_sums,
    store_int16,
)
from tile cimport Span


cdef enum:
    MAX_VECTORS = 10
    GROUP_SIZE = GROUP_ROWS * VECTOR_COLUMNS

# values += factor * ((coefficients @ operands + dither) >> shift)
cdef struct ProductRow:
    int16_t* values
    const int8_t* coefficients
    Span groups  # The groups of operands that it uses besides the shared ones.
    int16_t dither
    int16_t shift
    int16_t factor

# Operand rows are taken in groups of GROUP_ROWS.
cdef struct RowProduct:
    const int8_t* operands  # Shape (GROUP_ROWS * group_count, width).
    int group_count
    int first_shared_group  # Every result uses the groups from this one on.
    int coefficient_stride  # From one group's coefficients to the next group's.
    const ProductRow* results  # Shape (result_count,).
    int result_count
    int wrapping_count  # The first results are added modulo 2^16, and the others with saturation.
    int64_t width
    int8_t* interleaved  # A buffer with the size of `operands`.
    Loader* loader


cdef inline void accumulate_groups(
    ColumnSums* sums, const int8_t* operands, const int8_t* coefficients, int64_t stride, Span groups, int vectors
) noexcept nogil:
    cdef const int8_t* stop = operands + groups.stop * vectors * GROUP_SIZE
    cdef Int8Vector factors
    cdef int v
    operands, coefficients = operands + groups.start * vectors * GROUP_SIZE, coefficients + groups.start * stride
    while operands < stop:
        factors = broadcast_group(coefficients)
        for v in range(vectors):
            sums[v] = add_group_products(sums[v], factors, operands + v * GROUP_SIZE)
        operands += vectors * GROUP_SIZE
        coefficients += stride


cdef inline void multiply_result_columns(
    const RowProduct* product, ProductRow result, bint wraps, int64_t column, int vectors
) noexcept nogil:
    cdef ColumnSums sums[MAX_VECTORS]
    cdef int16_t* values = result.values + column
    cdef Int16Vector x, factor = broadcast_int16(result.factor)
    cdef Span shared_groups = Span(product.first_shared_group, product.group_count)
    cdef int stride = product.coefficient_stride, v
    for v in range(vectors):
        sums[v] = broadcast_sums(result.dither)
    accumulate_groups(sums, product.interleaved, result.coefficients, stride, result.groups, vectors)
    accumulate_groups(sums, product.interleaved, result.coefficients, stride, shared_groups, vectors)
    for v in range(vectors):
        x = multiply_wrapping(shift_sums(sums[v], result.shift), factor)
        if wraps:
            store_int16(values + v * VECTOR_COLUMNS, add_wrapping(load_int16(values + v * VECTOR_COLUMNS), x))
        else:
            store_int16(values + v * VECTOR_COLUMNS, add_saturating(x, load_int16(values + v * VECTOR_COLUMNS)))


cdef inline int64_t multiply_columns(RowProduct product, int64_t column, int vectors) noexcept nogil:
    """Process `vectors` SIMD vectors at a time from `column` on, and return the column reached.

    `vectors` is an even constant at each call, so the compiler keeps the sums in registers.
    """
    cdef int min_work = 4 + product.group_count - product.first_shared_group, group, index
    cdef ProductRow result
    while column + vectors * VECTOR_COLUMNS <= product.width:
        for group in range(product.group_count):
            for index in range(vectors // 2):
                interleave_group(
                    product.interleaved + (group * vectors + 2 * index) * GROUP_SIZE,
                    product.operands + group * GROUP_ROWS * product.width + column + 2 * index * VECTOR_COLUMNS,
                    product.width,
                )
        for index in range(product.result_count):
            result = product.results[index]
            advance_loading(product.loader, min_work + result.groups.stop - result.groups.start)
            multiply_result_columns(&product, result, index < product.wrapping_count, column, vectors)
        column += vectors * VECTOR_COLUMNS
    return column


cdef inline void multiply_rows(RowProduct product) noexcept nogil:
    cdef int64_t column = multiply_columns(product, 0, MAX_VECTORS)
    column = multiply_columns(product, column, 8)
    column = multiply_columns(product, column, 6)
    column = multiply_columns(product, column, 4)
    multiply_columns(product, column, 2)
