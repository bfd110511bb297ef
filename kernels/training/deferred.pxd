# The updates that wait until all tiles of a batch have been scored. Each partition writes only the rows it owns.

from libc.math cimport rintf
from libc.stdint cimport int16_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset
from adam cimport apply_adam_step
from bags cimport UpdateSum, add_updates
from fixed_point cimport FRACTION_BITS, Matrix, get_dither_offset, get_fine_dither, get_row, prefetch_row
from rng cimport generate_bits
from row_uses cimport RowGroup, RowGroups, Use, compute_damping, group_uses
from simd cimport VECTOR_COLUMNS, Int16Vector, add_saturating, add_wrapping, load_int16, store_int16
from state cimport KernelState, Partition
from tile cimport Tile


cdef enum:
    UPDATES_PER_SUM = 8  # So few bag updates can be summed in 16 bits before they are damped.
    PREFETCH_DISTANCE = 6  # Rows.


cdef inline void assign_accumulators(const KernelState* state, Partition* owner) noexcept nogil:
    """Give each use of the owner's output rows its damping factor and its partition's accumulator for that row."""
    cdef RowGroups* groups = &owner.output_groups
    group_uses(groups, state.output_uses, state.partition_count, owner.index)
    # An owner needs at most one accumulator for each use, and for each of its rows and each partition.
    cdef int64_t max_per_owner = <int64_t>state.output_row_count + state.partition_count
    cdef uint32_t cursor = min(groups.first_use, owner.index * max_per_owner)
    cdef uint32_t min_deferred_uses = 1 if state.adam.is_enabled else 2
    cdef RowGroup* group
    cdef Use* uses
    cdef int64_t index
    cdef int partition
    for index in range(groups.count):
        group = &groups.groups[index]
        group.partition_count *= group.use_count >= min_deferred_uses
        group.cursor, group.last_partition = cursor, 0
        group.load = compute_damping(group, state.max_output_load)
        cursor += group.partition_count
    for partition in range(state.partition_count):
        uses = state.output_uses[partition].uses
        for index in range(
            state.output_uses[partition].owner_offsets[owner.index],
            state.output_uses[partition].owner_offsets[owner.index + 1],
        ):
            group = &groups.groups[uses[index].key]
            group.cursor += group.last_partition != partition + 1
            group.last_partition = partition + 1
            uses[index].key = group.cursor & -<uint32_t>(group.partition_count != 0)
            uses[index].load = group.load
    # Keep only the groups that have accumulators, at the front. `group_uses` requires zeros after `count`.
    cursor = 0
    for index in range(groups.count):
        groups.groups[cursor] = groups.groups[index]
        cursor += groups.groups[index].partition_count != 0
    memset(groups.groups + cursor, 0, (groups.count - cursor) * sizeof(RowGroup))
    groups.count = cursor


cdef inline uint64_t get_rounding_key(const Tile* first_tile, const RowGroup* group) noexcept nogil:
    return generate_bits(first_tile.key + group.use_count, group.row)


cdef inline void apply_adam_update(
    const KernelState* state, Matrix matrix, const RowGroup* group, const int16_t* descent, const Tile* first_tile
) noexcept nogil:
    cdef uint64_t key = get_rounding_key(first_tile, group)
    apply_adam_step(
        state.adam, matrix, group.row, descent, first_tile.learning_rate / state.weight_unit,
        state.dithers + get_dither_offset(key, 5), get_fine_dither(key),
    )


