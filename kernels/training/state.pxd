# All that the batches read and write, as plain pointers. `Workspace` allocates it.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t
from adam cimport Adam
from bags cimport Bag, SourcePair
from byte_rows cimport ByteRows
from coefficients cimport Coefficients
from examples cimport Examples, Stream, Window
from fixed_point cimport Matrix
from loading cimport Loader
from losses cimport Objective, Scores
from planning cimport Epoch
from products cimport ProductRow
from row_uses cimport RowGroups, UseList
from tile cimport Tile


cdef enum:
    MEAN_TABLE_SIZE = 4096

cdef struct SlotUpdate:
    int16_t* destination  # The output row, or an accumulator.
    float damping
    bint is_in_place

# One thread's buffers for the tile that it is computing.
cdef struct TileBuffers:
    Coefficients coefficients
    Scores scores
    const int16_t** output_rows  # Shape (slots,).
    ByteRows output_bytes
    ByteRows hidden_bytes
    int8_t* offset_hidden  # Shape (LANES, width): `hidden_bytes` with the byte offset.
    int8_t* interleaved  # Shape (SLOTS_PER_PRODUCT, width).
    ProductRow* results  # Shape (SLOTS_PER_PRODUCT,).
    Loader loader
    int16_t* lane_updates  # Shape (LANES, width). For CBOW, and for one row in Adam.
    int16_t* hidden  # Shape (LANES, width). CBOW only.
    SourcePair* window_pairs  # Shape (bags // 2 + 1,). CBOW only.

# A fixed share of each batch: a range of the streams, and the rows that it owns. A thread runs one partition, or
# several in turn. No result depends on the number of partitions.
cdef struct Partition:
    int index
    int first_stream
    int stream_count
    Tile* tiles[2]  # Shape (stream_count,) each: the current batch and the next one alternate.
    bint has_tokens[2]  # For each of the two, whether any tile is before its stream's end.
    Window* window
    TileBuffers buffers
    Bag* bags  # Shape (stream_count, bag_capacity).
    uint32_t* mean_words  # Shape (stream_count * bag_capacity,): the word of each row of `Loader.means`.
    uint32_t* mean_rows_by_hash  # Shape (MEAN_TABLE_SIZE,). An entry is valid only if `mean_words` agrees.
    SlotUpdate* slot_updates  # Shape (stream_count, slot_capacity).
    RowGroups input_groups
    RowGroups output_groups
    int64_t phase_nanoseconds[2]  # Of the last batch that had a successor, for the scaling benchmark.

cdef struct KernelState:
    Examples examples
    const SourcePair* source_pairs
    bint has_subwords  # If false, each bag has one row.
    Objective objective
    Adam adam
    Epoch epoch
    bint updates_weights  # If false, only the loss is summed.
    float weight_unit  # The value of an int16 weight of 1.
    float max_input_load  # See `row_uses.pxd`.
    float max_output_load
    Matrix inputs
    Matrix outputs
    uint32_t output_row_count  # Rows that the full softmax scores.
    const int32_t* dithers  # Shape (DITHER_PERIOD + width + 2 * LANES,): multiples of a sixteenth.
    Stream* streams
    int slot_capacity  # Of a tile.
    int bag_capacity
    int partition_count
    Partition** partitions
    UseList** input_uses  # By partition.
    UseList** output_uses
    int16_t* bag_updates  # Shape (streams * bag_capacity, width): what each bag adds to its input rows.
    uint32_t* bag_update_indices  # Rows of `bag_updates`, grouped by input row.
    int16_t* accumulators  # Shape (accumulators, width): sums of updates to output rows. Zero between batches.
