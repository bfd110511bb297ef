# Plans a stream's next tile: its examples and the negative samples that they share. All back ends use this.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from contexts cimport add_listed_pairs, add_window_pairs
from examples cimport LISTED, Examples, NoiseBin, Stream, Window
from rng cimport generate_bits, reduce_to_range
from simd cimport prefetch
from tile cimport BLOCK, LANES, QUAD, Tile, count_lanes, create_lane_mask, round_up
from windows cimport get_word


cdef struct Epoch:
    uint64_t key  # Seeds every random draw.
    double first_learning_rate
    double last_learning_rate


cdef inline void pad_slots(Tile* tile) noexcept nogil:
    """Fill the last block with slots that no lane scores."""
    cdef int slot
    for slot in range(tile.slot_count, round_up(tile.slot_count, BLOCK)):
        tile.slot_rows[slot], tile.slot_masks[slot] = tile.slot_rows[0], 0
        tile.slot_noise[slot] = tile.slot_pairs[slot] = 0


cdef inline void draw_negatives(Examples examples, Window* window, Tile* tile) noexcept nogil:
    """Draw a stratified sample from the proposal distribution, and weight each row by 1 / its expected count."""
    cdef int count = (<int>(tile.pair_count * examples.negatives_per_pair) + QUAD // 2) & -QUAD, index, slot
    count = min(max(count, examples.min_negatives), examples.max_negatives)
    cdef double bins_per_stratum = <double>examples.noise_bin_count / count
    cdef float stratum_mass = <float>1 / count, half_pair_count = <float>0.5 * tile.pair_count
    cdef uint64_t key = tile.key, bits, scaled_bits
    cdef uint32_t word
    cdef NoiseBin noise_bin
    for index in range(count):
        bits, slot = generate_bits(key, index + 1), tile.slot_count + index
        noise_bin = examples.noise_bins[<int>((index + <uint32_t>bits / 4294967296.0) * bins_per_stratum)]
        scaled_bits = (bits >> 32) * noise_bin.word_count
        word = window.negative_words[index] = noise_bin.first_word + (scaled_bits >> 32)
        prefetch(&examples.targets[word], 0, 3)
        tile.slot_rows[slot] = (
            word * examples.output_rows_per_word + reduce_to_range(<uint32_t>scaled_bits, examples.output_rows_per_word)
        )
        tile.slot_masks[slot] = create_lane_mask(tile.lane_count)
        tile.slot_noise[slot] = noise_bin.inverse_probability * stratum_mass
        tile.slot_pairs[slot] = half_pair_count * stratum_mass
    for index in range(count if examples.uses_importance_weights else 0):
        slot = tile.slot_count + index
        tile.slot_noise[slot] *= examples.targets[window.negative_words[index]].noise_probability
        tile.slot_pairs[slot] = half_pair_count * tile.slot_noise[slot]
    tile.slot_count += count
    pad_slots(tile)


cdef inline void weight_repeated_words(Tile* tile) noexcept nogil:
    """Where a tile's words repeat, its updates are parallel and overshoot sooner, so its pairs count for more."""
    cdef uint32_t words[LANES]
    cdef int count = min(tile.bag_count, <int>LANES), match_count = 0, index, other
    for index in range(LANES):
        words[index] = tile.bag_words[index] if index < count else <uint32_t>-1
    for other in range(count):
        for index in range(LANES):
            match_count += words[index] == words[other]
    cdef float factor = <float>match_count / count - <float>0.5  # Natural text stays under 1.
    if factor <= 1:
        return
    for index in range(tile.slot_count):
        tile.slot_pairs[index] *= factor
    for index in range(tile.bag_count):
        tile.bag_pairs[index] *= factor


cdef inline void plan_tile(
    const Examples* examples, Window* window, Epoch epoch, Stream* stream, Tile* tile
) noexcept nogil:
    """Plan the tile at the stream's cursor, and advance the cursor. For the full softmax, list only the targets."""
    cdef int64_t start = stream.cursor
    cdef double progress = <double>(start - stream.start) / (stream.stop - stream.start)
    cdef int slot
    tile.learning_rate = epoch.first_learning_rate + (epoch.last_learning_rate - epoch.first_learning_rate) * progress
    tile.is_past_end, tile.key = start == stream.stop, generate_bits(~epoch.key, start + 1)
    tile.lane_count = tile.pair_count = tile.slot_count = 0
    if examples.pairing == LISTED:
        stream.cursor = add_listed_pairs(examples, tile, epoch.key, start, stream.stop)
    elif start < stream.stop:
        stream.cursor = add_window_pairs(examples, window, tile, epoch.key, start, stream.stop)
    if tile.pair_count == 0:
        tile.lane_count = tile.bag_count = tile.target_count = 0
        return
    stream.pair_count += tile.pair_count
    # A pair's target and its negative samples have about equal curvature, so each counts as half a pair.
    for slot in range(tile.slot_count):
        tile.slot_pairs[slot] = <float>0.5 * count_lanes(tile.slot_masks[slot])
    pad_slots(tile)
    tile.target_count = tile.slot_count = round_up(tile.slot_count, BLOCK)
    if examples.noise_bin_count:
        draw_negatives(examples[0], window, tile)
    weight_repeated_words(tile)


cdef inline void prefetch_stream(const Examples* examples, const Stream* stream, bint words) noexcept nogil:
    """Prefetch the tokens of a stream's next tile or, once they have arrived, their `Word` records."""
    cdef int64_t position, start = max(stream.cursor - LANES, 0)
    cdef int64_t stop = min(stream.cursor + 3 * LANES, examples.token_count)
    if words:
        for position in range(start, stop):
            prefetch(&examples.words[get_word(examples, position)], 0, 3)
    else:
        for position in range(start, stop + 15, 16):
            prefetch(examples.tokens + position, 0, 3)
