/* Vector primitives on integers, for AVX-512, AVX2, NEON and plain C. `simd.pxd` describes each.
 *
 * Each acts alike on every group of 8 columns, and integer sums do not depend on their order, so all
 * versions give the same bits.
 */
#include <stdint.h>
#include <string.h>

#define PRIMITIVE static inline __attribute__((always_inline))

PRIMITIVE int32_t load_four_bytes(const void *source) {
    int32_t bytes;
    memcpy(&bytes, source, sizeof bytes);
    return bytes;
}

#if defined(GRAMSWEEP_AVX512) || defined(GRAMSWEEP_AVX2)
#include "simd_x86.h"
#elif defined(GRAMSWEEP_NEON)
#include "simd_neon.h"
#else
#include "simd_portable.h"
#endif

PRIMITIVE Int16Vector load_int16(const int16_t *source) { return *(const Int16Vector *)source; }
PRIMITIVE void store_int16(int16_t *target, Int16Vector x) { *(Int16Vector *)target = x; }
PRIMITIVE Int8Vector load_int8(const int8_t *source) { return *(const Int8Vector *)source; }
PRIMITIVE void store_int8(int8_t *target, Int8Vector x) { *(Int8Vector *)target = x; }
PRIMITIVE Int32Vector broadcast_int32(int32_t x) { return (Int32Vector){0} + x; }

PRIMITIVE Int32Vector load_int32(const int32_t *source, int32_t addend) {
    Int32Vector x;
    memcpy(&x, source, sizeof x);
    return x + addend;
}

#if defined(GRAMSWEEP_AVX512) || defined(GRAMSWEEP_NEON)
/* These instruction sets multiply and add four bytes at once, into 32 bits. */
enum { GROUP_ROWS = 4 };
typedef struct { Int32Vector low, high; } ColumnSums;

PRIMITIVE ColumnSums broadcast_sums(int16_t x) { return (ColumnSums){broadcast_int32(x), broadcast_int32(x)}; }
PRIMITIVE Int16Vector shift_sums(ColumnSums sums, int bits) { return pack_shifted(sums.low, sums.high, bits); }
PRIMITIVE Int8Vector broadcast_group(const int8_t *source) { return (Int8Vector)broadcast_int32(load_four_bytes(source)); }

PRIMITIVE ColumnSums add_group_products(ColumnSums sums, Int8Vector coefficients, const int8_t *group) {
    sums.low = add_byte_products(sums.low, coefficients, load_int8(group));
    sums.high = add_byte_products(sums.high, coefficients, load_int8(group + 2 * VECTOR_COLUMNS));
    return sums;
}
#endif
