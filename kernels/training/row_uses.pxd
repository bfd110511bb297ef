# Groups the uses of rows in a batch, in parallel and without atomic operations.
#
# Each row has one owner among the partitions. Each partition lists its uses and sorts them by owner. After a
# barrier, each owner reads its segment of every list. It sees the uses in stream order whatever the partition
# count is, so even its floating-point sums do not depend on that count.
#
# A use's load is the number of its pairs that update the row. A batch's updates are all computed on the
# same weights, so on a frequent row they would overshoot. They are multiplied by min(1, max_load / total load).

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset
from rng cimport reduce_to_range
from simd cimport prefetch


cdef struct Use:
    uint32_t row
    float load  # For an output row, the owner replaces it with the damping factor.
    uint32_t item  # The slot or bag.
    # In turn: the row; its owner; its index at its owner; its group; its accumulator's index plus 1, or 0 if none.
    uint32_t key

cdef struct UseList:
    Use* unsorted
    Use* uses
    int64_t count
    int64_t* owner_offsets  # Shape (partition_count + 2,): owner i has uses[owner_offsets[i]:owner_offsets[i + 1]].

cdef struct RowGroup:
    uint32_t row
    float load
    uint32_t use_count
    uint32_t partition_count  # Partitions that use the row.
    int32_t last_partition  # Plus 1; 0 if there is none yet.
    uint32_t cursor  # In the array that has an element for each use, or for each partition.

cdef struct RowGroups:
    uint32_t* group_of_row  # Shape (rows // partition_count + 1,): a group's index plus 1. Zero between batches.
    RowGroup* groups
    int64_t count
    int64_t first_use  # The total uses of all lower owners.


cdef inline void sort_uses_by_owner(UseList* use_list, uint32_t partition_count) noexcept nogil:
    """Apply a stable counting sort, and empty `unsorted`."""
    cdef int64_t* offsets = use_list.owner_offsets
    cdef Use* unsorted = use_list.unsorted
    cdef Use* uses = use_list.uses
    cdef int64_t index, count = use_list.count
    cdef uint32_t owner, quotient
    cdef Use use
    use_list.count = 0
    if partition_count == 1:
        use_list.unsorted, use_list.uses, offsets[1] = uses, unsorted, count
        return
    memset(offsets, 0, (partition_count + 2) * sizeof(int64_t))
    for index in range(count):
        # Each run of `partition_count` rows is rotated, so that no owner gets the most frequent row of every run.
        quotient = unsorted[index].row // partition_count
        owner = unsorted[index].row % partition_count + reduce_to_range(quotient * 0x9E3779B1U, partition_count)
        unsorted[index].key = owner = min(owner, owner - partition_count)
        offsets[owner + 2] += 1
    for owner in range(partition_count):
        offsets[owner + 2] += offsets[owner + 1]
    for index in range(count):
        use = unsorted[index]
        uses[offsets[use.key + 1]] = Use(use.row, use.load, use.item, use.row // partition_count)
        offsets[use.key + 1] += 1


cdef inline void group_uses(RowGroups* groups, UseList** use_lists, int partition_count, int owner) noexcept nogil:
    """Replace `groups` with a group for each of the owner's rows, and set each use's key to its group."""
    cdef uint32_t* group_of_row = groups.group_of_row
    cdef uint32_t group_count = 0, entry
    cdef int64_t index, stop
    cdef RowGroup* group
    cdef Use* uses
    cdef int partition
    memset(groups.groups, 0, groups.count * sizeof(RowGroup))
    groups.first_use = 0
    for partition in range(partition_count):
        groups.first_use += use_lists[partition].owner_offsets[owner]
        prefetch(use_lists[partition].uses + use_lists[partition].owner_offsets[owner], 1, 3)
    for partition in range(partition_count):
        uses, stop = use_lists[partition].uses, use_lists[partition].owner_offsets[owner + 1]
        for index in range(use_lists[partition].owner_offsets[owner], stop):
            prefetch(&group_of_row[uses[min(index + 16, stop - 1)].key], 1, 3)
            entry = group_of_row[uses[index].key]
            group_count += entry == 0
            entry |= group_count & -<uint32_t>(entry == 0)
            group = &groups.groups[entry - 1]
            group.row, group.cursor = uses[index].row, uses[index].key
            group_of_row[uses[index].key], uses[index].key = entry, entry - 1
            group.load += uses[index].load
            group.use_count += 1
            group.partition_count += group.last_partition != partition + 1
            group.last_partition = partition + 1
    groups.count = group_count
    for index in range(group_count):
        group_of_row[groups.groups[index].cursor] = 0


cdef inline float compute_damping(const RowGroup* group, float max_load) noexcept nogil:
    return max_load / max(group.load, max_load)
