/* Vectors of eight floats or integers, on every instruction set. `float8.pxd` describes them. */
#include <stdint.h>
#include <string.h>

#define FLOAT8_PRIMITIVE static inline __attribute__((always_inline))

typedef float Float8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t Int32x8 __attribute__((vector_size(32), aligned(4), may_alias));

FLOAT8_PRIMITIVE Float8 broadcast_float(float x) { return (Float8){x, x, x, x, x, x, x, x}; }
FLOAT8_PRIMITIVE Float8 convert_to_floats(Int32x8 x) { return __builtin_convertvector(x, Float8); }
FLOAT8_PRIMITIVE Int32x8 truncate_to_integers(Float8 x) { return __builtin_convertvector(x, Int32x8); }
FLOAT8_PRIMITIVE Int32x8 view_as_integers(Float8 x) { return (Int32x8)x; }
FLOAT8_PRIMITIVE Float8 view_as_floats(Int32x8 x) { return (Float8)x; }

#ifdef __AVX2__
#include <immintrin.h>

FLOAT8_PRIMITIVE Float8 compute_maxima(Float8 x, Float8 y) { return _mm256_max_ps(x, y); }

FLOAT8_PRIMITIVE void store_low_bytes(int8_t *target, Int32x8 x) {
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
    _mm_storel_epi64((__m128i *)target, _mm_packs_epi16(halves, halves));
}

#else
/* A comparison of 32 bytes would be split into scalars. The sign of a difference is not. */
FLOAT8_PRIMITIVE Float8 compute_maxima(Float8 x, Float8 y) {
    Int32x8 is_less = (Int32x8)(x - y) >> 31;
    return (Float8)(((Int32x8)x & ~is_less) | ((Int32x8)y & is_less));
}

FLOAT8_PRIMITIVE void store_low_bytes(int8_t *target, Int32x8 x) {
    typedef int16_t Int16x8 __attribute__((vector_size(16)));
    typedef int8_t Int8x8 __attribute__((vector_size(8)));
    Int8x8 bytes = __builtin_convertvector(__builtin_convertvector(x, Int16x8), Int8x8);
    memcpy(target, &bytes, sizeof bytes);
}
#endif
