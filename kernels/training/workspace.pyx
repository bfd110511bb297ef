"""Allocates, once, all the memory that batches need. Python has checked the arrays' types and shapes."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t, uint64_t
from bags cimport Bag, SourcePair
from byte_rows cimport ByteRows
from coefficients cimport FRACTION_PERIOD, SLOTS_PER_PRODUCT
from examples cimport Stream, allocate_window, read_examples
from fixed_point cimport DITHER_PERIOD, FRACTION_BITS, Matrix
from float8 cimport Float8, Int32x8
from loading cimport PendingBag
from losses cimport NEGATIVE_SAMPLING, SAMPLED_SOFTMAX, SOFTMAX
from memory cimport allocate_zeros, borrow_array
from planning cimport Epoch
from products cimport ProductRow
from rng cimport generate_bits
from row_uses cimport RowGroup, RowGroups, Use, UseList
from state cimport MEAN_TABLE_SIZE, KernelState, Partition, SlotUpdate, TileBuffers
from tile cimport BLOCK, LANES, Tile, set_tile_arrays

from gramsweep.kernels.matrices import generate_random_bits


cdef extern from *:
    """
    #ifdef __x86_64__
    #define HAS(feature) (__builtin_cpu_supports(feature) != 0)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("bmi2"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512bw") && HAS("avx512vl") && HAS("avx512dq") && HAS("avx512vnni"))
    #if defined(__aarch64__) && defined(__linux__)
    #include <sys/auxv.h>
    #define HAS_NEON ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
    #elif defined(__aarch64__) && defined(__APPLE__)
    #define HAS_NEON 1
    #else
    #define HAS_NEON 0
    #endif
    """
    bint HAS_AVX2, HAS_AVX512, HAS_NEON

LOSSES = {"negative-sampling": NEGATIVE_SAMPLING, "sampled-softmax": SAMPLED_SOFTMAX, "softmax": SOFTMAX}
COEFFICIENT_ONE = 1 << FRACTION_BITS
MAX_LOAD = 1e30  # Keeps the limits finite in float32, at any learning rate.


def list_instruction_sets():
    """Return the builds of the kernel that this CPU can run, fastest first."""
    builds = {"avx512": HAS_AVX512, "avx2": HAS_AVX2, "neon": HAS_NEON, "portable": True}
    return [name for name, is_supported in builds.items() if is_supported]


cdef class Workspace:
    cdef KernelState state
    cdef list arrays
    cdef size_t stream_count, input_row_count, max_bag_rows

    def __init__(self, examples, weights, streams, int partition_count):
        cdef KernelState* state = &self.state
        self.arrays, self.stream_count, self.input_row_count = [], len(streams), len(weights.inputs)
        self.max_bag_rows = 2 * int(examples.words["source_pair_count"].max())
        read_examples(&state.examples, examples, self.arrays)
        state.source_pairs = <SourcePair*>borrow_array(self.arrays, examples.source_pairs)
        state.has_subwords = examples.has_subwords
        state.streams = <Stream*>borrow_array(self.arrays, streams)
        state.objective.loss, state.objective.negatives_per_pair = LOSSES[examples.loss], examples.negative_count
        state.objective.high_loss, state.objective.max_lane_descent = examples.high_loss, examples.max_lane_descent
        state.max_input_load = min(examples.max_input_load / examples.load_per_pair, MAX_LOAD)
        state.max_output_load = min(examples.max_output_load / examples.load_per_pair, MAX_LOAD)
        state.adam.is_enabled, state.adam.gradient_scale = weights.betas is not None, examples.adam_gradient_scale
        state.adam.beta1, state.adam.beta2 = weights.betas or (0, 0)
        state.inputs = self.borrow_matrix(weights.inputs, weights.input_moments)
        state.outputs = self.borrow_matrix(weights.outputs, weights.output_moments)
        state.output_row_count, state.partition_count = examples.output_row_count, min(partition_count, len(streams))
        state.slot_capacity, state.bag_capacity = examples.slot_capacity, examples.bag_capacity
        if examples.loss == "softmax":
            state.slot_capacity += examples.output_row_count + 15 & -16
        self.allocate_shared_buffers()
        for index in range(state.partition_count):
            state.partitions[index] = self.allocate_partition(index)

    @property
    def state_address(self):
        return <size_t>&self.state

    def configure(self, uint64_t key, double first_rate, double last_rate, float weight_unit, bint updates_weights):
        """Set the epoch's random key and learning rates, and the value of an int16 weight of 1."""
        self.state.epoch, self.state.updates_weights = Epoch(key, first_rate, last_rate), updates_weights
        self.state.weight_unit = weight_unit

    def get_batch_statistics(self):
        """Return, for each partition, the time of a recent batch's two phases and its counts of rows."""
        cdef Partition* partition
        cdef int count = self.state.partition_count
        statistics = []
        for index in range(count):
            partition = self.state.partitions[index]
            statistics.append({
                "compute_nanoseconds": partition.phase_nanoseconds[0],
                "apply_nanoseconds": partition.phase_nanoseconds[1],
                "input_uses": self.state.input_uses[index].owner_offsets[count],
                "output_uses": self.state.output_uses[index].owner_offsets[count],
                "deferred_rows": partition.input_groups.count + partition.output_groups.count,
                "accumulators": sum([
                    partition.output_groups.groups[group].partition_count
                    for group in range(partition.output_groups.count)
                ]),
            })
        return statistics

    cdef void* allocate(self, size_t count, size_t item_size) except NULL:
        return allocate_zeros(self.arrays, count * item_size)

    cdef int16_t* allocate_rows(self, size_t count) except NULL:
        return <int16_t*>self.allocate(count * self.state.inputs.width, sizeof(int16_t))

    cdef Matrix borrow_matrix(self, values, moments) except *:
        cdef Matrix matrix = Matrix(<int16_t*>borrow_array(self.arrays, values), values.shape[1], NULL, NULL, NULL)
        if moments is not None:
            matrix.first_moments = <float*>borrow_array(self.arrays, moments.first)
            matrix.second_moments = <float*>borrow_array(self.arrays, moments.second)
            matrix.bias_corrections = <float*>borrow_array(self.arrays, moments.bias_corrections)
        return matrix

    cdef void allocate_shared_buffers(self):
        cdef KernelState* state = &self.state
        cdef int dither_count = DITHER_PERIOD + state.inputs.width + 2 * LANES, index
        cdef int32_t* dithers = <int32_t*>self.allocate(dither_count, sizeof(int32_t))
        cdef size_t bag_count = self.stream_count * state.bag_capacity, partition_count = state.partition_count
        for index in range(dither_count):
            dithers[index] = (generate_bits(0, index % 16 + 1) + index // 16 * 7) % 16 << (FRACTION_BITS - 4)
        state.dithers = dithers
        state.partitions = <Partition**>self.allocate(partition_count, sizeof(void*))
        state.input_uses = <UseList**>self.allocate(partition_count, sizeof(void*))
        state.output_uses = <UseList**>self.allocate(partition_count, sizeof(void*))
        state.bag_updates = self.allocate_rows(bag_count)
        state.bag_update_indices = <uint32_t*>self.allocate(bag_count * self.max_bag_rows, sizeof(uint32_t))
        state.accumulators = self.allocate_rows(
            min(self.stream_count * state.slot_capacity, partition_count * (state.output_row_count + partition_count))
        )

    cdef Partition* allocate_partition(self, size_t index) except NULL:
        cdef KernelState* state = &self.state
        cdef Partition* partition = <Partition*>self.allocate(1, sizeof(Partition))
        partition.index, partition.first_stream = index, index * self.stream_count // state.partition_count
        partition.stream_count = (index + 1) * self.stream_count // state.partition_count - partition.first_stream
        cdef size_t slot_count = <size_t>partition.stream_count * state.slot_capacity
        cdef size_t bag_count = <size_t>partition.stream_count * state.bag_capacity
        for parity in range(2):
            partition.tiles[parity] = self.allocate_tiles(partition.stream_count)
        partition.window = allocate_window(&state.examples, self.arrays)
        self.allocate_tile_buffers(&partition.buffers)
        partition.bags = <Bag*>self.allocate(bag_count, sizeof(Bag))
        if state.has_subwords:
            partition.buffers.loader.means.values = self.allocate_rows(bag_count)
            partition.mean_words = <uint32_t*>self.allocate(bag_count, sizeof(uint32_t))
            partition.mean_rows_by_hash = <uint32_t*>self.allocate(MEAN_TABLE_SIZE, sizeof(uint32_t))
        partition.slot_updates = <SlotUpdate*>self.allocate(slot_count, sizeof(SlotUpdate))
        state.input_uses[index] = self.allocate_use_list(bag_count * self.max_bag_rows)
        state.output_uses[index] = self.allocate_use_list(slot_count)
        self.allocate_row_groups(&partition.input_groups, self.input_row_count, state.bag_capacity * self.max_bag_rows)
        self.allocate_row_groups(&partition.output_groups, state.output_row_count, state.slot_capacity)
        return partition

    cdef Tile* allocate_tiles(self, size_t count) except NULL:
        cdef size_t slot_capacity = self.state.slot_capacity, bag_capacity = self.state.bag_capacity, index
        cdef size_t tile_size = 16 * slot_capacity + 12 * bag_capacity + 63 & -64
        cdef Tile* tiles = <Tile*>self.allocate(count, sizeof(Tile))
        cdef char* memory = <char*>self.allocate(count, tile_size)
        for index in range(count):
            set_tile_arrays(&tiles[index], memory + index * tile_size, slot_capacity, bag_capacity)
        return tiles

    cdef ByteRows allocate_byte_rows(self, size_t count) except *:
        return ByteRows(
            <int8_t*>self.allocate(count, self.state.inputs.width),
            <float*>self.allocate(count, sizeof(float)),
            <int32_t*>self.allocate(count, sizeof(int32_t)),
        )

    cdef void allocate_tile_buffers(self, TileBuffers* buffers):
        cdef size_t slot_count = self.state.slot_capacity, bag_count = self.state.bag_capacity
        cdef size_t width = self.state.inputs.width, index
        buffers.output_rows = <const int16_t**>self.allocate(slot_count, sizeof(void*))
        buffers.window_pairs = <SourcePair*>self.allocate(bag_count // 2 + 1, sizeof(SourcePair))
        buffers.hidden, buffers.lane_updates = self.allocate_rows(LANES), self.allocate_rows(LANES)
        buffers.output_bytes, buffers.hidden_bytes = self.allocate_byte_rows(slot_count), self.allocate_byte_rows(LANES)
        buffers.offset_hidden = <int8_t*>self.allocate(LANES, width)
        buffers.interleaved = <int8_t*>self.allocate(SLOTS_PER_PRODUCT, width)
        buffers.results = <ProductRow*>self.allocate(SLOTS_PER_PRODUCT, sizeof(ProductRow))
        buffers.scores.products = <Int32x8*>self.allocate(slot_count * LANES, sizeof(int32_t))
        buffers.scores.descents = <Float8*>self.allocate(slot_count * LANES, sizeof(float))
        buffers.scores.block_lanes = <uint32_t*>self.allocate(slot_count // BLOCK, sizeof(uint32_t))
        buffers.scores.offsets = <Int32x8*>buffers.output_bytes.offset_scores
        buffers.scores.slot_scales = <Float8*>buffers.output_bytes.scales
        buffers.loader.inputs = buffers.loader.means = self.state.inputs
        buffers.loader.bags = <PendingBag*>self.allocate(bag_count, sizeof(PendingBag))
        buffers.loader.rows = <const int16_t**>self.allocate(
            2 * slot_count + bag_count * (self.max_bag_rows + 2) + 1, sizeof(void*)
        )
        ranks = generate_random_bits(0, FRACTION_PERIOD).argsort()
        for index in range(FRACTION_PERIOD + BLOCK):
            buffers.coefficients.fractions[index] = <float>ranks[index % FRACTION_PERIOD] / FRACTION_PERIOD

    cdef UseList* allocate_use_list(self, size_t capacity) except NULL:
        cdef UseList* use_list = <UseList*>self.allocate(1, sizeof(UseList))
        use_list.unsorted = <Use*>self.allocate(capacity + 1, sizeof(Use))
        use_list.uses = <Use*>self.allocate(capacity + 1, sizeof(Use))
        use_list.owner_offsets = <int64_t*>self.allocate(self.state.partition_count + 2, sizeof(int64_t))
        return use_list

    cdef void allocate_row_groups(self, RowGroups* groups, size_t row_count, size_t uses_per_tile):
        cdef size_t owned_row_count = row_count // self.state.partition_count + 1
        groups.group_of_row = <uint32_t*>self.allocate(owned_row_count, sizeof(uint32_t))
        cdef size_t capacity = min(owned_row_count, self.stream_count * uses_per_tile)
        groups.groups = <RowGroup*>self.allocate(capacity, sizeof(RowGroup))
