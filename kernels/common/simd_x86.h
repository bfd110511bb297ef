/* The primitives of `simd.h` for AVX2, and for AVX-512 with VNNI. */
#include <immintrin.h>

/* Accumulating instructions are in assembly: given intrinsics, GCC copies each accumulator in every iteration. */

#ifdef GRAMSWEEP_AVX512
enum { VECTOR_COLUMNS = 32 };
#define OP(name) _mm512_##name
typedef __m512i Int16Vector, Int8Vector;
#else
enum { VECTOR_COLUMNS = 16 };
#define OP(name) _mm256_##name
typedef __m256i Int16Vector, Int8Vector;
#endif
typedef int32_t Int32Vector __attribute__((vector_size(2 * VECTOR_COLUMNS)));

PRIMITIVE Int16Vector broadcast_int16(int16_t x) { return OP(set1_epi16)(x); }
PRIMITIVE Int16Vector broadcast_pair(const int16_t *pair) { return OP(set1_epi32)(load_four_bytes(pair)); }
PRIMITIVE Int16Vector add_wrapping(Int16Vector x, Int16Vector y) { return OP(add_epi16)(x, y); }
PRIMITIVE Int16Vector multiply_wrapping(Int16Vector x, Int16Vector y) { return OP(mullo_epi16)(x, y); }
PRIMITIVE Int16Vector multiply_rounding(Int16Vector x, Int16Vector y) { return OP(mulhrs_epi16)(x, y); }
PRIMITIVE Int16Vector shift_right(Int16Vector x, int bits) { return OP(srai_epi16)(x, bits); }
PRIMITIVE Int16Vector interleave_low(Int16Vector x, Int16Vector y) { return OP(unpacklo_epi16)(x, y); }
PRIMITIVE Int16Vector interleave_high(Int16Vector x, Int16Vector y) { return OP(unpackhi_epi16)(x, y); }
PRIMITIVE Int8Vector pack_bytes(Int16Vector x, Int16Vector y) { return OP(packs_epi16)(x, y); }
PRIMITIVE Int8Vector add_byte_offset(Int8Vector x) { return x ^ OP(set1_epi8)(-128); }

PRIMITIVE Int16Vector add_saturating(Int16Vector x, Int16Vector y) {
    __asm__("vpaddsw %1, %0, %0" : "+v"(x) : "vm"(y));
    return x;
}

PRIMITIVE Int16Vector pack_shifted(Int32Vector low, Int32Vector high, int bits) {
    return OP(packs_epi32)((Int16Vector)(low >> bits), (Int16Vector)(high >> bits));
}

#define FOLD(add, size, x, y) \
    OP(add)(OP(unpacklo_##size)((Int16Vector)x, (Int16Vector)y), OP(unpackhi_##size)((Int16Vector)x, (Int16Vector)y))

PRIMITIVE void store_totals(int32_t *target, Int32Vector a, Int32Vector b, Int32Vector c, Int32Vector d) {
    Int16Vector all = FOLD(add_epi32, epi64, FOLD(add_epi32, epi32, a, b), FOLD(add_epi32, epi32, c, d));
#ifdef GRAMSWEEP_AVX512
    __m256i half = _mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));
#else
    __m256i half = all;
#endif
    _mm_storeu_si128((__m128i *)target, _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1)));
}

#ifdef GRAMSWEEP_AVX512
PRIMITIVE Int32Vector add_products(Int32Vector total, Int16Vector x, Int16Vector y) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(x), "v"(y));
    return total;
}

PRIMITIVE Int32Vector add_byte_products(Int32Vector total, Int8Vector x, Int8Vector y) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(x), "v"(y));
    return total;
}

#define store_byte_totals store_totals

PRIMITIVE void interleave_group(int8_t *target, const int8_t *rows, int64_t stride) {
    Int8Vector a = *(const Int8Vector *)rows, b = *(const Int8Vector *)(rows + stride);
    Int8Vector c = *(const Int8Vector *)(rows + 2 * stride), d = *(const Int8Vector *)(rows + 3 * stride);
    ((Int8Vector *)target)[0] = interleave_low(OP(unpacklo_epi8)(a, b), OP(unpacklo_epi8)(c, d));
    ((Int8Vector *)target)[1] = interleave_high(OP(unpacklo_epi8)(a, b), OP(unpacklo_epi8)(c, d));
    ((Int8Vector *)target)[2] = interleave_low(OP(unpackhi_epi8)(a, b), OP(unpackhi_epi8)(c, d));
    ((Int8Vector *)target)[3] = interleave_high(OP(unpackhi_epi8)(a, b), OP(unpackhi_epi8)(c, d));
}

#else
/* AVX2 multiplies and adds two bytes at once, into 16 bits. */
enum { GROUP_ROWS = 2 };
typedef __m256i ColumnSums;
#define broadcast_sums broadcast_int16
#define shift_sums shift_right

PRIMITIVE Int32Vector add_products(Int32Vector total, Int16Vector x, Int16Vector y) {
    return (Int32Vector)_mm256_add_epi32((Int16Vector)total, _mm256_madd_epi16(x, y));
}

PRIMITIVE Int32Vector add_byte_products(Int32Vector total, Int8Vector x, Int8Vector y) {
    Int8Vector products;
    __asm__("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+x"(total), "=&x"(products) : "x"(x), "x"(y));
    return total;
}

PRIMITIVE void store_byte_totals(int32_t *target, Int32Vector a, Int32Vector b, Int32Vector c, Int32Vector d) {
    __m256i all = FOLD(add_epi16, epi64, FOLD(add_epi16, epi32, a, b), FOLD(add_epi16, epi32, c, d));
    __m128i half = _mm_add_epi16(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
    _mm_storeu_si128((__m128i *)target, _mm_madd_epi16(half, _mm_set1_epi16(1)));
}

PRIMITIVE Int8Vector broadcast_group(const int8_t *source) {
    int16_t both;
    memcpy(&both, source, sizeof both);
    return broadcast_int16(both);
}

PRIMITIVE ColumnSums add_group_products(ColumnSums sums, Int8Vector coefficients, const int8_t *group) {
    __asm__("vpaddw %1, %0, %0" : "+x"(sums) : "x"(_mm256_maddubs_epi16(coefficients, *(const Int8Vector *)group)));
    return sums;
}

PRIMITIVE void interleave_group(int8_t *target, const int8_t *rows, int64_t stride) {
    Int8Vector a = *(const Int8Vector *)rows, b = *(const Int8Vector *)(rows + stride);
    ((Int8Vector *)target)[0] = _mm256_unpacklo_epi8(a, b);
    ((Int8Vector *)target)[1] = _mm256_unpackhi_epi8(a, b);
}
#endif
