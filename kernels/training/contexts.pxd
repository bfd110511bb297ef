# The context functions: which bags form each lane's hidden vector, and which output rows the lane predicts.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from examples cimport BY_OFFSET, BY_SIDE, BY_WORD, POOLED_BY_OFFSET, Examples, KeptToken, Window
from tile cimport LANES, Span, Tile, count_lanes, create_lane_mask
from windows cimport compute_lane_windows, fill_window, is_line_start, subsample_token


cdef inline void add_target(
    const Examples* examples, Tile* tile, uint32_t word, int row_index, uint32_t mask
) noexcept nogil:
    """Append output row `row_index` of `word` as a slot, unless `mask` is 0."""
    cdef int slot = tile.slot_count
    tile.slot_rows[slot], tile.slot_masks[slot] = word * examples.output_rows_per_word + row_index, mask
    tile.slot_noise[slot] = examples.targets[word].noise_probability
    tile.slot_count = slot + (mask != 0)


cdef inline void compute_mask_toggles(Window* window, const Span* spans, int lane_count, int context) noexcept nogil:
    """Write toggles whose running XOR is the set of lanes that have each kept token as a neighbour."""
    cdef uint32_t* toggles = window.mask_toggles
    cdef int lane, index
    for index in range(window.start, window.stop + 1):
        toggles[index] = 0
    for lane in range(lane_count):
        toggles[spans[lane].start] ^= 1U << lane
        toggles[context + lane] ^= 1U << lane
        toggles[context + lane + 1] ^= 1U << lane
        toggles[spans[lane].stop] ^= 1U << lane


cdef inline void add_shared_targets(
    const Examples* examples, Window* window, const Span* spans, Tile* tile
) noexcept nogil:
    """Skipgram and dirgram: lanes that predict the same row of the same token share a slot."""
    cdef uint32_t mask = 0, earlier_lanes
    cdef int index, lane
    compute_mask_toggles(window, spans, tile.lane_count, examples.context)
    for index in range(window.start, window.stop):
        mask ^= window.mask_toggles[index]
        window.first_slots[index] = tile.slot_count
        if examples.pairing == BY_WORD:
            add_target(examples, tile, window.tokens[index].word, 0, mask)
        else:
            earlier_lanes = create_lane_mask(min(max(index - examples.context, 0), <int>LANES))
            add_target(examples, tile, window.tokens[index].word, 0, mask & ~earlier_lanes)
            add_target(examples, tile, window.tokens[index].word, 1, mask & earlier_lanes)
    window.first_slots[window.stop] = tile.slot_count
    for lane in range(tile.lane_count):
        tile.lane_targets[lane] = Span(window.first_slots[spans[lane].start], window.first_slots[spans[lane].stop])


cdef inline void add_offset_targets(
    const Examples* examples, const Window* window, const Span* spans, Tile* tile
) noexcept nogil:
    """Structgram: each pair has a slot of its own."""
    cdef int index, lane, focus
    for lane in range(tile.lane_count):
        focus, tile.lane_targets[lane].start = examples.context + lane, tile.slot_count
        for index in range(spans[lane].start, spans[lane].stop):
            add_target(
                examples, tile, window.tokens[index].word, index - lane - (index > focus),
                <uint32_t>(index != focus) << lane,
            )
        tile.lane_targets[lane].stop = tile.slot_count


cdef inline void add_pooled_bags(
    const Examples* examples, Window* window, const Span* spans, Tile* tile
) noexcept nogil:
    """CBOW: each kept token in any lane's window is a bag, and each lane predicts its focus token."""
    cdef int index, lane, start = window.stop, stop = window.start
    cdef uint32_t mask = 0, has_neighbours
    compute_mask_toggles(window, spans, tile.lane_count, examples.context)
    for lane in range(tile.lane_count):
        start, stop = min(start, spans[lane].start), max(stop, spans[lane].stop)
    for index in range(start, stop):
        mask ^= window.mask_toggles[index]
        tile.bag_words[index - start], tile.bag_masks[index - start] = window.tokens[index].word, mask
        tile.bag_pairs[index - start] = count_lanes(mask)
    tile.bag_count, tile.focus_bag = stop - start, examples.context - start
    for lane in range(tile.lane_count):
        has_neighbours = spans[lane].stop - spans[lane].start > 1
        tile.lane_bags[lane] = Span(spans[lane].start - start, spans[lane].stop - start)
        tile.lane_targets[lane] = Span(tile.slot_count, tile.slot_count + has_neighbours)
        add_target(examples, tile, window.tokens[examples.context + lane].word, 0, has_neighbours << lane)
    tile.pair_count = tile.slot_count
    for index in range(2 * examples.context if examples.pairing == POOLED_BY_OFFSET else 0):
        tile.bag_words[tile.bag_count], tile.bag_masks[tile.bag_count] = examples.first_offset_word + index, 0
        # A position weight takes the gradient divided by the window's size, which is `context + 1` on average.
        tile.bag_pairs[tile.bag_count] = <float>tile.pair_count / (examples.context + 1)
        tile.bag_count += 1


cdef inline int64_t add_window_pairs(
    const Examples* examples, Window* window, Tile* tile, uint64_t key, int64_t start, int64_t stop
) noexcept nogil:
    """Fill the lanes from running text. Return the next start."""
    cdef int64_t next_start = fill_window(examples[0], window, key, start, stop)
    cdef Span spans[LANES]
    cdef int lane, pair_count
    tile.bag_count = tile.lane_count = window.focus_stop - examples.context
    if tile.lane_count == 0:
        return next_start
    compute_lane_windows(examples, window, spans)
    for lane in range(tile.lane_count):
        pair_count = spans[lane].stop - spans[lane].start - 1
        tile.bag_words[lane], tile.bag_pairs[lane] = window.tokens[examples.context + lane].word, pair_count
        tile.pair_count += pair_count
    if examples.pairing == BY_WORD or examples.pairing == BY_SIDE:
        add_shared_targets(examples, window, spans, tile)
    elif examples.pairing == BY_OFFSET:
        add_offset_targets(examples, window, spans, tile)
    else:
        add_pooled_bags(examples, window, spans, tile)
    return next_start


cdef inline int64_t add_listed_pairs(
    const Examples* examples, Tile* tile, uint64_t key, int64_t start, int64_t stop
) noexcept nogil:
    """Fill the lanes from lines of a focus token and its targets, each subsampled. Return the next start."""
    cdef uint32_t first_target_word = examples.targets - examples.words
    cdef int64_t position = start
    cdef KeptToken token
    cdef bint is_kept
    cdef int lane
    while position < stop and tile.lane_count < LANES:
        is_kept = is_line_start(examples, position) and subsample_token(examples, key, position, 0, &token)
        position += 1
        if not is_kept:
            continue
        lane = tile.lane_count
        tile.bag_words[lane], tile.lane_targets[lane].start = token.word, tile.slot_count
        while position < examples.token_count and not is_line_start(examples, position):
            is_kept = subsample_token(examples, key, position, 0, &token)
            add_target(examples, tile, token.word - first_target_word, 0, <uint32_t>is_kept << lane)
            position += 1
        tile.lane_targets[lane].stop = tile.slot_count
        tile.bag_pairs[lane] = tile.slot_count - tile.lane_targets[lane].start
        tile.lane_count += tile.slot_count > tile.lane_targets[lane].start
    tile.bag_count, tile.pair_count = tile.lane_count, tile.slot_count
    return min(position, stop)
