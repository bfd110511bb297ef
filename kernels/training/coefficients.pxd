# From descents to the 7-bit coefficients of the two products that update a tile's lanes and its slots.
#
# The coefficients of each result row are scaled by a power of two, so that they sum to at most MAX_COEFFICIENT_SUM, and
# are rounded stochastically. Their products with byte rows then sum within 16 bits. They are never negative: a negative
# sample's byte row is negated instead, and so is its update.

from libc.stdint cimport int8_t, int32_t, uint32_t, uint64_t
from libc.string cimport memset
from float8 cimport (
    Float8, Int32x8, broadcast_float, compute_magnitudes, compute_maxima, convert_to_floats, store_low_bytes,
    sum_elements, truncate_to_integers, view_as_floats, view_as_integers,
)
from losses cimport Scores
from simd cimport GROUP_ROWS
from tile cimport BLOCK, LANES, Span, pop_lane


cdef enum:
    BLOCKS_PER_PRODUCT = 12
    SLOTS_PER_PRODUCT = BLOCKS_PER_PRODUCT * BLOCK  # Their byte rows fit in the L1 cache.
    MAX_COEFFICIENT_SUM = 126
    MAX_SHIFT = 12
    MIN_SHIFT = -8  # Only a diverging run has larger steps. They are scaled down to this.
    FRACTION_PERIOD = 256

cdef struct Coefficients:
    int8_t by_lane[LANES][SLOTS_PER_PRODUCT]
    int32_t by_slot[LANES >> 1][SLOTS_PER_PRODUCT]  # Each element has a byte for each lane of a group.
    int32_t lane_shifts[LANES]  # The exponent of each result's scale.
    int32_t slot_shifts[SLOTS_PER_PRODUCT]
    float slot_dampings[SLOTS_PER_PRODUCT]
    float lane_rates[LANES]
    float fractions[FRACTION_PERIOD + BLOCK]  # A permutation of the multiples of 1 / FRACTION_PERIOD, repeated.


cdef inline Float8 choose_scales(Float8 sums, int32_t* shifts) noexcept nogil:
    """Return the scales for results whose coefficients have these sums, and write their exponents."""
    cdef Float8 max_scales = broadcast_float(MAX_COEFFICIENT_SUM) / compute_maxima(
        sums, broadcast_float(<float>MAX_COEFFICIENT_SUM / (1 << MAX_SHIFT))
    )
    cdef Float8 scales = view_as_floats(view_as_integers(max_scales) & 0x7F800000)
    cdef Float8 exponents = convert_to_floats((view_as_integers(scales) >> 23) - 127)
    (<Int32x8*>shifts)[0] = truncate_to_integers(compute_maxima(exponents, broadcast_float(MIN_SHIFT)))
    return scales


cdef inline void compute_coefficients(
    Coefficients* coefficients, const Scores* scores, const float* hidden_scales, Span blocks, uint64_t key
) noexcept nogil:
    """Write the coefficients and shifts for a span of blocks, given `lane_rates` and `slot_dampings`."""
    cdef Float8 lane_sums[LANES]
    cdef Float8 slot_factors[BLOCKS_PER_PRODUCT]
    cdef float lane_factors[LANES]  # Of `by_lane`.
    cdef float hidden_factors[LANES]  # Of `by_slot`.
    cdef float fine_fraction = <int>(key >> 54) * <float>(1.0 / 1024 / FRACTION_PERIOD)
    cdef Float8 sums, scales, descents, dampings, fractions
    cdef uint32_t lanes, lane
    cdef int index, block
    memset(lane_sums, 0, sizeof(lane_sums))
    memset(coefficients.by_lane, 0, sizeof(coefficients.by_lane))
    memset(coefficients.by_slot, 0, LANES // GROUP_ROWS * sizeof(coefficients.by_slot[0]))
    for lane in range(LANES):
        hidden_factors[lane] = coefficients.lane_rates[lane] * hidden_scales[lane]

    for index in range(blocks.stop - blocks.start):
        block = blocks.start + index
        sums, scales, lanes = broadcast_float(0), scores.slot_scales[block], scores.block_lanes[block]
        while lanes:
            lane = pop_lane(&lanes)
            descents = scores.descents[block * LANES + lane]
            lane_sums[lane] += descents * scales
            sums += descents * hidden_factors[lane]
        dampings = (<const Float8*>coefficients.slot_dampings)[index]
        scales = choose_scales(compute_magnitudes(sums) * dampings, coefficients.slot_shifts + index * BLOCK)
        slot_factors[index] = scales * dampings
    for lane in range(LANES):
        lane_factors[lane] = sum_elements(&lane_sums[lane]) * coefficients.lane_rates[lane]
    for index in range(LANES // BLOCK):
        scales = choose_scales((<Float8*>lane_factors)[index], coefficients.lane_shifts + index * BLOCK)
        (<Float8*>lane_factors)[index] = scales * (<const Float8*>coefficients.lane_rates)[index]

    for index in range(blocks.stop - blocks.start):
        block = blocks.start + index
        scales, lanes = compute_magnitudes(scores.slot_scales[block]), scores.block_lanes[block]
        while lanes:
            lane = pop_lane(&lanes)
            descents = compute_magnitudes(scores.descents[block * LANES + lane])
            fractions = (<const Float8*>&coefficients.fractions[(key + 41 * lane + 8 * index) % FRACTION_PERIOD])[0]
            fractions += fine_fraction
            store_low_bytes(
                &coefficients.by_lane[lane][index * BLOCK],
                truncate_to_integers(descents * scales * lane_factors[lane] + fractions),
            )
            (<Int32x8*>coefficients.by_slot[lane // GROUP_ROWS])[index] |= truncate_to_integers(
                descents * slot_factors[index] * hidden_factors[lane] + fractions
            ) << <int>(8 * (lane % GROUP_ROWS))
