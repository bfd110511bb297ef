from libc.stdint cimport int8_t, int16_t, int32_t, int64_t


cdef extern from "simd.h" nogil:
    enum:
        VECTOR_COLUMNS  # Columns in one `Int16Vector`. An `Int8Vector` has twice as many, an `Int32Vector` half.
        GROUP_ROWS  # Rows of bytes that one instruction multiplies and adds: 2 or 4.

    ctypedef struct Int8Vector:
        pass

    ctypedef struct Int16Vector:
        pass

    ctypedef struct Int32Vector:
        pass

    # Sums of products for the columns of one `Int16Vector`. Each must stay within 16 bits.
    ctypedef struct ColumnSums:
        pass

    Int16Vector load_int16(const int16_t* source)
    void store_int16(int16_t* target, Int16Vector x)
    Int16Vector broadcast_int16(int16_t x)
    Int16Vector add_saturating(Int16Vector x, Int16Vector y)
    Int16Vector add_wrapping(Int16Vector x, Int16Vector y)
    Int16Vector multiply_wrapping(Int16Vector x, Int16Vector y)
    # x * y / 2^15, rounded to the nearest integer.
    Int16Vector multiply_rounding(Int16Vector x, Int16Vector y)
    Int16Vector shift_right(Int16Vector x, int bits)
    # The pairs (x[i], y[i]), from the first or the last four of every eight columns.
    Int16Vector interleave_low(Int16Vector x, Int16Vector y)
    Int16Vector interleave_high(Int16Vector x, Int16Vector y)
    Int16Vector broadcast_pair(const int16_t* pair)

    Int32Vector broadcast_int32(int32_t x)
    Int32Vector load_int32(const int32_t* source, int32_t addend)
    # total[i] + the dot product of pair i of x and pair i of y.
    Int32Vector add_products(Int32Vector total, Int16Vector x, Int16Vector y)
    # Shift right by `bits`, saturate, and restore the column order.
    Int16Vector pack_shifted(Int32Vector low, Int32Vector high, int bits)
    # Write the horizontal sum of each of the four vectors.
    void store_totals(int32_t* target, Int32Vector a, Int32Vector b, Int32Vector c, Int32Vector d)

    Int8Vector load_int8(const int8_t* source)
    void store_int8(int8_t* target, Int8Vector x)
    # The columns of x and y, which must fit in a byte, in an order that depends on the instruction set.
    Int8Vector pack_bytes(Int16Vector x, Int16Vector y)
    # Add 128 where the first factor of a byte product is unsigned, as on x86.
    Int8Vector add_byte_offset(Int8Vector x)
    # Add the products of x, which has the offset, and y. Two values of y must sum to at most 128 in magnitude.
    Int32Vector add_byte_products(Int32Vector total, Int8Vector x, Int8Vector y)
    # As `store_totals`, for results of `add_byte_products`. Only the low 16 bits of each sum are defined.
    void store_byte_totals(int32_t* target, Int32Vector a, Int32Vector b, Int32Vector c, Int32Vector d)

    # Read an `Int8Vector` from each of GROUP_ROWS rows. Write two groups: one for each argument of `pack_bytes`.
    void interleave_group(int8_t* target, const int8_t* rows, int64_t stride)
    # GROUP_ROWS coefficients from 0 to 127.
    Int8Vector broadcast_group(const int8_t* source)
    ColumnSums broadcast_sums(int16_t x)
    # Add the group's rows, each times its coefficient. A group has GROUP_ROWS * VECTOR_COLUMNS bytes.
    ColumnSums add_group_products(ColumnSums sums, Int8Vector coefficients, const int8_t* group)
    Int16Vector shift_sums(ColumnSums sums, int bits)

    void prefetch "__builtin_prefetch"(const void* address, int will_write, int locality)
