# Loads the next tile's rows during the current tile's arithmetic, which hides the latency of memory.
#
# The prefetches are spread evenly, because a core has few outstanding loads. Each bag is averaged as soon as its rows
# have arrived, because the n-gram rows of a whole tile would not stay in the cache.

from libc.stdint cimport int16_t, int64_t
from bags cimport Bag, average_rows
from fixed_point cimport Matrix, get_row, prefetch_row


cdef enum:
    ROWS_IN_FLIGHT = 8

cdef struct PendingBag:
    Bag bag
    int64_t row_stop  # Its rows end at this index of `Loader.rows`.

cdef struct Loader:
    Matrix inputs
    Matrix means  # See `Bag.mean_row`.
    const int16_t** rows  # To prefetch.
    int64_t row_count
    int64_t row_cursor
    PendingBag* bags  # To average.
    int bag_count
    int bag_cursor
    int64_t work  # Done since the start. One unit is about ten vector multiplications.
    int64_t work_per_row  # In units of 2^-8.
    int64_t next_row_work  # The next row is due when `work` exceeds this.


cdef inline void reset_loader(Loader* loader) noexcept nogil:
    loader.row_count = loader.row_cursor = loader.bag_count = loader.bag_cursor = 0


cdef inline void add_row(Loader* loader, const int16_t* row, bint is_needed) noexcept nogil:
    loader.rows[loader.row_count] = row
    loader.row_count += is_needed


cdef inline void add_bags(Loader* loader, const Bag* bags, int bag_count) noexcept nogil:
    cdef const int16_t** rows = loader.rows
    cdef int64_t count = loader.row_count, pair
    cdef Matrix inputs = loader.inputs
    cdef int index
    cdef Bag bag
    for index in range(bag_count):
        bag = bags[index]
        if not bag.computes_mean:
            rows[count] = get_row(loader.means, bag.mean_row)
            count += 1
            continue
        for pair in range(bag.source_pair_count):
            rows[count] = get_row(inputs, bag.source_pairs[pair].rows[0])
            rows[count + 1] = get_row(inputs, bag.source_pairs[pair].rows[1])
            count += 2
        rows[count] = get_row(loader.means, bag.mean_row)
        count += 1
        loader.bags[loader.bag_count] = PendingBag(bag, count)
        loader.bag_count += 1
    loader.row_count = count


cdef inline void start_loading(Loader* loader) noexcept nogil:
    """Schedule the added rows over a little less work than the previous tile had."""
    loader.work_per_row = loader.work * 224 // (loader.row_count + 1)
    loader.work = loader.next_row_work = 0


cdef inline void average_next_bag(Loader* loader) noexcept nogil:
    cdef Bag bag = loader.bags[loader.bag_cursor].bag
    average_rows(get_row(loader.means, bag.mean_row), loader.inputs, bag.source_pairs, bag.source_pair_count)
    loader.bag_cursor += 1


cdef inline void load_due_rows(Loader* loader) noexcept nogil:
    while loader.row_cursor < loader.row_count and loader.row_cursor * loader.work_per_row >> 8 < loader.work:
        prefetch_row(loader.rows[loader.row_cursor], loader.inputs.width)
        loader.row_cursor += 1
    loader.next_row_work = loader.row_cursor * loader.work_per_row >> 8
    while loader.bag_cursor < loader.bag_count:
        if loader.bags[loader.bag_cursor].row_stop + ROWS_IN_FLIGHT > loader.row_cursor:
            break
        average_next_bag(loader)


cdef inline void advance_loading(Loader* loader, int work) noexcept nogil:
    loader.work += work
    if loader.work > loader.next_row_work:
        load_due_rows(loader)


cdef inline void finish_loading(Loader* loader) noexcept nogil:
    while loader.bag_cursor < loader.bag_count:
        average_next_bag(loader)
