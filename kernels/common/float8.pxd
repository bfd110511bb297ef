# Vectors of eight floats or integers. Cython takes them for scalars and emits C's operators, which the compiler applies
# to each element. The length is the same on every instruction set, so floating-point sums keep their order.

from libc.stdint cimport int8_t, int32_t


cdef extern from "float8.h" nogil:
    ctypedef float Float8
    ctypedef int32_t Int32x8

    Float8 broadcast_float(float x)
    Float8 convert_to_floats(Int32x8 x)
    Int32x8 truncate_to_integers(Float8 x)
    Int32x8 view_as_integers(Float8 x)
    Float8 view_as_floats(Int32x8 x)
    Float8 compute_maxima(Float8 x, Float8 y)
    # Write eight values from 0 to 127.
    void store_low_bytes(int8_t* target, Int32x8 x)


cdef inline float sum_elements(const Float8* vector) noexcept nogil:
    cdef const float* x = <const float*>vector
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]))


cdef inline float find_max_element(const Float8* vector) noexcept nogil:
    cdef const float* x = <const float*>vector
    return max(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7])


cdef inline Float8 apply_mask(Float8 x, Int32x8 mask) noexcept nogil:
    """Return x where `mask` is -1, and 0 where it is 0."""
    return view_as_floats(view_as_integers(x) & mask)


cdef inline Float8 compute_magnitudes(Float8 x) noexcept nogil:
    return view_as_floats(view_as_integers(x) & 0x7FFFFFFF)


cdef inline Float8 compute_exp(Float8 x) noexcept nogil:
    """Return e^x for x <= 0, with a relative error under 1e-5. A maths library's last bits would differ by machine."""
    x = compute_maxima(x, broadcast_float(-40)) * <float>1.442695041
    # Adding 1.5 * 2^23 rounds to an integer, which the low bits then hold.
    cdef Float8 shifted = x + <float>12582912, rest = x - (shifted - <float>12582912), square = rest * rest
    return view_as_floats(view_as_integers(shifted) - (0x4B400000 - 127) << 23) * (
        (<float>1 + rest * <float>0.6931242)
        + square * (<float>0.2402235 + rest * <float>0.0559064 + square * <float>0.0096664)
    )


cdef inline Float8 compute_log1p(Float8 x) noexcept nogil:
    """Return ln(1 + x) for x in [0, 1], with an error under 1e-5 (Abramowitz and Stegun 4.1.43)."""
    cdef Float8 square = x * x
    return x * (<float>0.99949556 - x * <float>0.49190896) + square * x * (
        <float>0.28947478 - x * <float>0.13606275 + square * <float>0.03215845
    )


cdef inline Float8 compute_log(Float8 x) noexcept nogil:
    cdef Float8 mantissa = view_as_floats(view_as_integers(x) & 0x007FFFFF | 0x3F800000)
    cdef Float8 exponent = convert_to_floats((view_as_integers(x) >> 23) - 127)
    return exponent * <float>0.693147181 + compute_log1p(mantissa - <float>1)
