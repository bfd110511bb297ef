# From scores to gradients. A descent is the negative derivative of the loss by a score.
#
# Slots are taken in blocks of eight, as vectors. `scores` and `descents` have shape (blocks, LANES), and are defined
# only for the lanes that score a slot of the block.

from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset
from float8 cimport (
    Float8, Int32x8, apply_mask, broadcast_float, compute_exp, compute_log, compute_log1p, compute_magnitudes,
    compute_maxima, convert_to_floats, find_max_element, sum_elements, view_as_integers,
)
from tile cimport BLOCK, LANES, Tile, count_blocks, pop_lane


cdef enum Loss:
    NEGATIVE_SAMPLING
    SAMPLED_SOFTMAX
    SOFTMAX

cdef struct Objective:
    Loss loss
    float negatives_per_pair  # The setting `ns`.
    float high_loss  # Per pair; well above that of an untrained model.
    float max_lane_descent  # Bounds the learning rate times the sum of a lane's descents.

cdef struct Scores:
    Int32x8* products  # Dot products of byte rows.
    Float8* descents
    uint32_t* block_lanes  # Shape (blocks,): the union of each block's masks.
    const Int32x8* offsets  # Shape (blocks,): to subtract from the products.
    const Float8* slot_scales  # Shape (blocks,). A score is a product times its slot's and its lane's scale.
    float lane_scales[LANES]
    Float8 descent_sums[LANES]


cdef inline Float8 get_scores(const Scores* scores, int block, int lane) noexcept nogil:
    cdef Int32x8 products = (scores.products[block * LANES + lane] - scores.offsets[block]) << 16 >> 16
    return convert_to_floats(products) * scores.slot_scales[block] * scores.lane_scales[lane]


cdef inline Int32x8 get_lane_mask(const Tile* tile, int block, int lane) noexcept nogil:
    """Return -1 for each slot of the block that `lane` scores, and 0 for the others."""
    return (<const Int32x8*>tile.slot_masks)[block] << (LANES - 1 - lane) >> 31


cdef inline Float8 get_noise(const Tile* tile, int block) noexcept nogil:
    return (<const Float8*>tile.slot_noise)[block]


cdef inline Float8 compute_tail(Float8 score) noexcept nogil:
    """Return e^-|score|, from which the sigmoid and the softplus follow without overflow."""
    return compute_exp(-compute_magnitudes(score))


cdef inline void compute_logistic(Float8 score, Float8 tail, Float8* sigmoid, Float8* softplus) noexcept nogil:
    cdef Int32x8 is_positive = ~(view_as_integers(score) >> 31)
    sigmoid[0] = compute_maxima(tail, apply_mask(broadcast_float(1), is_positive)) / (<float>1 + tail)
    softplus[0] = apply_mask(score, is_positive) + compute_log1p(tail)


cdef inline void compute_tails(const Scores* scores, int block, Float8* block_scores, Float8* tails) noexcept nogil:
    """Write the scores and tails of a block. Short loops let the CPU overlap more of their long dependency chains."""
    cdef uint32_t lanes = scores.block_lanes[block]
    cdef int lane
    while lanes:
        lane = pop_lane(&lanes)
        block_scores[lane] = get_scores(scores, block, lane)
    lanes = scores.block_lanes[block]
    while lanes:
        lane = pop_lane(&lanes)
        tails[lane] = compute_tail(block_scores[lane])


cdef inline Float8 compute_negative_weights(const Tile* tile, int block) noexcept nogil:
    """Return the weight of each target's row among the negative samples; for a rare row, its expected value."""
    cdef Float8 weights = get_noise(tile, block)
    cdef float* weight
    cdef int target, slot
    for target in range(block * BLOCK, (block + 1) * BLOCK):
        if tile.slot_noise[target] >= <float>0.005:
            weight = <float*>&weights + target % BLOCK
            weight[0] = 0
            for slot in range(tile.target_count, tile.slot_count):
                weight[0] += tile.slot_noise[slot] if tile.slot_rows[slot] == tile.slot_rows[target] else <float>0
    return weights


