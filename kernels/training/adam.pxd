# Sparse Adam: a row's moments and step count advance once in each batch that uses the row.

from libc.math cimport sqrtf
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t
from fixed_point cimport Matrix, get_row, round_stochastically


cdef struct Adam:
    bint is_enabled
    float beta1
    float beta2
    float gradient_scale  # Replaces the learning rate in the coefficients. Adam is invariant to it.


cdef inline void apply_adam_step(
    Adam adam, Matrix matrix, uint32_t row, const int16_t* descent, float step_size, const int32_t* dithers,
    int32_t fine_dither,
) noexcept nogil:
    """`descent` is the negative gradient, and `step_size` is the learning rate in weight units."""
    cdef int64_t width = matrix.width, column
    cdef float* first_moments = matrix.first_moments + row * width
    cdef float* second_moments = matrix.second_moments + row * width
    cdef float* corrections = matrix.bias_corrections + <int64_t>row * 2
    cdef int16_t* values = get_row(matrix, row)
    cdef float gain1 = <float>1 - adam.beta1, gain2 = <float>1 - adam.beta2, gradient, value
    corrections[0] += gain1 * (<float>1 - corrections[0])
    corrections[1] += gain2 * (<float>1 - corrections[1])
    step_size *= sqrtf(corrections[1]) / corrections[0]
    # Gradients are integers, so a root mean square far below 1 is rounding noise and must not cause a full step.
    cdef float epsilon = sqrtf(corrections[1])
    for column in range(width):
        gradient = descent[column]
        # The constant keeps the moments from becoming denormal, which is slow.
        first_moments[column] += gain1 * (gradient - first_moments[column]) + <float>1e-20
        second_moments[column] += gain2 * (gradient * gradient - second_moments[column]) + <float>1e-20
        value = values[column] + step_size * first_moments[column] / (sqrtf(second_moments[column]) + epsilon)
        values[column] = round_stochastically(value, dithers[column] + fine_dither)
