# A tile is up to 32 training examples, its lanes, that are computed together as small matrix products.
#
# A bag is the input rows of one word: its own row and its n-grams' rows. A lane's hidden vector is the mean of
# its own bag or, in CBOW, the mean over several bags. A slot is an output row with the set of lanes that score
# it. The targets that the lanes predict come first, then the negative samples that all lanes share.

from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef enum:
    LANES = 32
    QUAD = 4  # Dot products are computed for this many slots at once.
    BLOCK = 8  # Losses are computed for this many slots at once.

cdef struct Span:
    int32_t start
    int32_t stop  # Exclusive.

cdef struct Tile:
    bint is_past_end  # Its stream had no tokens left.
    int lane_count
    int pair_count  # Pairs of a lane and a target.
    int bag_count
    int target_count  # Slots before the negative samples. A multiple of BLOCK.
    int slot_count  # A multiple of QUAD. The arrays are padded to a multiple of BLOCK.
    float learning_rate
    uint64_t key  # Seeds the negative samples and the stochastic rounding.
    Span lane_targets[LANES]  # The slots that contain each lane's targets.

    # Shape (slot_count,).
    uint32_t* slot_rows
    uint32_t* slot_masks  # Bit i is set if lane i scores the slot. 0 marks padding.
    float* slot_noise  # A target's probability as a negative sample; a negative sample's importance weight.
    float* slot_pairs  # The pairs that update the row, for damping.

    # Shape (bag_count,).
    uint32_t* bag_words
    uint32_t* bag_masks  # Bit i is set if lane i averages the bag. CBOW only.
    float* bag_pairs  # The pairs that update the bag's rows, for damping.

    # CBOW only.
    Span lane_bags[LANES]  # Each lane's window, which includes its focus token.
    int focus_bag  # The bag of lane 0's focus token.


cdef extern from * nogil:
    int count_trailing_zeros "__builtin_ctz"(unsigned bits)
    int count_leading_zeros "__builtin_clz"(unsigned bits)


cdef inline int count_lanes(uint32_t mask) noexcept nogil:
    """Return the population count, in a form that compilers vectorise."""
    mask -= (mask >> 1) & 0x55555555U
    mask = (mask & 0x33333333U) + ((mask >> 2) & 0x33333333U)
    mask = (mask + (mask >> 4)) & 0x0F0F0F0FU
    mask += mask >> 8
    return (mask + (mask >> 16)) & 0x3FU


cdef inline uint32_t create_lane_mask(int lane_count) noexcept nogil:
    """Return the mask of the first `lane_count` lanes."""
    return (<uint64_t>1 << lane_count) - 1


cdef inline int pop_lane(uint32_t* mask) noexcept nogil:
    """Remove the lowest lane from a non-zero `mask`, and return it."""
    cdef int lane = count_trailing_zeros(mask[0])
    mask[0] &= mask[0] - 1
    return lane


cdef inline int round_up(int count, int power_of_two) noexcept nogil:
    return (count + power_of_two - 1) & -power_of_two


cdef inline int count_blocks(const Tile* tile) noexcept nogil:
    return (tile.slot_count + BLOCK - 1) // BLOCK


cdef inline void set_tile_arrays(Tile* tile, char* memory, size_t slot_capacity, size_t bag_capacity) noexcept nogil:
    """Point the tile's arrays into `memory`, which has 16 bytes for each slot and 12 for each bag."""
    tile.slot_rows = <uint32_t*>memory
    tile.slot_noise = <float*>(tile.slot_rows + slot_capacity)
    tile.slot_pairs = tile.slot_noise + slot_capacity
    tile.bag_words = <uint32_t*>(tile.slot_pairs + slot_capacity)
    tile.bag_pairs = <float*>(tile.bag_words + bag_capacity)
    tile.slot_masks = <uint32_t*>(tile.bag_pairs + bag_capacity)
    tile.bag_masks = tile.slot_masks + slot_capacity