cdef inline Float8 compute_negative_sampling(Objective objective, const Tile* tile, Scores* scores) noexcept nogil:
    """A pair's negative samples must exclude its target. Shared samples cannot, so each pair draws more than `ns`, and
    subtracts the weight of those that are its target's row.
    """
    cdef Float8 losses = broadcast_float(0), negative_counts, self_weights, score, sigmoid, softplus, descent, weight
    cdef Float8 negative_count_sums[LANES]
    cdef Float8 block_scores[LANES]
    cdef Float8 tails[LANES]
    cdef float lane_negative_counts[LANES]
    cdef Int32x8 mask
    cdef uint32_t lanes
    cdef int block, lane
    memset(negative_count_sums, 0, sizeof(negative_count_sums))
    for block in range(tile.target_count // BLOCK):
        negative_counts = broadcast_float(objective.negatives_per_pair) / (<float>1 - get_noise(tile, block))
        self_weights, lanes = negative_counts * compute_negative_weights(tile, block), scores.block_lanes[block]
        compute_tails(scores, block, block_scores, tails)
        while lanes:
            lane = pop_lane(&lanes)
            score, mask = block_scores[lane], get_lane_mask(tile, block, lane)
            compute_logistic(score, tails[lane], &sigmoid, &softplus)
            losses += apply_mask(softplus - score - self_weights * softplus, mask)
            descent = apply_mask(<float>1 - sigmoid + self_weights * sigmoid, mask)
            scores.descents[block * LANES + lane] = descent
            scores.descent_sums[lane] += descent
            negative_count_sums[lane] += apply_mask(negative_counts, mask)
    for lane in range(tile.lane_count):
        lane_negative_counts[lane] = sum_elements(&negative_count_sums[lane])
    for block in range(tile.target_count // BLOCK, count_blocks(tile)):
        compute_tails(scores, block, block_scores, tails)
        for lane in range(tile.lane_count):
            compute_logistic(block_scores[lane], tails[lane], &sigmoid, &softplus)
            weight = get_noise(tile, block) * lane_negative_counts[lane]
            losses += weight * softplus
            descent = -weight * sigmoid
            scores.descents[block * LANES + lane] = descent
            scores.descent_sums[lane] += descent
    return losses


cdef inline void compute_candidate_weights(
    const Tile* tile, Scores* scores, Float8* log_normalisers, float* totals
) noexcept nogil:
    """Write each candidate's weighted e^(score - max_score) to `descents`, and each lane's total and log-sum-exp.

    In a sample, each row is weighted by 1 / its expected count, which is the log-proposal correction.
    """
    cdef int first_block = tile.target_count // BLOCK, block, lane
    cdef Float8 sums[LANES]
    cdef Float8 weight
    for lane in range(tile.lane_count):
        log_normalisers[lane], sums[lane] = broadcast_float(-1e30), broadcast_float(0)
    for block in range(first_block, count_blocks(tile)):
        for lane in range(tile.lane_count):
            weight = get_scores(scores, block, lane)
            weight += apply_mask(broadcast_float(-1e30), ~get_lane_mask(tile, block, lane))
            scores.descents[block * LANES + lane] = weight
            log_normalisers[lane] = compute_maxima(log_normalisers[lane], weight)
    for lane in range(tile.lane_count):
        log_normalisers[lane] = broadcast_float(find_max_element(&log_normalisers[lane]))
    for block in range(first_block, count_blocks(tile)):
        for lane in range(tile.lane_count):
            weight = get_noise(tile, block) * compute_exp(scores.descents[block * LANES + lane] - log_normalisers[lane])
            scores.descents[block * LANES + lane] = weight
            sums[lane] += weight
    for lane in range(tile.lane_count):
        totals[lane] = sum_elements(&sums[lane])
        log_normalisers[lane] += compute_log(broadcast_float(totals[lane]))


cdef inline Float8 compute_softmax(Objective objective, const Tile* tile, Scores* scores) noexcept nogil:
    """Score each target against every row, or against itself and a sample of rows. A lane's descents sum to 0."""
    cdef bint is_sampled = objective.loss == SAMPLED_SOFTMAX
    cdef Float8 losses = broadcast_float(0), correction, score, sigmoid, softplus, descent
    cdef Float8 log_normalisers[LANES]
    cdef Float8 target_descent_sums[LANES]
    cdef float totals[LANES]
    cdef float sample_count = tile.slot_count - tile.target_count
    cdef Int32x8 mask
    cdef uint32_t lanes
    cdef int block, lane
    compute_candidate_weights(tile, scores, log_normalisers, totals)
    memset(target_descent_sums, 0, sizeof(target_descent_sums))
    for block in range(tile.target_count // BLOCK):
        correction = compute_log(compute_maxima(get_noise(tile, block) * sample_count, broadcast_float(1e-30)))
        lanes = scores.block_lanes[block]
        while lanes:
            lane = pop_lane(&lanes)
            # The sampled softmax is a logistic loss between the target and all candidates together.
            score, mask = log_normalisers[lane] - get_scores(scores, block, lane), get_lane_mask(tile, block, lane)
            compute_logistic(score + correction, compute_tail(score + correction), &sigmoid, &softplus)
            losses += apply_mask(softplus if is_sampled else score, mask)
            descent = apply_mask(sigmoid if is_sampled else broadcast_float(1), mask)
            scores.descents[block * LANES + lane] = descent
            target_descent_sums[lane] += descent
    for lane in range(tile.lane_count):
        totals[lane] = -sum_elements(&target_descent_sums[lane]) / totals[lane]
    for block in range(tile.target_count // BLOCK, count_blocks(tile)):
        for lane in range(tile.lane_count):
            scores.descents[block * LANES + lane] *= totals[lane]
    return losses


cdef inline float compute_descents(const Objective* objective, const Tile* tile, Scores* scores) noexcept nogil:
    """Write `descents` and `descent_sums`, and return the sum of the pairs' losses."""
    cdef Float8 losses
    memset(scores.descent_sums, 0, sizeof(scores.descent_sums))
    if objective.loss == NEGATIVE_SAMPLING:
        losses = compute_negative_sampling(objective[0], tile, scores)
    else:
        losses = compute_softmax(objective[0], tile, scores)
    return sum_elements(&losses)


cdef inline void compute_lane_rates(
    const Objective* objective, const Tile* tile, const Scores* scores, float loss, float rate, float* lane_rates
) noexcept nogil:
    """Write each lane's learning rate: `rate`, reduced where the step would overshoot."""
    # A high loss means that earlier steps overshot. Shorter steps keep that from compounding.
    cdef float excess = max(loss / (tile.pair_count * objective.high_loss), <float>1)
    # All output rows share one direction, in which a lane's descents add up. Sequential SGD recomputes the hidden
    # vector after each pair; without that, a lane with many pairs or negative samples would oscillate.
    cdef float limit = objective.max_lane_descent / max(tile.learning_rate, <float>1e-6), descent
    cdef int lane
    for lane in range(LANES):
        descent = fabsf(sum_elements(&scores.descent_sums[lane]))
        lane_rates[lane] = rate / (excess * excess) * limit / max(descent, limit)
