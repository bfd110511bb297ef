# The forward and backward pass of one tile, for all models. It changes only rows that no other tile of the batch
# uses. `deferred.pxd` applies the other updates.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset
from bags cimport Bag
from byte_rows cimport MAX_HIDDEN_NORM, MAX_OUTPUT_NORM, add_row_offsets, compute_dot_products, quantise_rows
from coefficients cimport SLOTS_PER_PRODUCT, Coefficients, compute_coefficients
from examples cimport POOLED, POOLED_BY_OFFSET, is_pooled
from fixed_point cimport get_row
from pooling cimport apply_position_weights, pool_bags, scatter_lane_updates
from loading cimport advance_loading
from products cimport ProductRow, RowProduct, multiply_rows
from rng cimport generate_bits
from simd cimport GROUP_ROWS
from state cimport KernelState, SlotUpdate, TileBuffers
from tile cimport (
    BLOCK, LANES, QUAD, Span, Tile, count_blocks, count_leading_zeros, count_trailing_zeros, pop_lane, round_up,
)


cdef inline void compute_hidden(
    const KernelState* state, const Tile* tile, const Bag* bags, TileBuffers* buffers
) noexcept nogil:
    """Write `buffers.hidden_bytes` and `buffers.offset_hidden`."""
    cdef int64_t width = state.inputs.width
    cdef const int16_t* rows[LANES]
    cdef int lane
    if state.examples.pairing == POOLED:
        pool_bags(tile, bags, buffers)
    elif state.examples.pairing == POOLED_BY_OFFSET:
        apply_position_weights(state, tile, bags, buffers, NULL)
    for lane in range(LANES):
        if is_pooled(&state.examples):
            rows[lane] = buffers.hidden + lane * width
        else:
            rows[lane] = get_row(buffers.loader.means, bags[min(lane, tile.lane_count - 1)].mean_row)
    quantise_rows(buffers.hidden_bytes, rows, 0, tile.lane_count, width, MAX_HIDDEN_NORM)
    add_row_offsets(buffers.offset_hidden, buffers.hidden_bytes.values, tile.lane_count * width)
    for lane in range(LANES):
        buffers.scores.lane_scales[lane] = buffers.hidden_bytes.scales[lane] * state.weight_unit * state.weight_unit


