# CBOW: a lane's hidden vector is the mean of several bags. Each bag is averaged once for the whole tile.

from libc.math cimport rintf
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t
from libc.string cimport memset
from bags cimport Bag, SourcePair, UpdateSum, add_updates, average_rows
from fixed_point cimport FRACTION_BITS, Matrix, get_dither_offset, get_row, round_stochastically
from loading cimport advance_loading
from state cimport KernelState, TileBuffers
from tile cimport LANES, Span, Tile, pop_lane


cdef enum:
    DITHER_MIDPOINT = 512  # Half a sixteenth, which centres the dither table.


cdef inline void pool_bags(const Tile* tile, const Bag* bags, TileBuffers* buffers) noexcept nogil:
    """Write each lane's hidden vector: the mean of the bags in its window, without its focus token."""
    cdef Matrix means = buffers.loader.means
    cdef SourcePair* pairs = buffers.window_pairs
    cdef int lane, bag, index, count, focus
    cdef int16_t weight
    for lane in range(tile.lane_count):
        count, focus = tile.lane_bags[lane].stop - tile.lane_bags[lane].start - 1, tile.focus_bag + lane
        weight = <int16_t>rintf(<float>(1 << FRACTION_BITS) / max(count, 1))
        for index in range(count):
            bag = tile.lane_bags[lane].start + index
            pairs[index >> 1].rows[index & 1] = bags[bag + (bag >= focus)].mean_row
            pairs[index >> 1].weights[index & 1] = weight
        pairs[count >> 1].rows[count & 1], pairs[count >> 1].weights[count & 1] = bags[focus].mean_row, 0
        advance_loading(&buffers.loader, 3 * count)
        average_rows(buffers.hidden + lane * means.width, means, pairs, (count + 1) >> 1)


cdef inline void scatter_lane_updates(
    const KernelState* state, const Tile* tile, TileBuffers* buffers, int16_t* bag_updates
) noexcept nogil:
    """Write each bag's update: the sum of the undivided updates of the lanes that average it."""
    cdef uint32_t indices[LANES]
    cdef uint32_t lanes
    cdef UpdateSum terms
    cdef int bag
    terms.updates, terms.indices, terms.width = buffers.lane_updates, indices, state.inputs.width
    terms.damping[0], terms.damping[1] = 1 << FRACTION_BITS, 0
    memset(bag_updates, 0, tile.bag_count * terms.width * sizeof(int16_t))
    for bag in range(tile.bag_count):
        lanes, terms.row, terms.count = tile.bag_masks[bag], bag_updates + bag * terms.width, 0
        while lanes:
            indices[terms.count] = pop_lane(&lanes)
            terms.count += 1
        advance_loading(&buffers.loader, 4 + 2 * terms.count)
        if terms.count:
            add_updates(&terms)


cdef inline void add_elementwise_product(
    int16_t* total, const int16_t* x, const int16_t* y, float factor, const int32_t* dithers, int64_t width
) noexcept nogil:
    cdef int64_t column
    for column in range(width):
        total[column] = round_stochastically(
            total[column] + (x[column] * y[column]) * factor, dithers[column] + DITHER_MIDPOINT
        )


cdef inline void apply_position_weights(
    const KernelState* state, const Tile* tile, const Bag* bags, TileBuffers* buffers, int16_t* bag_updates
) noexcept nogil:
    """Pool with a weight vector for each offset. Given `bag_updates`, do the backward pass into it instead."""
    cdef int64_t width = state.inputs.width
    cdef const int16_t* mean
    cdef const int16_t* weights
    cdef const int16_t* update
    cdef const int32_t* dithers
    cdef float unit = state.weight_unit, factor
    cdef int lane, bag, focus, offset
    cdef Span window
    if bag_updates == NULL:
        memset(buffers.hidden, 0, LANES * width * sizeof(int16_t))
    else:
        memset(bag_updates, 0, tile.bag_count * width * sizeof(int16_t))
    for lane in range(tile.lane_count):
        window, focus, update = tile.lane_bags[lane], tile.focus_bag + lane, buffers.lane_updates + lane * width
        factor = unit / max(window.stop - window.start - 1, 1)
        for bag in range(window.start, window.stop):
            if bag == focus:
                continue
            # The last 2 * context bags are the offsets' weight vectors.
            offset = tile.bag_count - state.examples.context + bag - focus - (bag > focus)
            mean = get_row(buffers.loader.means, bags[bag].mean_row)
            weights = get_row(buffers.loader.means, bags[offset].mean_row)
            dithers = state.dithers + get_dither_offset(tile.key, lane + bag)
            if bag_updates == NULL:
                add_elementwise_product(
                    buffers.hidden + lane * width, mean, weights, factor, dithers, width
                )
            else:
                add_elementwise_product(bag_updates + bag * width, update, weights, unit, dithers, width)
                add_elementwise_product(bag_updates + offset * width, update, mean, factor, dithers, width)
