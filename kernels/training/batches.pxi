# A batch is one tile from each stream, all scored on the same weights. It has two phases, each ended by a barrier:
#
#   1. Each partition computes its tiles, and plans its tiles of the next batch.
#   2. Each partition applies the deferred updates to the rows that it owns, and groups their uses in the next batch.
#
# No result depends on the number of threads or partitions. This file is compiled once for each instruction set.

from cython.parallel cimport parallel
from libc.stdint cimport int16_t, int64_t, uint32_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec
from bags cimport Bag, SourcePair
from barrier cimport COUNTER_STRIDE, Thread, omp_get_num_threads, omp_get_thread_num, wait_at_barrier
from deferred cimport apply_input_updates, apply_output_updates, assign_accumulators
from examples cimport Stream, Word
from fixed_point cimport get_row
from loading cimport Loader, add_bags, add_row, finish_loading, reset_loader, start_loading
from losses cimport compute_descents, compute_lane_rates
from planning cimport pad_slots, plan_tile, prefetch_stream
from row_uses cimport Use, UseList, sort_uses_by_owner
from simd cimport prefetch
from state cimport MEAN_TABLE_SIZE, KernelState, Partition, SlotUpdate, TileBuffers
from tile cimport QUAD, Tile, create_lane_mask, round_up
from update cimport compute_hidden, compute_scores, compute_updates

import numpy as np


def run_batches(workspace, int64_t max_batch_count, int threads):
    """Run batches until the streams end or `max_batch_count` is reached. Return the number that were run."""
    cdef KernelState* state = <KernelState*><size_t>workspace.state_address
    cdef int64_t[::1] counters = np.zeros(threads * COUNTER_STRIDE, np.int64)
    with nogil, parallel(num_threads=threads):
        counters[omp_get_thread_num() * COUNTER_STRIDE + 1] = run_thread(
            state, Thread(&counters[0], omp_get_thread_num(), omp_get_num_threads()), max_batch_count
        )
    return counters[1]


cdef int64_t run_thread(const KernelState* state, Thread thread, int64_t max_batch_count) noexcept nogil:
    cdef int first = thread.index * state.partition_count // thread.count, index
    cdef int stop = (thread.index + 1) * state.partition_count // thread.count
    cdef int64_t batch = -1  # The first iteration only plans batch 0.
    cdef int64_t start_time
    cdef bint plans_next
    cdef Partition* partition
    while True:
        plans_next = batch + 1 < max_batch_count
        for index in range(first, stop):
            partition, start_time = state.partitions[index], read_clock()
            if batch >= 0:
                compute_tiles(state, partition, partition.tiles[batch & 1])
            if plans_next:
                plan_tiles(state, partition, (batch + 1) & 1)
                partition.phase_nanoseconds[0] = read_clock() - start_time
        wait_at_barrier(thread)
        plans_next = plans_next and has_tokens(state, (batch + 1) & 1)
        for index in range(first, stop if state.updates_weights else first):
            partition, start_time = state.partitions[index], read_clock()
            if batch >= 0:
                apply_input_updates(state, partition, state.partitions[0].tiles[batch & 1])
                apply_output_updates(state, partition, state.partitions[0].tiles[batch & 1])
            if plans_next:
                assign_accumulators(state, partition)
                partition.phase_nanoseconds[1] = read_clock() - start_time
        batch += 1
        if not plans_next:
            return batch
        wait_at_barrier(thread)


cdef inline int64_t read_clock() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * <int64_t>1000000000 + now.tv_nsec


cdef inline bint has_tokens(const KernelState* state, int parity) noexcept nogil:
    cdef int index
    for index in range(state.partition_count):
        if state.partitions[index].has_tokens[parity]:
            return True
    return False


cdef inline float get_step_scale(const KernelState* state, const Tile* tile) noexcept nogil:
    return state.adam.gradient_scale if state.adam.is_enabled else tile.learning_rate


