/* The primitives of `simd.h` for NEON with the dot product extension. */
#include <arm_neon.h>

enum { VECTOR_COLUMNS = 8 };
typedef int8x16_t Int8Vector;
typedef int16x8_t Int16Vector __attribute__((may_alias));
typedef int32x4_t Int32Vector;

PRIMITIVE Int16Vector broadcast_int16(int16_t x) { return vdupq_n_s16(x); }
PRIMITIVE Int16Vector add_saturating(Int16Vector x, Int16Vector y) { return vqaddq_s16(x, y); }
PRIMITIVE Int16Vector add_wrapping(Int16Vector x, Int16Vector y) { return (Int16Vector)vaddq_u16((uint16x8_t)x, (uint16x8_t)y); }
PRIMITIVE Int16Vector multiply_wrapping(Int16Vector x, Int16Vector y) { return (Int16Vector)vmulq_u16((uint16x8_t)x, (uint16x8_t)y); }
PRIMITIVE Int16Vector multiply_rounding(Int16Vector x, Int16Vector y) { return vqrdmulhq_s16(x, y); }
PRIMITIVE Int16Vector shift_right(Int16Vector x, int bits) { return x >> bits; }
PRIMITIVE Int8Vector pack_bytes(Int16Vector x, Int16Vector y) { return vqmovn_high_s16(vqmovn_s16(x), y); }
PRIMITIVE Int8Vector add_byte_offset(Int8Vector x) { return x; }
PRIMITIVE Int32Vector add_byte_products(Int32Vector total, Int8Vector x, Int8Vector y) { return vdotq_s32(total, x, y); }

/* There is no pairwise multiply-add of 16 bits, so the two elements of a pair lie 4 lanes apart. */
PRIMITIVE Int16Vector interleave_low(Int16Vector x, Int16Vector y) { return (Int16Vector)vzip1q_s64((int64x2_t)x, (int64x2_t)y); }
PRIMITIVE Int16Vector interleave_high(Int16Vector x, Int16Vector y) { return (Int16Vector)vzip2q_s64((int64x2_t)x, (int64x2_t)y); }

PRIMITIVE Int16Vector broadcast_pair(const int16_t *pair) {
    return (Int16Vector)vqtbl1q_u8(
        (uint8x16_t)vdupq_n_s32(load_four_bytes(pair)), (uint8x16_t){0, 1, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3, 2, 3});
}

PRIMITIVE Int32Vector add_products(Int32Vector total, Int16Vector x, Int16Vector y) {
    return vmlal_high_s16(vmlal_s16(total, vget_low_s16(x), vget_low_s16(y)), x, y);
}

PRIMITIVE Int16Vector pack_shifted(Int32Vector low, Int32Vector high, int bits) {
    return vqmovn_high_s32(vqmovn_s32(low >> bits), high >> bits);
}

PRIMITIVE void store_totals(int32_t *target, Int32Vector a, Int32Vector b, Int32Vector c, Int32Vector d) {
    vst1q_s32(target, vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d)));
}

#define store_byte_totals store_totals

PRIMITIVE void interleave_group(int8_t *target, const int8_t *rows, int64_t stride) {
    int8x16x4_t group = {{vld1q_s8(rows), vld1q_s8(rows + stride), vld1q_s8(rows + 2 * stride), vld1q_s8(rows + 3 * stride)}};
    vst4q_s8(target, group);
}
