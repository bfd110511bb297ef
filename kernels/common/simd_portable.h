/* The primitives of `simd.h` in the vector extension of GCC and Clang. */

enum { VECTOR_COLUMNS = 8, GROUP_ROWS = 2 };
typedef int16_t Int16Vector __attribute__((vector_size(16), may_alias));
typedef uint16_t Uint16Vector __attribute__((vector_size(16)));
typedef uint32_t Int32Vector __attribute__((vector_size(16)));
typedef int32_t SignedSums __attribute__((vector_size(16)));
/* Each 16-bit element of an `Int8Vector` holds two bytes, which shifts extract. */
typedef Int16Vector Int8Vector, ColumnSums;
#define BUILD_VECTOR(value) ({ Int16Vector result; for (int i = 0; i < 8; i++) result[i] = value; result; })
#define broadcast_sums broadcast_int16
#define shift_sums shift_right

PRIMITIVE Int16Vector broadcast_int16(int16_t x) { return (Int16Vector){0} + x; }
PRIMITIVE Int16Vector broadcast_pair(const int16_t *pair) { return BUILD_VECTOR(pair[i & 1]); }
PRIMITIVE Int16Vector add_wrapping(Int16Vector x, Int16Vector y) { return (Int16Vector)((Uint16Vector)x + (Uint16Vector)y); }
PRIMITIVE Int16Vector multiply_wrapping(Int16Vector x, Int16Vector y) { return (Int16Vector)((Uint16Vector)x * (Uint16Vector)y); }
PRIMITIVE Int16Vector shift_right(Int16Vector x, int bits) { return x >> bits; }
PRIMITIVE Int16Vector interleave_low(Int16Vector x, Int16Vector y) { return (Int16Vector){x[0], y[0], x[1], y[1], x[2], y[2], x[3], y[3]}; }
PRIMITIVE Int16Vector interleave_high(Int16Vector x, Int16Vector y) { return (Int16Vector){x[4], y[4], x[5], y[5], x[6], y[6], x[7], y[7]}; }
PRIMITIVE Int16Vector get_low_bytes(Int8Vector x) { return (Int16Vector)((Uint16Vector)x << 8) >> 8; }
PRIMITIVE Int8Vector add_byte_offset(Int8Vector x) { return x; }
PRIMITIVE Int8Vector broadcast_group(const int8_t *source) { return broadcast_int16(source[0] + 256 * source[1]); }

PRIMITIVE Int16Vector multiply_rounding(Int16Vector x, Int16Vector y) {
    Int16Vector high = BUILD_VECTOR(x[i] * y[i] >> 16);
    return add_wrapping(add_wrapping(high, high), (Int16Vector)((((Uint16Vector)multiply_wrapping(x, y) >> 14) + 1) >> 1));
}

PRIMITIVE Int8Vector pack_bytes(Int16Vector x, Int16Vector y) {
    return (x & 0xFF) | (Int16Vector)((Uint16Vector)y << 8);
}

PRIMITIVE Int16Vector add_saturating(Int16Vector x, Int16Vector y) {
    Int16Vector sum = add_wrapping(x, y), overflow = ((x ^ sum) & (y ^ sum)) >> 15;
    return (sum & ~overflow) | (((x >> 15) ^ INT16_MAX) & overflow);
}

PRIMITIVE Int32Vector add_products(Int32Vector total, Int16Vector x, Int16Vector y) {
    SignedSums even = ((SignedSums)((Int32Vector)x << 16) >> 16) * ((SignedSums)((Int32Vector)y << 16) >> 16);
    return total + (Int32Vector)even + (Int32Vector)(((SignedSums)x >> 16) * ((SignedSums)y >> 16));
}

PRIMITIVE Int32Vector add_byte_products(Int32Vector total, Int8Vector x, Int8Vector y) {
    Int16Vector products = add_wrapping(get_low_bytes(x) * get_low_bytes(y), (x >> 8) * (y >> 8));
    return (Int32Vector)add_wrapping((Int16Vector)total, products);
}

PRIMITIVE ColumnSums add_group_products(ColumnSums sums, Int8Vector coefficients, const int8_t *group) {
    return (ColumnSums)add_byte_products((Int32Vector)sums, coefficients, *(const Int8Vector *)group);
}

PRIMITIVE void interleave_group(int8_t *target, const int8_t *rows, int64_t stride) {
    Int8Vector a = *(const Int8Vector *)rows, b = *(const Int8Vector *)(rows + stride);
    ((Int8Vector *)target)[0] = pack_bytes(a, b);
    ((Int8Vector *)target)[1] = pack_bytes(a >> 8, b >> 8);
}

PRIMITIVE Int16Vector pack_shifted(Int32Vector low, Int32Vector high, int bits) {
    int32_t both[8];
    SignedSums halves[2] = {(SignedSums)low >> bits, (SignedSums)high >> bits};
    memcpy(both, halves, sizeof both);
    return BUILD_VECTOR(both[i] < INT16_MIN ? INT16_MIN : both[i] > INT16_MAX ? INT16_MAX : both[i]);
}

PRIMITIVE void store_totals(int32_t *target, Int32Vector a, Int32Vector b, Int32Vector c, Int32Vector d) {
    Int32Vector all[4] = {a, b, c, d};
    for (int i = 0; i < 4; i++) target[i] = (int32_t)(all[i][0] + all[i][1] + all[i][2] + all[i][3]);
}

PRIMITIVE void store_byte_totals(int32_t *target, Int32Vector a, Int32Vector b, Int32Vector c, Int32Vector d) {
    store_totals(target, a + (a >> 16), b + (b >> 16), c + (c >> 16), d + (d >> 16));
}
