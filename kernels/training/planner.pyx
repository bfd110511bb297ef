"""Plans batches into fixed-shape arrays, for back ends that do not run the Cython update step."""

from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset
from examples cimport Examples, Stream, Window, allocate_window, read_examples
from memory cimport allocate_zeros, borrow_array
from planning cimport Epoch, plan_tile
from tile cimport LANES, Tile, set_tile_arrays


TILE_LANES = LANES

# The first fields of a record. `gramsweep.training.tile_records` declares the same layout for NumPy.
cdef packed struct TileHeader:
    uint64_t key
    float learning_rate
    int32_t pair_count
    int32_t target_count
    int32_t slot_count
    int32_t bag_count
    int32_t focus_bag


def plan_batches(source, streams, records, uint64_t key, double first_rate, double last_rate, int threads):
    """Fill `records`, of shape (batches, streams), and advance `streams`. Return the batches that have tokens."""
    cdef list arrays = []
    cdef Examples examples
    read_examples(&examples, source, arrays)
    cdef Stream* stream_array = <Stream*>borrow_array(arrays, streams)
    cdef char* record_bytes = <char*>borrow_array(arrays, records)
    cdef int64_t batch_count = records.shape[0], stream_count = records.shape[1], record_size = records.itemsize
    cdef int slot_capacity = records.dtype["slot_rows"].shape[0], bag_capacity = records.dtype["bag_words"].shape[0]
    cdef Epoch epoch = Epoch(key, first_rate, last_rate)
    cdef Window** windows = <Window**>allocate_zeros(arrays, threads * sizeof(Window*))
    cdef int64_t* used_counts = <int64_t*>allocate_zeros(arrays, stream_count * sizeof(int64_t))
    cdef int64_t thread, stream, batch
    for thread in range(threads):
        windows[thread] = allocate_window(&examples, arrays)
    for thread in prange(threads, nogil=True, num_threads=threads):
        for stream in range(thread * stream_count // threads, (thread + 1) * stream_count // threads):
            for batch in range(batch_count):
                used_counts[stream] += stream_array[stream].cursor < stream_array[stream].stop
                plan_record(
                    &examples, windows[thread], epoch, &stream_array[stream],
                    record_bytes + (batch * stream_count + stream) * record_size, slot_capacity, bag_capacity,
                )
    return max([used_counts[stream] for stream in range(stream_count)])


cdef void plan_record(
    const Examples* examples, Window* window, Epoch epoch, Stream* stream, char* record, int slot_capacity,
    int bag_capacity,
) noexcept nogil:
    cdef Tile tile
    tile.focus_bag = 0
    set_tile_arrays(&tile, record + sizeof(TileHeader), slot_capacity, bag_capacity)
    plan_tile(examples, window, epoch, stream, &tile)
    (<TileHeader*>record)[0] = TileHeader(
        tile.key, tile.learning_rate, tile.pair_count, tile.target_count, tile.slot_count, tile.bag_count,
        tile.focus_bag,
    )
    cdef int slot_padding = slot_capacity - tile.slot_count, bag_padding = bag_capacity - tile.bag_count
    memset(tile.slot_masks + tile.slot_count, 0, slot_padding * sizeof(uint32_t))
    memset(tile.slot_pairs + tile.slot_count, 0, slot_padding * sizeof(float))
    memset(tile.bag_masks + tile.bag_count, 0, bag_padding * sizeof(uint32_t))
    memset(tile.bag_pairs + tile.bag_count, 0, bag_padding * sizeof(float))