cdef void plan_tiles(const KernelState* state, Partition* partition, int parity) noexcept nogil:
    cdef Stream* streams = state.streams + partition.first_stream
    cdef int index, last = partition.stream_count - 1
    cdef uint32_t mean_count = 0
    cdef Tile* tile
    partition.has_tokens[parity] = False
    for index in range(partition.stream_count):
        tile = partition.tiles[parity] + index
        prefetch_stream(&state.examples, streams + min(index + 2, last), False)
        prefetch_stream(&state.examples, streams + min(index + 1, last), True)
        plan_tile(&state.examples, partition.window, state.epoch, streams + index, tile)
        partition.has_tokens[parity] |= not tile.is_past_end
        if tile.pair_count and not state.examples.noise_bin_count:
            add_all_output_rows(state, tile)
        list_bags(state, partition, tile, partition.bags + index * state.bag_capacity, &mean_count)
        list_output_uses(state, tile, index * state.slot_capacity, state.output_uses[partition.index])
    sort_uses_by_owner(state.output_uses[partition.index], state.partition_count)


cdef inline void list_bags(
    const KernelState* state, Partition* partition, const Tile* tile, Bag* bags, uint32_t* mean_count
) noexcept nogil:
    """With subwords, give each bag the mean of an earlier bag of the same word, or else the next unused row."""
    cdef uint32_t word, row
    cdef bint is_new = False
    cdef Word record
    cdef int bag
    for bag in range(tile.bag_count):
        row = word = tile.bag_words[bag]
        record = state.examples.words[word]
        if state.has_subwords:
            row = partition.mean_rows_by_hash[word % MEAN_TABLE_SIZE]
            is_new = (row >= mean_count[0]) | (partition.mean_words[row] != word)
            row = mean_count[0] if is_new else row
            partition.mean_rows_by_hash[word % MEAN_TABLE_SIZE], partition.mean_words[row] = row, word
            mean_count[0] += is_new
        bags[bag] = Bag(state.source_pairs + record.first_source_pair, record.source_pair_count, row, is_new)


cdef inline void add_all_output_rows(const KernelState* state, Tile* tile) noexcept nogil:
    cdef uint32_t row, slot
    for row in range(state.output_row_count):
        slot = tile.slot_count + row
        tile.slot_rows[slot], tile.slot_masks[slot], tile.slot_noise[slot] = row, create_lane_mask(tile.lane_count), 1
        tile.slot_pairs[slot] = <float>0.5 * tile.pair_count / state.output_row_count
    tile.slot_count += state.output_row_count
    pad_slots(tile)
    tile.slot_count = round_up(tile.slot_count, QUAD)


cdef inline void list_output_uses(
    const KernelState* state, const Tile* tile, uint32_t first_item, UseList* use_list
) noexcept nogil:
    cdef int64_t count = use_list.count
    cdef uint32_t row
    cdef int slot
    for slot in range(tile.slot_count):
        row = tile.slot_rows[slot]
        use_list.unsorted[count] = Use(row, tile.slot_pairs[slot], first_item + slot, row)
        count += tile.slot_masks[slot] != 0
    use_list.count = count


cdef inline void list_input_uses(
    const KernelState* state, const Tile* tile, const Bag* bags, uint32_t first_item, UseList* use_list
) noexcept nogil:
    cdef int64_t count = use_list.count, pair
    cdef const SourcePair* sources
    cdef uint32_t row
    cdef float load
    cdef int bag, half
    for bag in range(tile.bag_count):
        sources, load = bags[bag].source_pairs, tile.bag_pairs[bag]
        for pair in range(bags[bag].source_pair_count if tile.bag_pairs[bag] else 0):
            for half in range(2):
                row = sources[pair].rows[half]
                use_list.unsorted[count] = Use(row, load, first_item + bag, row)
                count += sources[pair].is_trainable[half]
    use_list.count = count


