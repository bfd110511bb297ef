# Converts a float32 to and from decimal text. The C library is ten times slower, and depends on the locale.
#
# A double has 29 more mantissa bits than a float, which covers the error of scaling by a power of ten.
# `powers[k]` is 10^k, for k from -MAX_EXPONENT to MAX_EXPONENT.

from libc.math cimport rint
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef enum:
    MAX_EXPONENT = 80
    MAX_FLOAT_WIDTH = 50  # A delimiter, a sign, "0." and the 45 decimals of the smallest float.


cdef inline double reinterpret_float(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline char* format_float(char* cursor, float value, const double* powers) noexcept nogil:
    """Write the shortest decimal that parses to `value`, with no exponent. Return its end."""
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    cursor[0] = c"-"
    cursor, bits = cursor + (bits >> 31), bits & 0x7FFFFFFF
    if bits >= 0x7F800000:
        memcpy(cursor, b"inf" if bits == 0x7F800000 else b"nan", 3)
        return cursor + 3
    if bits == 0:
        return format_decimal(cursor, 0, 0)
    cdef double magnitude = reinterpret_float(bits), ulp_below = magnitude - reinterpret_float(bits - 1)
    cdef double ulp_above = reinterpret_float(bits + 1) - magnitude if bits < 0x7F7FFFFF else ulp_below
    cdef int scale = 9 - ((<int>(bits >> 23) - 127) * 1233 >> 12)  # Ten digits; log10(2) = 1233 / 2^12.
    # Every integer in (low, high], divided by 10^scale, rounds to `value`. 1e-4 covers rounding errors.
    cdef uint64_t low = <int64_t>((magnitude - ulp_below / 2) * powers[scale] + 1e-4)
    cdef uint64_t high = <int64_t>((magnitude + ulp_above / 2) * powers[scale] - 1e-4)
    while high // 10 > low // 10:
        low, high, scale = low // 10, high // 10, scale - 1
    return format_decimal(cursor, min(max(<uint64_t><int64_t>rint(magnitude * powers[scale]), low + 1), high), scale)


cdef inline char* format_decimal(char* cursor, uint32_t digits, int scale) noexcept nogil:
    """Write digits / 10^scale. Return its end."""
    cdef char reversed_text[MAX_FLOAT_WIDTH]
    cdef int count = 0, i
    while count < -scale:
        reversed_text[count], count = c"0", count + 1
    while count < scale:
        reversed_text[count], count, digits = c"0" + digits % 10, count + 1, digits // 10
    reversed_text[count], count = c".", count + (scale > 0)
    while True:
        reversed_text[count], count, digits = c"0" + digits % 10, count + 1, digits // 10
        if not digits:
            break
    for i in range(count):
        cursor[i] = reversed_text[count - 1 - i]
    return cursor + count


cdef inline bint is_digit(const char* cursor, const char* end) noexcept nogil:
    return cursor < end and <unsigned char>(cursor[0] - c"0") < 10


cdef inline const char* parse_float(
    const char* cursor, const char* end, float* value, const double* powers
) noexcept nogil:
    """Parse a number such as `-1.5` or `2e-3`. Return its end, or NULL for any other syntax."""
    cdef bint is_negative = cursor < end and cursor[0] == c"-", has_digits = False, in_fraction = False, is_inverse
    cdef int64_t digits = 0, power = 0, exponent = 0
    cursor += is_negative
    while True:
        if is_digit(cursor, end):
            if digits < 100000000000000000LL:
                digits, power = 10 * digits + (cursor[0] - c"0"), power - in_fraction
            else:
                power += not in_fraction
            has_digits = True
        elif cursor < end and cursor[0] == c"." and not in_fraction:
            in_fraction = True
        else:
            break
        cursor += 1
    if end - cursor > 1 and cursor[0] | 32 == c"e":
        is_inverse = cursor[1] == c"-"
        cursor += 1 + (is_inverse or cursor[1] == c"+")
        has_digits &= is_digit(cursor, end)
        while is_digit(cursor, end) and exponent < 1000:
            exponent, cursor = 10 * exponent + (cursor[0] - c"0"), cursor + 1
        power += -exponent if is_inverse else exponent
    if not has_digits or max(power, -power) > MAX_EXPONENT:
        return NULL
    # Unlike their inverses, powers up to 10^22 are exact.
    value[0] = (digits / powers[-power] if power < 0 else digits * powers[power]) * (1 - 2 * <int>is_negative)
    return cursor