cdef inline void apply_output_updates(
    const KernelState* state, Partition* owner, const Tile* first_tile
) noexcept nogil:
    """Add the accumulators to their rows, and zero them."""
    cdef const RowGroup* groups = owner.output_groups.groups
    cdef int64_t width = state.outputs.width, count = owner.output_groups.count, index, column, vector, accumulator
    cdef int16_t* accumulators
    cdef int16_t* row
    cdef Int16Vector total
    for index in range(count):
        prefetch_row(get_row(state.outputs, groups[min(index + PREFETCH_DISTANCE, count - 1)].row), width)
        accumulators = state.accumulators + (groups[index].cursor - groups[index].partition_count) * width
        row = get_row(state.outputs, groups[index].row)
        for accumulator in range(1, groups[index].partition_count):
            for vector in range(width // VECTOR_COLUMNS):
                column = vector * VECTOR_COLUMNS
                total = add_wrapping(
                    load_int16(accumulators + column), load_int16(accumulators + accumulator * width + column)
                )
                store_int16(accumulators + column, total)
        if state.adam.is_enabled:
            apply_adam_update(state, state.outputs, &groups[index], accumulators, first_tile)
        else:
            for vector in range(width // VECTOR_COLUMNS):
                column = vector * VECTOR_COLUMNS
                store_int16(row + column, add_saturating(load_int16(row + column), load_int16(accumulators + column)))
        memset(accumulators, 0, groups[index].partition_count * width * sizeof(int16_t))


cdef inline void list_bag_updates(const KernelState* state, Partition* owner) noexcept nogil:
    """Write `bag_update_indices` for the owner's input rows. Each group's cursor ends after its last index."""
    cdef RowGroups* groups = &owner.input_groups
    group_uses(groups, state.input_uses, state.partition_count, owner.index)
    cdef uint32_t cursor = groups.first_use
    cdef const Use* uses
    cdef int64_t index
    cdef int partition
    for index in range(groups.count):
        groups.groups[index].cursor = cursor
        cursor += groups.groups[index].use_count
    for partition in range(state.partition_count):
        uses = state.input_uses[partition].uses
        for index in range(
            state.input_uses[partition].owner_offsets[owner.index],
            state.input_uses[partition].owner_offsets[owner.index + 1],
        ):
            state.bag_update_indices[groups.groups[uses[index].key].cursor] = uses[index].item
            groups.groups[uses[index].key].cursor += 1


cdef inline void apply_input_updates(const KernelState* state, Partition* owner, const Tile* first_tile) noexcept nogil:
    """Add to each input row the undivided updates of the bags that contain it, damped."""
    list_bag_updates(state, owner)
    cdef const RowGroup* groups = owner.input_groups.groups
    cdef int64_t count = owner.input_groups.count, index, position, prefetch_position = owner.input_groups.first_use
    cdef const uint32_t* indices = state.bag_update_indices
    cdef uint64_t key
    cdef UpdateSum terms
    terms.updates, terms.width, terms.damping[1] = state.bag_updates, state.inputs.width, 0
    for index in range(count):
        prefetch_row(get_row(state.inputs, groups[min(index + PREFETCH_DISTANCE, count - 1)].row), terms.width)
        if state.adam.is_enabled:
            terms.row = owner.buffers.lane_updates
            memset(terms.row, 0, terms.width * sizeof(int16_t))
        else:
            terms.row = get_row(state.inputs, groups[index].row)
        terms.damping[0] = <int16_t>max(
            rintf(compute_damping(&groups[index], state.max_input_load) * (1 << FRACTION_BITS)), <float>1
        )
        key, position = get_rounding_key(first_tile, &groups[index]), groups[index].cursor - groups[index].use_count
        while position < groups[index].cursor:
            terms.indices, terms.count = indices + position, min(groups[index].cursor - position, UPDATES_PER_SUM)
            terms.dithers, terms.fine_dither = state.dithers + get_dither_offset(key, 0), get_fine_dither(key)
            position, key = position + terms.count, key + 1
            while prefetch_position < min(position + PREFETCH_DISTANCE, groups[count - 1].cursor):
                prefetch_row(terms.updates + indices[prefetch_position] * terms.width, terms.width)
                prefetch_position += 1
            add_updates(&terms)
        if state.adam.is_enabled:
            apply_adam_update(state, state.inputs, &groups[index], terms.row, first_tile)