cdef inline void read_assignments(const KernelState* state, Partition* partition) noexcept nogil:
    """Copy the owners' results from the partition's use list to its slots."""
    cdef const UseList* use_list = state.output_uses[partition.index]
    cdef int64_t width = state.outputs.width, index
    cdef int16_t* matrices[2]
    cdef bint is_in_place
    cdef Use use
    matrices[0], matrices[1] = state.accumulators, state.outputs.values
    for index in range(use_list.owner_offsets[state.partition_count]):
        use = use_list.uses[index]
        is_in_place = use.key == 0
        partition.slot_updates[use.item] = SlotUpdate(
            matrices[is_in_place] + (use.key - 1 + (use.row + 1) * is_in_place) * width, use.load, is_in_place
        )


cdef inline void prefetch_bags(const Tile* tile, const Bag* bags) noexcept nogil:
    cdef int64_t line
    cdef int bag
    for bag in range(tile.bag_count):
        for line in range((bags[bag].source_pair_count * <int64_t>sizeof(SourcePair) + 111) // 64):
            prefetch(<const char*>bags[bag].source_pairs + 64 * line, 0, 3)


cdef inline void load_ahead(
    const KernelState* state, Loader* loader, const Tile* tile, const SlotUpdate* updates, const int16_t* bag_updates,
    const Tile* next_tile, const Bag* next_bags,
) noexcept nogil:
    """Start loading the rows that `tile` writes and has not read, and those that `next_tile` reads."""
    cdef int slot, bag
    reset_loader(loader)
    for bag in range(tile.bag_count):
        add_row(loader, bag_updates + bag * state.inputs.width, True)
    for slot in range(tile.slot_count):
        add_row(loader, updates[slot].destination, (tile.slot_masks[slot] != 0) & (not updates[slot].is_in_place))
    if next_tile != tile:
        add_bags(loader, next_bags, next_tile.bag_count)
        for slot in range(next_tile.slot_count):
            add_row(loader, get_row(state.outputs, next_tile.slot_rows[slot]), next_tile.slot_masks[slot] != 0)
    start_loading(loader)


cdef void compute_tiles(const KernelState* state, Partition* partition, const Tile* tiles) noexcept nogil:
    cdef TileBuffers* buffers = &partition.buffers
    cdef uint32_t first_update = partition.first_stream * state.bag_capacity
    cdef int index, next_index, later_index, last = partition.stream_count - 1
    cdef const Tile* tile
    cdef const Bag* bags
    cdef const SlotUpdate* updates
    cdef int16_t* bag_updates
    cdef float loss
    if state.updates_weights:
        read_assignments(state, partition)
    reset_loader(&buffers.loader)
    add_bags(&buffers.loader, partition.bags, tiles.bag_count)
    for index in range(partition.stream_count):
        tile, bags = tiles + index, partition.bags + index * state.bag_capacity
        finish_loading(&buffers.loader)
        updates = partition.slot_updates + index * state.slot_capacity
        bag_updates = state.bag_updates + first_update * state.inputs.width
        next_index, later_index = min(index + 1, last), min(index + 2, last)
        prefetch_bags(tiles + later_index, partition.bags + later_index * state.bag_capacity)
        load_ahead(
            state, &buffers.loader, tile, updates, bag_updates, tiles + next_index,
            partition.bags + next_index * state.bag_capacity,
        )
        if not tile.pair_count:
            continue
        compute_hidden(state, tile, bags, buffers)
        compute_scores(state, tile, buffers)
        loss = compute_descents(&state.objective, tile, &buffers.scores)
        state.streams[partition.first_stream + index].loss += loss
        if not state.updates_weights:
            continue
        compute_lane_rates(
            &state.objective, tile, &buffers.scores, loss, get_step_scale(state, tile), buffers.coefficients.lane_rates
        )
        compute_updates(state, tile, bags, buffers, updates, bag_updates)
        list_input_uses(state, tile, bags, first_update, state.input_uses[partition.index])
        first_update += tile.bag_count
    sort_uses_by_owner(state.input_uses[partition.index], state.partition_count)