cdef inline void compute_scores(const KernelState* state, const Tile* tile, TileBuffers* buffers) noexcept nogil:
    """Write `buffers.output_bytes`, and their dot products with the hidden vectors of the lanes that score them."""
    cdef int64_t width = state.outputs.width
    cdef const int8_t* hidden = buffers.offset_hidden
    cdef const int16_t** rows = buffers.output_rows
    cdef const uint32_t* masks
    cdef int32_t* products
    cdef int quad, slot, first, second, used_target_count = tile.target_count
    cdef uint32_t lanes
    for slot in range(tile.slot_count):
        rows[slot] = get_row(state.outputs, tile.slot_rows[slot])
    used_target_count -= QUAD * (tile.slot_masks[tile.target_count - QUAD] == 0)
    quantise_rows(buffers.output_bytes, rows, 0, used_target_count, width, MAX_OUTPUT_NORM)
    quantise_rows(buffers.output_bytes, rows, tile.target_count, tile.slot_count, width, -<int>MAX_OUTPUT_NORM)
    memset(buffers.scores.block_lanes, 0, count_blocks(tile) * sizeof(uint32_t))
    for quad in range(tile.slot_count // QUAD):
        masks = tile.slot_masks + quad * QUAD
        lanes = masks[0] | masks[1] | masks[2] | masks[3]
        buffers.scores.block_lanes[quad // 2] |= lanes
        products = <int32_t*>(buffers.scores.products + quad // 2 * LANES) + quad % 2 * QUAD
        while lanes:
            first = pop_lane(&lanes)
            second = pop_lane(&lanes) if lanes else first
            advance_loading(&buffers.loader, 10)
            compute_dot_products(
                products + first * BLOCK, products + second * BLOCK, hidden + first * width, hidden + second * width,
                buffers.output_bytes.values + quad * QUAD * width, width,
            )


cdef inline ProductRow create_product_row(
    int16_t* values, const int8_t* coefficients, Span groups, int shift, int sign, uint64_t key, int item
) noexcept nogil:
    """A negative `shift` becomes a factor. Each `item` of a `key` gets another dither."""
    cdef int right_shift = max(shift, 0)
    cdef int dither = ((key >> 16) + item * 0x9E37U) & ((1 << right_shift) - 1)
    return ProductRow(values, coefficients, groups, dither, right_shift, sign * (1 << (right_shift - shift)))


cdef inline void add_lane_updates(
    const KernelState* state, const Tile* tile, TileBuffers* buffers, Span slots, uint64_t key, int16_t* updates
) noexcept nogil:
    """Add to each lane's update its coefficients times the output rows of `slots`."""
    cdef int64_t width = state.outputs.width
    cdef int group_count = (slots.stop - slots.start) // GROUP_ROWS, result_count = 0, lane
    cdef int first_shared_group = min(max(tile.target_count - slots.start, 0) // GROUP_ROWS, group_count)
    cdef Span groups
    for lane in range(tile.lane_count):
        groups.start = max(tile.lane_targets[lane].start - slots.start, 0) // GROUP_ROWS
        groups.stop = (min(tile.lane_targets[lane].stop, slots.stop) - slots.start + GROUP_ROWS - 1) // GROUP_ROWS
        groups.stop = max(groups.start, groups.stop)
        buffers.results[result_count] = create_product_row(
            updates + lane * width, buffers.coefficients.by_lane[lane], groups, buffers.coefficients.lane_shifts[lane],
            1, key, lane,
        )
        result_count += groups.start < groups.stop or first_shared_group < group_count
    multiply_rows(RowProduct(
        buffers.output_bytes.values + slots.start * width, group_count, first_shared_group, GROUP_ROWS,
        buffers.results, result_count, 0, width, buffers.interleaved, &buffers.loader,
    ))


cdef inline void update_output_rows(
    const KernelState* state, const Tile* tile, TileBuffers* buffers, Span slots, uint64_t key,
    const SlotUpdate* updates,
) noexcept nogil:
    """Add coefficients @ hidden to each slot's row, or to its accumulator if the batch uses the row again."""
    cdef const Coefficients* coefficients = &buffers.coefficients
    cdef int group_count = round_up(tile.lane_count, GROUP_ROWS) // GROUP_ROWS, result_count = 0, wrapping_count = 0
    cdef int slot, index, in_place_index, is_in_place
    cdef uint32_t mask
    cdef Span groups
    for slot in range(slots.start, slots.stop):
        result_count += tile.slot_masks[slot] != 0
    in_place_index = result_count
    for slot in range(slots.start, slots.stop):
        mask = tile.slot_masks[slot]
        if mask == 0:
            continue
        # Accumulators come first. They wrap, so that their total does not depend on the partitions.
        is_in_place = updates[slot].is_in_place
        in_place_index -= is_in_place
        index = wrapping_count + ((in_place_index - wrapping_count) & -is_in_place)
        wrapping_count += 1 - is_in_place
        groups = Span(count_trailing_zeros(mask) // GROUP_ROWS, (31 - count_leading_zeros(mask)) // GROUP_ROWS + 1)
        buffers.results[index] = create_product_row(
            updates[slot].destination, <const int8_t*>&coefficients.by_slot[0][slot - slots.start], groups,
            coefficients.slot_shifts[slot - slots.start], 1 if slot < tile.target_count else -1, key, slot,
        )
    multiply_rows(RowProduct(
        buffers.hidden_bytes.values, group_count, group_count, sizeof(coefficients.by_slot[0]), buffers.results,
        result_count, wrapping_count, state.outputs.width, buffers.interleaved, &buffers.loader,
    ))


cdef inline void compute_updates(
    const KernelState* state, const Tile* tile, const Bag* bags, TileBuffers* buffers, const SlotUpdate* updates,
    int16_t* bag_updates,
) noexcept nogil:
    """Update the output rows, and write what each bag adds to each of its input rows: shape (bag_count, width)."""
    cdef int16_t* lane_updates = buffers.lane_updates if is_pooled(&state.examples) else bag_updates
    cdef Span slots = Span(0, 0)
    cdef uint64_t key
    cdef int slot
    memset(lane_updates, 0, tile.lane_count * state.inputs.width * sizeof(int16_t))
    while slots.stop < tile.slot_count:
        slots = Span(slots.stop, min(slots.stop + SLOTS_PER_PRODUCT, tile.slot_count))
        key = generate_bits(~tile.key, slots.stop)
        for slot in range(slots.start, slots.stop):
            buffers.coefficients.slot_dampings[slot - slots.start] = updates[slot].damping
        compute_coefficients(
            &buffers.coefficients, &buffers.scores, buffers.hidden_bytes.scales,
            Span(slots.start // BLOCK, round_up(slots.stop, BLOCK) // BLOCK), key,
        )
        add_lane_updates(state, tile, buffers, slots, key, lane_updates)
        update_output_rows(state, tile, buffers, slots, key, updates)
    if state.examples.pairing == POOLED:
        scatter_lane_updates(state, tile, buffers, bag_updates)
    elif state.examples.pairing == POOLED_BY_OFFSET:
        apply_position_weights(state, tile, bags, buffers, bag_updates)
